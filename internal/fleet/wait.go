package fleet

import (
	"cmp"
	"context"
	"slices"

	"kpatch.io/kpatch/internal/apply/marks"
	"kpatch.io/kpatch/internal/fleet/find"
	"kpatch.io/kpatch/internal/kube/cluster"
	"kpatch.io/kpatch/internal/kube/object"
	"kpatch.io/kpatch/internal/wait"
	"kpatch.io/kpatch/internal/wait/readiness/predicate"
)

// ListPodsEarly asks for the pods that a wait for many workloads will need, so that they come while Find reads those.
// In a run with batches or several clusters, they could be stale before their turn.
func (r *Run) ListPodsEarly(ctx context.Context) {
	c := r.clusters[0]
	if len(r.clusters) > 1 || len(r.job.Batches) > 0 || len(c.errs) > 0 {
		return
	}
	var named []object.Ref
	for _, q := range r.job.Queries {
		settings := r.job.SettingsOf(q.Patch)
		if !q.Lists() && len(settings.For) == 0 && *cmp.Or(settings.StableFor, &r.job.DefaultStableFor) > 0 {
			ref := find.Offline(q).Ref
			ref.Namespace = cmp.Or(ref.Namespace, c.connection.Namespace)
			named = append(named, ref)
		}
	}
	// The lists are retried for as long as the wait's own would be.
	r.job.Wait.EarlyPods = wait.ListPodsEarly(cluster.RetryUntil(ctx, r.deadlines.last()), c.connection.Client, named)
}

// PlanWait prepares the wait for the objects that were collected. It looks up their patches, so that the wait can check that those stay.
func (c *Cluster) PlanWait(ctx context.Context) {
	checkEndpointsCondition(c)
	followSelectors(c)
	existing := where(c.targets, func(t *target) bool { return t.live != nil })
	eachTarget(existing, func(t *target) {
		c.run.env.Secrets.LearnFrom(t.ref, t.live.Object)
		applied := t.inspection(func(e *entry) bool { return e.subject != nil && marks.Carries(t.live, *e.identity()) })
		if len(applied) > 0 && !slices.ContainsFunc(t.entries[0].settings.For, predicate.Predicate.IsDelete) {
			t.plan = c.engine.Plan(ctx, t.resource, t.live, applied)
		}
	})
	for _, t := range where(existing, func(t *target) bool { return t.plan != nil }) {
		c.fail(t.plan.Err)
	}
}

// Wait waits for the targets stage by stage, and writes nothing.
func (r *Run) Wait(ctx context.Context) Outcome {
	r.rollOut(ctx, r.turnsWith(func(ctx context.Context, targets []*target) bool { return r.await(ctx, targets, termsOfPlainWait) }))
	return r.outcome(ctx, asAwaited)
}

func termsOfPlainWait(t *target) (wait.Target, Action) {
	terms := termsOf(t, t.entries)
	terms.Endpoints.Check = len(terms.For) == 0
	return terms, ""
}

// asAwaited gives the verdict alone, and nothing for an object that has left its selection.
func asAwaited(ctx context.Context, e *entry) []*Result {
	if e.target != nil && e.target.waited != nil && e.target.waited.Left {
		return nil
	}
	r := newResult(ctx, e)
	r.addWait(e)
	return []*Result{r}
}
