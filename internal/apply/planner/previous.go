package planner

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"kpatch.io/kpatch/internal/apply/undo"
	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/patch/textedit"
	"kpatch.io/kpatch/internal/problem"
)

// checkGoingBack refuses an earlier version that would undo what somebody has decided since it was applied.
// The force that it had was consent only against the owners of that time.
func checkGoingBack(t *trial, conflicts []Conflict) error {
	if !t.patch.SparesLaterChanges || t.earlier == nil {
		return nil
	}
	decided := t.current.Drifted(t.earlier)
	for _, c := range conflicts {
		known := t.patch.Signature.Restores.TakenFrom
		if present := t.earlier.Field(c.field); present != nil {
			known = slices.Concat(known, undo.Fields{*present}.TakenFrom())
		}
		isListed := slices.ContainsFunc(decided, func(drift undo.Drift) bool { return c.field.Within(drift.Path) })
		if !isListed && !slices.Contains(known, c.Manager) && overwritesAt(t, c.field) {
			decided = append(decided, undo.Drift{Path: c.field, Managers: []string{c.Manager}})
		}
	}
	var errs []error
	for _, drift := range decided {
		if !fields.ValueAt(t.current.Content, drift.Path).Equal(fields.ValueAt(t.next.Content, drift.Path)) {
			errs = append(errs, problem.New(problem.Conflict, "conflict: %s has been set by %s since the patch was applied, and going back would undo that; "+
				"pass --force-conflicts if that is meant, or apply a patch that leaves the field out", drift.Path, cmp.Or(strings.Join(drift.Managers, " and "), "somebody")))
		}
	}
	return errors.Join(errs...)
}

// overwritesAt is false for a shared list or string in which the patch only adds, or replaces what its present version has replaced too.
func overwritesAt(t *trial, path fields.Path) bool {
	f := t.record.Field(path)
	if f.Intent != undo.Merge {
		return true
	}
	if f.Text == nil {
		gone := fields.Subtract(f.Before.Entries(), f.After.Entries())
		if present := t.earlier.Field(path); present != nil {
			gone = fields.Subtract(gone, fields.Subtract(present.Before.Entries(), present.After.Entries()))
		}
		return len(gone) > 0
	}
	var replaced []textedit.Part
	if present := textAt(t.earlier, path); present != nil {
		replaced = present.Parts()
	}
	return slices.ContainsFunc(f.Text.Parts(), func(part textedit.Part) bool {
		return part.Before.Present && !slices.ContainsFunc(replaced, func(other textedit.Part) bool {
			// A line has no name, and its number may have changed.
			return other.Before.Equal(part.Before) && (other.Path == part.Path || f.Text.Change == nil)
		})
	})
}
