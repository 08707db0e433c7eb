package command

import (
	"context"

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
}

// Status says which patches are on some objects, and whether each is still in place.
func Status(ctx context.Context, env fleet.Env, o StatusOptions) fleet.Outcome {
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
	return run.Standings(ctx, o.Fields)
}
