package fields

import (
	"slices"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v6/value"
)

// This file finds the entry of a list that a step of a Path names.

// FindIn returns where the entry that p ends with stands in a list of a manifest or a patch, or -1. There an entry may be
// a wildcard, or leave some of its key fields to their defaults, as a port does with its protocol.
func (p Path) FindIn(entries []any) int {
	element := elementOf(p.Last())
	if index := element.Index; index != nil && *index >= 0 && *index < len(entries) {
		return *index
	}
	if exact := indexOfElement(entries, element); exact >= 0 || element.Key == nil {
		return exact
	}
	return slices.IndexFunc(entries, func(entry any) bool {
		content, isMap := entry.(map[string]any)
		differs := func(key value.Field) bool {
			given, found := content[key.Name]
			return found && !value.Equals(value.NewValueInterface(given), key.Value)
		}
		return IsWildcard(entry) || isMap && !slices.ContainsFunc(*element.Key, differs) && ReadList([]any{entry}).Verb == ""
	})
}

func indexOfElement(list []any, element fieldpath.PathElement) int {
	return slices.IndexFunc(list, func(entry any) bool { return matches(entry, element) })
}

func matches(entry any, element fieldpath.PathElement) bool {
	if element.Value != nil {
		return value.Equals(value.NewValueInterface(entry), *element.Value)
	}
	content, isMap := entry.(map[string]any)
	return isMap && element.Key != nil && !slices.ContainsFunc(*element.Key, func(key value.Field) bool {
		// Most keys are strings, which compare without the allocation that a Value costs.
		if text, isText := content[key.Name].(string); isText {
			return !key.Value.IsString() || key.Value.AsString() != text
		}
		return !value.Equals(value.NewValueInterface(content[key.Name]), key.Value)
	})
}

// wholeNumbers turns a whole number from a step or a schema into the int64 that an object would have.
func wholeNumbers(v any) any {
	switch number := v.(type) {
	case int:
		return int64(number)
	case float64:
		if number == float64(int64(number)) {
			return int64(number)
		}
	}
	return v
}
