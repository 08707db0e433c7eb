package fleet

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"kpatch.io/kpatch/internal/apply"
	"kpatch.io/kpatch/internal/apply/planner"
	"kpatch.io/kpatch/internal/apply/undo"
	"kpatch.io/kpatch/internal/fleet/restart"
	"kpatch.io/kpatch/internal/problem"
	"kpatch.io/kpatch/internal/wait"
	"kpatch.io/kpatch/internal/wait/readiness/predicate"
	"kpatch.io/kpatch/internal/wait/readiness/verdict"
)

func (e *entry) wantsWait() bool { return e.settings.Wait == nil || *e.settings.Wait }

func (t *target) wantsWait() bool { return slices.ContainsFunc(t.entries, (*entry).wantsWait) }

func (t *target) replacesUnready() bool {
	return slices.ContainsFunc(t.entries, func(e *entry) bool { return isSet(e.settings.ReplaceUnready) })
}

// A termsFunc says what a target is awaited for, and what the run has just done to it, if anything.
type termsFunc func(*target) (wait.Target, Action)

// termsOf joins what some entries of a target ask of its wait: every condition, the latest deadline and the widest margin.
func termsOf(t *target, entries []*entry) wait.Target {
	job := t.cluster.run.job
	terms := wait.Target{Resource: t.resource, Ref: t.ref, Live: t.live, Selection: t.selection}
	for _, e := range entries {
		// A patch's own conditions describe the patched object, so they do not count when the patch is taken back.
		if !e.action.undoes() {
			terms.For, terms.FailOn = append(terms.For, e.settings.For...), append(terms.FailOn, e.settings.FailOn...)
		}
		if deadline := t.cluster.run.deadlines.of(e.source); deadline.After(terms.Deadline) {
			terms.Deadline = deadline
		}
		terms.StableFor = max(terms.StableFor, *cmp.Or(e.settings.StableFor, &job.DefaultStableFor))
		// A pipeline that has shortened the default has asked for speed. One that has lengthened it has not asked for less care.
		terms.AwaitProbes = terms.AwaitProbes || e.settings.StableFor == nil && job.DefaultStableFor >= DefaultStableFor
	}
	// --for is about the objects that the user has named, not those that are restarted or pruned along with them.
	isNamed := func(e *entry) bool {
		_, isPruned := e.subject.(*planner.Prune)
		return e.restart == nil && !isPruned
	}
	if len(job.Flags.For) > 0 && slices.ContainsFunc(entries, isNamed) {
		terms.For = job.Flags.For
	}
	terms.For = conditionsOn(t, terms.For)
	terms.Endpoints.Await = slices.ContainsFunc(terms.For, predicate.Predicate.IsEndpoints)
	if len(job.Flags.FailOn) > 0 {
		terms.FailOn = job.Flags.FailOn
	}
	if t.plan != nil {
		terms.Resource, terms.Ref, terms.Live, terms.Verify = t.plan.Resource, t.plan.Ref, t.plan.Latest, t.plan.Verify
	}
	return terms
}

func termsAfterWrite(t *target) (wait.Target, Action) {
	terms := termsOf(t, where(t.entries, (*entry).wantsWait))
	terms.Applying, terms.WriteBegan, terms.Undone = true, t.writeBegan, t.undone
	terms.Recorded, terms.Doubt = recordedOn(t.plan), restart.Doubt(t.staleReaders)
	// An earlier batch may have left this target some endpoints to answer for.
	terms.Endpoints.Keep = t.terms.Endpoints.Keep
	terms.ReplaceUnready = t.replacesUnready()
	switch {
	case t.plan.Outcome != apply.Written:
		return terms, Unchanged
	case t.plan.Replaces:
		return terms, Replaced
	}
	terms.Before, terms.Reverting = t.plan.Live, t.mainEntry().action.undoes()
	return terms, t.mainEntry().action
}

// appliedRecords returns the records of the patches that a plan applies, or has found in place.
func appliedRecords(plan *apply.Result) undo.Records {
	var records undo.Records
	for _, step := range plan.Steps {
		if !step.Reverts && step.Subject != nil && step.Record != nil {
			records = append(records, step.Record)
		}
	}
	return records
}

func recordedOn(plan *apply.Result) verdict.Recorded {
	var recorded verdict.Recorded
	records := appliedRecords(plan)
	if len(records) == 0 {
		return recorded
	}
	recorded.At = slices.MaxFunc(records, func(a, b *undo.Record) int { return a.Time.Compare(b.Time) }).Time.Truncate(time.Second)
	recorded.Unpatched = sync.OnceValue(func() *unstructured.Unstructured {
		return &unstructured.Unstructured{Object: records.RewoundFrom(plan.After).Content}
	})
	return recorded
}

// await waits for some targets, and leaves each with its result. It reports whether any was not ready at once.
func (r *Run) await(ctx context.Context, targets []*target, termsFor termsFunc) (lasted bool) {
	var waits []clusterWait
	for _, group := range byCluster(targets) {
		shown := make([]Awaited, len(group))
		for i, t := range group {
			shown[i] = Awaited{Ref: t.ref, Context: t.cluster.name, Again: t.waited != nil}
			t.terms, shown[i].Action = termsFor(t)
		}
		if !shown[0].Again {
			assignEndpoints(group)
		}
		waits = append(waits, clusterWait{shown, func(ctx context.Context, rows *rows) bool { return waitForReadiness(ctx, group, rows) }})
	}
	return waitTogether(ctx, r.env.Observer, waits)
}

// awaitAgain looks at those of the targets that have passed a wait, and waits for any that has relapsed.
// They have until the last deadline of the batch whose turn it is.
func (r *Run) awaitAgain(ctx context.Context, targets []*target) {
	r.await(ctx, where(targets, func(t *target) bool { return t.waited != nil && !t.waited.Left }), func(t *target) (wait.Target, Action) {
		t.terms.Deadline = r.deadlines.last()
		return t.terms, ""
	})
}

// waitForReadiness waits for some targets of one cluster, on the terms that each has. Either all have been awaited before, or none.
func waitForReadiness(ctx context.Context, targets []*target, rows *rows) (stopsOthers bool) {
	var terms []wait.Target
	var results []wait.Result
	for _, t := range targets {
		if terms = append(terms, t.terms); t.waited != nil {
			results = append(results, *t.waited)
		}
	}
	c := targets[0].cluster
	options := c.run.job.Wait
	options.OnChange, options.OnJoin, options.OnLeave = rows.progress, rows.add, rows.drop
	if results == nil {
		results = wait.Until(ctx, c.connection.Client, terms, options)
	} else {
		results = wait.Again(ctx, c.connection.Client, terms, results, options)
	}
	for i, t := range targets {
		t.waited = &results[i]
	}
	addNewcomers(c, results[len(targets):])
	return options.FailFast && slices.ContainsFunc(results, func(r wait.Result) bool { return problem.ClassOf(r.Err) == problem.Failed })
}
