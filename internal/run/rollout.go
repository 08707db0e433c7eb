package run

import (
	"context"
	"slices"
)

// A batch is the targets that are written together, and then awaited together.
type batch []*target

// batches returns the targets in the order in which they are rolled out.
func (clusters clusterRuns) batches() []batch {
	var all batch
	for _, c := range clusters {
		all = append(all, c.targets...)
	}
	return []batch{all}
}

// rollOut takes the batches in turn, for as long as nothing has gone wrong.
func rollOut(ctx context.Context, j job, clusters clusterRuns, take func(context.Context, job, batch)) {
	for _, b := range clusters.batches() {
		if clusters.blocked() || ctx.Err() != nil {
			return
		}
		take(ctx, j, b)
	}
}

// writeAndAwait waits only if the whole batch was written.
func writeAndAwait(ctx context.Context, j job, b batch) {
	commit(ctx, j.deadlines, b, stopAtFirstError)
	warnOfSteps(b)
	if ctx.Err() != nil || slices.ContainsFunc(b, (*target).blocked) {
		return
	}
	var awaited []*target
	for _, t := range b {
		switch {
		case t.vanished() || t.plan.ReleasesDeletion():
		case t.wantsWait():
			awaited = append(awaited, t)
		case len(j.Flags.For)+len(j.Flags.FailOn) > 0:
			t.cluster.warn(t.ref, "is not waited for, so --for and --fail-on are not checked")
		}
	}
	await(ctx, j, awaited, termsAfterWrite)
}
