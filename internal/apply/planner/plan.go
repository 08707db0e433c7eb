// Package planner works out what patches, reverts and rollbacks do to one object, and whether that may be written.
// It sends no request itself: given the same snapshot and the same answers from a Server, it makes the same plan.
package planner

import (
	"cmp"
	"slices"

	"kpatch.io/kpatch/internal/apply/undo"
	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/kube/object"
)

// Step is what one patch does to one object.
type Step struct {
	// Subject is what the operation gave for this step. It is nil if that gave nothing, as in a rollback.
	Subject Subject
	// Patch gives way to Subject.
	Patch *Patch
	// Identity is the patch's own, or that of the record which its name stands for.
	Identity object.Identity
	// Reverts is set when the step takes its patch off the object.
	Reverts         bool
	Changed         bool
	Changes         []Change
	Conflicts       []Conflict
	Notes, Warnings []string
	// Consequences are warnings about what the write does to others, and so are true only of a run that gets to it.
	Consequences []string
	// Err stops the write. Shortfall does not: it says what a revert cannot restore.
	Err, Shortfall error
	// Record says what has to hold afterwards. It has its values even when the stored record leaves them out.
	Record *undo.Record
	// Before and After are the content around a step that changes it. A Secret's values are not masked.
	Before, After map[string]any

	// patch is nil unless the run has the patch's text.
	patch *Patch
	// oneShots are the fields that the step changes, and that no record keeps.
	oneShots []undo.Field
	// direct is set for a patch that goes straight to a subresource.
	direct *DirectWrite
	// unreached lists the fields that a patch which Inspect has found would reach today, and did not when it was applied.
	unreached []undo.Drift
	// needless is set when such a patch has no record, because it finds nothing to do.
	needless bool
	// outdated is set when Inspect has found another version of the patch than the one in hand.
	outdated bool
}

// Plan is what a request does to one snapshot of an object.
type Plan struct {
	Snapshot
	Steps []*Step
	// Err stops the write, and belongs to no one step.
	Err error
	// Replaces is set when a Job is deleted and created again.
	Replaces bool
	// After is the object once every step is done.
	After undo.State

	write write
	// run holds the patches that the plan applies or inspects.
	run []*Patch
	// formerManagers gives, by its new manager, the old one of each record that the plan moves.
	formerManagers map[string]string
}

// Plan plans the reverts, then the patches, and then what goes straight to a subresource.
func (r Request) Plan(server Server, snapshot Snapshot) Plan {
	originals := map[Subject]*Patch{}
	r.Revert = fromLegacy(r.Revert, originals)
	plan, direct := planOwnWrite(server, snapshot, r)
	for _, patch := range direct {
		plan = planDirect(server, plan, patch)
	}
	if !r.KeepValues {
		plan = withDirectShortfalls(server, plan)
	}
	return toLegacy(plan, originals)
}

// planRecorded plans the write that changes the object itself, with its records.
func planRecorded(server Server, snapshot Snapshot, request Request) Plan {
	plan := emptyPlan(snapshot)
	successors := findSuccessors(snapshot, request.Apply, slices.ContainsFunc(request.Revert, IsGroup))
	plan = planReverts(server, plan, request, successors)
	plan = moveRecords(plan, successors)
	plan = planPatches(server, plan, request.Apply).WithEndpoints()
	return offerRevertRemedies(confirm(server, checkAbsentPatches(plan)), request)
}

func emptyPlan(snapshot Snapshot) Plan {
	return Plan{Snapshot: snapshot, After: snapshot.Before, write: write{content: snapshot.Before.Content}}
}

// Blocked reports whether anything stops the write.
func (p Plan) Blocked() bool {
	return p.Err != nil || slices.ContainsFunc(p.Steps, func(s *Step) bool { return s.Err != nil })
}

// Changes reports whether the plan writes to the object.
func (p Plan) Changes() bool {
	return slices.ContainsFunc(p.Steps, func(s *Step) bool { return s.Changed })
}

// ReleasesDeletion reports whether the plan removes the last finalizer of an object that is being deleted.
func (p Plan) ReleasesDeletion() bool {
	_, held := fields.Lookup(p.After.Content, fields.At("metadata", "finalizers"))
	return p.Live.GetDeletionTimestamp() != nil && len(p.Live.GetFinalizers()) > 0 && !held
}

// with returns the plan with one more step.
func (p Plan) with(step Step) Plan {
	p.Steps = append(slices.Clip(p.Steps), &step)
	return p
}

// withChange returns the plan with one more step, which leads to next by the given write.
func (p Plan) withChange(step Step, next undo.State, shape fields.Shape, w write) Plan {
	step.Changed, step.Before, step.After = true, p.After.Content, next.Content
	step.Changes = p.display().changes(step.Before, step.After, shape)
	p.After, p.write = next, w
	return p.with(step)
}

// WithNote returns the plan with a note on its first step.
func (p Plan) WithNote(text string) Plan {
	return p.editStep(0, func(step *Step) { step.Notes = append(slices.Clip(step.Notes), text) })
}

func (p Plan) withWarning(i int, text string) Plan {
	return p.editStep(i, func(step *Step) { step.Warnings = append(slices.Clip(step.Warnings), text) })
}

// editStep changes a copy of one step, since other plans may share it.
func (p Plan) editStep(i int, edit func(*Step)) Plan {
	p.Steps = slices.Clone(p.Steps)
	p.Steps[i] = new(*p.Steps[i])
	edit(p.Steps[i])
	return p
}

func newStep(patch *Patch) Step {
	return Step{Subject: cmp.Or(patch.given, patch), Identity: patch.Identity, patch: patch}
}
