package planner

import (
	"kpatch.io/kpatch/internal/apply/undo"
	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/patch/expand"
)

// A patch's new version is evaluated on the object without the earlier one, so its lines and entries would move behind all that
// others have added since. In an access list or a list of routes, that changes the meaning. This file keeps them where they were.

// keepTextsInPlace leaves a string as it is if the earlier version made the same edit, and that still holds.
func keepTextsInPlace(t *trial) {
	for path, edit := range t.effect.Texts {
		earlier := textAt(t.earlier, path)
		if earlier == nil {
			continue
		}
		editor, base, live := expand.TextEditor(), fields.ValueAt(t.unpatched.Content, path), fields.ValueAt(t.current.Content, path)
		if !fields.Equal(earlier.Directive, edit.Directive) {
			if placed, moved, moves := editor.KeepPlaces(earlier, edit.Directive, base, live, fields.ValueAt(t.sent, path)); moves && fields.Put(t.sent, path, placed.Value) {
				t.effect.Texts[path] = moved
			}
		} else if kept, holds := editor.Keep(earlier, base, live); holds && fields.Put(t.sent, path, live.Value) {
			t.effect.Texts[path] = kept
		}
	}
}

// keepEntriesInPlace is for the entries of atomic lists that are new in this version. Merging has kept the others in their order.
func keepEntriesInPlace(t *trial) {
	if t.earlier == nil {
		return
	}
	for path, edit := range t.effect.Edits {
		earlier := t.earlier.Field(path)
		if earlier == nil || earlier.Intent != undo.Merge || earlier.Edit == nil || fields.Equal(earlier.Edit, edit.Patch) {
			continue
		}
		base, live := fields.ValueAt(t.unpatched.Content, path), fields.ValueAt(t.current.Content, path)
		placing, moves := fields.Versions[any]{
			Base: base.Entries(), Live: live.Entries(), Anew: fields.Overlay(earlier.Edit, base, earlier.Keys).Entries(),
			Next: fields.ValueAt(t.sent, path).Entries(), OpensScope: fields.EndsFlags,
		}.KeepPlaces()
		if moves && fields.Equal(fields.Overlay(edit.Patch, fields.Holding(placing.Base), edit.Keys).Entries(), placing.Patched) {
			fields.Put(t.sent, path, placing.Entries)
		}
	}
}
