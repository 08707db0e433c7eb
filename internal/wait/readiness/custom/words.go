package custom

import (
	"regexp"
	"slices"
	"strings"

	"kpatch.io/kpatch/internal/kinds/view"
)

// vocabulary is a list of lower-case words, with white space between them.
type vocabulary string

// The words that controllers use in phases, condition types and reasons.
const (
	errorWords vocabulary = `error errors errored err failed failure failures fatal exception invalid rejected`
	// unwellWords are bad news that often passes.
	unwellWords vocabulary = `not unready unhealthy unavailable unreachable degraded unknown missing
		lost offline down red yellow warning`
	busyWords vocabulary = `pending progress progressing inprogress waiting queued scheduling creating provisioning
		initializing initialising installing deploying starting restarting updating upgrading reconciling applying scaling
		resizing expanding migrating restoring recovering rolling stopping deleting terminating preparing processing building`
	goodWords vocabulary = `ready running active available healthy green ok online operational succeeded success successful
		complete completed deployed installed provisioned established bound synced reconciled applied accepted valid`
	restingWords  vocabulary = `paused suspended stopped hibernated`
	endedWords    vocabulary = `complete completed succeeded`
	finishedWords vocabulary = `available complete completed succeeded success successful ready done deployed`
	healthWords   vocabulary = `ready healthy`
	// achievedWords end the type of a condition that should be true.
	achievedWords vocabulary = `ready healthy available synced synchronized succeeded success successful deployed applied
		installed configured reconciled accepted admitted valid complete completed provisioned established programmed`
	// offerWords mark a condition such as UpgradeAvailable, which is fine when false.
	offerWords    vocabulary = `update updates upgrade upgrades`
	phaseKeyWords vocabulary = `status state phase`
	pastWords     vocabulary = `last previous desired target`
)

var wordPattern = regexp.MustCompile(`[A-Z]?[a-z]+|[A-Z]+`)

// wordsOf splits CamelCase, snake_case and prose alike.
func wordsOf(text string) []string {
	words := wordPattern.FindAllString(text, -1)
	for i, word := range words {
		words[i] = strings.ToLower(word)
	}
	return words
}

// is reports whether the whole text is one of the words.
func (v vocabulary) is(text string) bool {
	return slices.Contains(strings.Fields(string(v)), strings.ToLower(text))
}

// in reports whether the text uses one of the words, other than to deny it as NoErrors does.
func (v vocabulary) in(text string) bool {
	words := wordsOf(text)
	if denial := slices.IndexFunc(words, vocabulary("no without").is); denial >= 0 {
		words = words[:denial]
	}
	return slices.ContainsFunc(withoutDoubleNegatives(words), v.is)
}

// withoutDoubleNegatives drops pairs such as "not failed", which are no bad news. "not ready" stays.
func withoutDoubleNegatives(words []string) []string {
	for i := 0; i+1 < len(words); i++ {
		if next := words[i+1]; words[i] == "not" && (errorWords.is(next) || unwellWords.is(next)) {
			return withoutDoubleNegatives(slices.Delete(words, i, i+2))
		}
	}
	return words
}

func (v vocabulary) ends(text string) bool {
	words := wordsOf(text)
	return len(words) > 0 && v.is(words[len(words)-1])
}

// isBadCondition guesses from a condition's type which way round it is meant. It is false when the type gives no hint.
func isBadCondition(c view.Condition) bool {
	switch denied := deniedIn(c.Type); {
	case c.Type == "Progressing":
		return c.IsTrue() && !finishedWords.in(c.Reason)
	case errorWords.in(denied) || unwellWords.in(denied) || busyWords.in(denied):
		return c.IsFalse()
	case errorWords.in(c.Type) || unwellWords.in(c.Type):
		return c.IsTrue()
	case achievedWords.ends(c.Type):
		isOffer := offerWords.in(c.Type) && strings.HasSuffix(c.Type, "Available")
		return !c.IsTrue() && !isOffer
	case busyWords.in(c.Type):
		return c.IsTrue()
	}
	return c.IsFalse() && errorWords.in(c.Reason)
}

// deniedIn returns the word that a name denies: "degraded" for NotDegraded, and "errors" for NoErrors.
func deniedIn(name string) string {
	words := wordsOf(name)
	if denial := slices.IndexFunc(words, vocabulary("not no").is); denial >= 0 && denial+1 < len(words) {
		return words[denial+1]
	}
	return ""
}
