package run

import (
	"context"
	"slices"

	"kpatch.io/kpatch/internal/apply"
	"kpatch.io/kpatch/internal/planner"
	"kpatch.io/kpatch/internal/problem"
)

// Status says which patches are on some objects, and whether each is still in place.
func Status(ctx context.Context, env Env, request Request) Outcome {
	request.BareTypes = !request.hasPatches()
	j, err := readJob(ctx, env, request)
	if err != nil {
		return j.refuse(ctx, err)
	}
	clusters := inspect(ctx, j)
	if clusters.foundNothing() && !isSet(j.IgnoreNotFound) && (j.hasPatches() || len(j.namedPatches()) > 0) {
		return Outcome{Err: problem.New(problem.NotFound, "no object matches or carries the patch; kpatch status -A lists those that are live")}
	}
	outcome := clusters.outcome(ctx, eachStep(asStanding))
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
		restarts := newRestarter(c)
		restarts.addRestarts(ctx, restarts.restartsToInspect)
		c.plan(ctx, inspectPatches)
	})
	return clusters
}

// asStanding says how a patch stands on its object.
func asStanding(r *Result, e *entry, step *planner.Step) {
	if step.Err == nil {
		r.addStanding(e.target.plan.Presence(step))
	}
}

func (r *Result) addStanding(presence planner.Presence) {
	r.Action, r.Applied = Unchanged, presence.Applied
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
			r.Drifted = append(r.Drifted, Drift{Path: drift.Path.String(), Manager: manager})
		}
	}
	if presence.Caveat != nil {
		r.Notes = append(r.Notes, presence.Caveat.Error())
	}
}
