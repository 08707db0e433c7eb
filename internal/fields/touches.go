package fields

import (
	"slices"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v6/value"
)

// Touches reports whether a patch may set or remove the field at a path. It needs no schema, and errs towards yes.
func Touches(patch any, path Path) bool { return touches(patch, path.elements()) }

func touches(patch any, path fieldpath.Path) bool {
	if word, _ := ReadValueDirective(patch); word != "" || len(path) == 0 || patch == nil || VerbOf(patch) == VerbReplace {
		return true
	}
	if name := path[0].FieldName; name != nil {
		below := Holding(patch).Key(*name)
		return below.Present && touches(below.Value, path[1:])
	}
	if _, byIndex := patch.(map[string]any); byIndex {
		// This is the outline of a JSON patch, whose index may mean any entry.
		return true
	}
	list := ReadList(Holding(patch).Entries())
	return slices.ContainsFunc(list.Deletions, func(given any) bool { return mayMatch(given, path[0]) }) ||
		slices.ContainsFunc(list.Entries, func(entry any) bool { return mayMatch(entry, path[0]) && touches(entry, path[1:]) })
}

// mayMatch allows for the key fields that a patch leaves to their defaults.
func mayMatch(entry any, element fieldpath.PathElement) bool {
	if element.Key == nil {
		return matches(entry, element)
	}
	return IsWildcard(entry) || !slices.ContainsFunc(*element.Key, func(key value.Field) bool {
		given := Holding(entry).Key(key.Name)
		return given.Present && !value.Equals(value.NewValueInterface(given.Value), key.Value)
	})
}
