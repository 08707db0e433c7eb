package command

import (
	"context"

	"kpatch.io/kpatch/internal/fleet"
	"kpatch.io/kpatch/internal/patch/manifest"
	"kpatch.io/kpatch/internal/problem"
)

// RevertOptions are the arguments and flags of revert.
type RevertOptions struct {
	Input
	fleet.Rollout
	DryRun fleet.DryRun
	// PatchSet is the name of a set to take back, or empty.
	PatchSet                                    string
	AllPatches, KeepValues, Overwrite, TakeOver bool
	// ToPrevious takes back only the latest edit of the patches.
	ToPrevious bool
}

// Revert takes patches off their objects, and waits until those are ready.
func Revert(ctx context.Context, env fleet.Env, o RevertOptions) fleet.Outcome {
	if mistake := o.mistake(); mistake != "" {
		return invalid(mistake)
	}
	o.BareTypes, o.Patches.AsksAboutStatus = !o.hasPatches() && !o.AllPatches, o.DryRun != fleet.ClientDryRun
	o.needs = manifest.TargetOnly
	job, err := o.read(ctx, env)
	job.Rollout, job.PatchSet, job.AllPatches, job.TakeOver = o.Rollout, o.PatchSet, o.AllPatches, o.TakeOver
	switch {
	case err != nil:
		return fleet.Refuse(ctx, env, job, err)
	case o.DryRun == fleet.ClientDryRun:
		return fleet.PreviewOffline(ctx, env, job, fleet.Reverted)
	case o.ToPrevious:
		return o.toPrevious(ctx, env, job)
	}
	run := fleet.Connect(env, job)
	run.Each(ctx, func(ctx context.Context, c *fleet.Cluster) {
		c.CollectPatched(ctx, fleet.Reverted)
		c.PlanRevert(ctx, o.KeepValues, o.Overwrite)
	})
	if run.FoundNothing() {
		env.Observer.Warn(fleet.Warning{Text: "unchanged: " + noPatchFound(job, "no object carries the patch")})
	}
	run.ClaimMembers(ctx, o.DryRun, false)
	if o.DryRun == fleet.ServerDryRun {
		return run.Preview(ctx, true)
	}
	return run.SettleSets(ctx, run.SettlePins(ctx, run.Write(ctx)))
}

// toPrevious is an apply of the versions that the objects and policies keep.
func (o RevertOptions) toPrevious(ctx context.Context, env fleet.Env, job fleet.Job) fleet.Outcome {
	run := fleet.Connect(env, job)
	run.CollectPrevious(ctx)
	if run.FoundNothing() {
		return fleet.Outcome{Err: problem.New(problem.NotFound, "%s", noPatchFound(job, "no object carries the patch"))}
	}
	sign := run.Signer(o.DryRun)
	run.Each(ctx, func(ctx context.Context, c *fleet.Cluster) {
		sign(ctx, c)
		c.PlanApply(ctx)
	})
	if o.DryRun == fleet.ServerDryRun {
		return run.Preview(ctx, true)
	}
	return run.SettlePins(ctx, run.Write(ctx))
}

// mistake says why the options do not go together, or is empty.
func (o RevertOptions) mistake() string {
	switch givesPatch := o.hasPatches() || o.namesPatch(); {
	case o.KeepValues && o.Overwrite:
		return "--keep-values restores no value, and --overwrite restores all; pass one of the two"
	case o.ToPrevious && (o.KeepValues || o.Overwrite):
		return "--to-previous applies the version before, so it takes neither --keep-values nor --overwrite; leave one of them out"
	case o.ToPrevious && (o.AllPatches || o.PatchSet != ""):
		return "--to-previous takes back the edit of a patch, and cannot bring back one that is gone; pass the patch's file or --name in place of --all-patches or --patch-set"
	case o.ToPrevious && o.DryRun == fleet.ClientDryRun:
		return "--dry-run=client only reads files, and the previous version is in the cluster; pass --dry-run=server"
	case !o.ToPrevious && o.Flags.Force != nil:
		return "--force-conflicts is for --to-previous; to restore fields that others have changed since the patch, pass --overwrite"
	case o.AllPatches && (givesPatch || o.PatchSet != ""):
		return "--all-patches takes back every patch, so it takes no file, name or set; leave one of them out"
	case o.AllPatches && len(o.Targets) == 0:
		return "--all-patches on which objects? Name them, as in deploy/web or deploy -l app=web"
	case o.PatchSet != "" && (givesPatch || o.narrows()):
		return "--patch-set takes back the whole set, so it takes no file, name, target or selector; leave one of them out"
	case !givesPatch && !o.AllPatches && o.PatchSet == "":
		return "which patch? Pass its file with -f, or with --name the name that kpatch status shows"
	case !o.hasPatches() && o.DryRun == fleet.ClientDryRun:
		return "--dry-run=client only reads files, and there are none; pass --dry-run=server"
	}
	return ""
}
