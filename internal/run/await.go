package run

import (
	"cmp"
	"context"
	"slices"

	"kpatch.io/kpatch/internal/apply"
	"kpatch.io/kpatch/internal/object"
	"kpatch.io/kpatch/internal/problem"
	"kpatch.io/kpatch/internal/readiness/verdict"
	"kpatch.io/kpatch/internal/wait"
)

func (e *entry) wantsWait() bool { return e.settings.Wait == nil || *e.settings.Wait }

func (t *target) wantsWait() bool { return slices.ContainsFunc(t.entries, (*entry).wantsWait) }

// A termsFunc says what a target is awaited for, and what the run has just done to it, if anything.
type termsFunc func(job, *target) (wait.Target, Action)

// termsOf joins what some entries of a target ask of its wait: every condition, the latest deadline and the widest margin.
func termsOf(j job, t *target, entries []*entry) wait.Target {
	terms := wait.Target{Resource: t.resource, Ref: t.ref, Live: t.live, Selection: t.selection}
	for _, e := range entries {
		// A patch's own conditions describe the patched object, so they do not count when the patch is taken back.
		if !e.action.undoes() {
			terms.For, terms.FailOn = append(terms.For, e.settings.For...), append(terms.FailOn, e.settings.FailOn...)
		}
		if deadline := j.deadlines.of(e.source); deadline.After(terms.Deadline) {
			terms.Deadline = deadline
		}
		terms.StableFor = max(terms.StableFor, *cmp.Or(e.settings.StableFor, &j.DefaultStableFor))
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
	terms.Applying, terms.WriteBegan, terms.Undone = true, t.writeBegan, t.undone
	terms.ReplaceUnready = slices.ContainsFunc(t.entries, func(e *entry) bool { return isSet(e.settings.ReplaceUnready) })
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
	return wait.Options{Grace: j.Grace, FailFast: j.FailFast, Strict: j.Strict, AwaitOldPods: j.WaitForOldPods, Rules: j.Rules}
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
	return clusterWait{shown, func(ctx context.Context, rows *rows) (stopsOthers bool) {
		options := j.waitOptions()
		options.OnChange, options.OnJoin, options.OnLeave = rows.progress, rows.add, rows.drop
		results := wait.Until(ctx, targets[0].cluster.Client, terms, options)
		for i, t := range targets {
			t.waited = &results[i]
		}
		targets[0].cluster.addNewcomers(j, results[len(targets):])
		return j.FailFast && slices.ContainsFunc(results, func(r wait.Result) bool { return problem.ClassOf(r.Err) == problem.Failed })
	}}
}

// rows are the lines that the observer shows for one cluster's wait. They count from 0 within it.
type rows struct {
	observer  Observer
	positions []int
}

func (r *rows) progress(row int, v verdict.Verdict) { r.observer.Progress(r.positions[row], v) }
func (r *rows) drop(row int)                        { r.observer.Left(r.positions[row]) }
func (r *rows) add(ref object.Ref) {
	r.positions = append(r.positions, r.observer.Joined(Awaited{Ref: ref}))
}

// A clusterWait is one cluster's part of a wait that the user sees as one.
type clusterWait struct {
	shown []Awaited
	// run waits, and reports to the rows, which begin as those of shown.
	run func(context.Context, *rows) (stopsOthers bool)
}

// waitTogether runs the waits of several clusters side by side.
func waitTogether(ctx context.Context, observer Observer, waits []clusterWait) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	var shown []Awaited
	var runs []func()
	for _, w := range where(waits, func(w clusterWait) bool { return len(w.shown) > 0 }) {
		own := &rows{observer: observer}
		for _, awaited := range w.shown {
			own.positions, shown = append(own.positions, len(shown)), append(shown, awaited)
		}
		runs = append(runs, func() {
			if w.run(ctx, own) {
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
