package fleet

import (
	"context"
	"slices"

	"kpatch.io/kpatch/internal/apply/planner"
	"kpatch.io/kpatch/internal/kube/fields"
)

// Standings is the outcome of Inspect. withFields lists each patched field too.
func (r *Run) Standings(ctx context.Context, withFields bool) Outcome {
	return withDifferences(r.outcome(ctx, eachStep(func(result *Result, e *entry, step *planner.Step) {
		if asStanding(ctx, result, e, step); withFields && step.Err == nil {
			result.Fields = e.target.patchedFields(step)
		}
	})))
}

func withDifferences(outcome Outcome) Outcome {
	outcome.Differs = slices.ContainsFunc(outcome.Results, func(r *Result) bool { return r.Standing != "" && r.Standing != InPlace })
	return outcome
}

// asStanding says how a patch stands on its object.
func asStanding(ctx context.Context, r *Result, e *entry, step *planner.Step) {
	if step.Err != nil {
		return
	}
	r.Notes = slices.Clone(step.Notes)
	if step.Pinned {
		r.addPinStanding(ctx, e.target, step)
	} else {
		r.addStanding(e.target.plan.Plan, step)
	}
	if step.Record != nil {
		r.Source, r.AppliedBy, r.Commit = step.Record.Source, step.Record.History.AppliedBy, step.Record.History.Commit
	}
	if r.Standing != InPlace && r.Source.IsForeignTo(e.source.Source()) {
		r.Notes = append(r.Notes, "the patch of this name on the object is from another repository, "+r.Source.Origin)
	}
	if r.Standing == InPlace && e.trigger != nil && e.trigger.IsOwed(step.Record) {
		r.Standing, r.Notes = NotApplied, append(r.Notes, "has the patch, but not the restart that it asks for; "+
			"apply it again to restart the readers, or give status --restart=false")
	}
	if e.target.cluster.run.job.HasInput && planner.IsGroup(e.subject) && r.Standing != RecordLost {
		r.Standing = Orphaned
	}
}

func (r *Result) addStanding(plan planner.Plan, step *planner.Step) {
	presence := step.Presence
	r.Action, r.Applied, r.PatchSet, r.Reason = Unchanged, presence.Applied, presence.PatchSet, presence.Reason
	switch {
	case !presence.Carried:
		r.Standing = NotApplied
	case presence.Lost:
		r.Standing = RecordLost
	case len(presence.Drifts) > 0:
		r.Standing = Drifted
	case presence.Outdated:
		r.Standing, r.Notes = NotApplied, append(r.Notes, "has another version of the patch; kpatch diff shows the difference")
	default:
		r.Standing = InPlace
	}
	for _, drift := range presence.Drifts {
		r.addDrift(drift.Path, drift.Managers, plan.PatchOf)
	}
	if presence.Caveat != nil {
		r.Notes = append(r.Notes, presence.Caveat.Error())
	}
}

// addDrift takes a function that gives the name of the patch that a manager stands for, if any.
func (r *Result) addDrift(path fields.Path, managers []string, patchOf func(manager string) string) {
	if len(managers) == 0 {
		r.Drifted = append(r.Drifted, Drift{Path: path.String()})
	}
	for _, manager := range managers {
		r.Drifted = append(r.Drifted, Drift{Path: path.String(), Manager: manager, Patch: patchOf(manager)})
	}
}
