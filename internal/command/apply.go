package command

import (
	"context"

	"kpatch.io/kpatch/internal/fleet"
	"kpatch.io/kpatch/internal/fleet/find"
	"kpatch.io/kpatch/internal/fleet/patchset"
	"kpatch.io/kpatch/internal/problem"
)

// ApplyOptions are the arguments and flags of apply.
type ApplyOptions struct {
	Input
	fleet.Rollout
	DryRun                                     fleet.DryRun
	WaitForTarget, RollbackOnFailure, TakeOver bool
	// PatchSet is the name of a set, or empty. Prune reverts its members that the input no longer gives.
	PatchSet string
	Prune    bool
}

// Apply checks every patch, writes them, and waits until the objects are ready.
func Apply(ctx context.Context, env fleet.Env, o ApplyOptions) fleet.Outcome {
	job, err := o.readJob(ctx, env)
	switch {
	case err != nil:
		return fleet.Refuse(ctx, env, job, err)
	case o.DryRun == fleet.ClientDryRun:
		return fleet.PreviewOffline(ctx, env, job, fleet.Patched)
	}
	run := o.plan(ctx, fleet.Connect(env, job))
	if o.DryRun == fleet.ServerDryRun {
		return run.Preview(ctx, false)
	}
	outcome := run.Write(ctx)
	if o.RollbackOnFailure {
		outcome = run.RollBack(ctx, outcome)
	}
	return run.SettleSets(ctx, run.SettlePins(ctx, outcome))
}

func (o ApplyOptions) readJob(ctx context.Context, env fleet.Env) (fleet.Job, error) {
	if !o.hasPatches() {
		return fleet.Job{}, problem.New(problem.Invalid, "no patch is given; pass -f FILE, -f - for stdin, or a target with -p PATCH")
	}
	o.Patches.AsksAboutStatus = o.DryRun != fleet.ClientDryRun
	job, err := o.read(ctx, env)
	job.Rollout, job.PatchSet, job.TakeOver = o.Rollout, o.PatchSet, o.TakeOver
	if err = o.checkKubectlForm(job.Queries, err); err == nil && o.Prune {
		err = patchset.CheckPruning(o.PatchSet, job.Patches)
	}
	return job, err
}

// plan finds and checks everything that Apply would write, in every cluster.
func (o ApplyOptions) plan(ctx context.Context, run *fleet.Run) *fleet.Run {
	run.Find(ctx, func(m find.Match) bool { return o.WaitForTarget && isRequired(m) })
	sign := run.Signer(o.DryRun)
	run.Each(ctx, func(ctx context.Context, c *fleet.Cluster) {
		c.Collect(fleet.Patched)
		c.OpenSet(ctx)
		if o.Prune {
			c.CollectPruned(ctx)
		}
		sign(ctx, c)
		c.PlanApply(ctx)
	})
	run.CheckSharedObjects()
	run.ClaimMembers(ctx, o.DryRun, o.RollbackOnFailure)
	return run
}
