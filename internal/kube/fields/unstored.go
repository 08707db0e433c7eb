package fields

import (
	"slices"

	"sigs.k8s.io/structured-merge-diff/v6/schema"
)

// This file serves manifests that no server has seen, and that therefore lack its defaults and its pruning.

// anyValue is the type that every converted OpenAPI schema has for a free-form field.
var anyValue = schema.TypeRef{NamedType: new("__untyped_deduced_")}

// FillKeys gives each list entry the keys that it leaves to their default, such as a port's protocol, so that paths can find it.
// It changes obj, and returns what it has added.
func (s Schema) FillKeys(obj map[string]any) map[Path]any {
	added := map[Path]any{}
	s.Root().fillKeys("", obj, added)
	return added
}

func (t Type) fillKeys(path Path, v any, added map[Path]any) {
	switch v := v.(type) {
	case map[string]any:
		for key, below := range v {
			if IsCollection(below) && t.MergesKeys() {
				t.Field(key).fillKeys(path.Field(key), below, added)
			}
		}
	case []any:
		for _, entry := range v {
			content, isMap := entry.(map[string]any)
			if !isMap || !t.MergesEntries() {
				continue
			}
			below := t.EntryPath(path, entry)
			for key, v := range t.defaultKeys(content) {
				content[key], added[below.Field(key)] = v, v
			}
			t.Entry().fillKeys(below, entry, added)
		}
	}
}

// Allowing returns a schema that also takes the fields which obj has and s lacks. Any other unknown field is still an error.
func (s Schema) Allowing(obj map[string]any) Schema {
	s.TypeRef, _ = widen(s.Schema, s.TypeRef, obj)
	return s
}

func widen(s *schema.Schema, ref schema.TypeRef, v any) (wider schema.TypeRef, changed bool) {
	atom, _ := s.Resolve(ref)
	if content, isMap := v.(map[string]any); isMap && atom.Map != nil {
		atom.Map, changed = widenMap(s, atom.Map, content)
	}
	if entries, isList := v.([]any); isList && atom.List != nil {
		list := *atom.List
		for _, entry := range entries {
			if element, grew := widen(s, list.ElementType, entry); grew {
				list.ElementType, changed = element, true
			}
		}
		atom.List = &list
	}
	if !changed {
		return ref, false
	}
	return schema.TypeRef{Inlined: atom}, true
}

func widenMap(s *schema.Schema, mapType *schema.Map, content map[string]any) (wider *schema.Map, changed bool) {
	wider = &schema.Map{Fields: mapType.Fields, ElementType: mapType.ElementType, ElementRelationship: mapType.ElementRelationship}
	for key, below := range content {
		field, _ := mapType.FindField(key)
		ref, grew := anyValue, true
		if known := fieldType(mapType, key); known != (schema.TypeRef{}) {
			ref, grew = widen(s, known, below)
		}
		if grew {
			wider.Fields = slices.DeleteFunc(slices.Clone(wider.Fields), func(other schema.StructField) bool { return other.Name == key })
			wider.Fields, changed = append(wider.Fields, schema.StructField{Name: key, Type: ref, Default: field.Default}), true
		}
	}
	return wider, changed
}
