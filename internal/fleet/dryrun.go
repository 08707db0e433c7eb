package fleet

import (
	"context"

	"kpatch.io/kpatch/internal/apply/planner"
	"kpatch.io/kpatch/internal/fleet/find"
)

// preview is the outcome of plans that are not carried out. It shows the batch that each would have.
func preview(ctx context.Context, j job, clusters clusterRuns, resultsOf resultsFunc) Outcome {
	clusters.schedule(j.Batches)
	reading, cancel := j.deadlines.bound(ctx)
	defer cancel()
	clusters.each(func(c *clusterRun) { nameReaders(reading, c.targets) })
	if !clusters.blocked() {
		for _, c := range clusters {
			warnOfConsequences(c.targets)
		}
	}
	return clusters.outcome(ctx, resultsOf)
}

// asDryRun says what the run would do. After any error that is nothing, so every change shows as skipped.
func asDryRun(clusters clusterRuns) stepFunc {
	if clusters.blocked() {
		return asWritten
	}
	return asPlanned
}

// clientDryRun says what each patch asks for. It has no cluster, so it takes every valid patch to do its action.
func clientDryRun(ctx context.Context, j job, action Action) Outcome {
	matches := make([]find.Match, len(j.queries))
	for i, q := range j.queries {
		matches[i] = find.Offline(q)
		if matches[i].Err == nil {
			matches[i].Objects = append(matches[i].Objects, nil)
		}
	}
	clusters := newClusterRuns(j)
	clusters.each(func(c *clusterRun) { c.collect(j, matches, action) })
	blocked := clusters.blocked()
	return clusters.outcome(ctx, func(ctx context.Context, e *entry) []*Result {
		r := newResult(ctx, e)
		if !blocked {
			r.Action = action
		}
		if r.Action == Patched && !mayBeSecret(e) {
			r.Changes = planner.Asked(e.ref, e.patch.Outline(), j.Secrets)
		}
		return []*Result{r}
	})
}

// mayBeSecret allows for a misspelt kind, which only a cluster would refuse.
func mayBeSecret(e *entry) bool {
	return e.target.resource.Kind == "" && (e.patch.Outline()["data"] != nil || e.patch.Outline()["stringData"] != nil)
}
