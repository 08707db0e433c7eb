package manifest

import (
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"unicode"

	"kpatch.io/kpatch/internal/problem"
)

const (
	contextsKey = ownPrefix + "contexts"
	globMarks   = "*?["
)

// MatchesContext reports whether a name or glob stands for a context. Its error is for a glob that is not well formed.
func MatchesContext(pattern, context string) (bool, error) {
	// A star has to match a slash too, as in arn:aws:eks:eu-west-1:111122223333:cluster/prod-1.
	withoutSlashes := strings.NewReplacer("/", "\x00").Replace
	matches, err := path.Match(withoutSlashes(pattern), withoutSlashes(context))
	return matches || pattern == context, err
}

// setContexts reads names and globs with commas between them, or a list of them.
func (p *Patch) setContexts(text string) error {
	var written []string
	if json.Unmarshal([]byte(text), &written) != nil || len(written) == 0 {
		written = strings.Split(text, ",")
	}
	p.Contexts = nil
	for _, pattern := range written {
		pattern = strings.TrimSpace(pattern)
		if _, err := MatchesContext(pattern, ""); err != nil || pattern == "" || strings.HasPrefix(pattern, "!") {
			p.Contexts = nil
			return errors.New("must be names of contexts or globs, with commas between them, such as staging,prod-*; a [ needs its ], and ! excludes nothing")
		}
		p.Contexts = append(p.Contexts, pattern)
	}
	return nil
}

func (p *Patch) isFor(context string) bool {
	return len(p.Contexts) == 0 || slices.ContainsFunc(p.Contexts, func(pattern string) bool { return matchesAny(pattern, context) })
}

func matchesAny(pattern string, contexts ...string) bool {
	return slices.ContainsFunc(contexts, func(context string) bool {
		matches, _ := MatchesContext(pattern, context)
		return matches
	})
}

// WhyElsewhere says why a patch that IsElsewhere is skipped.
func (p *Patch) WhyElsewhere() string {
	return fmt.Sprintf("%s is only for the contexts %s", p.At.File, strings.Join(p.Contexts, ","))
}

// reviewContexts looks for a slip that would skip the patch. A name that the kubeconfig lacks need not be one:
// a job in CI often has only the one context that it runs in.
func (p *Patch) reviewContexts(b Binding) (warnings []Warning, err error) {
	at, known := p.contextsAt, slices.Concat(b.Known, b.Contexts)
	for _, pattern := range p.Contexts {
		if matchesAny(pattern, known...) {
			continue
		}
		p.NamesUnknownContext = true
		missed := slices.IndexFunc(b.Contexts, func(context string) bool { return !p.isFor(context) && isSlipFor(pattern, context) })
		switch near := nearestContext(pattern, known); {
		case missed >= 0:
			return nil, invalid(at, "%s: there is no context %q (did you mean %q?); correct it, or write it as a glob, such as %q, if it is another cluster's",
				contextsKey, pattern, b.Contexts[missed], pattern+"*")
		case near != "" || len(b.Known) > 1:
			warnings = append(warnings, Warning{At: at, Text: fmt.Sprintf("%s: no context of the kubeconfig matches %q%s", contextsKey, pattern, near)})
		}
	}
	return warnings, nil
}

// isSlipFor reports whether a name differs from a context by case, a swap, or one letter more or less.
// Another letter or digit in one place is how the clusters of a fleet differ, as in prod-a and prod-b.
func isSlipFor(name, context string) bool {
	if strings.ContainsAny(name, globMarks) || !problem.IsNear(name, context) {
		return false
	}
	a, b := []rune(strings.ToLower(name)), []rune(strings.ToLower(context))
	isSwap := slices.Equal(slices.Sorted(slices.Values(a)), slices.Sorted(slices.Values(b)))
	return (isSwap || len(a) != len(b)) && !slices.Equal(slices.DeleteFunc(a, unicode.IsDigit), slices.DeleteFunc(b, unicode.IsDigit)) || strings.EqualFold(name, context)
}

// nearestContext suggests the context that a name may mean. Of a glob it compares the text before the first mark.
func nearestContext(pattern string, known []string) string {
	stem := strings.IndexAny(pattern, globMarks)
	for _, context := range known {
		isNear := isSlipFor(pattern, context)
		for end := max(stem-1, 1); stem > 0 && end <= min(stem+1, len(context)); end++ {
			isNear = isNear || isSlipFor(pattern[:stem], context[:end]) && !strings.HasPrefix(pattern, context[:end])
		}
		if isNear {
			return fmt.Sprintf(" (is it meant for %q?)", context)
		}
	}
	return ""
}
