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
func surpriseWarnings(t *trial) []string {
	var warnings []string
	if change := kinds.Irreversible(t.Ref.GroupKind(), t.current.Content, t.next.Content); change != "" {
		warnings = append(warnings, change+" cannot be reverted")
	}
	for _, f := range t.record.Fields {
		// The types of kubectl patch say exactly where each entry goes.
		if t.patch.Type == manifest.NativePatch && f.Form == fields.List && fields.Reordered(f.In(t.current.Content).Entries(), f.After.Entries()) {
			warnings = append(warnings, fmt.Sprintf("reorders %s to %s, since the patch lists its entries in that order; list them as they are now to keep the order",
				f.Path, show(order(f.After))))
		}
	}
	return warnings
}

// fieldsGivenUp lists what the patch's earlier version named and this one does not, by whether the earlier value is known.
func fieldsGivenUp(t *trial) (restored, unknown []fields.Path) {
	current, next := fields.NewFinder(t.current.Content), fields.NewFinder(t.next.Content)
	for _, old := range t.earlier.Fields {
		switch f := t.record.Field(old.Path); {
		case !old.Asked() || f != nil && f.Asked():
		case old.Unknown && old.Form == fields.Leaf && !old.Path.IsKey():
			unknown = append(unknown, old.Path)
		case (old.Form == fields.Leaf || old.Path.IsEntry()) && !old.FoundBy(current).Equal(old.FoundBy(next)):
			restored = append(restored, old.Path)
		}
	}
	return restored, unknown
}

// editRemarks says what becomes of the fields that were edited out of a patch.
func editRemarks(t *trial) (notes, warnings []string) {
	if t.earlier == nil {
		return nil, nil
	}
	if t.dropsEarlierValues() {
		notes = append(notes, "takes the earlier values out of the undo record, so a revert cannot restore them")
	}
	if t.earlier.Lost {
		warnings = append(warnings, "the patch's undo record was lost, so the values from before it are unknown")
	}
	restored, unknown := fieldsGivenUp(t)
	if len(restored) > 0 {
		notes = append(notes, "restores what the patch no longer sets: "+listPaths(restored))
	}
	if len(unknown) > 0 && t.Unreadable[t.header.Manager] != nil {
		warnings = append(warnings, "the patch no longer sets these fields, and their earlier values cannot be read: "+listPaths(unknown))
	} else if len(unknown) > 0 {
		warnings = append(warnings, "the patch no longer sets these fields, but their earlier values are unknown, so they stay: "+listPaths(unknown))
	}
	for _, kept := range t.unpatched.Kept {
		if t.record.Field(kept.Path) == nil {
			notes = append(notes, keptNote(t.Snapshot, kept))
		}
	}
	return notes, warnings
}

// overwriteWarnings names the values that somebody has put in the patch's fields since it was applied, and that it now replaces.
func overwriteWarnings(t *trial) []string {
	if t.earlier == nil {
		return nil
	}
	var warnings []string
	current, next := fields.NewFinder(t.current.Content), fields.NewFinder(t.next.Content)
	for _, drift := range t.current.Drifted(t.earlier) {
		theirs := current.Find(drift.Path)
		if !theirs.Present || theirs.Equal(next.Find(drift.Path)) {
			continue
		}
		writer := "somebody"
		if len(drift.Managers) > 0 {
			writer = listWriters(t.current, drift.Managers)
		}
		warnings = append(warnings, fmt.Sprintf("overwrites %s, which %s has set to %s since the patch was applied", drift.Path, writer, show(t.masked(drift.Path, theirs))))
	}
	return warnings
}

func consequenceNotes(t *trial) []string {
	if vanished := vanishedFields(t); len(vanished) > 0 {
		return []string{"with this change the server also removes " + listPaths(vanished)}
	}
	return nil
}

// idleRemovalWarnings names the removals that remove nothing.
func idleRemovalWarnings(t *trial) []string {
	var warnings []string
	next := fields.NewFinder(t.next.Content)
	for _, path := range slices.Sorted(maps.Keys(t.effect.Removed)) {
		after := next.Find(path)
		if !path.IsEntry() && !fields.IsEmpty(after.Value) && after.Equal(fields.ValueAt(t.unpatched.Content, path)) {
			warnings = append(warnings, fmt.Sprintf("the server puts %s back as it is: that is its default, or follows from another field", path))
		}
	}
	for _, path := range t.effect.Unmatched {
		warnings = append(warnings, fmt.Sprintf("the patch removes something from %s, which does not exist", path))
	}
	return warnings
}

// mutationNotes names the fields to which the server gives another value than the patch.
func mutationNotes(t *trial, record *undo.Record) []string {
	if record == nil || record.ValuesMissing {
		return nil
	}
	var notes []string
	asked := fields.NewFinder(t.asked)
	for _, f := range record.Fields {
		if f.Intent != undo.Set || f.Form != fields.Leaf || f.After.Sum != "" {
			continue
		}
		if given := asked.Find(f.Path); given.Present && !kinds.Resembles(fields.Plain(given.Value), f.After.Value) {
			notes = append(notes, mutationNote(t.Snapshot, f.Path, given, f.After))
		}
	}
	return notes
}

func mutationNote(s Snapshot, path fields.Path, given, stored fields.Cell) string {
	return fmt.Sprintf("the server stores %s as %s, not %s: an admission webhook or a default changes it",
		path, show(s.masked(path, stored)), show(s.masked(path, given)))
}

func exportWarnings(t *trial) []string {
	if !t.review().IsStale(t.patch.ExportedVersion, t.Live.GetResourceVersion()) {
		return nil
	}
	return []string{fmt.Sprintf("has changed since the patch was exported at resourceVersion %s, and the patch may undo that; "+
		"to make the version a precondition, remove metadata.uid from the patch", t.patch.ExportedVersion)}
}

// keptValue is how long an earlier value in a note may be. The record goes with the revert, so this is the last sight of it.
const keptValue = 4096

// keptNote names a field that a revert does not restore, says why, and gives its value from before the patch.
func keptNote(s Snapshot, kept undo.KeptField) string {
	who, before := "somebody", "; before the patch it was "+showUpTo(s.masked(kept.Path, kept.Before), keptValue)
	if len(kept.Managers) > 0 {
		who = listManagers(kept.Managers)
	}
	if len(kept.Parts) > 0 {
		before = partsBefore(s, kept)
	}
	switch {
	case kept.Why == undo.NeededByPatch:
		return fmt.Sprintf("part of %s stays: the patch of %s needs it, and reverting that one takes it out", kept.Path, who)
	case kept.Why == undo.GivenUp && !kept.Before.Present:
		return fmt.Sprintf("%s goes with the patch: %s has dropped it", kept.Path, who)
	case kept.Why == undo.GivenUp:
		return fmt.Sprintf("%s is not restored: %s has dropped it%s", kept.Path, who, before)
	case kept.Why == undo.PartlyEdited:
		return fmt.Sprintf("part of %s stays as it is: %s has edited what the patch put there%s", kept.Path, who, before)
	case len(kept.Managers) == 0:
		return fmt.Sprintf("%s stays as it is: it has changed since the patch%s", kept.Path, before)
	}
	return fmt.Sprintf("%s stays as it is: %s has set it too%s", kept.Path, who, before)
}
