package planner

import (
	"strings"

	"kpatch.io/kpatch/internal/kinds"
	"kpatch.io/kpatch/internal/wait/readiness/builtin"
)

// replacesJob reports whether a patch has the object, a Job, deleted and created again.
func replacesJob(snapshot Snapshot, patch *Patch) bool {
	return patch.ReplaceUnready && kinds.IsJob(snapshot.Ref.GroupKind()) &&
		builtin.NeedsReplacing(snapshot.Live, hasPatch(snapshot.Before, managerOf(snapshot.Before, patch)))
}

func replacementWarnings(snapshot Snapshot, patch *Patch) []string {
	// A restart has its configuration's settings, and may roll a StatefulSet.
	kind := snapshot.Ref.GroupKind()
	if patch.ReplaceUnready && !kinds.IsJob(kind) && kind.String() != "StatefulSet.apps" && patch.Restart == nil {
		return []string{"replace-unready does nothing here: it replaces only a Job, or the stuck pod of a StatefulSet"}
	}
	if !replacesJob(snapshot, patch) {
		return nil
	}
	warnings := []string{"replacing the Job deletes its pods and their logs, and cannot be undone"}
	if held := snapshot.Live.GetFinalizers(); len(held) > 0 {
		warnings = append(warnings, "the new Job can be created only when these finalizers have let the old one go, "+
			"for which kpatch waits a minute: "+strings.Join(held, ", "))
	}
	return warnings
}

// checkReplacement takes the place of the write's dry run.
func (d *draft) checkReplacement() error {
	if err := d.server.DryRunCreate(kinds.Replacement(d.Live, d.Write.Content)); err != nil {
		return explainRefusal(&trial{Snapshot: d.Snapshot, patch: d.Steps[len(d.Steps)-1].patch, sent: d.Write.Content}, err)
	}
	return d.server.DryRunDelete()
}
