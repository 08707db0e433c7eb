// Package planner works out what patches, reverts and rollbacks do to one object, and whether that may be written.
// It sends no request itself: given the same snapshot and the same answers from a Server, it makes the same plan.
package planner

import (
	"slices"

	"kpatch.io/kpatch/internal/apply/restart"
	"kpatch.io/kpatch/internal/apply/undo"
	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/kube/object"
	"kpatch.io/kpatch/internal/patch/manifest"
)

// Request is all that a run asks of one object. It goes in one write, so there is one rollout.
type Request struct {
	// Revert is taken off first, from last to first.
	Revert []*Patch
	// Apply is then put on, in order. A patch that kpatch derives by itself goes here like any other.
	Apply []*Patch
	// KeepValues makes the reverts give back ownership alone.
	KeepValues bool
	// Overwrite makes them restore even what others have decided since the patch.
	Overwrite bool
}

// Patch is a patch with the settings that hold for it in this run.
type Patch struct {
	*manifest.Patch
	Identity                      object.Identity
	Force, ReplaceUnready, NoUndo bool
	// TakeOver is the user's consent to act against another patch.
	TakeOver bool
	// Restart is nil unless the workloads that read a ConfigMap or Secret are to roll when the patch changes it.
	Restart *restart.Request
	// PatchSet is the set that the patch is a member of, and Reason what its author says of it. Both go in its record.
	PatchSet, Reason string
	// Endpoints goes in its record too: see Plan.WithEndpoints.
	Endpoints undo.Endpoints
	// All makes a Patch with no text stand for every patch on the object, or with PatchSet every member, that the run does not give.
	All bool
	// Pruning is set where All stands for the members that a run prunes.
	Pruning *Pruning
	// Selected is set when a selector chose the object, rather than its name.
	Selected bool
}

// Step is what one patch does to one object.
type Step struct {
	// Patch is nil if the run has none in hand, as in a rollback.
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

	before, after map[string]any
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

// Make plans a request: the reverts, then the patches, and then what goes straight to a subresource.
func Make(server Server, snapshot Snapshot, request Request) Plan {
	plan, direct := planOwnWrite(server, snapshot, request)
	for _, patch := range direct {
		plan = planDirect(server, plan, patch)
	}
	if request.KeepValues {
		return plan
	}
	return withDirectShortfalls(server, plan)
}

// planRecorded plans the write that changes the object itself, with its records.
func planRecorded(server Server, snapshot Snapshot, request Request) Plan {
	plan := emptyPlan(snapshot)
	successors := findSuccessors(snapshot, request.Apply, slices.ContainsFunc(request.Revert, func(patch *Patch) bool { return patch.All }))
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
	step.Changed, step.before, step.after = true, p.After.Content, next.Content
	step.Changes = p.display().changes(step.before, step.after, shape)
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

func newStep(patch *Patch) Step { return Step{Patch: patch, Identity: patch.Identity} }
