package wait

import (
	"context"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

	"kpatch.io/kpatch/internal/kinds"
	"kpatch.io/kpatch/internal/kube/cluster"
	"kpatch.io/kpatch/internal/problem"
	"kpatch.io/kpatch/internal/wait/readiness"
)

// maxRechecks bounds how often all targets are judged again. In a large fleet some workload is always being scaled.
const maxRechecks = 3

// run is what the waiters of one call to Until or Again share.
type run struct {
	Options
	client      *cluster.Client
	ownerChains *ownerChains
	mirrors     *mirrorPool
	// deadline is the latest of the targets' deadlines.
	deadline time.Time
	// waiting ends with the caller's context, or when one failure stops the other waits.
	waiting context.Context
	stopAll context.CancelFunc
	// diagnoses bounds the waiters that are explaining how they ended, and columnReads the reads of printer columns.
	diagnoses, columnReads *semaphore.Weighted
	followers              []*follower
	active                 sync.WaitGroup

	// mu guards the fields below, and makes the calls to the observer come one at a time.
	mu      sync.Mutex
	waiters []*waiter
	// known holds the latest waiter of each object.
	known map[types.UID]*waiter
}

func newRun(ctx context.Context, client *cluster.Client, targets []Target, opts Options) *run {
	r := &run{
		Options: opts, client: client, ownerChains: newOwnerChains(client, targets), known: map[types.UID]*waiter{},
		diagnoses: semaphore.NewWeighted(concurrentDiagnoses), columnReads: semaphore.NewWeighted(int64(max(client.Concurrency, 1))),
	}
	r.mirrors = &mirrorPool{ownerChains: r.ownerChains, mirrors: map[query]*mirror{}}
	r.waiting, r.stopAll = context.WithCancel(ctx)
	for _, target := range targets {
		r.add(target)
		if target.Deadline.After(r.deadline) {
			r.deadline = target.Deadline
		}
	}
	r.followers = followersOf(r)
	return r
}

func (r *run) add(target Target) *waiter {
	w := newWaiter(r, len(r.waiters), target)
	r.waiters = append(r.waiters, w)
	if target.Live != nil {
		r.known[target.Live.GetUID()] = w
	}
	return w
}

// firstLook judges the snapshots in hand. It sends requests only for those that would pass but for their pods, or that need their printer columns.
func (r *run) firstLook(ctx context.Context) {
	r.client.Each(len(r.waiters), func(i int) { r.waiters[i].assess(readNothing) })
	var unsure []*waiter
	for _, w := range r.waiters {
		if w.isOpen() && w.margin.lacksListing {
			unsure = append(unsure, w)
		}
	}
	r.judgeTogether(ctx, unsure, r.EarlyPods)
	for _, w := range r.waiters {
		w.announce()
	}
}

// judgeTogether judges some targets with related objects from lists that they share. early may be nil.
func (r *run) judgeTogether(ctx context.Context, waiters []*waiter, early *EarlyPods) {
	ctx, cancel := r.bounded(ctx)
	defer cancel()
	markSharing(waiters)
	fresh := newDirectReads(r.ownerChains)
	// If one of those that share lists needs fresh ones, those serve the others too.
	isStale := slices.ContainsFunc(waiters, func(w *waiter) bool { return w.sharesLists && !early.serves(w) })
	r.client.Each(len(waiters), func(i int) {
		w, lists := waiters[i], fresh
		if w.sharesLists && !isStale {
			lists = early.reads
		}
		w.assess(lists.reader(ctx, w.sharesLists))
	})
}

// bounded returns the context for reads that may be retried until the deadline, and must be over soon after it.
func (r *run) bounded(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(cluster.RetryUntil(ctx, r.deadline), max(time.Until(r.deadline), 0)+directReadTime)
}

// finish takes turns at waiting and at rechecking every target, until a recheck finds nothing more to wait for.
func (r *run) finish(ctx context.Context) []Result {
	for rechecks := 0; ; rechecks++ {
		lasted := r.round(ctx)
		if !lasted || rechecks == maxRechecks || !r.needsRecheck(ctx) {
			break
		}
		r.recheckAll(ctx)
	}
	r.stopAll()
	r.mirrors.feeds.Wait()
	results := make([]Result, len(r.waiters))
	for i, w := range r.waiters {
		results[i] = w.result()
	}
	// Only now can --strict object to a verdict that the other targets might have mended, as a rollout does its Service's.
	if ctx.Err() == nil && !slices.ContainsFunc(results, func(result Result) bool { return result.Err != nil }) {
		for i := range results {
			if results[i].Verdict.Provisional {
				results[i].Err = r.errorFor(results[i].Verdict)
			}
		}
	}
	return results
}

// round waits for the targets that are open, and explains those that end badly. It reports whether there was anything to wait for.
func (r *run) round(ctx context.Context) (lasted bool) {
	unfinished := slices.DeleteFunc(slices.Clone(r.waiters), func(w *waiter) bool { return w.left || w.err == nil && !w.isOpen() })
	lasted = slices.ContainsFunc(unfinished, (*waiter).isOpen)
	following := slices.DeleteFunc(slices.Clone(r.followers), func(f *follower) bool { return !f.hasWork() })
	markSharing(slices.DeleteFunc(slices.Clone(unfinished), func(w *waiter) bool { return !w.isOpen() }))
	// All mirrors are seeded before any starts.
	for _, w := range unfinished {
		w.joinOwnMirror()
	}
	for _, w := range unfinished {
		r.launch(ctx, w)
	}
	for _, f := range following {
		r.active.Go(func() { f.follow(ctx) })
	}
	r.active.Wait()
	return lasted || len(following) > 0
}

func (r *run) launch(ctx context.Context, w *waiter) {
	w.follower.memberBegan()
	r.active.Go(func() {
		defer w.follower.memberEnded()
		w.follow(r.waiting)
		w.conclude(ctx)
	})
}

// needsRecheck is false for a single object that has just been seen to pass on its own content.
// A verdict that rests on pods or on time is looked at again, since a watch may lag or have gone silent.
func (r *run) needsRecheck(ctx context.Context) bool {
	if ctx.Err() != nil || slices.ContainsFunc(r.waiters, func(w *waiter) bool { return w.result().Err != nil }) {
		return false
	}
	first := r.waiters[0].verdict
	return len(r.waiters) > 1 || first.Running != nil || first.MustHold > 0
}

// recheckAll reads and judges the targets that have passed. It finds one that has fallen ill, or been overwritten, since.
func (r *run) recheckAll(ctx context.Context) {
	reading, cancel := r.bounded(ctx)
	defer cancel()
	passed := slices.DeleteFunc(slices.Clone(r.waiters), func(w *waiter) bool { return w.left || w.goal.AwaitsDeletion() })
	reads := make([]*cluster.Read, len(passed))
	for i, w := range passed {
		reads[i] = &cluster.Read{Resource: w.target.Resource, Namespace: w.target.Ref.Namespace, Name: w.target.Ref.Name}
	}
	var joined []*waiter
	var listing sync.WaitGroup
	listing.Go(func() {
		for _, f := range r.followers {
			joined = append(joined, f.listNewcomers(reading)...)
		}
	})
	r.client.ReadAll(reading, reads)
	listing.Wait()
	if ctx.Err() != nil {
		return
	}
	var toJudge []*waiter
	for i, w := range passed {
		// Its own deadline was met. If it has relapsed, it may take as long as the whole run.
		w.target.Deadline, w.timedOut = r.deadline, false
		if needsJudging := applyRecheck(w, reads[i]); needsJudging {
			toJudge = append(toJudge, w)
		}
	}
	r.judgeTogether(ctx, slices.Concat(toJudge, joined), nil)
	for _, w := range slices.Concat(passed, joined) {
		w.announce()
	}
}

// applyRecheck gives a waiter that has passed the outcome of a read, and reports whether it is to be judged again.
func applyRecheck(w *waiter, read *cluster.Read) bool {
	switch gone := apierrors.IsNotFound(read.Err); {
	case gone && (w.verdict.Final || kinds.IsJob(w.target.Ref.GroupKind())):
		// What has finished may be cleared away.
		return false
	case gone:
		w.observe(entry{object: w.latest, deleted: true})
		return true
	case read.Err != nil:
		w.err = problem.New(problem.Cluster, "cannot read the object for a last look: %w", read.Err)
		return false
	}
	w.observe(entry{object: read.Object})
	// A condition such as phase=Running stays met when the work has since succeeded.
	if own := readiness.Judge(w.subject(), w.run.Rules); own.Final && own.Passes() && !w.deleted {
		w.verify()
		return false
	}
	return true
}
