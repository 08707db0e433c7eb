package run

import (
	"context"
	"errors"
	"fmt"

	"kpatch.io/kpatch/internal/apply"
	"kpatch.io/kpatch/internal/problem"
	"kpatch.io/kpatch/internal/wait"
)

// rollBack returns every object that the run wrote to, or may have, and waits for them.
// It adds to the outcome of the failed run, whose exit code stands whatever else goes wrong.
func rollBack(ctx context.Context, j job, clusters clusterRuns, failure Outcome) Outcome {
	var written []*target
	for _, c := range clusters {
		for _, t := range c.targets {
			switch {
			case t.plan.Replaces && t.plan.Outcome == apply.Written:
				c.warn(t.ref, "is not rolled back: a replaced Job cannot be brought back")
			case !t.plan.Replaces && t.plan.Outcome != apply.NotWritten:
				written = append(written, t)
			}
		}
	}
	if len(written) == 0 {
		return failure
	}
	j.Observer.RollingBack(failure.Results)
	// The first signal is one of the reasons for a rollback, so it must not end it.
	takeBack(context.WithoutCancel(ctx), j, written)
	return Outcome{Err: failure.Err, Results: clusters.outcome(ctx, afterRollback(failure.Class())).Results}
}

// takeBack rolls some targets back together, with the run's timeouts counted anew.
func takeBack(ctx context.Context, j job, written []*target) {
	// The flags said what the patched objects had to reach.
	j.deadlines, j.Strict, j.Flags.For, j.Flags.FailOn = j.deadlines.restarted(), false, nil, nil
	planning, cancel := j.deadlines.bound(ctx)
	defer cancel()
	returning := make([]*target, len(written))
	for i, t := range written {
		t.rollback = t.onItsWayBack()
		returning[i] = t.rollback
	}
	sideBySide(byCluster(written), func(targets []*target) {
		c := targets[0].cluster
		c.Client.Each(len(targets), func(i int) { targets[i].rollback.plan = c.engine.PlanRollback(planning, targets[i].plan) })
	})
	commit(ctx, j.deadlines, returning, writeAllTheRest)
	await(ctx, j, where(returning, func(t *target) bool { return t.plan.Outcome == apply.Written && t.wantsWait() }), termsAfterWrite)
}

// onItsWayBack returns a target for the same object, whose entries keep their settings but stand for a rollback.
func (t *target) onItsWayBack() *target {
	back := &target{cluster: t.cluster, resource: t.resource, ref: t.ref, undone: &wait.UndoneWrite{Response: t.plan.Latest, Began: t.writeBegan}}
	for _, e := range t.entries {
		back.entries = append(back.entries, &entry{source: e.source, ref: e.ref, settings: e.settings, action: RolledBack, target: back})
	}
	return back
}

// afterRollback tells of each entry's rollback too. Errors of the rollback get the class of the failure that caused it.
func afterRollback(class problem.Class) resultsFunc {
	return func(ctx context.Context, e *entry) []*Result {
		results := eachStep(asWritten)(ctx, e)
		if e.target == nil || e.target.rollback == nil {
			return results
		}
		back := e.target.rollback
		for _, r := range results {
			if back.plan.Outcome == apply.Written && r.Action != Unchanged {
				r.Action, r.Notes = RolledBack, e.waitNotes()
			}
			r.Revertible = r.Revertible && back.plan.Outcome != apply.Written && back.plan.Err != nil
			if back.waited != nil && r.Err == nil {
				r.State, r.Message = back.waited.Verdict.State, back.waited.Verdict.Message
			}
		}
		if e.isFirst() {
			results[0].addRollback(back, class)
		}
		return results
	}
}

func (r *Result) addRollback(back *target, class problem.Class) {
	for _, step := range back.plan.Steps {
		r.Notes = append(r.Notes, step.Notes...)
	}
	if back.waited != nil {
		r.Notes = append(r.Notes, back.waited.Verdict.Notes...)
	}
	switch {
	case back.plan.Err != nil:
		r.Err = errors.Join(r.Err, problem.New(class, "the rollback failed, so check the object, or run kpatch revert: %w", back.plan.Err))
	case back.waited == nil:
	case back.waited.Err != nil:
		r.Err = errors.Join(r.Err, problem.New(class, "after the rollback: %w", back.waited.Err))
	case r.Err != nil:
		r.Notes = append(r.Notes, fmt.Sprintf("after the rollback: %s: %s", back.waited.Verdict.State, back.waited.Verdict.Message))
	}
}
