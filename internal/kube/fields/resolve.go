package fields

import (
	"fmt"
	"maps"
	"slices"

	"sigs.k8s.io/structured-merge-diff/v6/schema"
)

// Intent is what a patch asks for, in terms of one object's fields.
type Intent struct {
	// Set lists the fields that the patch sets, and so owns.
	Set []Path
	// Removed and Replaced hold the fields at or beneath which the patch lets values disappear.
	Removed, Replaced map[Path]bool
	// Edits holds the changes inside atomic maps and lists.
	Edits map[Path]Edit
	// Open is set when the patch would also remove things that the object does not have now.
	Open bool
	// Absent lists the fields that the patch would remove, but which do not exist.
	Absent []Path
	// Unmatched lists the list entries in which the patch would remove something, but which do not exist.
	Unmatched []Path
}

// Edit is the part of a patch that Overlay takes.
type Edit struct {
	Patch any
	Keys  []string
}

// PathError is a fault in a patch at one field.
type PathError struct {
	Path   Path
	Reason string
}

func (e *PathError) Error() string { return fmt.Sprintf(".%s: %s", e.Path, e.Reason) }

// NeedsKey explains a directive inside an entry that has no identity.
const NeedsKey = "the server treats this list as one value, so a directive cannot reach inside an entry; " +
	"say what identifies one, as in {$patch: merge, $key: name}, or set the whole list with $patch: replace"

// resolver turns a patch with directives into a plain configuration and an Intent.
type resolver struct {
	schema *schema.Schema
	// known holds edits to use in place of the patch's own.
	known  map[Path]Edit
	keysOf func(Path) []string
	intent Intent
	// cleared lists what to take out of the object before merging.
	cleared []Path
	err     error
}

// resolve returns the plain configuration for part of a patch, or an absent cell if that part only removes.
func (r *resolver) resolve(path Path, patch any, base Cell, typeRef schema.TypeRef) Cell {
	if !HasDirective(patch) {
		return Holding(patch)
	}
	atom, _ := r.schema.Resolve(typeRef)
	content, isMap := patch.(map[string]any)
	list, isList := patch.([]any)
	switch {
	case isMap && atom.Map != nil && atom.Map.ElementRelationship != schema.Atomic:
		return r.resolveMap(path, content, r.replacing(path, patch, base), atom.Map)
	case isList && atom.List != nil && atom.List.ElementRelationship == schema.Associative:
		return r.resolveList(path, ReadList(list), r.replacing(path, patch, base), atom.List)
	case isMap && atom.Map != nil, isList && atom.List != nil:
		return r.resolveAtomic(path, patch, base)
	}
	// The schema check that follows says what belongs here.
	return Holding(Plain(patch))
}

func (r *resolver) replacing(path Path, patch any, base Cell) Cell {
	if VerbOf(patch) != VerbReplace {
		return base
	}
	r.intent.Replaced[path], r.intent.Open = true, true
	r.cleared = append(r.cleared, path)
	return Cell{}
}

func (r *resolver) remove(path Path) {
	r.intent.Removed[path] = true
	r.cleared = append(r.cleared, path)
}

func (r *resolver) resolveMap(path Path, patch map[string]any, base Cell, mapType *schema.Map) Cell {
	config := map[string]any{}
	for _, key := range slices.Sorted(maps.Keys(patch)) {
		typeRef := fieldType(mapType, key)
		switch {
		case key == Directive:
		case typeRef == (schema.TypeRef{}):
			r.err = &PathError{path.Field(key), "field not declared in schema"}
		case patch[key] != nil:
			if cell := r.resolve(path.Field(key), patch[key], base.Key(key), typeRef); cell.Present {
				config[key] = cell.Value
			}
		case base.Key(key).Present:
			r.remove(path.Field(key))
		default:
			r.intent.Open, r.intent.Absent = true, append(r.intent.Absent, path.Field(key))
		}
	}
	return Cell{Present: len(config) > 0 || VerbOf(patch) == VerbReplace, Value: config}
}

func (r *resolver) resolveList(path Path, patch ListPatch, base Cell, listType *schema.List) Cell {
	r.checkNearMisses(path, patch, base)
	existing, near := map[Path]Cell{}, patch.DeletionsNear()
	for _, entry := range base.Entries() {
		if below := path.step(stepInList(r.schema, listType, entry)); near(entry).Deletes(entry) {
			r.remove(below)
		} else {
			existing[below] = Holding(entry)
		}
	}
	for _, given := range patch.Deletions {
		r.checkDeletion(path, given, listType)
		if below := path.step(stepInList(r.schema, listType, given)); !r.intent.Removed[below] && !hasMoreThanKeys(given, listType.Keys) {
			r.intent.Absent = append(r.intent.Absent, below)
		}
	}
	config := []any{}
	for _, entry := range patch.Entries {
		below := path.step(stepInList(r.schema, listType, entry))
		cell := r.resolve(below, entry, existing[below], listType.ElementType)
		if !HasDirective(entry) || r.intent.Replaced[below] || hasMoreThanKeys(cell.Value, listType.Keys) {
			config = append(config, cell.Value)
		} else if !existing[below].Present {
			r.intent.Unmatched = append(r.intent.Unmatched, below)
		}
	}
	return Cell{Present: len(config) > 0 || patch.Verb == VerbReplace, Value: config}
}

// checkDeletion refuses a misspelt field, which would match nothing, and notes a deletion that could match more later.
func (r *resolver) checkDeletion(path Path, given any, listType *schema.List) {
	if !r.intent.Removed[path.step(entryStep(given, listType.Keys))] {
		r.intent.Open = true
	}
	content, _ := given.(map[string]any)
	if atom, _ := r.schema.Resolve(listType.ElementType); atom.Map != nil {
		for key := range content {
			if fieldType(atom.Map, key) == (schema.TypeRef{}) {
				r.err = &PathError{path.step(entryStep(given, []string{key})).Field(key), "field not declared in schema"}
			}
		}
	}
}

// checkNearMisses refuses a deletion that matches nothing only because it has the wrong type.
func (r *resolver) checkNearMisses(path Path, patch ListPatch, base Cell) {
	if len(patch.Deletions) == 0 {
		return
	}
	isMap := func(v any) bool { _, is := v.(map[string]any); return is }
	if slices.ContainsFunc(base.Entries(), isMap) && slices.ContainsFunc(patch.Deletions, func(given any) bool { return !isMap(given) }) {
		r.err = &PathError{path, "its entries are maps, so delete one by its fields, as in {name: NAME, $patch: delete}"}
	}
	near := patch.DeletionsNear()
	for _, entry := range base.Entries() {
		for _, given := range near(entry).Deletions {
			if !holds(entry, given) && holds(asText(entry), asText(given)) {
				r.err = &PathError{path, "an entry to delete differs from the live one only in its quotes; write it as the object has it"}
			}
		}
	}
}

func asText(v any) any {
	content, isMap := v.(map[string]any)
	if !isMap {
		return fmt.Sprint(v)
	}
	text := map[string]any{}
	for key, part := range content {
		text[key] = asText(part)
	}
	return text
}

func (r *resolver) resolveAtomic(path Path, patch any, base Cell) Cell {
	list, isList := patch.([]any)
	if VerbOf(patch) == VerbReplace {
		r.intent.Replaced[path] = true
		return Holding(Plain(patch))
	}
	if isList {
		parts := ReadList(list)
		r.checkNearMisses(path, parts, base)
		if len(parts.Keys) == 0 && slices.ContainsFunc(parts.Entries, editsInside) {
			r.err = &PathError{path, NeedsKey}
		}
		if parts.Verb == "" && len(parts.Deletions) == 0 {
			return Holding(Plain(patch))
		}
	}
	edit, known := r.known[path]
	if !known {
		edit = Edit{Patch: patch, Keys: ReadList(list).Keys}
		if len(edit.Keys) == 0 {
			edit.Keys = r.keysOf(path)
		}
		// An edit with no value pairs nothing, and keeps the stored form that such edits have always had.
		if len(edit.Keys) == 0 && ReadList(list).givesAFlagAValue() {
			edit.Keys = CommandLineKeys(path.Name())
		}
	}
	result := Overlay(edit.Patch, base, edit.Keys)
	if result.Equal(base) && !Overlay(edit.Patch, Cell{}, nil).Present {
		r.intent.Open = true
		return Cell{}
	}
	r.intent.Edits[path] = edit
	return result
}

func editsInside(patch any) bool {
	switch patch := patch.(type) {
	case map[string]any:
		return VerbOf(patch) == VerbMerge || slices.ContainsFunc(slices.Collect(maps.Values(patch)), editsInside)
	case []any:
		list := ReadList(patch)
		return list.Verb == VerbMerge || len(list.Deletions) > 0 || slices.ContainsFunc(list.Entries, editsInside)
	}
	return false
}

func hasMoreThanKeys(entry any, keys []string) bool {
	content, _ := entry.(map[string]any)
	for name := range content {
		if !slices.Contains(keys, name) {
			return true
		}
	}
	return false
}

func fieldType(mapType *schema.Map, name string) schema.TypeRef {
	if field, ok := mapType.FindField(name); ok {
		return field.Type
	}
	return mapType.ElementType
}

// stepInList is entryStep with the schema's defaults: a port without a protocol is the TCP port.
func stepInList(s *schema.Schema, listType *schema.List, entry any) string {
	content, isMap := entry.(map[string]any)
	atom, _ := s.Resolve(listType.ElementType)
	if !isMap || atom.Map == nil {
		return entryStep(entry, listType.Keys)
	}
	key := map[string]any{}
	for _, name := range listType.Keys {
		if v, ok := content[name]; ok {
			key[name] = v
		} else if field, _ := atom.FindField(name); field.Default != nil {
			key[name] = field.Default
		}
	}
	return entryStep(key, listType.Keys)
}
