package undo

import (
	"cmp"
	"slices"

	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/patch/textedit"
)

// Intent says why a field is in a record.
type Intent string

// The intents. Their spelling is stored.
const (
	// Set is a field that the patch gives a value.
	Set Intent = "set"
	// Merge is an atomic list or map in which the patch adds or removes entries.
	Merge Intent = "merge"
	// Remove is a field that the patch removes, or resets to its default.
	Remove Intent = "remove"
	// Implied is a side effect: a default, a parent, a list's order, or what a reverted patch left to this one.
	Implied Intent = "implied"
	// Displace is a field of which only the owners changed, such as the same field under its name in another API version.
	Displace Intent = "displace"
)

// Field is what a patch did to one field.
type Field struct {
	fields.Difference
	Intent Intent
	// Edit is the part of the patch that made a Merge.
	Edit any
	// Text takes the place of Edit in a string. Before and After are then stored only as hashes.
	Text *textedit.Edit
	// Owners are those from whom the patch took the field.
	Owners fields.Group
	// Shared are the server-side appliers that have the field together with the patch.
	Shared fields.Group
	// Declared is set when the object's client-side owner had the field in what it applied last.
	// DeclaredKeys says which keys, if the field is an atomic map.
	Declared     bool
	DeclaredKeys []string
	// Unknown is set when the value from before the patch was not kept.
	Unknown bool
	// HasCredential is set when the patch has put a value here that only its name shows to be a credential.
	HasCredential bool

	// stored is set when the field was stored without its large values, and isEditedSince when those have had to be
	// worked out from a value that is no longer as the patch left it.
	stored        *shortened
	isEditedSince bool
}

// Asked reports whether the patch itself names the field.
func (f *Field) Asked() bool { return f.owned() || f.Intent == Remove }

// owned reports whether the patch becomes an owner of the field.
func (f *Field) owned() bool { return f.Intent == Set || f.Intent == Merge }

func (f *Field) isGoal() bool {
	return f.Asked() && !f.Path.IsKey() && (f.Form == fields.Leaf || f.Intent == Remove)
}

// Fields is what a patch did to an object, sorted by path.
type Fields []Field

// Field returns what the patch did at a path, or nil.
func (all Fields) Field(path fields.Path) *Field {
	if i, found := all.search(path); found {
		return &all[i]
	}
	return nil
}

func (all Fields) search(path fields.Path) (int, bool) {
	return slices.BinarySearchFunc(all, path, func(f Field, path fields.Path) int { return cmp.Compare(f.Path, path) })
}

func (all Fields) beneath(root fields.Path) []Field {
	start, found := all.search(root)
	if found {
		start++
	}
	end := start
	for end < len(all) && all[end].Path.Within(root) {
		end++
	}
	return all[start:end]
}

func (all Fields) ownsBeneath(path fields.Path) bool {
	return slices.ContainsFunc(all.beneath(path), func(below Field) bool { return below.owned() })
}

// ownersInside returns the appliers from whom the patch took fields inside a list entry that was there before it.
// Whoever applies a field of an entry owns the entry too.
func (all Fields) ownersInside(f *Field) fields.Group {
	if !f.Path.IsEntry() || !f.Before.Present || !f.After.Present {
		return nil
	}
	var owners fields.Group
	for _, inside := range all.beneath(f.Path) {
		if inside.Intent != Displace {
			owners = owners.With(inside.Owners...)
		}
	}
	return slices.DeleteFunc(owners.Without(f.Owners...), func(owner fields.Owner) bool { return !owner.Applies() })
}

// IsTouchedBy reports whether a patch that has not been tried names any of the fields. A record of nothing but keys is touched by any.
func (all Fields) IsTouchedBy(touches func(fields.Path) bool) bool {
	goals := slices.DeleteFunc(slices.Clone(all), func(f Field) bool { return !f.isGoal() })
	return len(goals) == 0 || slices.ContainsFunc(goals, func(f Field) bool { return touches(f.Path) })
}

// Goals lists the values that the patch is about, without the fields that only lead to them.
func (all Fields) Goals() []fields.Path {
	var paths []fields.Path
	for _, f := range all {
		if f.isGoal() {
			paths = append(paths, f.Path)
		}
	}
	return paths
}

// BackToHandEdits lists the values that the patch took from a hand edit, and that are a hand edit's again after its revert.
func (all Fields) BackToHandEdits(reverted fields.Owners) []fields.Path {
	return slices.DeleteFunc(all.Goals(), func(path fields.Path) bool { return !isByHand(all.Field(path).Owners) || !isByHand(reverted[path]) })
}

// StillSet lists the values that the patch changed, and that an object has as the patch left them.
func (all Fields) StillSet(content map[string]any) []fields.Path {
	var paths []fields.Path
	finder := fields.NewFinder(content)
	for _, f := range all {
		if f.isGoal() && f.Changed() && f.HoldsAt(f.FoundBy(finder)) {
			paths = append(paths, f.Path)
		}
	}
	return paths
}

// Irreversible lists the fields whose earlier values are not known.
func (all Fields) Irreversible() []fields.Path {
	isValue := func(f Field) bool { return f.Form == fields.Leaf && !f.Path.IsKey() }
	var paths []fields.Path
	for _, f := range all {
		if f.Unknown && f.Asked() && (isValue(f) || f.Intent == Remove && f.Path.IsEntry() && !slices.ContainsFunc(all.beneath(f.Path), isValue)) {
			paths = append(paths, f.Path)
		}
	}
	return paths
}

// ValueBefore returns a field as it was before the patch. A map or list entry is put together from the fields beneath it,
// which the record has only if the patch removed it.
func (all Fields) ValueBefore(path fields.Path) (value fields.Cell, known bool) {
	f := all.Field(path)
	switch {
	case !f.Before.Present || f.Form == fields.Leaf || f.Form == fields.Map && f.Before.Value != nil:
		return f.Before, f.Before.Sum == ""
	case f.After.Present && f.After.Value == nil:
		return fields.Cell{}, false
	}
	content := map[string]any{}
	scratch, parts := fields.NewFinder(content), slices.Concat([]Field{*f}, all.beneath(path))
	for _, above := range slices.Backward(slices.Collect(path.Ancestors())) {
		if above.IsEntry() {
			scratch.PutNode(above)
		}
	}
	for _, part := range parts {
		switch {
		case !part.Before.Present:
		case part.Form == fields.List:
			scratch.Put(part.Path, []any{})
		case part.Form == fields.Map && part.Before.Value == nil:
			scratch.PutNode(part.Path)
		default:
			scratch.Put(part.Path, part.Before.Value)
		}
	}
	for _, part := range parts {
		if part.Form == fields.List {
			fields.Reorder(content, part.Path, part.Keys, part.Before.Entries())
		}
	}
	return scratch.Find(path), true
}

func (all *Fields) insert(f Field) *Field {
	i, _ := all.search(f.Path)
	*all = slices.Insert(*all, i, f)
	return &(*all)[i]
}
