package fleet

import (
	"context"
	"slices"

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
func (clusters clusterRuns) schedule(sizes BatchSizes) []batch {
	var batches []batch
	for _, stage := range clusters.stages() {
		var turns [][]*target
		for _, c := range stage {
			left := slices.Concat(inWriteOrder(c.targets)...)
			for i, count := range sizes.divide(len(left)) {
				if i == len(turns) {
					turns = append(turns, nil)
				}
				turns[i], left = append(turns[i], left[:count]...), left[count:]
			}
		}
		for i, targets := range turns {
			b := batch{clusters.describeStage(stage), targets}
			b.Number, b.Count, b.Objects = i+1, len(turns), len(targets)
			batches = append(batches, b)
			// A run with neither --batch nor --contexts does not speak of batches.
			if len(sizes) > 0 || b.Stage > 0 {
				for _, t := range targets {
					t.batch = b.Number
				}
			}
		}
	}
	linkSameObjects(batches)
	return batches
}

// stages groups the clusters, which are in the order of their stages.
func (clusters clusterRuns) stages() []clusterRuns {
	var stages []clusterRuns
	for i, c := range clusters {
		if i == 0 || c.stage != clusters[i-1].stage {
			stages = append(stages, nil)
		}
		stages[len(stages)-1] = append(stages[len(stages)-1], c)
	}
	return stages
}

func (clusters clusterRuns) describeStage(stage clusterRuns) Batch {
	b := Batch{Stage: stage[0].stage, Stages: clusters[len(clusters)-1].stage}
	for _, c := range stage {
		if c.name != "" {
			b.Contexts = append(b.Contexts, c.name)
		}
	}
	return b
}

// A turnFunc does a command's work on the targets of one batch. It reports whether it had to wait for any.
type turnFunc func(context.Context, job, []*target) (lasted bool)

// rollOut gives the batches their turns. A batch begins only when all the earlier ones have become ready, and still are.
func rollOut(ctx context.Context, j job, clusters clusterRuns, take turnFunc) {
	goesOn := func() bool { return !clusters.blocked() && ctx.Err() == nil }
	defer clusters.settleWhatIsOwed(ctx)
	var taken []*target
	for i, b := range clusters.schedule(j.Batches) {
		if !goesOn() {
			return
		}
		if i > 0 {
			j.deadlines = j.deadlines.restarted()
		}
		j.Observer.BatchBegan(b.Batch)
		lasted := take(ctx, j, b.targets)
		taken = append(taken, b.targets...)
		// A wait ends with a last look at its own targets, but knows nothing of other batches or other clusters.
		if (i > 0 || lasted && len(b.Contexts) > 1) && goesOn() {
			awaitAgain(ctx, j, taken)
		}
		if j.Verify != nil && goesOn() {
			verify(ctx, j, b.targets)
		}
	}
}

// writeAndAwait waits only if the whole batch was written.
func writeAndAwait(ctx context.Context, j job, targets []*target) (lasted bool) {
	written := writeAndNameReaders(ctx, j, targets)
	warnOfSteps(written)
	warnOfConsequences(where(written, func(t *target) bool { return t.plan.Outcome != apply.NotWritten }))
	if ctx.Err() != nil || slices.ContainsFunc(written, (*target).blocked) {
		return false
	}
	var awaited []*target
	for _, t := range written {
		switch {
		case t.vanished() || t.plan.ServesDeletion():
		case t.wantsWait():
			awaited = append(awaited, t)
		case len(j.Flags.For)+len(j.Flags.FailOn) > 0:
			t.cluster.warn(t.ref, "is not waited for, so --for and --fail-on are not checked")
		case len(j.Batches) > 0:
			t.cluster.warn(t.ref, "is not waited for, so it cannot hold back the batches after its own")
		}
	}
	return await(ctx, j, awaited, termsAfterWrite)
}
