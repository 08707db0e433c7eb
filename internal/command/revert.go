package command

import (
	"context"

	"kpatch.io/kpatch/internal/fleet"
)

// RevertOptions are the arguments and flags of revert.
type RevertOptions struct {
	Input
	fleet.Rollout
	DryRun fleet.DryRun
	// PatchSet is the name of a set to take back, or empty.
	PatchSet                                    string
	AllPatches, KeepValues, Overwrite, TakeOver bool
}

// Revert takes patches off their objects, and waits until those are ready.
func Revert(ctx context.Context, env fleet.Env, o RevertOptions) fleet.Outcome {
	if mistake := o.mistake(); mistake != "" {
		return invalid(mistake)
	}
	o.BareTypes, o.Patches.AsksAboutStatus = !o.hasPatches() && !o.AllPatches, o.DryRun != fleet.ClientDryRun
	job, err := o.read(ctx, env)
	job.Rollout, job.PatchSet, job.AllPatches, job.TakeOver = o.Rollout, o.PatchSet, o.AllPatches, o.TakeOver
	switch {
	case err != nil:
		return fleet.Refuse(ctx, env, job, err)
	case o.DryRun == fleet.ClientDryRun:
		return fleet.PreviewOffline(ctx, env, job, fleet.Reverted)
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

// mistake says why the options do not go together, or is empty.
func (o RevertOptions) mistake() string {
	switch givesPatch := o.hasPatches() || o.namesPatch(); {
	case o.KeepValues && o.Overwrite:
		return "--keep-values restores no value, and --overwrite restores all; pass one of the two"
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
