package expand

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/problem"
)

var (
	notAlphanumeric = regexp.MustCompile(`[^a-z0-9]+`)
	digits          = regexp.MustCompile(`[0-9]+`)
)

// Of two names this long, one slip of the keyboard apart, one is likely a mistake.
const distinctiveName = 6

// longestName is Kubernetes' limit for most names. A slip further into a key is not looked for.
const longestName = 253

// NearMatches warns of each entry that the patch adds to a list which has one with nearly the same key.
func (r Review) NearMatches() []string {
	var warnings []string
	base, after, named := fields.NewFinder(r.Base), fields.NewFinder(r.After), fields.Shape{}.Learn(r.Set...)
	others := map[fields.Path]map[string][]entryKey{}
	for _, path := range slices.Sorted(maps.Keys(named)) {
		if !path.IsEntry() || base.Find(path).Present {
			continue
		}
		list := path.Parent()
		if _, listed := others[list]; !listed {
			others[list] = map[string][]entryKey{}
			for _, sibling := range base.Siblings(path) {
				// Entries that the patch removes or names itself are no mistake.
				if _, isNamed := named[sibling]; !isNamed && after.Find(sibling).Present {
					key := keyOf(sibling)
					for _, shorter := range key.shortened() {
						others[list][shorter] = append(others[list][shorter], key)
					}
				}
			}
		}
		added := keyOf(path)
		for _, shorter := range added.shortened() {
			if i := slices.IndexFunc(others[list][shorter], added.nearlyMatches); i >= 0 {
				warnings = append(warnings, fmt.Sprintf("adds the entry %s to %s, beside %s; if that one is meant, write its key exactly", added.text, list, others[list][shorter][i].text))
				break
			}
		}
	}
	return warnings
}

// entryKey is what identifies an entry of a list.
type entryKey struct {
	// text is spelt as in a path: name=app. letters is the first value in it, in lower case and without punctuation.
	text, letters string
	isCompound    bool
}

func keyOf(entry fields.Path) entryKey {
	text := fields.DescribeEntry(entry.Last())
	first, _, isCompound := strings.Cut(strings.ToLower(text), ",")
	_, value, _ := strings.Cut(first, "=")
	return entryKey{text, notAlphanumeric.ReplaceAllString(value, ""), isCompound}
}

// shortened lists the key's letters, whole and without each one. Two keys that are near have one of these in common.
func (k entryKey) shortened() []string {
	all := []string{k.letters}
	for i := range min(len(k.letters), longestName) {
		all = append(all, k.letters[:i]+k.letters[i+1:])
	}
	return all
}

// nearlyMatches also holds for a port with no protocol, which is the TCP port even where the list has that number for UDP.
func (k entryKey) nearlyMatches(other entryKey) bool {
	return k.letters == other.letters || !k.isCompound && min(len(k.letters), len(other.letters)) >= distinctiveName && looksMisspelt(k.letters, other.letters)
}

// looksMisspelt reports whether two names are near. Numbered ones, such as URL_1 and URL_2, are told apart on purpose.
func looksMisspelt(a, b string) bool {
	return problem.IsNear(a, b) && digits.ReplaceAllString(a, "") != digits.ReplaceAllString(b, "")
}
