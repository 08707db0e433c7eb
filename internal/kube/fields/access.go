package fields

import (
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v6/value"
)

// Equal compares two decoded JSON values.
func Equal(a, b any) bool { return reflect.DeepEqual(a, b) }

// Lookup returns the value at a path.
func Lookup(obj map[string]any, path Path) (any, bool) {
	var current any = obj
	for _, element := range path.elements() {
		var found bool
		if current, found = child(current, element); !found {
			return nil, false
		}
	}
	return current, true
}

// Put sets the value at a path to a copy of v. It makes missing maps and lists on the way, but never a list entry:
// then it reports false and changes nothing.
func Put(obj map[string]any, path Path, v any) bool {
	_, done := put(obj, path.elements(), runtime.DeepCopyJSONValue(v))
	return done
}

// PutNode makes the map or list entry at a path, with nothing in it but its key.
func PutNode(obj map[string]any, path Path) bool {
	content := map[string]any{}
	if key := elementOf(path.Last()).Key; key != nil {
		for _, field := range *key {
			content[field.Name] = wholeNumbers(field.Value.Unstructured())
		}
	}
	return Put(obj, path, content)
}

// Delete removes the value at a path, if there is one.
func Delete(obj map[string]any, path Path) {
	parent, _ := Lookup(obj, path.Parent())
	last := elementOf(path.Last())
	switch parent := parent.(type) {
	case map[string]any:
		if last.FieldName != nil {
			delete(parent, *last.FieldName)
		}
	case []any:
		put(obj, path.Parent().elements(), slices.DeleteFunc(parent, func(entry any) bool { return matches(entry, last) }))
	}
}

// IsEmpty reports whether v is null, or a map or list with nothing in it.
func IsEmpty(v any) bool {
	switch v := v.(type) {
	case map[string]any:
		return len(v) == 0
	case []any:
		return len(v) == 0
	}
	return v == nil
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
	i := slices.IndexFunc(list, func(entry any) bool { return matches(entry, path[0]) })
	if i < 0 {
		return append(list, v), len(path) == 1 && (isList || current == nil)
	}
	updated, done := put(list[i], path[1:], v)
	if done {
		list[i] = updated
	}
	return list, done
}

func child(parent any, element fieldpath.PathElement) (any, bool) {
	if element.FieldName != nil {
		content, _ := parent.(map[string]any)
		v, found := content[*element.FieldName]
		return v, found
	}
	list, _ := parent.([]any)
	for _, entry := range list {
		if matches(entry, element) {
			return entry, true
		}
	}
	return nil, false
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

// Numbers in a step decode as floats, but as integers in an object.
func wholeNumbers(v any) any {
	if number, ok := v.(float64); ok && number == float64(int64(number)) {
		return int64(number)
	}
	return v
}
