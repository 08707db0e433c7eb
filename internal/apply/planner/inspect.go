package planner

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"kpatch.io/kpatch/internal/apply/undo"
	"kpatch.io/kpatch/internal/kinds"
	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/patch/expand"
	"kpatch.io/kpatch/internal/patch/manifest"
	"kpatch.io/kpatch/internal/problem"
)

// Plan finds out how each of the patches stands.
func (subjects Inspection) Plan(server Server, snapshot Snapshot) Plan {
	originals := map[Subject]*Patch{}
	plan := inspectRecords(server, snapshot, scalingOnObject(server, fromLegacy(subjects, originals)))
	for i, step := range plan.Steps {
		if given, ok := step.Subject.(*Patch); ok && !given.isEmpty() && isUnrecorded(snapshot, step) {
			plan = plan.editStep(i, func(step *Step) { step.needless = holdsDirectly(server, snapshot, given) })
		}
	}
	return toLegacy(plan, originals)
}

func inspectRecords(server Server, snapshot Snapshot, subjects []Subject) Plan {
	plan, steps := emptyPlan(snapshot), stepsFor(snapshot.Before, subjects)
	for _, subject := range subjects {
		switch subject := subject.(type) {
		case *Patch:
			plan.run = append(plan.run, subject)
		case *ByName:
			plan.run = append(plan.run, &Patch{Patch: &manifest.Patch{}, Identity: subject.Identity})
		}
	}
	if len(subjects) == 0 {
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
	if record == nil || record.Lost || step.patch == nil || step.patch.isEmpty() || len(plan.Before.Drifted(record)) > 0 ||
		expand.SamePatch(record.Digest, expand.Digest(step.patch.Patch, plan.Ref.APIVersion)) {
		return false
	}
	patch := *step.patch
	patch.Identity, patch.NoUndo, patch.ReplaceUnready = step.Identity, false, false
	planned := planPatch(server, emptyPlan(plan.Snapshot), &patch).Steps[0]
	if problem.ClassOf(planned.Err) == problem.Cluster {
		// A dry run needs the permission to patch. Without it, the digest decides if there is one, and otherwise the text.
		return record.Digest != "" || !expand.DependsOnObject(patch.Patch) && !patch.showsIn(plan.Before.Content)
	}
	return planned.Changed || planned.Err != nil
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
		if err := step.direct.verify(live, step.Identity.Name); err != nil && !step.patch.isOnce() {
			return err
		}
		if step.Record != nil && step.Record.Lost && step.patch != nil && !step.patch.showsIn(content) {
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
