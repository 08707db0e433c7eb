// Package wait follows objects until they are ready, fail or run out of time, and finds out why they did not get there.
// It returns results and sends events; it never prints.
package wait

import (
	"context"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"kpatch.io/kpatch/internal/kube/cluster"
	"kpatch.io/kpatch/internal/kube/object"
	"kpatch.io/kpatch/internal/problem"
	"kpatch.io/kpatch/internal/wait/readiness"
	"kpatch.io/kpatch/internal/wait/readiness/custom"
	"kpatch.io/kpatch/internal/wait/readiness/endpoints"
	"kpatch.io/kpatch/internal/wait/readiness/predicate"
	"kpatch.io/kpatch/internal/wait/readiness/verdict"
)

// Target is one object to wait for.
type Target struct {
	Resource cluster.Resource
	Ref      object.Ref
	// Live is the write's response or the latest read. It is nil if the object does not exist, which takes --for=create or delete.
	Live *unstructured.Unstructured
	// Before is the object before this run wrote to it, or nil if it did not. WriteBegan is a moment shortly before that write.
	Before     *unstructured.Unstructured
	WriteBegan time.Time
	// Recorded is zero unless the run applies patches that have a record.
	Recorded verdict.Recorded
	// Undone is set in the wait after a rollback.
	Undone *UndoneWrite
	// Applying is true for apply and revert, and false for a plain wait.
	Applying bool
	// Reverting is true if the write has taken a patch off.
	Reverting bool
	// ReplaceUnready allows the wait to delete a pod that blocks a StatefulSet's rollout.
	ReplaceUnready bool
	Deadline       time.Time
	// StableFor is how long containers must have been up. With 0 the kind's rule alone decides.
	StableFor time.Duration
	// AwaitProbes lengthens that until their liveness probes have had a first answer.
	AwaitProbes bool
	For, FailOn []predicate.Predicate
	// Endpoints is what the wait asks of Services' endpoints.
	Endpoints endpoints.Goal
	// Doubt, if set, is the caller's reason why the target is at best unverified.
	Doubt string
	// Selection is set, to the same value, on the targets that a selector found, if the wait is to follow that selector.
	Selection *Selection
	// Verify, if set, sees every snapshot that is judged. Its error, which says that the patch was overwritten, ends the wait.
	// The functions of different targets run concurrently.
	Verify func(live *unstructured.Unstructured) error
}

// UndoneWrite is the write that a rollback has taken back.
type UndoneWrite struct {
	Response *unstructured.Unstructured
	Began    time.Time
}

// Options holds what all targets share.
type Options struct {
	// Grace is how long a problem that rarely recovers may last.
	Grace time.Duration
	// FailFast lets pods fail a wait early, and one failure stop the other waits.
	FailFast bool
	// Strict makes held and unverified errors.
	Strict bool
	// AwaitOldPods keeps a workload progressing until its terminating pods are gone.
	AwaitOldPods bool
	Rules        *custom.Rules
	// EarlyPods may be nil. It serves only the first look at the targets.
	EarlyPods *EarlyPods
	// OnChange gets each target's first verdict and every change of state or message.
	// OnJoin announces an object that has come to match a selector, and takes the next index. OnLeave says that one no longer does.
	// Each may be nil, and they are called one at a time.
	OnChange func(index int, v verdict.Verdict)
	OnJoin   func(object.Ref)
	OnLeave  func(index int)
}

// Result is how one wait ended.
type Result struct {
	Ref       object.Ref
	Selection *Selection
	// Left says that the object dropped out of its selection, so the result is of no interest.
	Left      bool
	Verdict   verdict.Verdict
	Diagnosis []Finding
	// Err has the class Failed, TimedOut or Cluster, and does not name the object. It is nil on success,
	// and also, with the state progressing, for a wait that the context or another target's failure stopped.
	Err error

	// deletions are the notes about pods that the wait has deleted, which a later wait has to repeat.
	deletions []string
}

// Until waits for all targets. If that takes time, it then judges them all once more, and goes on waiting for any that has relapsed.
// It returns their results in order, followed by those of the objects that joined a selection.
// A target that passes as it stands costs no request of its own.
func Until(ctx context.Context, client *cluster.Client, targets []Target, opts Options) []Result {
	r := newRun(ctx, client, targets, opts)
	r.firstLook(ctx)
	return r.finish(ctx)
}

// Again reads targets that have passed an earlier wait, and waits for those that no longer pass.
// What an earlier wait has sat out, such as a controller's time to react, is not waited for again.
func Again(ctx context.Context, client *cluster.Client, targets []Target, earlier []Result, opts Options) []Result {
	const longAgo = 24 * time.Hour
	r := newRun(ctx, client, targets, opts)
	for i, w := range r.waiters {
		w.began, w.margin.passingSince = w.began.Add(-longAgo), client.Now().Add(-longAgo)
		w.verdict, w.unblocker.notes = earlier[i].Verdict, earlier[i].deletions
		// A result's notes start with its deletions, and the next result will add them again.
		w.verdict.Notes = w.verdict.Notes[len(earlier[i].deletions):]
	}
	r.recheckAll(ctx)
	return r.finish(ctx)
}

// Once judges an object as it stands, with no cluster and no timers. One that is progressing counts as timed out.
func Once(obj *unstructured.Unstructured, conditions, failOn []predicate.Predicate, opts Options) Result {
	if slices.ContainsFunc(conditions, predicate.Predicate.IsEndpoints) {
		return Result{Ref: object.RefOf(obj), Err: problem.New(problem.Invalid, "a file does not show endpoints; leave out --local, or the condition endpoints")}
	}
	goal := readiness.Goal{For: conditions, FailOn: failOn, Rules: opts.Rules}
	v := goal.Judge(verdict.Subject{Object: obj, Local: true, HasStatus: true})
	result := Result{Ref: object.RefOf(obj), Verdict: v, Err: opts.errorFor(v)}
	result.Diagnosis, _ = groupProblems(v.Pods)
	if v.State == verdict.Progressing {
		result.Err = problem.New(problem.TimedOut, "not ready: %s", v.Message)
	}
	return result
}

// errorFor returns the error that a verdict amounts to by itself.
func (o Options) errorFor(v verdict.Verdict) error {
	switch {
	case v.State == verdict.Failed:
		return problem.New(problem.Failed, "%s", v.Message)
	case o.Strict && (v.State == verdict.Held || v.State == verdict.Unverified):
		return problem.New(problem.Failed, "%s, which --strict does not accept: %s", v.State, v.Message)
	}
	return nil
}
