package fleet

import (
	"context"
	"slices"

	"kpatch.io/kpatch/internal/apply"
	"kpatch.io/kpatch/internal/apply/planner"
	"kpatch.io/kpatch/internal/apply/restart"
	"kpatch.io/kpatch/internal/kinds"
	"kpatch.io/kpatch/internal/problem"
)

// Status says which patches are on some objects, and whether each is still in place.
func Status(ctx context.Context, env Env, request Request) Outcome {
	if request.PatchSet != "" && !request.hasPatches() && (request.narrows() || len(request.namedPatches()) > 0) {
		return Outcome{Err: problem.New(problem.Invalid, "--patch-set shows the whole set, so without -f it takes no name, target or selector; leave one of them out")}
	}
	request.BareTypes = !request.hasPatches()
	j, err := readClusterJob(ctx, env, request)
	if err != nil {
		return j.refuse(ctx, err)
	}
	clusters := inspect(ctx, j)
	if clusters.foundNothing() && !isSet(j.IgnoreNotFound) && (j.hasPatches() || len(j.namedPatches()) > 0 || j.PatchSet != "") {
		return Outcome{Err: problem.New(problem.NotFound, "%s", j.noPatchFound("no object matches or carries the patch"))}
	}
	outcome := clusters.outcome(ctx, eachStep(j.asStanding))
	outcome.Differs = slices.ContainsFunc(outcome.Results, func(r *Result) bool { return r.Standing != "" && r.Standing != InPlace })
	return outcome
}

func inspect(ctx context.Context, j job) clusterRuns {
	ctx, cancel := j.deadlines.bound(ctx)
	defer cancel()
	clusters := connect(j)
	clusters.each(func(c *clusterRun) {
		c.collectPatched(ctx, j, Unchanged)
		inspectPatches := func(ctx context.Context, t *target) *apply.Result {
			return c.engine.Inspect(ctx, t.resource, t.live, t.patches())
		}
		c.plan(ctx, inspectPatches)
		restarts := restarter{c}
		restarts.addRestarts(ctx, restarts.restartsToInspect)
		c.plan(ctx, inspectPatches)
	})
	return clusters
}

// asStanding says how a patch stands on its object.
func (j job) asStanding(r *Result, e *entry, step *planner.Step) {
	if step.Err != nil {
		return
	}
	r.Notes = slices.Clone(step.Notes)
	r.addStanding(e.target.plan.Plan, step)
	if step.Record != nil {
		r.Source = step.Record.Source
	}
	if r.Standing != InPlace && r.Source.IsForeignTo(e.source.Source()) {
		r.Notes = append(r.Notes, "the patch of this name on the object is from another repository, "+r.Source.Origin)
	}
	if r.Standing == InPlace && asksForRestart(e.settings) && kinds.HoldsData(e.ref.GroupKind()) && restart.IsOwed(step.Record) {
		r.Standing, r.Notes = NotApplied, append(r.Notes, "has the patch, but not the restart that it asks for; "+
			"apply it again to restart the readers, or give status --restart=false")
	}
	if j.hasPatches() && e.patch != nil && e.patch.All && r.Standing != RecordLost {
		r.Standing = Orphaned
	}
	if j.Fields {
		r.Fields = e.target.plan.PatchedFields(step)
	}
}

func (r *Result) addStanding(plan planner.Plan, step *planner.Step) {
	presence := plan.Presence(step)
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
		if len(drift.Managers) == 0 {
			r.Drifted = append(r.Drifted, Drift{Path: drift.Path.String()})
		}
		for _, manager := range drift.Managers {
			r.Drifted = append(r.Drifted, Drift{Path: drift.Path.String(), Manager: manager, Patch: plan.PatchOf(manager)})
		}
	}
	if presence.Caveat != nil {
		r.Notes = append(r.Notes, presence.Caveat.Error())
	}
}
