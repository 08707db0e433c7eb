package planner

import (
	"fmt"
	"maps"
	"slices"

	"kpatch.io/kpatch/internal/apply/undo"
	"kpatch.io/kpatch/internal/kinds"
	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/patch/manifest"
)

// surpriseWarnings says what a change does that its author may not expect.
func surpriseWarnings(p proposal) []string {
	var warnings []string
	if change := kinds.Irreversible(p.Ref.GroupKind(), p.current.Content, p.next.Content); change != "" {
		warnings = append(warnings, change+" cannot be reverted")
	}
	for i := range p.record.Fields {
		// The types of kubectl patch say exactly where each entry goes.
		if p.patch.Type == manifest.NativePatch {
			warnings = append(warnings, listWarnings(&p.record.Fields[i], p.current.Content)...)
		}
	}
	return warnings
}

// listWarnings names a change to a list that the patch asks for, but that its author seldom means.
func listWarnings(f *undo.Field, current map[string]any) []string {
	var warnings []string
	if f.Form == fields.List && fields.Reordered(f.In(current).Entries(), f.After.Entries()) {
		warnings = append(warnings, fmt.Sprintf("reorders %s to %s, since the patch lists its entries in that order; list them as they are now to keep the order",
			f.Path, show(order(f.After))))
	}
	return warnings
}

// fieldsGivenUp lists what the patch's earlier version named and this one does not, by whether the earlier value is known.
func fieldsGivenUp(p proposal) (restored, unknown []fields.Path) {
	for _, old := range p.earlier.Fields {
		switch f := p.record.Field(old.Path); {
		case !old.Asked() || f != nil && f.Asked():
		case old.Unknown && old.Form == fields.Leaf && !old.Path.IsKey():
			unknown = append(unknown, old.Path)
		case (old.Form == fields.Leaf || old.Path.IsEntry()) && !old.In(p.current.Content).Equal(old.In(p.next.Content)):
			restored = append(restored, old.Path)
		}
	}
	return restored, unknown
}

// editNotes says what becomes of the fields that were edited out of a patch.
func editNotes(p proposal) []string {
	if p.earlier == nil {
		return nil
	}
	var notes []string
	if p.dropsEarlierValues() {
		notes = append(notes, "takes the earlier values out of the undo record, so a revert cannot restore them")
	}
	if restored, _ := fieldsGivenUp(p); len(restored) > 0 {
		notes = append(notes, "restores what the patch no longer sets: "+listPaths(restored))
	}
	for _, kept := range p.kept {
		if p.record.Field(kept.Path) == nil {
			notes = append(notes, keptNote(p.display(), kept))
		}
	}
	return notes
}

func editWarnings(p proposal) []string {
	if p.earlier == nil {
		return nil
	}
	var warnings []string
	if p.earlier.Lost {
		warnings = append(warnings, "the patch's undo record was lost, so the values from before it are unknown")
	}
	if _, unknown := fieldsGivenUp(p); len(unknown) > 0 {
		warnings = append(warnings, "the patch no longer sets these fields, but their earlier values are unknown, so they stay: "+listPaths(unknown))
	}
	return warnings
}

// overwriteWarnings names the values that somebody has put in the patch's fields since it was applied, and that it now replaces.
func overwriteWarnings(p proposal) []string {
	if p.earlier == nil {
		return nil
	}
	var warnings []string
	for _, drift := range p.current.Drifted(p.earlier) {
		change := p.display().changeAt(drift.Path, p.current.Content, p.next.Content)
		theirs := valueAt(p.current.Content, drift.Path)
		if !theirs.Present || theirs.Equal(valueAt(p.next.Content, drift.Path)) {
			continue
		}
		writer := "somebody"
		if len(drift.Managers) > 0 {
			writer = listWriters(p.current, drift.Managers)
		}
		warnings = append(warnings, fmt.Sprintf("overwrites %s, which %s has set to %s since the patch was applied", drift.Path, writer, show(change.From)))
	}
	return warnings
}

func consequenceNotes(p proposal) []string {
	if vanished := vanishedFields(p); len(vanished) > 0 {
		return []string{"with this change the server also removes " + listPaths(vanished)}
	}
	return nil
}

// idleRemovalWarnings names the removals that remove nothing.
func idleRemovalWarnings(p proposal) []string {
	var warnings []string
	for _, path := range slices.Sorted(maps.Keys(p.effect.Removed)) {
		after := valueAt(p.next.Content, path)
		if !path.IsEntry() && !fields.IsEmpty(after.Value) && after.Equal(valueAt(p.unpatched.Content, path)) {
			warnings = append(warnings, fmt.Sprintf("the server puts %s back as it is: that is its default, or follows from another field", path))
		}
	}
	for _, path := range p.effect.Unmatched {
		warnings = append(warnings, fmt.Sprintf("the patch removes something from %s, which does not exist", path))
	}
	return warnings
}

// mutationNotes names the fields to which the server gives another value than the patch.
func mutationNotes(t task, record *undo.Record) []string {
	if record == nil || record.ValuesMissing {
		return nil
	}
	var notes []string
	for _, f := range record.Fields {
		if f.Intent != undo.Set || f.Form != fields.Leaf || f.After.Sum != "" {
			continue
		}
		if given, found := fields.Lookup(t.asked, f.Path); found && !kinds.Resembles(fields.Plain(given), f.After.Value) {
			notes = append(notes, mutationNote(t.display(), f.Path, fields.Holding(given), f.After))
		}
	}
	return notes
}

func mutationNote(d display, path fields.Path, given, stored fields.Cell) string {
	return fmt.Sprintf("the server stores %s as %s, not %s: an admission webhook or a default changes it",
		path, show(d.masked(path, stored)), show(d.masked(path, given)))
}
