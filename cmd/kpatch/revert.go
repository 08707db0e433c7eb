package main

import (
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"kpatch.io/kpatch/internal/command/report"
	"kpatch.io/kpatch/internal/fleet"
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
  kpatch revert deploy/web --name scale --dry-run`,
	}
	r := newRunner(in, cmd, fleet.Revert)
	r.addGroup("Targets", r.targetFlags)
	r.addGroup("Patch", r.patchFlags, r.takeOverFlag, r.dryRunFlag, func(flags *pflag.FlagSet) {
		r.patchSetFlag("Take back every member of the set of this `NAME`")(flags)
		flags.BoolVar(&r.request.AllPatches, "all-patches", false, "Take back every patch on the targets")
		flags.BoolVar(&r.request.KeepValues, "keep-values", false, "Keep the patched values, and only hand ownership back")
		optionalBool(flags, &r.request.Flags.ReplaceUnready, "replace-unready", "Delete a pod that blocks a StatefulSet's rollout")
		r.restartFlag(flags)
		flags.BoolVar(&r.request.Overwrite, "overwrite", false, "Restore even the fields that somebody has changed since the patch")
	})
	r.addGroup("Waiting", r.batchFlag, r.waitFlag, r.timeoutFlag, r.verdictFlags)
	r.addGroup(unlistedGroup, r.forceFlag)
	r.addCommonFlags(report.Lines)
	return cmd
}
