package planner

import (
	"slices"

	"kpatch.io/kpatch/internal/fields"
	"kpatch.io/kpatch/internal/undo"
)

// moveRecord gives a patch the record and the fields of the manager that it continues. The record keeps its earlier
// values and its place among the others. Nothing moves if that manager has no record, or the patch has one already.
func moveRecord(state undo.State, patch *Patch) (undo.State, bool) {
	old := state.Record(patch.Continues)
	if old == nil || hasPatch(state, patch.Identity.Manager) {
		return state, false
	}
	renamed := *old
	renamed.Name, renamed.Manager = patch.Identity.Name, patch.Identity.Manager
	rename := func(group fields.Group) fields.Group {
		if !group.Has(old.Owner()) {
			return group
		}
		return group.Without(old.Owner()).With(renamed.Owner())
	}
	moved := state.With(old.Manager, nil).With(renamed.Manager, &renamed)
	moved.Owners = fields.Owners{}
	for path, group := range state.Owners {
		moved.Owners[path] = rename(group)
	}
	// A later patch that took a field from the old manager has to give it back to the new one.
	for _, record := range moved.Records {
		updated := *record
		updated.Fields = slices.Clone(record.Fields)
		for i := range updated.Fields {
			updated.Fields[i].Owners = rename(updated.Fields[i].Owners)
		}
		moved = moved.With(updated.Manager, &updated)
	}
	return moved, true
}
