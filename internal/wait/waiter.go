package wait

import (
	"context"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"kpatch.io/kpatch/internal/problem"
	"kpatch.io/kpatch/internal/wait/readiness"
	"kpatch.io/kpatch/internal/wait/readiness/builtin"
	"kpatch.io/kpatch/internal/wait/readiness/verdict"
)

// recheckPause spaces the attempts to confirm a failure.
const recheckPause = 500 * time.Millisecond

// waiter is the state of one target's wait. Only one goroutine uses it at a time.
type waiter struct {
	run    *run
	index  int
	target Target
	goal   readiness.Goal
	// began is when this target's wait began, which is later than the others' for one that has joined a selection.
	began time.Time
	// follower is nil unless the target belongs to a selection, and left says that it has dropped out of that.
	follower *follower
	left     bool

	// first and latest are snapshots of the object under one uid, and nil until it exists. verified is the last that Verify has seen.
	first, latest, verified *unstructured.Unstructured
	deleted, recreated      bool
	// since and undoneSince are the target's times of writing, by the cluster's clock.
	since, undoneSince time.Time

	verdict   verdict.Verdict
	err       error
	diagnosis []Finding
	// reported is the last verdict that the observer was told of.
	reported verdict.Verdict
	// timedOut is set when the deadline has passed, and judgedDirectly while the verdict rests on direct reads.
	timedOut, judgedDirectly bool
	// unread names the related resources that could not be read for the verdict.
	unread []string

	graceTimers graceTimers
	margin      margin
	unblocker   unblocker
	logs        crashLogs
	columns     columnsRead

	// sharesLists says that so many targets share the resource and namespace that they share mirrors and lists too.
	sharesLists bool
	watches     *watches
}

func newWaiter(r *run, index int, target Target) *waiter {
	w := &waiter{
		run: r, index: index, target: target, first: target.Live, latest: target.Live, began: time.Now(),
		goal:        readiness.Goal{For: target.For, FailOn: target.FailOn, Rules: r.Rules},
		graceTimers: graceTimers{grace: r.Grace, podsCanFail: r.FailFast},
		margin:      margin{stableFor: target.StableFor, awaitProbes: target.AwaitProbes, awaitOldPods: r.AwaitOldPods},
		logs:        crashLogs{client: r.client},
	}
	w.margin.patchChangesProbes = func(container string) bool { return builtin.PatchChangesProbes(w.subject(), container) }
	stamp := func(local time.Time) time.Time { return r.client.Now().Add(-time.Since(local)).Truncate(time.Second) }
	if !target.WriteBegan.IsZero() {
		w.since = stamp(target.WriteBegan)
	}
	if target.Undone != nil {
		w.undoneSince = stamp(target.Undone.Began)
	}
	return w
}

// isOpen reports whether the target is still to be waited for.
func (w *waiter) isOpen() bool {
	return w.verdict.State == verdict.Progressing && w.err == nil && !w.left
}

func (w *waiter) joinOwnMirror() {
	if w.isOpen() {
		w.watches = startWatching(w.run.mirrors, w.target, w.latest, w.sharesLists)
	}
}

// follow is the one loop for every kind. It ends with the verdict, the deadline or the context.
func (w *waiter) follow(ctx context.Context) {
	if !w.isOpen() {
		return
	}
	defer w.watches.leave()
	for w.isOpen() && ctx.Err() == nil {
		if !time.Now().Before(w.target.Deadline) {
			if w.verdict.SettlesAt > 0 {
				// A verdict that lacks only time passes now, with no request of its own.
				w.assess(w.watches.reader(ctx))
				w.announce()
			}
			w.timedOut = w.isOpen()
			return
		}
		w.step(ctx)
		w.announce()
		if w.isOpen() {
			w.logs.keep(ctx, w.verdict.Pods)
			w.unblocker.unblock(ctx, w.run.client, w.target, w.verdict.Blocker)
			w.sleep(ctx)
		}
	}
}

// step judges what the mirrors show now, and fails the wait on a problem that has outlasted the grace.
func (w *waiter) step(ctx context.Context) {
	seen, denial := w.watches.own.object(ctx, w.target.Ref.Name)
	w.observe(seen)
	w.judgedDirectly = false
	w.assess(w.watches.reader(ctx))
	if !w.isOpen() {
		return
	}
	if denial != nil {
		w.err = problem.New(problem.Cluster, "can no longer read the object: %w", denial)
		return
	}
	// Timers run on while a watch is silent or the server is down, so only a direct read can confirm that a problem has lasted.
	if _, overdue := w.graceTimers.overdue(w.verdict, time.Now()); !overdue {
		return
	}
	if err := w.judgeDirectly(ctx); err == nil {
		w.failIfOverdue()
	}
}

func (w *waiter) failIfOverdue() {
	if v, overdue := w.graceTimers.overdue(w.verdict, time.Now()); overdue && w.isOpen() {
		w.verdict, w.err = v, w.run.errorFor(v)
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

// assess gives the waiter its verdict on the latest snapshot.
func (w *waiter) assess(read reader) {
	w.verdict = w.judge(read)
	if w.verdict.State == verdict.Ready && w.target.Doubt != "" {
		w.verdict.State, w.verdict.Message = verdict.Unverified, w.target.Doubt
	}
	if v, left := w.follower.departure(w); left {
		w.verdict, w.left = v, true
		return
	}
	w.verdict.Pods = w.graceTimers.observe(w.verdict, time.Now())
	if w.err = nil; !w.verdict.Provisional {
		w.err = w.run.errorFor(w.verdict)
	}
	w.verify()
}

func (w *waiter) judge(read reader) verdict.Verdict {
	if w.deleted {
		w.margin.lacksListing = false
		return w.goal.JudgeGone(w.subject(), w.recreated)
	}
	w.askForColumns(w.subject())
	s := w.withColumns(withRelated(w.subject(), w.target.Endpoints, read))
	w.unread = s.Related.Owned.Unread
	if s.Related.Pods.Unreadable || s.Related.ReplicaSets.Unreadable {
		w.unread = []string{"pods"}
	}
	at := moment{now: w.run.client.Now(), elapsed: s.Elapsed, atDeadline: !time.Now().Before(w.target.Deadline)}
	v := w.target.Endpoints.Judge(s, w.goal.Judge(s))
	v = w.margin.apply(v, at, read.probeEvents)
	return w.margin.allowForLag(v, at)
}

// verify fails the wait if the latest snapshot has lost the patch.
func (w *waiter) verify() {
	if w.target.Verify == nil || w.latest == w.verified {
		return
	}
	w.verified = w.latest
	if err := w.target.Verify(w.latest); err != nil {
		w.verdict, w.err = verdict.Verdict{State: verdict.Failed, Message: err.Error()}, err
	}
}

func (w *waiter) subject() verdict.Subject {
	s := verdict.Subject{
		Object: w.latest, First: w.first, Before: w.target.Before, Recorded: w.target.Recorded,
		Applying: w.target.Applying, HasStatus: w.target.Resource.HasStatus, Elapsed: time.Since(w.began),
	}
	if s.Before != nil {
		s.Written, s.Since = w.target.Live, w.since
	}
	if w.target.Undone != nil {
		s.Undone, s.UndoneSince = w.target.Undone.Response, w.undoneSince
	}
	return s
}

// announce reports the verdict if it is news, and stops the other waits if it is bad news.
func (w *waiter) announce() {
	w.run.mu.Lock()
	defer w.run.mu.Unlock()
	if w.left {
		if w.run.OnLeave != nil {
			w.run.OnLeave(w.index)
		}
		return
	}
	v := w.verdict
	if v.State == verdict.Progressing {
		v = v.Blaming(w.graceTimers.headline)
	}
	isNews := v.State != w.reported.State || v.Message != w.reported.Message
	// A listing comes within moments, and is not worth a line of its own.
	if isNews && (!w.margin.lacksListing || !w.isOpen() || w.reported.State == "") {
		if w.reported = v; w.run.OnChange != nil {
			w.run.OnChange(w.index, v)
		}
	}
	if w.run.FailFast && problem.ClassOf(w.err) == problem.Failed {
		w.run.stopAll()
	}
}

// sleep returns when a mirror has news, or when time alone could change the verdict.
func (w *waiter) sleep(ctx context.Context) {
	pause := time.Until(w.target.Deadline)
	if w.verdict.SettlesAt > 0 {
		pause = min(pause, w.verdict.SettlesAt-time.Since(w.began))
	}
	if due, _, ok := w.graceTimers.next(w.verdict); ok {
		pause = min(pause, max(time.Until(due), recheckPause))
	}
	sleep(ctx, pause, w.watches.wake)
}

func (w *waiter) result() Result {
	result := Result{Ref: w.target.Ref, Selection: w.target.Selection, Verdict: w.verdict, Diagnosis: w.diagnosis, Err: w.err, deletions: w.unblocker.notes}
	result.Verdict.Notes = slices.Concat(w.unblocker.notes, w.verdict.Notes)
	if w.left && w.follower.unreplaced {
		result.Err = w.run.errorFor(w.verdict)
	} else {
		result.Left = w.left
	}
	return result
}
