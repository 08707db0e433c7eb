package fleet

import (
	"context"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"kpatch.io/kpatch/internal/apply/planner"
	"kpatch.io/kpatch/internal/fleet/find"
	"kpatch.io/kpatch/internal/kube/object"
	"kpatch.io/kpatch/internal/wait/readiness/verdict"
)

// Find reads the objects of the job's queries in every cluster, and leaves each with its Matches.
// It waits for those that are absent, where awaits says so. awaits is nil for a command that cannot wait.
func (r *Run) Find(ctx context.Context, awaits func(find.Match) bool) {
	r.Each(ctx, func(ctx context.Context, c *Cluster) {
		finder := c.connection.finder()
		finder.CanWait = awaits != nil
		c.Matches = finder.Objects(ctx, c.input().Queries)
	})
	var waits []clusterWait
	for _, c := range r.clusters {
		if awaits == nil || len(c.errs) > 0 || slices.ContainsFunc(c.Matches, find.Match.IsHopeless) {
			return
		}
		waits = append(waits, waitForAbsent(c, awaits))
	}
	ctx, cancel := r.deadlines.bound(ctx)
	defer cancel()
	waitTogether(ctx, r.env.Observer, waits)
}

// waitForAbsent returns the wait for the targets that a cluster lacks.
func waitForAbsent(c *Cluster, awaits func(find.Match) bool) clusterWait {
	var w clusterWait
	var positions []int
	for i, m := range c.Matches {
		if m.IsAbsent() && awaits(m) {
			positions, w.shown = append(positions, i), append(w.shown, Awaited{Ref: m.Label(), Context: c.name})
		}
	}
	w.run = func(ctx context.Context, rows *rows) (stopsOthers bool) {
		for row, i := range positions {
			rows.progress(row, verdict.Verdict{State: verdict.Progressing, Message: "waiting for " + c.Matches[i].Awaiting()})
		}
		c.Matches = c.connection.finder().Await(ctx, c.Matches, func(m find.Match) (time.Time, bool) { return c.run.deadlines.of(m.Query.Patch), awaits(m) })
		for row, i := range positions {
			if c.Matches[i].Err == nil {
				rows.progress(row, verdict.Verdict{State: verdict.Ready, Message: "exists"})
			}
		}
		return false
	}
	return w
}

// CollectPatched finds and collects the targets of revert and status, which are the objects that have a patch on them.
func (c *Cluster) CollectPatched(ctx context.Context, action Action) {
	job, finder := c.run.job, c.connection.finder()
	if job.PatchSet != "" {
		c.Matches = finder.Patched(ctx, c.input().Queries, nil)
		for i := range c.Matches {
			// A member on an object that has left its selector is an orphan, and the inventory finds it.
			c.Matches[i].Deselected = nil
		}
		c.Collect(action)
		c.OpenSet(ctx)
		c.collectMembers(ctx, action, func(object.Ref) planner.Subject { return &planner.SetMembers{Set: c.set.ID()} })
		return
	}
	scans := !job.HasInput && len(job.Selection.Targets) == 0
	finder.Reverts = action.undoes()
	finder.Unfinished = func(ctx context.Context, namespace string, wanted []object.Identity) func(*unstructured.Unstructured) bool {
		// A scan finds the workloads by itself.
		return c.restarter.Unfinished(ctx, namespace, wanted, action.undoes() && !scans)
	}
	if scans {
		matches, warnings, err := finder.Scan(ctx, job.Selection, job.NamedPatches())
		for _, text := range warnings {
			c.warn(object.Ref{}, text)
		}
		c.Matches = matches
		c.fail(err)
	} else {
		c.Matches = finder.Patched(ctx, c.input().Queries, job.NamedPatches())
	}
	c.Collect(action)
	c.collectIdlePins(ctx, action)
}
