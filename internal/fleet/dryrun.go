package fleet

import (
	"context"
	"slices"

	"kpatch.io/kpatch/internal/apply/planner"
	"kpatch.io/kpatch/internal/fleet/find"
)

// DryRun is a value of --dry-run.
type DryRun string

// The dry runs.
const (
	NoDryRun     DryRun = ""
	ServerDryRun DryRun = "server"
	ClientDryRun DryRun = "client"
)

// Preview says what Write would do. After any error that is nothing, so every change shows as skipped.
// showsObjects adds each object before and after.
func (r *Run) Preview(ctx context.Context, showsObjects bool) Outcome {
	describe := asPlanned
	if r.blocked() {
		describe = asWritten
	}
	if showsObjects {
		describe = withVersions(describe)
	}
	return r.preview(ctx, describe)
}

// Diff returns each object before and after its plan, even if another has an error.
func (r *Run) Diff(ctx context.Context) Outcome {
	outcome := r.preview(ctx, withVersions(asDiffed))
	outcome.Differs = slices.ContainsFunc(outcome.Results, func(r *Result) bool { return r.Action.Changes() })
	return outcome
}

// preview is the outcome of plans that are not carried out. It shows the batch that each would have.
func (r *Run) preview(ctx context.Context, describe stepFunc) Outcome {
	r.schedule()
	r.Each(ctx, func(ctx context.Context, c *Cluster) { nameMissedReaders(ctx, c.targets) })
	if !r.blocked() {
		for _, c := range r.clusters {
			warnOf(c.targets, stepConsequences)
		}
	}
	return r.outcome(ctx, eachStep(describe))
}

// PreviewOffline says what each patch asks for. It has no cluster, so it takes every valid patch to do its action.
func PreviewOffline(ctx context.Context, env Env, job Job, action Action) Outcome {
	matches := make([]find.Match, len(job.Queries))
	for i, q := range job.Queries {
		matches[i] = find.Offline(q)
		if matches[i].Err == nil {
			matches[i].Objects = append(matches[i].Objects, nil)
		}
	}
	run := newRun(env, job)
	for _, c := range run.clusters {
		c.Matches = matches
		c.Collect(action)
	}
	blocked := run.blocked()
	return run.outcome(ctx, func(ctx context.Context, e *entry) []*Result {
		r := newResult(ctx, e)
		if !blocked {
			r.Action = action
		}
		if r.Action == Patched && !mayBeSecret(e) {
			r.Changes = planner.Asked(e.ref, e.patch().Outline(), env.Secrets)
		}
		return []*Result{r}
	})
}

// mayBeSecret allows for a misspelt kind, which only a cluster would refuse.
func mayBeSecret(e *entry) bool {
	return e.target.resource.Kind == "" && (e.patch().Outline()["data"] != nil || e.patch().Outline()["stringData"] != nil)
}
