package fleet

import (
	"context"
	"slices"
	"sync"
	"time"

	"kpatch.io/kpatch/internal/fleet/find"
	"kpatch.io/kpatch/internal/kube/object"
	"kpatch.io/kpatch/internal/wait/readiness/verdict"
)

// findObjects reads the objects of the job's queries in every cluster. It waits for those that are absent, where awaits says so.
func findObjects(ctx context.Context, j job, clusters clusterRuns, awaits func(find.Match) bool) map[*clusterRun][]find.Match {
	var mutex sync.Mutex
	found := map[*clusterRun][]find.Match{}
	keep := func(c *clusterRun, matches []find.Match) {
		mutex.Lock()
		defer mutex.Unlock()
		found[c] = matches
	}
	clusters.each(func(c *clusterRun) {
		finder := c.finder()
		finder.CanWait = true
		keep(c, finder.Objects(ctx, j.queries))
	})

	var waits []clusterWait
	for _, c := range clusters {
		matches := found[c]
		if len(c.errs) > 0 || slices.ContainsFunc(matches, find.Match.IsHopeless) {
			return found
		}
		waits = append(waits, waitForAbsent(j, c, matches, awaits, keep))
	}
	waitTogether(ctx, j.Observer, waits)
	return found
}

// waitsForTarget leaves optional targets out, since the others would have no time left once their wait had run out.
func (j job) waitsForTarget(m find.Match) bool { return j.WaitForTarget && !m.Query.Optional }

// waitForAbsent returns the wait for the targets that a cluster lacks. When it ends, it gives all the matches to done.
func waitForAbsent(j job, c *clusterRun, matches []find.Match, awaits func(find.Match) bool, done func(*clusterRun, []find.Match)) clusterWait {
	w := clusterWait{cluster: c}
	var positions []int
	for i, m := range matches {
		if m.IsAbsent() && awaits(m) {
			positions, w.shown = append(positions, i), append(w.shown, Awaited{Ref: m.Label(), Context: c.name})
		}
	}
	w.run = func(ctx context.Context, rows *rows) (stopsOthers bool) {
		for row, i := range positions {
			rows.progress(row, verdict.Verdict{State: verdict.Progressing, Message: "waiting for " + matches[i].Awaiting()})
		}
		later := c.finder().Await(ctx, matches, func(m find.Match) (time.Time, bool) { return j.deadlines.of(m.Query.Patch), awaits(m) })
		for row, i := range positions {
			if later[i].Err == nil {
				rows.progress(row, verdict.Verdict{State: verdict.Ready, Message: "exists"})
			}
		}
		done(c, later)
		return false
	}
	return w
}

// collectPatched finds the targets of revert and status, which are the objects that have a patch on them.
func (c *clusterRun) collectPatched(ctx context.Context, j job, action Action) {
	if j.PatchSet != "" {
		matches := c.finder().Patched(ctx, j.queries, nil)
		for i := range matches {
			// A member on an object that has left its selector is an orphan, and the inventory finds it.
			matches[i].Deselected = nil
		}
		c.collect(j, matches, action)
		c.openSet(ctx, j)
		c.collectMembers(ctx, j, action)
		return
	}
	finder := c.finder()
	finder.Reverts = action.undoes()
	if j.hasPatches() || len(j.Targets) > 0 {
		finder.FinishesReverts = action.undoes()
		c.collect(j, finder.Patched(ctx, j.queries, j.namedPatches()), action)
		return
	}
	matches, warnings, err := finder.Scan(ctx, j.Selection, j.namedPatches())
	for _, text := range warnings {
		c.warn(object.Ref{}, text)
	}
	c.fail(err)
	c.collect(j, matches, action)
}

// noPatchFound is what revert and status say when collectPatched has found nothing. what is their wording for a single patch.
func (j job) noPatchFound(what string) string {
	switch {
	case j.PatchSet != "" && !j.hasPatches():
		what = "the patch set " + j.PatchSet + " has no members, or was applied with another -n"
	case j.AllPatches:
		what = "no object that matches carries a patch"
	}
	return what + "; kpatch status -A lists those that are live"
}
