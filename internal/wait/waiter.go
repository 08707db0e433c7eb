package wait

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"kpatch.io/kpatch/internal/problem"
	"kpatch.io/kpatch/internal/readiness"
	"kpatch.io/kpatch/internal/readiness/verdict"
)

// recheckPause spaces the attempts to confirm a failure.
const recheckPause = 500 * time.Millisecond

// waiter is the state of one target's wait. Only one goroutine uses it at a time.
type waiter struct {
	*run
	index  int
	target *Target
	goal   readiness.Goal

	// first and latest are snapshots of one incarnation of the object. They are nil until it exists.
	first, latest, verified *unstructured.Unstructured
	deleted, recreated      bool

	verdict  verdict.Verdict
	err      error
	patience patience
	reported verdict.Verdict
	// timedOut is set when the deadline has passed, and lookedAgain while the verdict rests on direct reads.
	timedOut, lookedAgain bool
	podsUnreadable        bool

	wake chan struct{}
	// crowded says that so many targets share the resource and namespace that they share mirrors too.
	crowded bool
	own     *mirror
	joined  map[interest]*mirror
}

func newWaiter(r *run, index int, target *Target) *waiter {
	return &waiter{
		run: r, index: index, target: target, first: target.Live, latest: target.Live,
		goal:     readiness.Goal{For: target.For, FailOn: target.FailOn, Rules: r.Rules},
		patience: patience{grace: r.Grace, podsCount: r.FailFast},
	}
}

// start judges the snapshot in hand.
func (w *waiter) start() Result {
	w.assess(func(interest) verdict.Listing { return verdict.Listing{} })
	w.announce()
	return Result{Verdict: w.verdict, Err: w.err}
}

func (w *waiter) isOpen() bool { return w.verdict.State == verdict.Progressing && w.err == nil }

// follow is the one loop for every kind. It ends with the verdict, the deadline or the context.
func (w *waiter) follow(ctx context.Context) {
	defer w.leaveMirrors()
	for w.isOpen() && ctx.Err() == nil {
		if w.timedOut = !time.Now().Before(w.target.Deadline); w.timedOut {
			return
		}
		w.step(ctx)
		w.announce()
		if w.isOpen() {
			w.sleep(ctx)
		}
	}
}

func (w *waiter) step(ctx context.Context) {
	seen, denial := w.own.object(ctx, w.target.Ref.Name)
	w.observe(seen)
	w.lookedAgain = false
	w.assess(w.mirrored(ctx))
	if !w.isOpen() {
		return
	}
	if denial != nil {
		w.err = problem.New(problem.Cluster, "can no longer read the object: %w", denial)
		return
	}
	// Timers run on while a watch is silent or the server is down, so only a direct read can confirm that a problem has lasted.
	if _, overdue := w.patience.overdue(w.verdict, time.Now()); overdue && w.lookAgain(ctx) == nil {
		w.failIfOverdue()
	}
}

func (w *waiter) failIfOverdue() {
	if v, overdue := w.patience.overdue(w.verdict, time.Now()); overdue && w.isOpen() {
		w.verdict, w.err = v, w.errorFor(v)
	}
}

// observe takes in a snapshot, unless it is older than the one in hand.
func (w *waiter) observe(seen entry) {
	switch {
	case seen.object == nil || isOlder(seen.object, w.latest):
	case w.first == nil:
		w.first, w.latest, w.deleted = seen.object, seen.object, seen.deleted
	case seen.object.GetUID() != w.first.GetUID():
		w.deleted, w.recreated = true, true
	default:
		w.latest, w.deleted = seen.object, seen.deleted
	}
}

// assess judges the latest snapshot.
func (w *waiter) assess(read reader) {
	if w.deleted {
		w.verdict = w.goal.JudgeGone(w.subject(), w.recreated)
	} else {
		s := w.withRelated(w.subject(), read)
		w.verdict, w.podsUnreadable = w.goal.Judge(s), s.Related.Pods.Unreadable || s.Related.ReplicaSets.Unreadable
	}
	w.verdict.Pods = w.patience.observe(w.verdict, time.Now())
	w.err = w.errorFor(w.verdict)
	if err := w.verify(); err != nil {
		w.verdict, w.err = verdict.Verdict{State: verdict.Failed, Message: err.Error()}, err
	}
}

func (w *waiter) verify() error {
	if w.target.Verify == nil || w.latest == w.verified {
		return nil
	}
	w.verified = w.latest
	return w.target.Verify(w.latest)
}

func (w *waiter) subject() verdict.Subject {
	s := verdict.Subject{
		Object: w.latest, First: w.first, Before: w.target.Before,
		Applying: w.target.Applying, HasStatus: w.target.Resource.HasStatus, Elapsed: time.Since(w.began),
	}
	if s.Before != nil {
		s.Written = w.target.Live
	}
	return s
}

// announce reports the verdict if it is news, and stops the other waits if it is bad news.
func (w *waiter) announce() {
	v := w.verdict
	if v.State == verdict.Progressing {
		v = withProblem(v, w.patience.headline)
	}
	if v.State != w.reported.State || v.Message != w.reported.Message {
		w.reported = v
		w.report(w.index, v)
	}
	if w.FailFast && problem.ClassOf(w.err) == problem.Failed {
		w.stopAll()
	}
}

// sleep returns when a mirror has news, or when time alone could change the verdict.
func (w *waiter) sleep(ctx context.Context) {
	pause := time.Until(w.target.Deadline)
	if w.verdict.SettlesAt > 0 {
		pause = min(pause, w.verdict.SettlesAt-time.Since(w.began))
	}
	if due, _, ok := w.patience.next(w.verdict); ok {
		pause = min(pause, max(time.Until(due), recheckPause))
	}
	select {
	case <-w.wake:
	case <-time.After(pause):
	case <-ctx.Done():
	}
}
