package credential

import (
	"slices"
	"strings"

	"kpatch.io/kpatch/internal/kube/fields"
)

// OfValue returns the credentials in a value that a user has named: all of it if the name says so, and those that its form shows.
func OfValue(name, value string) []string {
	var found finder
	found.named(name, setting, value)
	found.visit(value)
	return found
}

// Replaced returns what stood in the places where a change puts some credentials. Only its successor shows that it was one too.
func Replaced(before, after any, credentials []string) []string {
	var found []string
	switch after := after.(type) {
	case map[string]any:
		old, _ := before.(map[string]any)
		for key, part := range after {
			found = append(found, Replaced(old[key], part, credentials)...)
		}
	case []any:
		old, _ := before.([]any)
		for _, entry := range without(after, old) {
			for _, gone := range without(old, after) {
				if fields.NameOf(gone) == fields.NameOf(entry) {
					found = append(found, Replaced(gone, entry, credentials)...)
				}
			}
		}
	case string:
		old, _ := before.(string)
		for _, credential := range credentials {
			found = append(found, replacedInText(old, after, credential)...)
		}
	}
	return found
}

func without(list, others []any) []any {
	known := map[string]bool{}
	for _, other := range others {
		known[fields.JSON(other)] = true
	}
	return slices.DeleteFunc(slices.Clone(list), func(entry any) bool { return known[fields.JSON(entry)] })
}

// replacedInText looks for the lines that are gone, and that began as the credential's line does.
func replacedInText(before, after, credential string) []string {
	above, below, has := strings.Cut(after, credential)
	if !has {
		return nil
	}
	start := above[strings.LastIndex(above, "\n")+1:]
	end, _, _ := strings.Cut(below, "\n")
	kept := strings.Split(after, "\n")
	var found []string
	for line := range strings.SplitSeq(before, "\n") {
		if rest, beginsSo := strings.CutPrefix(line, start); beginsSo && rest != "" && !slices.Contains(kept, line) {
			found = append(found, strings.TrimSuffix(rest, end))
		}
	}
	return found
}
