package run

import (
	"context"

	"kpatch.io/kpatch/internal/apply"
	"kpatch.io/kpatch/internal/problem"
)

// Revert takes patches off their objects, and waits.
func Revert(ctx context.Context, env Env, request Request) Outcome {
	s := newState(env, request)
	s.takesCarriers, s.writes = true, Reverted
	switch {
	case s.DryRun == ClientDryRun && s.hasInput():
		return s.rehearse(ctx)
	case !s.hasInput() && !s.namesPatch():
		s.fail(problem.New(problem.Invalid, "which patch? Pass its file with -f, or with --name the name that kpatch status shows"))
	case s.DryRun == ClientDryRun:
		s.fail(problem.New(problem.Invalid, "--dry-run=client only reads files, and there are none; pass --dry-run=server"))
	default:
		s.planRevert(ctx)
	}
	return s.carryOut(ctx, view{versions: s.DryRun != NoDryRun})
}

func (s *state) planRevert(ctx context.Context) {
	ctx, cancel := s.findPatched(ctx)
	defer cancel()
	if len(s.entries) == 0 && len(s.errs) == 0 {
		s.Observer.Warn(Warning{Text: "unchanged: no object carries the patch; kpatch status -A lists those that are live"})
	}
	for _, e := range s.entries {
		// A patch's own conditions describe the patched object.
		e.settings.For, e.settings.FailOn = nil, nil
	}
	s.plan(func(t *target) *apply.Plan {
		return s.engine.PlanRevert(ctx, t.resource, t.live, t.patches(), s.KeepValues)
	})
}

// findPatched collects the targets of revert and status, and returns the context for what follows.
func (s *state) findPatched(parent context.Context) (context.Context, context.CancelFunc) {
	var queries []*query
	ok, scans := true, !s.hasInput() && len(s.Targets) == 0
	if !scans {
		queries, ok = s.readQueries(parent)
	}
	ctx, cancel := s.bounded(parent)
	switch {
	case scans && s.connect():
		found, err := s.scan(ctx)
		s.fail(err)
		s.collect(found)
	case !scans && ok && s.locate(ctx, queries, s.awaitsTarget):
		s.collect(queries)
	}
	return ctx, cancel
}
