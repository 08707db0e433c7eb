package run

import (
	"context"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"kpatch.io/kpatch/internal/apply"
	"kpatch.io/kpatch/internal/kinds"
	"kpatch.io/kpatch/internal/problem"
	"kpatch.io/kpatch/internal/readiness/predicate"
	"kpatch.io/kpatch/internal/readiness/verdict"
	"kpatch.io/kpatch/internal/wait"
)

// awaited is a target with the terms of its wait.
type awaited struct {
	*target
	terms  wait.Target
	action Action
}

func wantsWait(e *entry) bool { return e.settings.Wait == nil || *e.settings.Wait }

// awaiting joins what the patches of a target ask of the wait: every condition, and the latest deadline.
func (s *state) awaiting(t *target, entries []*entry) awaited {
	terms := wait.Target{Resource: t.resource, Ref: t.ref, Live: t.live}
	for _, e := range entries {
		terms.For, terms.FailOn = append(terms.For, e.settings.For...), append(terms.FailOn, e.settings.FailOn...)
		if deadline := s.deadlineOf(e.patch); deadline.After(terms.Deadline) {
			terms.Deadline = deadline
		}
	}
	if len(s.Flags.For) > 0 {
		terms.For = s.Flags.For
	}
	if len(s.Flags.FailOn) > 0 {
		terms.FailOn = s.Flags.FailOn
	}
	if t.plan != nil {
		terms.Resource, terms.Ref, terms.Live, terms.Verify = t.plan.Resource, t.plan.Ref, t.plan.Latest, t.plan.Verify
	}
	return awaited{target: t, terms: terms}
}

func (s *state) awaitedAfterWrite() []awaited {
	var all []awaited
	for _, t := range s.targets {
		switch {
		case t.plan.ReleasesDeletion():
		case slices.ContainsFunc(t.entries, wantsWait):
			all = append(all, s.afterWrite(t, s.writes))
		case len(s.Flags.For)+len(s.Flags.FailOn) > 0:
			s.Observer.Warn(Warning{Ref: t.ref, Text: "is not waited for, so --for and --fail-on are not checked"})
		}
	}
	return all
}

func (s *state) afterWrite(t *target, action Action) awaited {
	a := s.awaiting(t, slices.DeleteFunc(slices.Clone(t.entries), func(e *entry) bool { return !wantsWait(e) }))
	a.terms.Applying, a.action = true, Unchanged
	switch {
	case t.plan.Outcome != apply.Written:
	case t.plan.Replaces:
		a.action = Replaced
	default:
		a.terms.Before, a.action = t.plan.Live, action
	}
	return a
}

// await waits for some targets, and leaves each with its result.
func (s *state) await(ctx context.Context, all []awaited) {
	if len(all) == 0 {
		return
	}
	shown, terms := make([]Awaited, len(all)), make([]wait.Target, len(all))
	for i, a := range all {
		shown[i], terms[i] = Awaited{Ref: a.ref, Action: a.action}, a.terms
	}
	lasted := false
	options := s.waitOptions()
	options.OnChange = func(i int, v verdict.Verdict) {
		lasted = lasted || v.State == verdict.Progressing
		s.Observer.Progress(i, v)
	}
	s.Observer.WaitBegan(shown)
	results := wait.Until(ctx, s.Client, terms, options)
	s.Observer.WaitEnded()
	for i, a := range all {
		a.waited = &results[i]
	}
	if lasted && len(all) > 1 && ctx.Err() == nil && !slices.ContainsFunc(results, func(r wait.Result) bool { return r.Err != nil }) {
		s.verifyAgain(ctx, slices.DeleteFunc(slices.Clone(all), func(a awaited) bool { return a.plan == nil || !a.plan.Verifies() }))
	}
}

func (s *state) waitOptions() wait.Options {
	return wait.Options{Grace: s.Grace, FailFast: s.FailFast, Strict: s.Strict, Rules: s.Rules}
}

// verifyAgain catches a patch that was overwritten after its own wait had ended, while others went on.
func (s *state) verifyAgain(ctx context.Context, all []awaited) {
	ctx, cancel := s.bounded(ctx)
	defer cancel()
	var reads readSet
	for _, a := range all {
		reads.add(a.plan.Resource, a.plan.Ref)
	}
	s.Client.ReadAll(ctx, reads.all)
	for _, a := range all {
		var err error
		switch read := reads.byRef[a.plan.Ref]; {
		case !apierrors.IsNotFound(read.Err) && read.Err != nil:
			a.waited.Err = read.Err
		case read.Err == nil:
			err = a.plan.Verify(read.Object)
		// A Job may delete itself when it has finished.
		case !kinds.IsJob(a.ref.GroupKind()) && !slices.ContainsFunc(a.terms.For, predicate.Predicate.IsDelete):
			err = problem.New(problem.Failed, "was deleted during the wait")
		}
		if err != nil {
			*a.waited = wait.Result{Verdict: verdict.Verdict{State: verdict.Failed, Message: err.Error()}, Err: err}
		}
	}
}
