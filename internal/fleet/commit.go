package fleet

import (
	"context"
	"sync/atomic"
	"time"

	"kpatch.io/kpatch/internal/kinds"
)

// answerTime is how long a write that is under way may go on after a signal, so that the report can say whether it landed.
const answerTime = 2 * time.Second

// onError says what a failed write means for the writes that have not begun.
type onError int

const (
	stopAtFirstError onError = iota
	writeAllTheRest
)

// commit writes the plans concurrently. After a signal it begins no more.
func commit(ctx context.Context, d deadlines, targets []*target, policy onError) {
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
		if t.blocked() && policy == stopAtFirstError {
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
