package main

import (
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"kpatch.io/kpatch/internal/command/report"
	"kpatch.io/kpatch/internal/fleet"
)

func newStatusCommand(in *invocation) *cobra.Command {
	cmd := &cobra.Command{
		Use:        "status [-f FILE | TARGET...]",
		Short:      "Show which patches are live, and which have drifted",
		SuggestFor: []string{"list", "get", "ls"},
		Long: `List the patches on objects, and whether each is still in place. With no file and
no target, it scans the namespace. The exit code is 1 if one is not in place.`,
		Example: `  # Every patch in the cluster
  kpatch status -A

  # Check in CI that nothing has overwritten a folder of patches
  kpatch status -f patches/`,
	}
	r := newRunner(in, cmd, fleet.Status)
	r.addGroup("Targets", r.targetFlags, r.timeoutFlag)
	r.addGroup("Patch", r.patchFlags, func(flags *pflag.FlagSet) {
		r.patchSetFlag("Show the members of the set of this `NAME`; with -f, those that the input no longer gives are orphaned")(flags)
		optionalBool(flags, &r.request.Flags.Restart, "restart", "Expect that the readers of a patched ConfigMap or Secret were restarted")
	})
	r.addGroup("Output", func(flags *pflag.FlagSet) {
		flags.BoolVar(&r.request.Fields, "fields", false, "List each patched field with its earlier, wanted and live value, and its owners")
	})
	r.addCommonFlags(report.Table)
	return cmd
}
