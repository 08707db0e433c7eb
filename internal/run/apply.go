package run

import (
	"context"

	"kpatch.io/kpatch/internal/apply"
	"kpatch.io/kpatch/internal/problem"
)

// Apply checks every patch, writes them, waits, and verifies.
func Apply(ctx context.Context, env Env, request Request) Outcome {
	s := newState(env, request)
	if request.DryRun == ClientDryRun {
		return s.rehearse(ctx)
	}
	s.planApply(ctx)
	outcome := s.carryOut(ctx, view{})
	if s.RollbackOnFailure && outcome.Class() != problem.None && s.rollBack(ctx, outcome) {
		return s.afterRollback(ctx, outcome)
	}
	return outcome
}

// Diff plans as Apply does, and returns the objects before and after.
func Diff(ctx context.Context, env Env, request Request) Outcome {
	s := newState(env, request)
	s.planApply(ctx)
	outcome := s.outcome(ctx, view{hypothetical: true, versions: true})
	for _, result := range outcome.Results {
		outcome.Differs = outcome.Differs || result.Action == Patched || result.Action == Replaced
	}
	return outcome
}

func errNoPatch() error {
	return problem.New(problem.Invalid, "no patch is given; pass -f FILE, -f - for stdin, or a target with -p PATCH")
}

func (s *state) planApply(ctx context.Context) {
	if !s.hasInput() {
		s.fail(errNoPatch())
		return
	}
	queries, ok := s.readQueries(ctx)
	ctx, cancel := s.bounded(ctx)
	defer cancel()
	if ok && s.locate(ctx, queries, s.awaitsTarget) {
		s.collect(queries)
		s.plan(func(t *target) *apply.Plan { return s.engine.PlanApply(ctx, t.resource, t.live, t.patches()) })
	}
}

func (s *state) plan(draft func(*target) *apply.Plan) {
	// With no targets there may be no client either.
	if len(s.targets) == 0 {
		return
	}
	s.Client.Each(len(s.targets), func(i int) { s.targets[i].plan = draft(s.targets[i]) })
	s.warnOfSteps()
}

// warnOfSteps may repeat itself: the observer does not.
func (s *state) warnOfSteps() {
	for _, t := range s.targets {
		for _, step := range t.plan.Steps {
			for _, text := range step.Warnings {
				s.Observer.Warn(Warning{Ref: t.ref, Text: text})
			}
		}
	}
}

// carryOut writes the plans if all are good, and waits if all were written.
func (s *state) carryOut(ctx context.Context, v view) Outcome {
	if s.isBlocked() || s.DryRun != NoDryRun || len(s.targets) == 0 {
		v.hypothetical = !s.isBlocked()
		return s.outcome(ctx, v)
	}
	s.commit(ctx, s.targets, true)
	s.warnOfSteps()
	if !s.isBlocked() && ctx.Err() == nil {
		s.await(ctx, s.awaitedAfterWrite())
	}
	return s.outcome(ctx, v)
}
