package run

import (
	"context"
	"errors"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"kpatch.io/kpatch/internal/apply"
	"kpatch.io/kpatch/internal/object"
	"kpatch.io/kpatch/internal/problem"
	"kpatch.io/kpatch/internal/readiness/predicate"
	"kpatch.io/kpatch/internal/wait"
)

// Wait waits for objects, and writes nothing.
func Wait(ctx context.Context, env Env, request Request) Outcome {
	s := newState(env, request)
	s.Input.Whole = true
	switch {
	case s.Local:
		return s.judgeLocally(ctx)
	case !s.hasInput() && len(s.Targets) == 0:
		s.fail(problem.New(problem.Invalid, "nothing to wait for; name a target such as deploy/web, or pass -f FILE"))
	default:
		s.findAwaited(ctx)
	}
	if !s.isBlocked() && ctx.Err() == nil {
		all := make([]awaited, len(s.targets))
		for i, t := range s.targets {
			all[i] = s.awaiting(t, t.entries)
		}
		s.await(ctx, all)
	}
	for _, t := range s.targets {
		if t.plan != nil {
			s.fail(t.plan.Err)
		}
	}
	return s.outcome(ctx, view{})
}

func (s *state) findAwaited(ctx context.Context) {
	queries, ok := s.readQueries(ctx)
	ctx, cancel := s.bounded(ctx)
	defer cancel()
	// An object with a name and a known kind can be watched for.
	polls := func(q *query) bool {
		return s.WaitForTarget || s.awaits(q, predicate.Predicate.IsCreate) && !errors.Is(q.err, errMissing)
	}
	if !ok || !s.locate(ctx, queries, polls) {
		return
	}
	for _, q := range queries {
		switch deletion := s.awaits(q, predicate.Predicate.IsDelete); {
		case errors.Is(q.err, errMissing) && (deletion || s.awaits(q, predicate.Predicate.IsCreate)):
			q.objects, q.err = append(q.objects, nil), nil
		case deletion && errors.Is(q.err, errNoMatch):
			q.err = nil
		case !deletion && slices.ContainsFunc(q.objects, isStaying):
			// During a rollout, a selector also matches the pods that are on their way out.
			q.objects = slices.DeleteFunc(q.objects, func(obj *unstructured.Unstructured) bool { return !isStaying(obj) })
		}
	}
	s.collect(queries)
	s.Client.Each(len(s.targets), func(i int) { s.inspect(ctx, s.targets[i]) })
}

func isStaying(obj *unstructured.Unstructured) bool { return obj.GetDeletionTimestamp() == nil }

func (s *state) awaits(q *query, is func(predicate.Predicate) bool) bool {
	return slices.ContainsFunc(s.Flags.Over(q.patch.Settings).For, is)
}

// inspect makes the wait verify those of its patches that are on the object.
func (s *state) inspect(ctx context.Context, t *target) {
	if t.live == nil {
		return
	}
	if t.ref.IsSecret() {
		s.Secrets.Learn(t.live.Object)
	}
	carried := slices.DeleteFunc(t.patches(), func(patch *apply.Patch) bool { return !apply.Carries(t.live, patch.Identity) })
	if len(carried) > 0 && !s.awaits(t.entries[0].query, predicate.Predicate.IsDelete) {
		t.plan = s.engine.Inspect(ctx, t.resource, t.live, carried)
	}
}

// judgeLocally judges the objects in the files as they stand.
func (s *state) judgeLocally(ctx context.Context) Outcome {
	if !s.hasInput() || len(s.Targets) > 0 || s.Selector != "" || s.All {
		return Outcome{Err: problem.New(problem.Invalid, "--local judges the objects in files; pass -f FILE, and no targets, -l or --all")}
	}
	manifests := s.readPatches(ctx)
	outcome := s.outcome(ctx, view{})
	for _, m := range manifests {
		ref, settings := object.RefOf(m.Object), s.Flags.Over(m.Settings)
		if ref.IsSecret() {
			s.Secrets.Learn(m.Body)
		}
		judged := wait.Once(m.Object, settings.For, settings.FailOn, s.waitOptions())
		outcome.Results = append(outcome.Results, &Result{
			Ref: ref, At: m.At, Action: Unchanged, State: judged.Verdict.State, Message: judged.Verdict.Message,
			Notes: judged.Verdict.Notes, Diagnosis: judged.Diagnosis, Err: judged.Err,
		})
	}
	return outcome
}
