package fields

import (
	"maps"
	"slices"

	"sigs.k8s.io/structured-merge-diff/v6/schema"
)

// Type is what a schema says of one field. The zero Type has no schema: its maps merge, and its lists are atomic.
type Type struct {
	schema *schema.Schema
	atom   schema.Atom
}

// Root returns the type of the whole object.
func (s Schema) Root() Type { return Type{schema: s.Schema}.resolve(s.TypeRef) }

func (t Type) resolve(ref schema.TypeRef) Type {
	atom, _ := t.schema.Resolve(ref)
	return Type{schema: t.schema, atom: atom}
}

// Field returns the type of a key of this map.
func (t Type) Field(name string) Type {
	if t.atom.Map == nil {
		return Type{schema: t.schema}
	}
	return t.resolve(fieldType(t.atom.Map, name))
}

// Entry returns the type of this list's entries.
func (t Type) Entry() Type {
	if t.atom.List == nil {
		return Type{schema: t.schema}
	}
	return t.resolve(t.atom.List.ElementType)
}

// IsUndeclared reports whether there is a schema, and it lacks this field.
func (t Type) IsUndeclared() bool { return t.schema != nil && t.atom == schema.Atom{} }

// IsScalar reports whether the schema allows neither a map nor a list here.
func (t Type) IsScalar() bool { return t.atom.Scalar != nil && t.atom.Map == nil }

// MergesKeys reports whether a map here has keys that are fields of their own.
func (t Type) MergesKeys() bool {
	return t.schema == nil || t.atom.Map != nil && t.atom.Map.ElementRelationship != schema.Atomic
}

// MergesEntries reports whether a list here has entries that are fields of their own.
func (t Type) MergesEntries() bool {
	return t.atom.List != nil && t.atom.List.ElementRelationship == schema.Associative
}

// Keys names the fields by which the server tells this list's entries apart.
func (t Type) Keys() []string {
	if !t.MergesEntries() {
		return nil
	}
	return t.atom.Keys
}

// EntryPath returns the path to an entry of a list of this type, which MergesEntries.
func (t Type) EntryPath(list Path, entry any) Path {
	content, _ := entry.(map[string]any)
	if defaults := t.defaultKeys(content); len(defaults) > 0 {
		maps.Copy(defaults, content)
		entry = defaults
	}
	return list.step(entryStep(entry, t.atom.Keys))
}

// defaultKeys returns the key fields that an entry of this list leaves to their defaults: a port without a protocol is the TCP port.
func (t Type) defaultKeys(entry map[string]any) map[string]any {
	defaults, entryType := map[string]any{}, t.Entry().atom.Map
	for _, key := range t.atom.Keys {
		if _, given := entry[key]; given || entry == nil || entryType == nil {
			continue
		}
		if field, _ := entryType.FindField(key); field.Default != nil {
			defaults[key] = wholeNumbers(field.Default)
		}
	}
	return defaults
}

// HasAnyKeys reports whether this is a map whose keys the schema does not list, such as labels.
func (t Type) HasAnyKeys() bool {
	return t.atom.Map != nil && t.atom.Map.ElementType != schema.TypeRef{}
}

// FieldNames lists the fields that the schema declares in this map, sorted.
func (t Type) FieldNames() []string {
	var names []string
	if t.atom.Map != nil {
		for _, field := range t.atom.Fields {
			names = append(names, field.Name)
		}
	}
	slices.Sort(names)
	return names
}

func fieldType(mapType *schema.Map, name string) schema.TypeRef {
	if field, ok := mapType.FindField(name); ok {
		return field.Type
	}
	return mapType.ElementType
}
