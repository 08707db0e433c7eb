package undo

import (
	"cmp"
	"slices"

	"kpatch.io/kpatch/internal/kube/fields"
)

func (d *decisions) keep(path fields.Path, why KeptReason, managers []string) {
	d.kept = append(d.kept, KeptField{Path: path, Why: why, Managers: managers})
}

// outermost sorts kept fields, and drops those that lie beneath another.
func outermost(kept []KeptField) []KeptField {
	slices.SortStableFunc(kept, func(a, b KeptField) int { return cmp.Compare(a.Path, b.Path) })
	var outer []KeptField
	for _, field := range kept {
		if len(outer) == 0 || !field.Path.Within(outer[len(outer)-1].Path) {
			outer = append(outer, field)
		}
	}
	return outer
}

// report lists the kept fields that the patch names. Its side effects are not worth a note.
func (r *reversal) report() []KeptField {
	kept := outermost(slices.DeleteFunc(r.kept, func(field KeptField) bool { return !r.record.Field(field.Path).Asked() }))
	for i, field := range kept {
		kept[i].Before, _ = r.record.ValueBefore(field.Path)
		if text := r.record.Field(field.Path).Text; text != nil && field.Parts == nil {
			kept[i].Parts = text.Parts()
		}
	}
	return kept
}

// overwriteKept gives the kept fields their earlier values after all. Those that it cannot restore remain kept.
func (r *reversal) overwriteKept() {
	r.kept = slices.DeleteFunc(outermost(r.kept), func(field KeptField) bool { return r.overwrite(field.Path) })
}

func (r *reversal) overwrite(path fields.Path) bool {
	before, known := r.record.ValueBefore(path)
	if f := r.record.Field(path); f.Text != nil {
		before, known = f.textBefore(r.state.Content)
	}
	if !known || r.wholeAround(path) != "" {
		return false
	}
	if !before.Present {
		r.remove(path)
		return true
	}
	if !r.content.Put(path, before.Value) {
		return false
	}
	for _, beneath := range r.ownedPaths.within(path) {
		r.state.Owners.Set(beneath, r.ownersOfOverwritten(beneath))
	}
	return true
}

// ownersOfOverwritten leaves a field with those who apply it now, so that their next apply meets no conflict.
// If nobody does, it goes back to its owners from before the patch.
func (r *reversal) ownersOfOverwritten(path fields.Path) fields.Group {
	f := r.record.Field(path)
	if f == nil || !f.Before.Present {
		return nil
	}
	if appliers := r.found.foreignAppliers(r.state.Owners[path]); len(appliers) > 0 {
		return appliers
	}
	entry := path.EnclosingEntry()
	return slices.DeleteFunc(f.Owners.With(f.Shared...), func(owner fields.Owner) bool {
		return owner.Applies() && entry != "" && !r.state.Owners[entry].Has(owner)
	})
}
