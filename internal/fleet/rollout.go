package fleet

import (
	"context"
	"slices"
	"time"

	"kpatch.io/kpatch/internal/apply"
)

// A batch is the targets that are written together, and then awaited together.
// The clusters of a stage keep step: a batch has the same share of each, so a failure in one holds back all.
type batch struct {
	Batch
	targets []*target
}

// schedule divides the targets into batches, in the order of their turns, and tells each target its place.
// It goes by the targets alone, whether or not they need a write, so that a rerun begins with the same canary.
func (r *Run) schedule() []batch {
	var batches []batch
	for _, stage := range r.stages {
		var shares [][]*target
		for _, c := range stage {
			left := slices.Concat(inWriteOrder(c.targets)...)
			for i, count := range r.job.Batches.divide(len(left)) {
				if i == len(shares) {
					shares = append(shares, nil)
				}
				shares[i], left = append(shares[i], left[:count]...), left[count:]
			}
		}
		for i, targets := range shares {
			b := batch{stage.describe(), targets}
			b.Number, b.Count, b.Objects = i+1, len(shares), len(targets)
			batches = append(batches, b)
			// A run with neither --batch nor --contexts does not speak of batches.
			if len(r.job.Batches) > 0 || b.Stage > 0 {
				for _, t := range targets {
					t.batch = b.Number
				}
			}
		}
	}
	if len(r.clusters) > 1 {
		markDuplicates(batches)
	}
	return batches
}

// A stage is the clusters of one --contexts, or the one cluster of a run without that flag.
type stage []*Cluster

func (s stage) describe() Batch {
	b := Batch{Stage: s[0].stage, Stages: len(s[0].run.env.Stages)}
	for _, c := range s {
		if c.name != "" {
			b.Contexts = append(b.Contexts, c.name)
		}
	}
	return b
}

// turns are the requests of a rollout. Which of them it makes, and when, is decided in rollOut alone.
type turns struct {
	// take does a command's work on the targets of one batch. It reports whether it had to wait for any.
	take func(context.Context, []*target) (lasted bool)
	// lookAgain makes sure that some targets are still ready. verify is nil without --verify.
	lookAgain, verify func(context.Context, []*target)
	now               func() time.Time
}

func (r *Run) turnsWith(take func(context.Context, []*target) bool) turns {
	t := turns{take: take, lookAgain: r.awaitAgain, now: time.Now}
	if r.env.Verify != nil {
		t.verify = r.verify
	}
	return t
}

// rollOut gives the batches their turns. A batch is written only when all the earlier ones have become ready, and still are.
func (r *Run) rollOut(ctx context.Context, turns turns) {
	stopsAfter := func(targets []*target) bool { return ctx.Err() != nil || anyFailed(targets) }
	batches := r.schedule()
	if r.blocked() || ctx.Err() != nil {
		return
	}
	var taken []*target
	var lookedAt time.Time
	for i, b := range batches {
		if i > 0 {
			r.deadlines = r.deadlines.restarted()
		}
		r.env.Observer.BatchBegan(b.Batch)
		lasted := turns.take(ctx, b.targets)
		if taken = append(taken, b.targets...); stopsAfter(b.targets) {
			return
		}
		// A wait ends with a last look at its own targets, but knows nothing of other batches or other clusters.
		hasOthers := i > 0 || lasted && len(b.Contexts) > 1
		mayPutOff := !lasted && turns.verify == nil && i+1 < len(batches) && mayPutOffLook(batches, i, turns.now().Sub(lookedAt))
		if hasOthers && !mayPutOff {
			if turns.lookAgain(ctx, taken); stopsAfter(taken) {
				return
			}
			lookedAt = turns.now()
		}
		if turns.verify != nil {
			if turns.verify(ctx, b.targets); stopsAfter(b.targets) {
				return
			}
		}
	}
}

// A look at all earlier batches follows each of the first closeBatches. After those, it counts for lookLife.
const (
	closeBatches = 10
	lookLife     = time.Second
)

// mayPutOffLook reports whether batch i, which was ready at once and is not the last, needs no look at the earlier ones.
// A look after every batch would make a run cost the square of their number.
func mayPutOffLook(batches []batch, i int, sinceLook time.Duration) bool {
	if !batches[i].mayWrite() && !batches[i+1].mayWrite() {
		return true
	}
	// A target that needed no write was judged as it was read for its plan, which may be long ago.
	isFresh := !slices.ContainsFunc(batches[i].targets, func(t *target) bool { return t.plan == nil || t.plan.Outcome != apply.Written })
	return isFresh && i >= closeBatches && sinceLook < lookLife
}

// mayWrite counts the pod of a StatefulSet that a wait may delete.
func (b batch) mayWrite() bool {
	return slices.ContainsFunc(b.targets, func(t *target) bool { return t.plan != nil && t.plan.Changes() || t.replacesUnready() })
}

// anyFailed is Run.blocked for all that can go wrong in the turn of some targets.
func anyFailed(targets []*target) bool {
	return slices.ContainsFunc(byCluster(targets), func(group []*target) bool {
		c := group[0].cluster
		return len(c.errs) > 0 || slices.ContainsFunc(slices.Concat(group, c.newcomers), func(t *target) bool {
			return t.blocked() || slices.ContainsFunc(t.entries, func(e *entry) bool { return e.failure() != nil })
		})
	})
}
