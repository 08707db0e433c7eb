package planner

import (
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"kpatch.io/kpatch/internal/apply/undo"
	"kpatch.io/kpatch/internal/kinds"
	"kpatch.io/kpatch/internal/wait/readiness/builtin"
)

// replacesJob reports whether a patch has the object, a Job, deleted and created again.
func replacesJob(snapshot Snapshot, patch *Patch) bool {
	if !patch.ReplaceUnready || !kinds.IsJob(snapshot.Ref.GroupKind()) {
		return false
	}
	// The patch's own step reports a name that is ambiguous.
	identity, _ := identify(snapshot.Before, patch.Identity)
	return builtin.NeedsReplacing(snapshot.Live, hasPatch(snapshot.Before, identity.Manager))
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

func checkReplacement(server Server, plan Plan) error {
	if err := server.DryRunCreate(plan.PatchedJob()); err != nil {
		last := task{Snapshot: plan.Snapshot, patch: plan.Steps[len(plan.Steps)-1].patch}
		return explainRefusal(server, trial{task: last, sent: plan.write.content}, err)
	}
	return server.DryRunDelete()
}

// PatchedJob returns the replacement of a Job as a manifest that a person could create, with no records or owners.
func (p Plan) PatchedJob() *unstructured.Unstructured {
	return kinds.Replacement(p.Live, p.write.content)
}

// PendingJob returns the replacement of a Job with its records, and a note of the owners that a second write hands out.
func (p Plan) PendingJob() (*unstructured.Unstructured, error) {
	content, owners := p.toSend().Render(undo.State{})
	job := kinds.Replacement(p.Live, content)
	note, err := undo.PendingNote(&unstructured.Unstructured{}, job.Object, job.Object, owners, undo.RemovedBetween(p.Before, p.After))
	if err != nil {
		return nil, err
	}
	managedFields, err := p.After.Home.Note(job, job.Object, note)
	job.SetManagedFields(managedFields)
	return job, err
}
