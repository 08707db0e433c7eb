package main

import (
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"kpatch.io/kpatch/internal/command"
	"kpatch.io/kpatch/internal/command/report"
	"kpatch.io/kpatch/internal/fleet/patchset"
	"kpatch.io/kpatch/internal/patch/manifest"
)

func newApplyCommand(in *invocation) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "apply (-f FILE | -p PATCH) [TARGET...]",
		Short: "Patch objects, then wait until they are ready",
		Long: `Patch objects that exist, then wait until the change is live and ready.
Every patch is checked before the first write, and leaves a record for revert.

A patch is a partial manifest. With a TARGET, spelled as in kubectl, it may
leave out apiVersion, kind and name. A flag wins over a kpatch.io/ annotation.`,
		Example: `  # Apply the patches in a folder, and undo them if a rollout fails
  kpatch apply -f patches/ --rollback-on-failure

  # Change a field that another manager owns
  kpatch apply deploy/web -p 'spec: {replicas: 3}' --force

  # Label the nodes that match a selector
  kpatch apply nodes -l pool=gpu -p 'metadata: {labels: {team: ml}}' --name team

  # Go from staging to production, with one object of each cluster first
  kpatch apply -f patches/ --contexts staging --contexts 'prod-*' --batch 1,50%`,
	}
	var o command.ApplyOptions
	r := newRunner(in, cmd, command.Apply, &o, &o.Input)
	r.dialsAhead, r.dryRun, r.waiting = true, &o.DryRun, newWaitingFlags(&o.Rollout, &o.Flags)
	input, apply := inputFlags{&o.Input}, applyFlags{&o}
	r.addGroup("Targets", input.targets)
	r.addGroup("Patch", input.patchText, input.identity, input.force, apply.plan, dryRunFlag(&o.DryRun), apply.rollback)
	r.addGroup("Waiting", r.waiting.batch, input.wait, input.timeout, waitForTargetFlag(&o.WaitForTarget), r.waiting.verdicts)
	r.addCommonFlags(report.Lines)
	return cmd
}

// applyFlags defines the flags that only apply and diff have.
type applyFlags struct{ *command.ApplyOptions }

func (f applyFlags) plan(flags *pflag.FlagSet) {
	optionalBool(flags, &f.Flags.Pin, "pin", "Have the API server apply the patch to every write, so that its owner cannot overwrite it; --pin=false ends that")
	takeOverFlag(&f.TakeOver)(flags)
	optionalBool(flags, &f.Flags.ReplaceUnready, "replace-unready",
		"Replace a Job that has failed, or that has this patch and has not completed; delete a pod that blocks a StatefulSet's rollout")
	inputFlags{&f.Input}.restart(flags)
	optionalBool(flags, &f.Flags.NoUndo, "no-undo", "Record only paths, not the earlier values that revert restores")
	flags.Var(checked(&f.Flags.Reason, manifest.CheckReason), "reason", "Keep this `TEXT` with the patch, for status to show")
	flags.Var(checked(&f.PatchSet, patchset.CheckName), "patch-set", "Make the patches members of the set of this `NAME`")
	flags.BoolVar(&f.Prune, "prune", false, "Revert the members of the set that the input no longer gives")
}

func (f applyFlags) rollback(flags *pflag.FlagSet) {
	flags.BoolVar(&f.RollbackOnFailure, "rollback-on-failure", false, "Undo this run after an error, a failure, a timeout or a signal")
}
