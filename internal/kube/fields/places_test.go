package fields

import (
	"strings"
	"testing"
)

func TestEditedAdditionsKeepTheirPlace(t *testing.T) {
	// Each letter is an entry. Capitals are the patch's.
	for name, c := range map[string]struct{ base, live, anew, next, want string }{
		"ahead of a later entry":   {"ab", "aAb", "abA", "abB", "aBb"},
		"with a further one":       {"ab", "aAb", "abA", "abAB", "aABb"},
		"beside a removal":         {"abc", "abAc", "abcA", "bcB", "bBc"},
		"nobody came later":        {"ab", "abA", "abA", "abB", "abB"},
		"placed elsewhere by name": {"abc", "abAc", "abcA", "aBbc", "aBbc"},
		"the earlier one is gone":  {"ab", "ab", "abA", "abB", "abB"},
	} {
		letters := func(text string) []string { return strings.Split(text, "") }
		placed, moves := KeepPlaces(letters(c.base), letters(c.live), letters(c.anew), letters(c.next))
		if got := strings.Join(placed, ""); got != c.want || moves != (c.want != c.next) {
			t.Errorf("%s: got %s and %v, want %s", name, got, moves, c.want)
		}
	}
}
