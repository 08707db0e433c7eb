package main

import (
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"kpatch.io/kpatch/internal/command"
	"kpatch.io/kpatch/internal/command/report"
	"kpatch.io/kpatch/internal/fleet/patchset"
)

func newRevertCommand(in *invocation) *cobra.Command {
	cmd := &cobra.Command{
		Use:        "revert (-f FILE | -p PATCH | --name NAME | --patch-set NAME | --all-patches) [TARGET...]",
		Short:      "Undo a patch, then wait until the objects are ready",
		SuggestFor: []string{"undo", "rollback", "delete"},
		Long: `Restore the values and owners from before a patch, then wait until the objects
are ready. The record is on the object, so any machine can do it. A field that
somebody has changed since stays, and is reported with its earlier value.
The record goes with the revert, so decide on --overwrite with --dry-run.`,
		Example: `  # Undo a patch by its file
  kpatch revert -f patches/coredns.yaml

  # See what undoing a patch would change, by the name that status shows
  kpatch revert deploy/web --name scale --dry-run

  # Go back one version of a patch, with no file
  kpatch revert -A --name patches/coredns.yaml --to-previous`,
	}
	var o command.RevertOptions
	r := newRunner(in, cmd, command.Revert, &o, &o.Input)
	r.dryRun, r.waiting = &o.DryRun, newWaitingFlags(&o.Rollout, &o.Flags)
	input := inputFlags{&o.Input}
	r.addGroup("Targets", input.targets)
	r.addGroup("Patch", input.patchText, input.identity, takeOverFlag(&o.TakeOver), dryRunFlag(&o.DryRun), func(flags *pflag.FlagSet) {
		flags.Var(checked(&o.PatchSet, patchset.CheckName), "patch-set", "Take back every member of the set of this `NAME`")
		flags.BoolVar(&o.AllPatches, "all-patches", false, "Take back every patch on the targets")
		flags.BoolVar(&o.ToPrevious, "to-previous", false, "Take back only the patch's latest edit, by applying the version before it")
		optionalBool(flags, &o.Flags.Force, "force-conflicts", "With --to-previous, take fields that others have come to own")
		flags.BoolVar(&o.KeepValues, "keep-values", false, "Keep the patched values, and only hand ownership back")
		optionalBool(flags, &o.Flags.ReplaceUnready, "replace-unready", "Delete a pod that blocks a StatefulSet's rollout")
		input.restart(flags)
		flags.BoolVar(&o.Overwrite, "overwrite", false, "Restore even the fields that somebody has changed since the patch")
	})
	r.addGroup("Waiting", r.waiting.batch, input.wait, input.timeout, r.waiting.verdicts)
	r.addCommonFlags(report.Lines)
	return cmd
}
