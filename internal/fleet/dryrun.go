package fleet

import (
	"context"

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

// preview is the outcome of plans that are not carried out. It shows the batch that each would have.
func (r *Run) preview(ctx context.Context, describe stepFunc) Outcome {
	r.schedule()
	r.Each(ctx, func(ctx context.Context, c *Cluster) { nameMissedReaders(ctx, c.targets) })
	if !r.blocked() {
		r.warnOfConsequences()
	}
	return r.outcome(ctx, eachStep(describe))
}

func (r *Run) warnOfConsequences() {
	for _, c := range r.clusters {
		warnOf(c.targets, stepConsequences)
	}
}

// PreviewOffline says what each patch asks for. It has no cluster, so it takes every valid patch to do its action.
func PreviewOffline(ctx context.Context, env Env, job Job, action Action) Outcome {
	run := newRun(env, job)
	for _, c := range run.clusters {
		for _, q := range c.input().Queries {
			m := find.Offline(q)
			if m.Err == nil {
				m.Objects = append(m.Objects, nil)
			}
			c.Matches = append(c.Matches, m)
		}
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
