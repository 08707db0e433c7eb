package run

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"kpatch.io/kpatch/internal/apply"
	"kpatch.io/kpatch/internal/problem"
)

// rollBack returns every object that the run wrote to, or may have, and waits for them. It reports whether there was any.
func (s *state) rollBack(ctx context.Context, failure Outcome) bool {
	written := slices.DeleteFunc(slices.Clone(s.targets), func(t *target) bool { return t.plan == nil || t.plan.Outcome == apply.NotWritten || t.plan.Replaces })
	for _, t := range s.targets {
		if t.plan != nil && t.plan.Replaces && t.plan.Outcome == apply.Written {
			s.Observer.Warn(Warning{Ref: t.ref, Text: "is not rolled back: a replaced Job cannot be brought back"})
		}
	}
	if len(written) == 0 {
		return false
	}
	s.Observer.RollingBack(failure.Results)
	back := s.restarted()
	ctx = context.WithoutCancel(ctx)
	planning, cancel := back.bounded(ctx)
	defer cancel()
	returning := make([]*target, len(written))
	s.Client.Each(len(written), func(i int) {
		t := written[i]
		t.rollback = &target{resource: t.resource, ref: t.ref, entries: t.entries, plan: t.plan.PlanRollback(planning)}
		returning[i] = t.rollback
	})
	back.commit(ctx, returning, false)
	var all []awaited
	for _, t := range returning {
		if t.plan.Outcome == apply.Written && slices.ContainsFunc(t.entries, wantsWait) {
			a := back.afterWrite(t, RolledBack)
			// The conditions described the patched object.
			a.terms.For, a.terms.FailOn = nil, nil
			all = append(all, a)
		}
	}
	back.await(ctx, all)
	return true
}

// restarted returns the state with its deadlines counted from now.
func (s *state) restarted() *state {
	back := *s
	back.Began, back.Strict = time.Now(), false
	back.deadline = back.Began.Add(s.deadline.Sub(s.Began))
	return &back
}

// afterRollback adds to the outcome of a failed run. Whatever else has gone wrong, its exit code stands.
func (s *state) afterRollback(ctx context.Context, failure Outcome) Outcome {
	class, outcome := failure.Class(), Outcome{Err: failure.Err}
	for _, e := range s.entries {
		results := s.resultsOf(ctx, e, view{})
		if outcome.Results = append(outcome.Results, results...); e.target == nil || e.target.rollback == nil {
			continue
		}
		back := e.target.rollback
		for _, result := range results {
			if back.plan.Outcome == apply.Written && result.Action != Unchanged {
				result.Action, result.Notes = RolledBack, e.target.waitNotes(e)
			}
			if back.waited != nil && result.Err == nil {
				result.State, result.Message = back.waited.Verdict.State, back.waited.Verdict.Message
			}
		}
		if e == e.target.entries[0] {
			results[0].addRollback(back, class)
		}
	}
	return outcome
}

func (r *Result) addRollback(back *target, class problem.Class) {
	for _, step := range back.plan.Steps {
		r.Notes = append(r.Notes, step.Notes...)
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
