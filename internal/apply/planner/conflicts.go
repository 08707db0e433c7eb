package planner

import (
	"errors"
	"fmt"
	"slices"
	"sync"

	"kpatch.io/kpatch/internal/apply/undo"
	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/patch/expand"
	"kpatch.io/kpatch/internal/problem"
)

// Conflict is a change to a field that another manager owns.
type Conflict struct {
	Change
	Manager string

	field fields.Path
}

// findConflicts goes by the record rather than by the server's own check, which does not see removals.
// losers are the owners that the patch takes fields from.
func findConflicts(t *trial) (conflicts []Conflict, losers fields.Group) {
	var removed fields.Path
	current, next := fields.NewFinder(t.current.Content), fields.NewFinder(t.next.Content)
	subtrees := sync.OnceValue(t.current.Owners.Subtrees)
	for _, f := range t.record.Fields {
		if removed != "" && f.Path.Within(removed) {
			continue
		}
		owners := otherOwners(t, &f, f.FoundBy(current), subtrees)
		if len(owners) > 0 && !f.After.Present {
			removed = f.Path
		}
		for _, manager := range owners.Managers() {
			conflicts = append(conflicts, Conflict{Change: t.changeAt(f.Path, current, next), Manager: manager, field: f.Path})
		}
		losers = losers.With(owners...)
	}
	return conflicts, losers
}

// checkConflicts makes each conflict an error, unless the patch is forced, or the field is another patch's and is taken over.
func checkConflicts(t *trial, conflicts []Conflict) error {
	var errs []error
	for _, conflict := range conflicts {
		if !mayTake(t, conflict.Manager) {
			errs = append(errs, problem.At(t.patch.LocatePath(conflict.field, t.sent), problem.Conflict, "%s", describeConflict(t, conflict)))
		}
	}
	return errors.Join(errs...)
}

func mayTake(t *trial, manager string) bool {
	return t.patch.Force || t.patch.TakeOver && nameToContinue(t.current, manager) != ""
}

// loserWarnings names the appliers that the patch takes fields from.
func loserWarnings(t *trial, losers fields.Group, conflicts []Conflict) []string {
	var warnings []string
	appliers := where(losers, func(owner fields.Owner) bool { return owner.Applies() && mayTake(t, owner.Manager) })
	for _, manager := range appliers.Managers() {
		if name := nameToContinue(t.current, manager); name != "" {
			warnings = append(warnings, fmt.Sprintf("takes fields from the patch %s, whose next apply will be refused unless it is edited", name))
		} else {
			taken := conflicts[slices.IndexFunc(conflicts, func(c Conflict) bool { return c.Manager == manager })].field
			warnings = append(warnings, fmt.Sprintf("takes fields from %q, whose next server-side apply will conflict, or take them back", manager)+willNotLast(t, manager, taken))
		}
	}
	return warnings
}

// otherOwners returns the other managers that own what the patch changes or removes at a field.
func otherOwners(t *trial, f *undo.Field, now fields.Cell, subtrees func() fields.Owners) fields.Group {
	var owners fields.Group
	switch {
	case f.Intent == undo.Displace:
		// The field has another name in the owner's API version, so only the server can tell that the patch changes it.
		owners = slices.DeleteFunc(f.Owners.Among(t.current.Owners[f.Path]), func(owner fields.Owner) bool { return owner.APIVersion == t.Ref.APIVersion })
	case !f.Asked() || now.Equal(f.After):
	case f.IsValue():
		owners = slices.Clone(t.current.Owners[f.Path])
	case !f.After.Present:
		owners = slices.Clone(subtrees()[f.Path])
	}
	return slices.DeleteFunc(owners, func(owner fields.Owner) bool {
		return owner.Manager == t.header.Manager || f.Intent == undo.Merge && mergesToo(t, owner.Manager, f.Path)
	})
}

// mergesToo reports whether a manager is a patch that only merged entries into a value, and keeps them.
func mergesToo(t *trial, manager string, path fields.Path) bool {
	record := t.current.Record(manager)
	if record == nil {
		return false
	}
	theirs := record.Field(path)
	return theirs != nil && theirs.Intent == undo.Merge && (record.ValuesMissing || theirs.HoldsIn(t.next.Content))
}

func describeConflict(t *trial, c Conflict) string {
	wish := "the patch sets " + show(c.To)
	held := "is " + show(c.From)
	switch {
	case !c.From.Present && !c.To.Present:
		held, wish = "is a field of another API version", "the patch changes it under another name"
	case !c.To.Present:
		wish = "the patch removes it"
	}
	if name := nameToContinue(t.current, c.Manager); name != "" {
		return fmt.Sprintf("conflict: %s %s, owned by the patch %s (manager %q), and %s; pass --name %q to continue that patch, or --force-conflicts to take the field",
			c.Path, held, name, c.Manager, wish, name)
	}
	return fmt.Sprintf("conflict: %s %s, owned by %q, and %s; pass --force-conflicts, or annotate the patch with kpatch.io/force: true, to take the field",
		c.Path, held, c.Manager, wish) + willNotLast(t, c.Manager, c.field)
}

// checkAgreement refuses each patch that undoes an earlier one of the same run. Force cannot help: one of the two would not hold.
// It looks first at what holds in the end, so that patches which agree are not compared in pairs.
func checkAgreement(steps []*Step) {
	var last int
	for i, step := range steps {
		if step.After != nil {
			last = i
		}
	}
	for i, earlier := range steps[:last] {
		record := earlier.Record
		if earlier.Direct != nil {
			record = earlier.Direct.record
		}
		if record == nil {
			continue
		}
		undone := where(record.Fields, func(f undo.Field) bool { return f.Asked() && !f.HoldsIn(steps[last].After) })
		for _, later := range steps[i+1:] {
			if j := slices.IndexFunc(undone, func(f undo.Field) bool { return later.mayAct && f.HoldsIn(later.Before) && !f.HoldsIn(later.After) }); j >= 0 {
				review := expand.Review{Patch: later.patch.Patch, After: later.After}
				later.Err = errors.Join(later.Err, review.Undoes(earlier.patch.Patch, undone[j].Path))
			}
		}
	}
}

// checkLaterPatches refuses an unedited patch that would undo a later one. Running it again is no decision against
// that patch, and neither is force, which most files carry for good.
func checkLaterPatches(t *trial) error {
	if t.patch.TakeOver || !isUnedited(t) {
		return nil
	}
	var errs []error
	for _, later := range t.current.Records {
		// A patch of the same run may be about to give the field up. If it keeps it, checkAgreement refuses the two.
		if later.Sequence <= t.earlier.Sequence || t.run.Has(later.Manager) {
			continue
		}
		if paths := undoneFields(t, later); len(paths) > 0 {
			errs = append(errs, t.errorAt(paths[0], problem.Conflict,
				"conflict: the later patch %s has changed %s, and this one, which has not been edited since, would undo that; "+
					"revert that patch (kpatch revert %s --name %q), or edit this one to agree with it, or pass --take-over",
				withReason(later), listPaths(paths), t.Ref, nameToContinue(t.current, later.Manager)))
		}
	}
	return errors.Join(errs...)
}

// isUnedited goes by the fields alone for a record that has no values, and so no digest.
func isUnedited(t *trial) bool {
	return t.earlier != nil && !t.earlier.Lost && (hasSameText(t.patch, t.earlier) || t.earlier.ValuesMissing && t.record.AsksTheSameAs(t.earlier))
}

// undoneFields lists where another patch holds now, and would not after the trial. Owners alone cannot tell, since nobody owns a removal.
func undoneFields(t *trial, other *undo.Record) []fields.Path {
	var undone []fields.Path
	already := t.current.Drifted(other)
	for _, drift := range t.next.Drifted(other) {
		if !slices.ContainsFunc(already, func(known undo.Drift) bool { return drift.Path.Within(known.Path) }) {
			undone = append(undone, drift.Path)
		}
	}
	return undone
}

func withReason(record *undo.Record) string {
	if record.Reason == "" {
		return record.Name
	}
	return fmt.Sprintf("%s (reason: %s)", record.Name, record.Reason)
}
