package run

import (
	"context"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"kpatch.io/kpatch/internal/apply"
	"kpatch.io/kpatch/internal/cluster"
	"kpatch.io/kpatch/internal/kinds"
	"kpatch.io/kpatch/internal/problem"
	"kpatch.io/kpatch/internal/readiness/predicate"
	"kpatch.io/kpatch/internal/readiness/verdict"
	"kpatch.io/kpatch/internal/wait"
)

func (e *entry) wantsWait() bool { return e.settings.Wait == nil || *e.settings.Wait }

func (t *target) wantsWait() bool { return slices.ContainsFunc(t.entries, (*entry).wantsWait) }

// A termsFunc says what a target is awaited for, and what the run has just done to it, if anything.
type termsFunc func(job, *target) (wait.Target, Action)

// termsOf joins what some entries of a target ask of its wait: every condition, and the latest deadline.
func termsOf(j job, t *target, entries []*entry) wait.Target {
	terms := wait.Target{Resource: t.resource, Ref: t.ref, Live: t.live}
	for _, e := range entries {
		// A patch's own conditions describe the patched object, so they do not count when the patch is taken back.
		if !e.action.undoes() {
			terms.For, terms.FailOn = append(terms.For, e.settings.For...), append(terms.FailOn, e.settings.FailOn...)
		}
		if deadline := j.deadlines.of(e.source); deadline.After(terms.Deadline) {
			terms.Deadline = deadline
		}
	}
	if len(j.Flags.For) > 0 {
		terms.For = j.Flags.For
	}
	if len(j.Flags.FailOn) > 0 {
		terms.FailOn = j.Flags.FailOn
	}
	if t.plan != nil {
		terms.Resource, terms.Ref, terms.Live, terms.Verify = t.plan.Resource, t.plan.Ref, t.plan.Latest, t.plan.Verify
	}
	return terms
}

func termsAfterWrite(j job, t *target) (wait.Target, Action) {
	terms := termsOf(j, t, where(t.entries, (*entry).wantsWait))
	terms.Applying = true
	switch {
	case t.plan.Outcome != apply.Written:
		return terms, Unchanged
	case t.plan.Replaces:
		return terms, Replaced
	}
	terms.Before = t.plan.Live
	return terms, t.entries[0].action
}

func (j job) waitOptions() wait.Options {
	return wait.Options{Grace: j.Grace, FailFast: j.FailFast, Strict: j.Strict, Rules: j.Rules}
}

// await waits for some targets, and leaves each with its result.
func await(ctx context.Context, j job, targets []*target, termsFor termsFunc) {
	var waits []clusterWait
	for _, group := range byCluster(targets) {
		waits = append(waits, waitForReadiness(j, group, termsFor))
	}
	waitTogether(ctx, j.Observer, waits)
}

// waitForReadiness returns the wait for some targets of one cluster.
func waitForReadiness(j job, targets []*target, termsFor termsFunc) clusterWait {
	terms, shown := make([]wait.Target, len(targets)), make([]Awaited, len(targets))
	for i, t := range targets {
		shown[i].Ref = t.ref
		terms[i], shown[i].Action = termsFor(j, t)
	}
	return clusterWait{shown, func(ctx context.Context, progress func(int, verdict.Verdict)) (stopsOthers bool) {
		lasted := false
		options := j.waitOptions()
		options.OnChange = func(i int, v verdict.Verdict) {
			lasted = lasted || v.State == verdict.Progressing
			progress(i, v)
		}
		results := wait.Until(ctx, targets[0].cluster.Client, terms, options)
		for i, t := range targets {
			t.waited = &results[i]
		}
		if lasted && len(targets) > 1 && ctx.Err() == nil && !slices.ContainsFunc(results, func(r wait.Result) bool { return r.Err != nil }) {
			verifyAgain(ctx, j, targets, terms)
		}
		return j.FailFast && slices.ContainsFunc(results, func(r wait.Result) bool { return problem.ClassOf(r.Err) == problem.Failed })
	}}
}

// verifyAgain catches a patch that was overwritten after its own wait had ended, while others went on.
func verifyAgain(ctx context.Context, j job, targets []*target, terms []wait.Target) {
	ctx, cancel := j.deadlines.bound(ctx)
	defer cancel()
	var positions []int
	var reads []*cluster.Read
	for i, t := range targets {
		if t.plan != nil && t.plan.Verifies() {
			positions = append(positions, i)
			reads = append(reads, &cluster.Read{Resource: t.plan.Resource, Namespace: t.ref.Namespace, Name: t.ref.Name})
		}
	}
	targets[0].cluster.Client.ReadAll(ctx, reads)
	for n, i := range positions {
		var err error
		switch t, read := targets[i], reads[n]; {
		case !apierrors.IsNotFound(read.Err) && read.Err != nil:
			t.waited.Err = read.Err
		case read.Err == nil:
			err = t.plan.Verify(read.Object)
		// A Job may delete itself when it has finished.
		case !kinds.IsJob(t.ref.GroupKind()) && !slices.ContainsFunc(terms[i].For, predicate.Predicate.IsDelete):
			err = problem.New(problem.Failed, "was deleted during the wait")
		}
		if err != nil {
			*targets[i].waited = wait.Result{Verdict: verdict.Verdict{State: verdict.Failed, Message: err.Error()}, Err: err}
		}
	}
}

// A clusterWait is one cluster's part of a wait that the user sees as one.
type clusterWait struct {
	shown []Awaited
	// run waits, and gives progress each verdict with its position in shown.
	run func(ctx context.Context, progress func(int, verdict.Verdict)) (stopsOthers bool)
}

// waitTogether runs the waits of several clusters side by side.
func waitTogether(ctx context.Context, observer Observer, waits []clusterWait) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	var shown []Awaited
	var runs []func()
	for _, w := range where(waits, func(w clusterWait) bool { return len(w.shown) > 0 }) {
		first := len(shown)
		shown = append(shown, w.shown...)
		runs = append(runs, func() {
			if w.run(ctx, func(i int, v verdict.Verdict) { observer.Progress(first+i, v) }) {
				stop()
			}
		})
	}
	if len(runs) == 0 {
		return
	}
	observer.WaitBegan(shown)
	defer observer.WaitEnded()
	sideBySide(runs, func(run func()) { run() })
}
