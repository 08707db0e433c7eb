package planner

import (
	"kpatch.io/kpatch/internal/apply/undo"
	"kpatch.io/kpatch/internal/kube/object"
	"kpatch.io/kpatch/internal/problem"
)

// This file keeps one repository's patch from undoing another's that has the same name.

// These start the refusals of a patch that has only its name in common with the one on the object.
const (
	foreignNamesake  = "the object carries a patch called %s from another repository, %s, and this one is from %s; "
	unlikelyNamesake = "the object carries a patch called %s that shares no field with this one, and may be somebody else's; "
)

// checkOrigin refuses to continue a record that belongs, or may belong, to somebody else.
func checkOrigin(t *trial) error {
	const remedy = "give this one another name with --name or kpatch.io/name to keep both, or pass --take-over to replace that one and restore its fields"
	if t.earlier == nil || t.patch.TakeOver || hasSameText(t.patch, t.earlier) {
		return nil
	}
	// Without its values, a record that names the same fields may still have had other content.
	asksTheSame := t.record.AsksTheSameAs(t.earlier)
	switch theirs, ours := t.earlier.Source, t.patch.Source(); {
	case theirs.IsForeignTo(ours) && (!asksTheSame || t.earlier.ValuesMissing):
		return t.errorAt("", problem.Conflict, foreignNamesake+remedy, t.identity.Name, theirs.Origin, ours.Origin)
	case theirs.SharesOriginWith(ours), t.identity.Explicit, isUnnamed(t.patch), inOneSet(t.patch, t.earlier), asksTheSame, t.record.SharesFieldWith(t.earlier):
		return nil
	}
	return t.errorAt("", problem.Conflict, unlikelyNamesake+remedy, t.identity.Name)
}

// checkRevertible does the same for a revert, which has only the patch's text to go by, and for a member that is pruned.
// A revert that gives only a name, a manager or a set means whatever has it.
func checkRevertible(plan Plan, step *Step) error {
	const remedy = "to revert that one, pass --name %s, or --take-over"
	patch, record := step.patch, plan.After.Record(step.Identity.Manager)
	if prune, ok := step.Subject.(*Prune); ok && record != nil && !prune.TakeOver {
		return prune.Check(record)
	}
	if record == nil || patch == nil || patch.TakeOver || patch.isEmpty() || object.IsGenerated(patch.Identity.Name) || hasSameText(patch, record) {
		return nil
	}
	switch theirs, ours := record.Source, patch.Source(); {
	case theirs.IsForeignTo(ours):
		return problem.At(patch.At, problem.Conflict, foreignNamesake+remedy, record.Name, theirs.Origin, ours.Origin, record.Manager)
	case theirs.SharesOriginWith(ours), step.Identity.Explicit, record.IsTouchedBy(patch.Touches):
		return nil
	}
	return problem.At(patch.At, problem.Conflict, unlikelyNamesake+remedy, record.Name, record.Manager)
}

// sourceIn returns where a record's patch is kept. A record of the first two releases tells that only by its name.
func sourceIn(record *undo.Record) object.Source {
	if record.Source.File != "" {
		return record.Source
	}
	return object.SourceOfName(identityIn(record))
}

// sourceToRecord returns the source for a patch's new record. Continuing a patch inline, or from outside its repository, leaves it whose it was.
func sourceToRecord(t *trial) object.Source {
	given := t.patch.Source()
	if t.earlier == nil {
		return given
	}
	kept := t.earlier.Source
	if given.File == "" || kept.Origin != "" && !kept.SharesOriginWith(given) && !t.patch.TakeOver {
		return kept
	}
	return given
}

// newSourceNote says why a patch that is in place needs a write for its source alone, or is empty.
// Pruning goes by a member's file, so a member that has a name of its own is followed to its new file.
func newSourceNote(t *trial, stored object.Source) string {
	switch wanted := t.header.Source; {
	case stored.IsForeignTo(wanted):
		return "takes the patch over from " + stored.Origin + "; no field changes"
	case t.patch.PatchSet != "" && stored.File != "" && stored.File != wanted.File && !t.patch.Files().LeftUnread(stored):
		return "records its new file, " + wanted.File + "; no field changes"
	}
	return ""
}
