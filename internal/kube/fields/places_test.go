package fields

import (
	"strings"
	"testing"
)

func TestEditedAdditionsKeepTheirPlace(t *testing.T) {
	// Each letter is an entry. Capitals are the patch's, and # opens a scope. want has Entries, Base and Patched.
	for name, c := range map[string]struct{ base, live, anew, next, want string }{
		"ahead of a later entry":      {"ab", "aAb", "abA", "abB", "aBb a aB"},
		"behind a later entry":        {"ab", "abA", "aAb", "aBb", "abB a aB"},
		"with a further one":          {"ab", "aAb", "abA", "abAB", "aABb a aAB"},
		"beside a removal":            {"abc", "abAc", "abcA", "bcB", "bBc ab bB"},
		"blocks that end alike":       {"a}b}", "a}A}b}", "a}b}A}", "a}b}B}", "a}B}b} a} a}B}"},
		"nobody came later":           {"ab", "abA", "abA", "abB", ""},
		"placed elsewhere by name":    {"abc", "abAc", "abcA", "aBbc", ""},
		"the earlier one is gone":     {"ab", "ab", "abA", "abB", ""},
		"it would open a scope":       {"ab", "aAb", "abA", "abA#B", ""},
		"the later has its own scope": {"a#b", "aA#b", "a#bA", "a#bA#B", "aA#B#b a aA#B"},
		"it removes a later entry":    {"abc", "aAbc", "abcA", "acB", ""},
	} {
		letters := func(text string) []string { return strings.Split(text, "") }
		versions := Versions[string]{letters(c.base), letters(c.live), letters(c.anew), letters(c.next), func(entry string) bool { return entry == "#" }}
		placed, moves := versions.KeepPlaces()
		got := strings.TrimSpace(strings.Join(placed.Entries, "") + " " + strings.Join(placed.Base, "") + " " + strings.Join(placed.Patched, ""))
		if got != c.want || moves != (c.want != "") {
			t.Errorf("%s: got %q and %v, want %q", name, got, moves, c.want)
		}
	}
}
