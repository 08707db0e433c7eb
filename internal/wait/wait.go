// Package wait follows objects until they are ready, fail or run out of time, and finds out why they did not get there.
// It returns results and sends events; it never prints.
package wait

import (
	"context"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"kpatch.io/kpatch/internal/cluster"
	"kpatch.io/kpatch/internal/object"
	"kpatch.io/kpatch/internal/problem"
	"kpatch.io/kpatch/internal/readiness"
	"kpatch.io/kpatch/internal/readiness/custom"
	"kpatch.io/kpatch/internal/readiness/predicate"
	"kpatch.io/kpatch/internal/readiness/verdict"
)

// Target is one object to wait for.
type Target struct {
	Resource cluster.Resource
	Ref      object.Ref
	// Live is the write's response or the latest read. It is nil if the object does not exist, which takes --for=create or delete.
	Live *unstructured.Unstructured
	// Before is the object before this run wrote to it, or nil if it did not.
	Before *unstructured.Unstructured
	// Applying is true for apply and revert, and false for a plain wait.
	Applying    bool
	Deadline    time.Time
	For, FailOn []predicate.Predicate
	// Verify, if set, sees every snapshot that is judged. Its error, which says that the patch was overwritten, ends the wait.
	// The functions of different targets run concurrently.
	Verify func(live *unstructured.Unstructured) error
}

// Options holds what all targets share.
type Options struct {
	// Grace is how long a problem that rarely recovers may last.
	Grace time.Duration
	// FailFast lets pods fail a wait early, and one failure stop the other waits.
	FailFast bool
	// Strict makes held and unverified errors.
	Strict bool
	Rules  *custom.Rules
	// OnChange, if set, gets each target's first verdict and every change of state or message, one call at a time.
	OnChange func(index int, v verdict.Verdict)
}

// Result is how one wait ended.
type Result struct {
	Verdict   verdict.Verdict
	Diagnosis []Finding
	// Err has the class Failed, TimedOut or Cluster, and does not name the object. It is nil on success,
	// and also, with the state progressing, for a wait that the context or another target's failure stopped.
	Err error
}

// run is what the waiters of one call to Until share.
type run struct {
	Options
	client    *cluster.Client
	mirrors   *mirrorPool
	began     time.Time
	stopAll   context.CancelFunc
	inquiries chan struct{}
	reporting sync.Mutex
}

// Until waits for all targets and returns their results in order. One that passes as it stands costs no request.
func Until(ctx context.Context, client *cluster.Client, targets []Target, opts Options) []Result {
	waiting, stopAll := context.WithCancel(ctx)
	r := &run{
		Options: opts, client: client, mirrors: newMirrorPool(client), began: time.Now(),
		stopAll: stopAll, inquiries: make(chan struct{}, concurrentInquiries),
	}
	results := make([]Result, len(targets))
	var unfinished []*waiter
	for i := range targets {
		w := newWaiter(r, i, &targets[i])
		if results[i] = w.start(); results[i].Err != nil || w.isOpen() {
			unfinished = append(unfinished, w)
		}
	}
	shareMirrors(unfinished)
	var waiters sync.WaitGroup
	for _, w := range unfinished {
		waiters.Go(func() {
			w.follow(waiting)
			results[w.index] = w.conclude(ctx)
		})
	}
	waiters.Wait()
	stopAll()
	r.mirrors.feeds.Wait()
	return results
}

// Once judges an object as it stands, with no cluster and no timers. One that is progressing counts as timed out.
func Once(obj *unstructured.Unstructured, conditions, failOn []predicate.Predicate, opts Options) Result {
	goal := readiness.Goal{For: conditions, FailOn: failOn, Rules: opts.Rules}
	v := goal.Judge(verdict.Subject{Object: obj, Local: true, HasStatus: true})
	result := Result{Verdict: v, Diagnosis: groupProblems(v.Pods), Err: opts.errorFor(v)}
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

func (r *run) report(index int, v verdict.Verdict) {
	if r.OnChange != nil {
		r.reporting.Lock()
		defer r.reporting.Unlock()
		r.OnChange(index, v)
	}
}
