package command

import (
	"context"
	"time"

	"kpatch.io/kpatch/internal/fleet"
	"kpatch.io/kpatch/internal/problem"
)

// StatusOptions are the arguments and flags of status.
type StatusOptions struct {
	Input
	// PatchSet is the name of a set to show, or empty.
	PatchSet string
	// Fields lists each patched field.
	Fields bool
	// Rendered judges the patches by the live values alone.
	Rendered bool
	// Since keeps only the patches that were written within that time, unless it is zero.
	Since time.Duration
}

// Status says which patches are on some objects, and whether each is still in place.
func Status(ctx context.Context, env fleet.Env, o StatusOptions) fleet.Outcome {
	if o.Rendered {
		return statusOfRendered(ctx, env, o)
	}
	if o.PatchSet != "" && !o.hasPatches() && (o.narrows() || o.namesPatch()) {
		return invalid("--patch-set shows the whole set, so without -f it takes no name, target or selector; leave one of them out")
	}
	o.BareTypes, o.Patches.AsksAboutStatus = !o.hasPatches(), true
	job, err := o.read(ctx, env)
	if err != nil {
		return fleet.Refuse(ctx, env, job, err)
	}
	job.PatchSet = o.PatchSet
	run := fleet.Connect(env, job)
	run.Each(ctx, func(ctx context.Context, c *fleet.Cluster) {
		c.CollectPatched(ctx, fleet.Unchanged)
		c.Inspect(ctx)
	})
	mayFindNothing := o.IgnoreNotFound != nil && *o.IgnoreNotFound || !o.hasPatches() && !o.namesPatch() && o.PatchSet == ""
	if run.FoundNothing() && !mayFindNothing {
		return fleet.Outcome{Err: problem.New(problem.NotFound, "%s", noPatchFound(job, "no object matches or carries the patch"))}
	}
	if o.Since > 0 {
		return run.Standings(ctx, o.Fields).Since(env.Began.Add(-o.Since))
	}
	return run.Standings(ctx, o.Fields)
}

// statusOfRendered reads the patches as render does, and finds their objects as apply does, since no record marks them.
func statusOfRendered(ctx context.Context, env fleet.Env, o StatusOptions) fleet.Outcome {
	switch {
	case !o.hasPatches():
		return invalid("--rendered compares patches with the live values, so pass their files with -f, or a target with -p PATCH")
	case o.PatchSet != "" || o.Fields || o.Since > 0:
		return invalid("--patch-set, --fields and --since read the records, and a rendered patch has none; leave them out, or --rendered")
	}
	o.Patches.ForStream = true
	job, err := o.read(ctx, env)
	if err != nil {
		return fleet.Refuse(ctx, env, job, err)
	}
	run := fleet.Connect(env, job)
	run.Find(ctx, nil)
	run.Each(ctx, func(ctx context.Context, c *fleet.Cluster) {
		for i, m := range c.Matches {
			if m.Query.Patch.Drops && m.IsAbsent() {
				c.Matches[i].Objects, c.Matches[i].Ref, c.Matches[i].Err = append(c.Matches[i].Objects, nil), m.Label(), nil
			}
		}
		c.Collect(fleet.Unchanged)
		c.CompareValues(ctx)
	})
	return run.ValueStandings(ctx)
}
