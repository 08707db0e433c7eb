package fleet

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"kpatch.io/kpatch/internal/apply"
	"kpatch.io/kpatch/internal/kinds"
)

// answerTime is how long a write that is under way may go on after a signal, so that the report can say whether it landed.
const answerTime = 2 * time.Second

// Write writes the plans batch by batch, and waits for each batch before it begins the next.
func (r *Run) Write(ctx context.Context) Outcome {
	r.rollOut(ctx, r.turnsWith(r.writeAndAwait))
	var targets []*target
	for _, c := range r.clusters {
		targets = append(targets, c.targets...)
	}
	settleOwedRestarts(ctx, targets)
	return r.outcome(ctx, eachStep(asWritten))
}

// writeAndAwait waits only if the whole batch was written.
func (r *Run) writeAndAwait(ctx context.Context, targets []*target) (lasted bool) {
	if !preparePins(ctx, r.deadlines, targets) {
		return false
	}
	written := writeBatch(ctx, r.deadlines, targets)
	warnOf(written, stepWarnings)
	warnOf(where(written, func(t *target) bool { return t.plan.Outcome != apply.NotWritten }), stepConsequences)
	if ctx.Err() != nil || slices.ContainsFunc(written, (*target).blocked) {
		return false
	}
	var awaited []*target
	for _, t := range written {
		switch {
		case t.vanished() || t.plan.ServesDeletion():
		case t.wantsWait():
			awaited = append(awaited, t)
		case len(r.job.Flags.For)+len(r.job.Flags.FailOn) > 0:
			t.cluster.warn(t.ref, "is not waited for, so --for and --fail-on are not checked")
		case len(r.job.Batches) > 0:
			t.cluster.warn(t.ref, "is not waited for, so it cannot hold back the batches after its own")
		}
	}
	return r.await(ctx, awaited, termsAfterWrite)
}

// writeBatch returns the targets that were not written through another context.
// It lists the readers of configuration meanwhile, since that list decides only what is said afterwards.
func writeBatch(ctx context.Context, d deadlines, targets []*target) []*target {
	reading, cancel := d.bound(ctx)
	defer cancel()
	awaitReaders := prefetchReaders(reading, targets)
	written := where(targets, (*target).isFirst)
	commit(ctx, d, written)
	if len(written) < len(targets) && ctx.Err() == nil && !slices.ContainsFunc(written, (*target).blocked) {
		written = append(written, commitDuplicates(ctx, d, slices.DeleteFunc(slices.Clone(targets), (*target).isFirst))...)
	}
	awaitReaders()
	if ctx.Err() == nil {
		nameMissedReaders(reading, where(written, func(t *target) bool { return t.plan.Outcome == apply.Written || !t.plan.Changes() }))
	}
	return written
}

// commit writes the plans concurrently. After a signal or an error it begins no more.
func commit(ctx context.Context, d deadlines, targets []*target) {
	writing, cancel := d.bound(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(answerTime, cancel) })()
	var stopped atomic.Bool
	write := func(t *target) {
		if ctx.Err() != nil || stopped.Load() || t.plan.Blocked() {
			return
		}
		t.takeWrittenTokens(writing)
		t.writeBegan = time.Now()
		t.plan = t.cluster.engine.Commit(writing, t.plan)
		t.checkPinsHold()
		// A rollback restores all that it can.
		if t.blocked() && t.undone == nil {
			stopped.Store(true)
		}
	}
	sideBySide(byCluster(targets), func(targets []*target) {
		for _, tier := range inWriteOrder(targets) {
			eachTarget(tier, write)
		}
	})
}

// inWriteOrder puts configuration before the workloads that may read it. The targets of one tier are written in any order.
func inWriteOrder(targets []*target) (tiers [][]*target) {
	isConfiguration := func(t *target) bool { return kinds.IsConfiguration(t.ref.GroupKind()) }
	return [][]*target{where(targets, isConfiguration), where(targets, func(t *target) bool { return !isConfiguration(t) })}
}
