package predicate

import (
	"regexp"
	"strings"
)

var (
	failureWords = regexp.MustCompile(`fail|error|errimage|exceeded|backoff|degraded|stalled|infeasible|\blost\b|terminating|deletiontimestamp`)
	successWords = regexp.MustCompile(`ready|available|progressing|complete|succeeded|healthy|synced|established|accepted|programmed|scheduled`)
	aboutStatus  = regexp.MustCompile(`condition|status|deletiontimestamp`)
	// namesAnything marks the fields in which a failure word may be part of a name.
	namesAnything = regexp.MustCompile(`spec\b|labels|annotations|\.image\b|\.name\b`)
	negation      = regexp.MustCompile(`!|false|==\s*0\b|<`)
	wantsNone     = regexp.MustCompile(`=\s*["']?(false|0)["']?$`)
)

// AsksForFailure tells a --for such as condition=Failed from one that a failure must cut short.
// In doubt it says no, since that can only make a wait fail, never pass.
func (p Predicate) AsksForFailure() bool {
	text := strings.ToLower(p.text)
	switch {
	case !aboutStatus.MatchString(text) || namesAnything.MatchString(text):
		return false
	case strings.HasPrefix(text, "cel="):
		return failureWords.MatchString(text) && !negation.MatchString(text)
	case wantsNone.MatchString(text):
		return strings.Contains(text, "condition") && successWords.MatchString(text) && !failureWords.MatchString(text)
	}
	return failureWords.MatchString(text)
}

// IsAboutStatus reports whether only a change of status can make the predicate hold. In doubt it says no, which only costs waiting.
func (p Predicate) IsAboutStatus() bool {
	text := strings.ToLower(p.text)
	return aboutStatus.MatchString(text) && !strings.Contains(text, "metadata") && !namesAnything.MatchString(text)
}
