package apply

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"kpatch.io/kpatch/internal/apply/planner"
	"kpatch.io/kpatch/internal/apply/undo"
	"kpatch.io/kpatch/internal/kube/cluster"
	"kpatch.io/kpatch/internal/problem"
)

// This many attempts follow each other at once. Later ones back off.
const promptAttempts = 4

// footing says how well a result's plan is known to fit the object.
type footing int

const (
	// unplanned has no plan yet, or one for a version of the object that is gone.
	unplanned footing = iota
	// doubtful has a plan whose dry runs may have seen another version of the object than its snapshot.
	doubtful
	// firm has a plan that rests on one version of the object.
	firm
)

// writeFunc tries once to write a plan. It reports stale when the object is no longer the one that the plan rests on.
type writeFunc func(ctx context.Context, r Result, attempt int) (written Result, stale bool)

// converge plans, and writes unless write is nil. Whenever the object has changed under either, it reads it and starts over.
func (e Engine) converge(ctx context.Context, r Result, write writeFunc) Result {
	for attempt := 0; ; attempt++ {
		if r.footing == unplanned {
			if write != nil {
				e.dropCompanions(ctx, r, r.companions.known)
			}
			r = e.planLatest(ctx, r)
		}
		stale := r.footing == doubtful
		if !stale && write != nil && !r.Blocked() {
			r, stale = write(ctx, r, attempt)
		}
		if !stale {
			return r
		}

		var err error
		r, err = e.reread(ctx, r)
		if problem.ClassOf(err) == problem.NotFound && r.Outcome == Unconfirmed && r.ReleasesDeletion() {
			// The write has let the object go, and its retry has found nothing.
			return e.finish(ctx, r, nil)
		}
		if err != nil {
			return r.givenUp(err)
		}
		// When the answer to a write was lost, its retry finds that write in the way.
		if r.hasLanded() {
			return e.finish(ctx, r, nil)
		}
		r.Outcome = NotWritten
		if !mayRetry(ctx, attempt) {
			return r.givenUp(errBusy())
		}
		r = r.rebased()
	}
}

// planLatest takes a snapshot of the latest read, and plans on it.
func (e Engine) planLatest(ctx context.Context, old Result) Result {
	r := Result{Resource: old.Resource, Latest: old.Latest, operation: old.operation, footing: firm, sent: old.sent, isPutBack: old.isPutBack}
	r.Snapshot, r.Err = planner.NewSnapshot(r.Latest, e.Secrets)
	e.Secrets.LearnFrom(r.Ref, r.Latest.Object)
	if r.Err == nil {
		r = e.readCompanions(ctx, r)
	}
	if r.Err != nil {
		return r
	}
	var server *dryRunner
	for snapshot := r.Snapshot; ; snapshot.Before = *server.corrected {
		server = &dryRunner{ctx: ctx, engine: e, resource: r.Resource, snapshot: snapshot}
		if r.Plan = r.operation.Plan(server, snapshot); server.corrected == nil {
			break
		}
	}
	e.learnFromPlan(r.Plan)
	for _, sent := range r.sent {
		r.Plan = r.WithSentStep(sent.step, sent.landed)
	}
	if server.sawOtherVersion {
		r.footing = doubtful
	}
	if r.ChangesObject() && !r.Blocked() {
		r = e.planCompanions(ctx, r)
	}
	if r.ChangesObject() && !r.Blocked() {
		r.Plan = r.CheckSize()
	}
	return r
}

func (e Engine) reread(ctx context.Context, r Result) (Result, error) {
	fresh, err := e.Client.Get(ctx, r.Resource, r.Ref.Namespace, r.Ref.Name)
	if apierrors.IsNotFound(err) {
		return r, problem.New(problem.NotFound, "was deleted after it was read, and kpatch never creates an object")
	}
	if err == nil {
		r.Latest = fresh
	}
	return r, err
}

// rebased moves the plan to the latest read, if that differs in nothing that the plan depends on. Otherwise the result is unplanned.
func (r Result) rebased() Result {
	if r.footing == unplanned {
		return r
	}
	r.footing = firm
	if r.Latest.GetResourceVersion() == r.Live.GetResourceVersion() {
		return r
	}
	mayMove := r.Latest.GetUID() == r.Live.GetUID() && !r.NeedsExactVersion()
	fresh, err := planner.NewSnapshot(r.Latest, r.Secrets)
	if mayMove && err == nil && fresh.Before.SameAs(r.Before) {
		r.Snapshot = fresh
	} else {
		r.footing = unplanned
	}
	return r
}

// hasLanded reports whether the latest read has every record as an unconfirmed write leaves it.
func (r Result) hasLanded() bool {
	if r.Outcome != Unconfirmed || r.Latest.GetUID() != r.Live.GetUID() {
		return false
	}
	latest, err := undo.Load(r.Latest)
	return err == nil && (latest.ShowsWrite(r.Before, r.After) || r.ShowsOneShots(latest))
}

// givenUp ends the loop with an error. What doubtful steps found is dropped, since it may be about an object that is no more.
func (r Result) givenUp(err error) Result {
	if r.footing == doubtful {
		r.Steps = nil
	}
	if problem.ClassOf(err) == problem.NotFound {
		r.Outcome = NotWritten
	}
	return r.failed(err)
}

func (r Result) failed(err error) Result {
	r.Err = err
	return r
}

// mayRetry waits before the next attempt, and reports false when there is no time left for one.
func mayRetry(ctx context.Context, attempt int) bool {
	return attempt < promptAttempts || cluster.Backoff(ctx, attempt-promptAttempts)
}

func errBusy() error {
	return problem.New(problem.TimedOut, "other writers kept changing the object until the time ran out; try a longer --timeout")
}
