package fleet

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync"

	"kpatch.io/kpatch/internal/apply"
	"kpatch.io/kpatch/internal/apply/planner"
	"kpatch.io/kpatch/internal/kube/cluster"
	"kpatch.io/kpatch/internal/problem"
	"kpatch.io/kpatch/internal/wait"
)

// RollBack returns every object that a failed run wrote to, or may have, and waits for them. It leaves a run that has succeeded alone.
// It adds to the outcome of the run, whose exit code stands whatever else goes wrong.
func (r *Run) RollBack(ctx context.Context, outcome Outcome) Outcome {
	return r.rollBack(ctx, outcome, r.takeBack)
}

// rollBack decides what is taken back and when, the last stage first. takeBack makes the requests.
func (r *Run) rollBack(ctx context.Context, failure Outcome, takeBack func(context.Context, []*target)) Outcome {
	if failure.Class() == problem.None {
		return failure
	}
	// The flags said what the patched objects had to reach.
	r.job.Wait.Strict, r.job.Flags.For, r.job.Flags.FailOn = false, nil, nil
	begin := sync.OnceFunc(func() { r.env.Observer.RollingBack(failure.Results) })
	for _, stage := range slices.Backward(r.stages) {
		written := stage.written()
		if len(written) == 0 {
			continue
		}
		begin()
		r.env.Observer.BatchBegan(stage.describe())
		r.deadlines = r.deadlines.restarted()
		// The first signal is one of the reasons for a rollback, so it must not end it.
		takeBack(context.WithoutCancel(ctx), written)
	}
	failure.Results = r.outcome(ctx, afterRollback(failure.Class())).Results
	return failure
}

// written returns the targets that a rollback can take back, and warns of those that it cannot.
func (s stage) written() []*target {
	var written []*target
	for _, c := range s {
		for _, t := range c.targets {
			switch {
			case t.plan.Replaces && t.plan.Outcome == apply.Written:
				c.warn(t.ref, "is not rolled back: a replaced Job cannot be brought back")
			case t.plan.Outcome != apply.NotWritten && t.plan.ServesDeletion():
				c.warn(t.ref, "is not rolled back: an object that is being deleted cannot get a finalizer back")
			case !t.plan.Replaces && t.plan.Outcome != apply.NotWritten:
				written = append(written, t)
			}
		}
	}
	return written
}

// takeBack rolls some targets back, and waits for them together. No cluster's writes wait for another's.
func (r *Run) takeBack(ctx context.Context, written []*target) {
	amongOthers := len(r.clusters) > 1
	// A short timeout is meant for the wait. A rollback that gave up on its writes as soon would leave the patch half taken back.
	writes := r.deadlines
	writes.longest = max(writes.longest, leastRollbackTime)
	planning, cancel := writes.bound(ctx)
	defer cancel()
	var rollbacks []*target
	for _, t := range written {
		t.rollback = t.onItsWayBack()
		rollbacks = append(rollbacks, t.rollback)
	}
	sideBySide(byCluster(rollbacks), func(targets []*target) {
		var unreachable error
		if amongOthers {
			unreachable = checkReachable(planning, r.deadlines, targets[0])
		}
		eachTarget(targets, func(t *target) {
			if unreachable == nil {
				t.plan = t.cluster.engine.PlanRollback(planning, t.plan)
			} else {
				t.plan = &apply.Result{Plan: planner.Plan{Err: unreachable}}
			}
		})
		commit(ctx, writes, targets)
	})
	returned := where(rollbacks, func(t *target) bool { return t.plan.Outcome == apply.Written && t.wantsWait() })
	if amongOthers {
		// A cluster that did not answer may have used up the time of the others.
		r.deadlines = r.deadlines.restarted()
	}
	r.await(ctx, returned, termsAfterWrite)
}

// checkReachable returns an error if a target's cluster has gone away. Retrying that for the whole timeout would leave
// the patch live all the while in the clusters of earlier stages.
func checkReachable(ctx context.Context, d deadlines, t *target) error {
	d.longest = min(d.longest, reachTime)
	ctx, cancel := d.bound(ctx)
	defer cancel()
	_, err := t.cluster.connection.Client.Get(ctx, t.plan.Resource, t.ref.Namespace, t.ref.Name)
	if status, answered := cluster.Status(err); answered && status.Code < http.StatusInternalServerError {
		return nil
	}
	return err
}

// onItsWayBack returns a target for the same object, whose entries keep their settings but stand for a rollback.
// Until it is planned, its plan is the one to take back.
func (t *target) onItsWayBack() *target {
	back := &target{cluster: t.cluster, resource: t.resource, ref: t.ref, plan: t.plan, undone: &wait.UndoneWrite{Response: t.plan.Latest, Began: t.writeBegan}}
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
		if e.isMain() {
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
