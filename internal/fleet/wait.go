package fleet

import (
	"context"
	"slices"

	"kpatch.io/kpatch/internal/apply/marks"
	"kpatch.io/kpatch/internal/wait"
	"kpatch.io/kpatch/internal/wait/readiness/predicate"
)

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
