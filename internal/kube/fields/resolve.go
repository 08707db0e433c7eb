package fields

import (
	"fmt"
	"maps"
	"slices"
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

// Edit is the part of a patch for one atomic map or list, with the keys that Overlay takes.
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
	// known holds edits to use in place of the patch's own.
	known  map[Path]Edit
	keysOf func(Path) []string
	intent Intent
	// cleared lists what to take out of the object before merging.
	cleared []Path
	err     error
}

// resolve returns the plain configuration for part of a patch, or an absent cell if that part only removes.
func (r *resolver) resolve(path Path, patch any, base Cell, t Type) Cell {
	if !HasDirective(patch) {
		return Holding(patch)
	}
	content, isMap := patch.(map[string]any)
	list, isList := patch.([]any)
	switch {
	case isMap && t.MergesKeys():
		return r.resolveMap(path, content, r.replacing(path, patch, base), t)
	case isList && t.MergesEntries():
		return r.resolveList(path, ReadList(list), r.replacing(path, patch, base), t)
	case isMap && t.atom.Map != nil, isList && t.atom.List != nil:
		return r.resolveAtomic(path, patch, base)
	}
	// The schema check that follows says what belongs here.
	return Holding(Plain(patch))
}

// replacing returns what part of a patch is merged into, which under $patch: replace is nothing.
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

func (r *resolver) resolveMap(path Path, patch map[string]any, base Cell, t Type) Cell {
	config := map[string]any{}
	for _, key := range slices.Sorted(maps.Keys(patch)) {
		switch {
		case key == Directive:
		case t.Field(key).IsUndeclared():
			r.err = &PathError{path.Field(key), "field not declared in schema"}
		case patch[key] != nil:
			if cell := r.resolve(path.Field(key), patch[key], base.Key(key), t.Field(key)); cell.Present {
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

func (r *resolver) resolveList(path Path, patch ListPatch, base Cell, t Type) Cell {
	r.checkNearMisses(path, patch, base)
	existing, near := map[Path]Cell{}, patch.DeletionsNear()
	for _, entry := range base.Entries() {
		if below := t.EntryPath(path, entry); near(entry).Deletes(entry) {
			r.remove(below)
		} else {
			existing[below] = Holding(entry)
		}
	}
	for _, given := range patch.Deletions {
		r.checkDeletion(path, given, t)
		if below := t.EntryPath(path, given); !r.intent.Removed[below] && !hasMoreThanKeys(given, t.Keys()) {
			r.intent.Absent = append(r.intent.Absent, below)
		}
	}
	config, followsNew := []any{}, false
	for _, entry := range patch.Entries {
		below := t.EntryPath(path, entry)
		cell := r.resolve(below, entry, existing[below], t.Entry())
		// An entry that only removes is left out, so that the patch does not own it, unless it says where a new one goes.
		placesNew := followsNew && existing[below].Present
		if !HasDirective(entry) || r.intent.Replaced[below] || hasMoreThanKeys(cell.Value, t.Keys()) || placesNew {
			config, followsNew = append(config, cell.Value), !existing[below].Present
		} else if !existing[below].Present {
			r.intent.Unmatched = append(r.intent.Unmatched, below)
		}
	}
	return Cell{Present: len(config) > 0 || patch.Verb == VerbReplace, Value: config}
}

// checkDeletion refuses a misspelt field, which would match nothing, and notes a deletion that could match more later.
func (r *resolver) checkDeletion(path Path, given any, t Type) {
	if !r.intent.Removed[path.step(entryStep(given, t.Keys()))] {
		r.intent.Open = true
	}
	content, _ := given.(map[string]any)
	for key := range content {
		if t.Entry().atom.Map != nil && t.Entry().Field(key).IsUndeclared() {
			r.err = &PathError{path.step(entryStep(given, []string{key})).Field(key), "field not declared in schema"}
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
			if !hasFields(entry, given) && textOf(entry, given) == textOf(given, given) {
				r.err = &PathError{path, "an entry to delete differs from the live one only in its quotes; write it as the object has it"}
			}
		}
	}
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
		// Keys are stored, and an edit that gives no flag a value has nothing to pair, so it needs none.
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
