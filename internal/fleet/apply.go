package fleet

import (
	"context"
	"slices"

	"kpatch.io/kpatch/internal/apply"
	"kpatch.io/kpatch/internal/apply/planner"
	"kpatch.io/kpatch/internal/problem"
)

// Apply checks every patch, writes them, and waits until the objects are ready.
func Apply(ctx context.Context, env Env, request Request) Outcome {
	j, err := readPatchJob(ctx, env, request)
	if err != nil {
		return j.refuse(ctx, err)
	}
	if j.DryRun == ClientDryRun {
		return clientDryRun(ctx, j, Patched)
	}
	clusters := planApply(ctx, j)
	clusters.claimMembers(ctx, j, j.DryRun == ServerDryRun)
	if j.DryRun == ServerDryRun {
		return preview(ctx, j, clusters, eachStep(asDryRun(clusters)))
	}
	rollOut(ctx, j, clusters, writeAndAwait)
	outcome := clusters.outcome(ctx, eachStep(asWritten))
	if j.RollbackOnFailure && outcome.Class() != problem.None {
		outcome = rollBack(ctx, j, clusters, outcome)
	}
	return clusters.settleSets(ctx, j, outcome)
}

// Diff plans as Apply does, and returns the objects before and after.
func Diff(ctx context.Context, env Env, request Request) Outcome {
	j, err := readPatchJob(ctx, env, request)
	if err != nil {
		return j.refuse(ctx, err)
	}
	clusters := planApply(ctx, j)
	clusters.claimMembers(ctx, j, true)
	outcome := preview(ctx, j, clusters, eachStep(withVersions(asPlanned)))
	outcome.Differs = slices.ContainsFunc(outcome.Results, func(r *Result) bool { return r.Action.Changes() })
	return outcome
}

// planApply finds and checks everything that Apply would write, in every cluster.
func planApply(ctx context.Context, j job) clusterRuns {
	ctx, cancel := j.deadlines.bound(ctx)
	defer cancel()
	clusters := connect(j)
	found := findObjects(ctx, j, clusters, j.waitsForTarget)
	clusters.each(func(c *clusterRun) {
		c.collect(j, found[c], Patched)
		c.openSet(ctx, j)
		if j.Prune {
			c.collectMembers(ctx, j, Reverted)
		}
		c.checkEndpointsCondition(j)
		services := c.surveyEndpoints(ctx)
		restarts := restarter{c}
		restarts.requestRestarts(ctx)
		c.plan(ctx, planPatches)
		restarts.addRestartsToWrite(ctx)
		c.plan(ctx, planPatches)
		services.finish()
		c.warnOfAutoscalers(ctx)
	})
	return clusters
}

func planPatches(ctx context.Context, t *target) *apply.Result {
	return t.cluster.engine.Plan(ctx, t.resource, t.live, t.request())
}

// request puts a target's patches on, and in the same write takes off those whose entries stand for a revert.
func (t *target) request() planner.Request {
	var request planner.Request
	for _, e := range where(t.entries, func(e *entry) bool { return e.patch != nil }) {
		if e.action == Reverted {
			request.Revert = append(request.Revert, e.patch)
		} else {
			request.Apply = append(request.Apply, e.patch)
		}
	}
	return request
}
