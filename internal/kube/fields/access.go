package fields

import (
	"slices"

	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v6/value"
)

// ValueAt returns the whole value at a path. It searches each list on the way, so a loop over many paths needs a Finder.
func ValueAt(obj map[string]any, path Path) Cell {
	if path == "" {
		return Holding(obj)
	}
	parent := ValueAt(obj, path.Parent())
	if !path.IsEntry() {
		return parent.Key(path.Name())
	}
	return parent.entry(indexOfElement(parent.Entries(), elementOf(path.Last())))
}

// Lookup is ValueAt with two results.
func Lookup(obj map[string]any, path Path) (any, bool) {
	found := ValueAt(obj, path)
	return found.Value, found.Present
}

// Given returns what a manifest gives for a field, which is nothing for a null. Unlike ValueAt, it finds entries as FindIn does.
func Given(manifest map[string]any, path Path) Cell {
	if path == "" {
		return Holding(manifest)
	}
	parent := Given(manifest, path.Parent())
	given := parent.Key(path.Name())
	if path.IsEntry() {
		given = parent.entry(path.FindIn(parent.Entries()))
	}
	return Cell{Present: given.Value != nil, Value: given.Value}
}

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

// Put sets the value at a path to a copy of v. It makes missing maps and lists on the way, but never a list entry:
// then it reports false and changes nothing.
func Put(obj map[string]any, path Path, v any) bool {
	_, done := put(obj, path.elements(), runtime.DeepCopyJSONValue(v))
	return done
}

// PutNode makes the map or list entry at a path, with nothing in it but its key.
func PutNode(obj map[string]any, path Path) bool { return Put(obj, path, emptyNode(path)) }

func emptyNode(path Path) map[string]any {
	content := map[string]any{}
	if key := elementOf(path.Last()).Key; key != nil {
		for _, field := range *key {
			content[field.Name] = wholeNumbers(field.Value.Unstructured())
		}
	}
	return content
}

// Delete removes the value at a path, if there is one.
func Delete(obj map[string]any, path Path) {
	switch parent := ValueAt(obj, path.Parent()).Value.(type) {
	case map[string]any:
		if !path.IsEntry() {
			delete(parent, path.Name())
		}
	case []any:
		last := elementOf(path.Last())
		put(obj, path.Parent().elements(), slices.DeleteFunc(parent, func(entry any) bool { return matches(entry, last) }))
	}
}

func put(current any, path fieldpath.Path, v any) (any, bool) {
	if len(path) == 0 {
		return v, true
	}
	if path[0].FieldName == nil {
		return putEntry(current, path, v)
	}
	content, isMap := current.(map[string]any)
	if !isMap && current != nil {
		return nil, false
	}
	updated, done := put(content[*path[0].FieldName], path[1:], v)
	if !done {
		return nil, false
	}
	if content == nil {
		content = map[string]any{}
	}
	content[*path[0].FieldName] = updated
	return content, true
}

func putEntry(current any, path fieldpath.Path, v any) (any, bool) {
	list, isList := current.([]any)
	i := indexOfElement(list, path[0])
	if i < 0 {
		return append(list, v), len(path) == 1 && (isList || current == nil)
	}
	updated, done := put(list[i], path[1:], v)
	if done {
		list[i] = updated
	}
	return list, done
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
