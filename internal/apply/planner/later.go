package planner

import (
	"errors"
	"fmt"
	"slices"

	"kpatch.io/kpatch/internal/apply/undo"
	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/problem"
)

// checkLaterPatches refuses an unedited patch that would undo a later one. Running it again is no decision against
// that patch, and neither is force, which most files carry for good.
func checkLaterPatches(p proposal) error {
	if p.patch.TakeOver || !p.isUnedited() {
		return nil
	}
	var errs []error
	for _, later := range p.current.Records {
		// A patch of the same run may be about to give the field up. If it keeps it, checkEarlierSteps refuses the two.
		if later.Sequence <= p.earlier.Sequence || p.runGives(later) {
			continue
		}
		if paths := undoneFields(p, later); len(paths) > 0 {
			errs = append(errs, p.errorAt(paths[0], problem.Conflict,
				"conflict: the later patch %s has changed %s, and this one, which has not been edited since, would undo that; "+
					"revert that patch (kpatch revert %s --name %q), or edit this one to agree with it, or pass --take-over",
				withReason(later), listPaths(paths), p.Ref, nameToContinue(p.current, later.Manager)))
		}
	}
	return errors.Join(errs...)
}

// isUnedited goes by the fields alone for a record that has no values, and so no digest.
func (p proposal) isUnedited() bool {
	return p.earlier != nil && !p.earlier.Lost && (hasSameText(p.patch, p.earlier) || p.earlier.ValuesMissing && p.record.AsksTheSameAs(p.earlier))
}

// runGives reports whether one of the run's patches continues a record.
func (t task) runGives(record *undo.Record) bool {
	return slices.ContainsFunc(t.run, func(patch *Patch) bool {
		identity, _ := identify(t.current, patch.Identity)
		return identity.Manager == record.Manager && !patch.isEmpty()
	})
}

// undoneFields lists where another patch holds now, and would not after the proposal. Owners alone cannot tell, since nobody owns a removal.
func undoneFields(p proposal, other *undo.Record) []fields.Path {
	var undone []fields.Path
	already := p.current.Drifted(other)
	for _, drift := range p.next.Drifted(other) {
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
