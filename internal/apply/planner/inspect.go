package planner

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"kpatch.io/kpatch/internal/apply/undo"
	"kpatch.io/kpatch/internal/kinds"
	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/kube/object"
	"kpatch.io/kpatch/internal/patch/expand"
	"kpatch.io/kpatch/internal/problem"
)

// Inspect looks some patches up on an object, or with none all that it carries. The plan has a step for each, and writes nothing.
func Inspect(server Server, snapshot Snapshot, patches []*Patch) Plan {
	plan := withScaling(server, patches, func(respelt map[*Patch]*Patch) Plan {
		return inspectRecords(server, snapshot, replaced(patches, respelt))
	})
	for i, step := range plan.Steps {
		if isUnrecorded(snapshot, step) && len(step.Patch.Body) > 0 {
			plan = plan.editStep(i, func(step *Step) { step.needless = holdsDirectly(server, snapshot, step.Patch) })
		}
	}
	return plan
}

func inspectRecords(server Server, snapshot Snapshot, patches []*Patch) Plan {
	plan, steps := emptyPlan(snapshot), recordedSteps(snapshot.Before, patches)
	plan.run = patches
	if len(patches) == 0 {
		for _, identity := range snapshot.Before.Patches() {
			steps = append(steps, Step{Identity: identity})
		}
	}
	for _, step := range steps {
		if step.Err == nil {
			step.Record = snapshot.Before.Recover(step.Identity.Manager, snapshot.Ref.APIVersion)
			step = inspectOneShots(server, plan, inspectDependent(server, plan, step))
			step.outdated = isOutdated(server, plan, step)
		}
		plan = plan.with(step)
	}
	return plan
}

// isOutdated reports whether the object has another version of a patch, so that applying the one in hand would write.
// Where the digests cannot tell, it plans the patch as apply would.
func isOutdated(server Server, plan Plan, step Step) bool {
	record := step.Record
	if record == nil || record.Lost || step.Patch == nil || len(step.Patch.Body) == 0 || len(plan.Before.Drifted(record)) > 0 ||
		expand.SamePatch(record.Digest, expand.Digest(step.Patch.Patch, plan.Ref.APIVersion)) {
		return false
	}
	patch := *step.Patch
	patch.Identity, patch.NoUndo, patch.ReplaceUnready = step.Identity, false, false
	planned := planPatch(server, emptyPlan(plan.Snapshot), &patch).Steps[0]
	if problem.ClassOf(planned.Err) == problem.Cluster {
		// A dry run needs the permission to patch. Without it, the digest decides if there is one, and otherwise the text.
		return record.Digest != "" || !expand.DependsOnObject(patch.Patch) && !patch.showsIn(plan.Before.Content)
	}
	return planned.Changed || planned.Err != nil
}

// Carries reports whether an object's metadata shows one of the patches, or with none any patch.
// An unfinished revert counts, since its note may be all that is left of one.
func Carries(metadata *unstructured.Unstructured, identities ...object.Identity) bool {
	if !mentionsPatch(metadata) {
		return false
	}
	state, err := undo.Load(metadata)
	if err != nil || state.Pending != nil && (state.Pending.IsAnonymous || len(identities) == 0) {
		return true
	}
	return slices.ContainsFunc(state.PatchesAndLeaving(), func(carried object.Identity) bool {
		return len(identities) == 0 || slices.ContainsFunc(identities, func(wanted object.Identity) bool { return standsFor(wanted, carried.Name, carried.Manager) })
	})
}

// mentionsPatch spares a scan from decoding the owners of every object in the cluster.
func mentionsPatch(metadata *unstructured.Unstructured) bool {
	for key := range metadata.GetAnnotations() {
		if strings.HasPrefix(key, object.UndoPrefix) {
			return true
		}
	}
	return fields.OwnsAnnotation(metadata, object.UndoPrefix) ||
		slices.ContainsFunc(fields.Writers(metadata), func(entry metav1.ManagedFieldsEntry) bool { return object.IsGenerated(entry.Manager) })
}

// Presence is what an object shows of a patch.
type Presence struct {
	// Carried is set when the patch is on the object, and Lost when its record is not, or cannot be read.
	Carried, Lost bool
	// Outdated is set when the object has another version of the patch than the one in hand.
	Outdated bool
	Applied  time.Time
	Drifts   []undo.Drift
	// PatchSet and Reason are from the record.
	PatchSet, Reason string
	// Caveat says why the patch can only be judged by what it owns, or is nil.
	Caveat error
}

// Presence says how a step of Inspect stands.
func (p Plan) Presence(step *Step) Presence {
	manager := step.Identity.Manager
	presence := Presence{Caveat: cmp.Or(p.Before.Damage(manager), p.Unreadable[manager])}
	presence.Carried, presence.Lost = hasPatch(p.Before, manager), p.Before.Record(manager) == nil
	if step.needless {
		presence.Carried, presence.Lost = true, false
	}
	if step.Record != nil {
		presence.Applied, presence.Drifts = step.Record.Time, p.Before.Drifted(step.Record)
		for _, drift := range step.unreached {
			if !slices.ContainsFunc(presence.Drifts, func(known undo.Drift) bool { return drift.Path.Within(known.Path) }) {
				presence.Drifts = append(presence.Drifts, drift)
			}
		}
		presence.Outdated, presence.PatchSet, presence.Reason = step.outdated, step.Record.PatchSet, step.Record.Reason
	}
	return presence
}

// showsIn judges a patch by its text alone, for when its record cannot.
func (p *Patch) showsIn(content map[string]any) bool {
	return kinds.Resembles(fields.Plain(p.Body), content)
}

// Verify returns an error if a later read of the object no longer has what one of the patches asked for.
func (p Plan) Verify(live *unstructured.Unstructured) error {
	content := undo.ContentOf(live)
	for _, step := range p.Steps {
		if err := step.direct.verify(live, step.Identity.Name); err != nil && !step.Patch.isOnce() {
			return err
		}
		if step.Record != nil && step.Record.Lost && step.Patch != nil && !step.Patch.showsIn(content) {
			return problem.New(problem.Failed, "the patch %s was overwritten, and its undo record is gone, as happens under kubectl replace or rollout undo", step.Identity.Name)
		}
		if step.Record == nil || !step.Record.ValuesMissing && step.Record.Holds(content) {
			continue
		}
		state, err := undo.Load(live)
		if err != nil {
			return problem.New(problem.Failed, "%w", err)
		}
		if drifts := state.Drifted(step.Record); len(drifts) > 0 {
			return problem.New(problem.Failed, "the patch %s was overwritten: %s", step.Identity.Name, describeDrifts(state, drifts))
		}
	}
	return nil
}

func describeDrifts(state undo.State, drifts []undo.Drift) string {
	var parts []string
	for _, drift := range drifts[:min(len(drifts), listedPaths)] {
		if len(drift.Managers) == 0 {
			parts = append(parts, fmt.Sprintf("%s was changed or removed, and no manager owns it", drift.Path))
		} else {
			parts = append(parts, fmt.Sprintf("%s by %s", drift.Path, listWriters(state, drift.Managers)))
		}
	}
	return strings.Join(parts, "; ")
}

// PatchOf returns the name of the patch that a manager of the object stands for, or "" if it is no patch.
func (s Snapshot) PatchOf(manager string) string { return nameToContinue(s.Before, manager) }

// listWriters spells managers for a message. One that is a patch goes by its name.
func listWriters(state undo.State, managers []string) string {
	writers := make([]string, len(managers))
	for i, manager := range managers {
		writers[i] = listManagers([]string{manager})
		if name := nameToContinue(state, manager); name != "" {
			writers[i] = "the patch " + name
		}
	}
	return strings.Join(writers, " and ")
}
