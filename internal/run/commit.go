package run

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"kpatch.io/kpatch/internal/kinds"
)

// answerTime is how long a write that is under way may go on after a signal, so that the report can say whether it landed.
const answerTime = 2 * time.Second

// commit writes plans concurrently, configuration before the workloads that may read it.
// After a signal it starts no more, and with stopAtError not after an error either.
func (s *state) commit(ctx context.Context, targets []*target, stopAtError bool) {
	writing, cancel := s.bounded(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(answerTime, cancel) })()
	var stopped atomic.Bool
	for _, configuration := range []bool{true, false} {
		tier := slices.DeleteFunc(slices.Clone(targets), func(t *target) bool { return kinds.IsConfiguration(t.ref.GroupKind()) != configuration })
		s.Client.Each(len(tier), func(i int) {
			plan := tier[i].plan
			if ctx.Err() != nil || stopped.Load() || plan.Blocked() {
				return
			}
			if plan.Commit(writing); plan.Blocked() && stopAtError {
				stopped.Store(true)
			}
		})
	}
}
