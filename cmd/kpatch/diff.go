package main

import (
	"github.com/spf13/cobra"

	"kpatch.io/kpatch/internal/command/report"
	"kpatch.io/kpatch/internal/fleet"
)

func newDiffCommand(in *invocation) *cobra.Command {
	cmd := &cobra.Command{
		Use:        "diff (-f FILE | -p PATCH) [TARGET...]",
		Short:      "Show what apply would change",
		SuggestFor: []string{"plan", "preview"},
		Long: `Show what apply would change, as a unified diff from the server's dry run.
The exit code is 0 for no change, 1 for changes, and higher for what would stop
apply. It takes apply's flags for waiting too, and ignores them.`,
		Example: `  # Review a folder of patches
  kpatch diff -f patches/

  # List the objects that would change
  kpatch diff -f patches/ -o name`,
	}
	r := newRunner(in, cmd, fleet.Diff)
	r.dialsAhead = true
	r.addGroup("Targets", r.targetFlags, r.waitForTargetFlag, r.timeoutFlag)
	r.addGroup("Patch", r.patchFlags, r.forceFlag, r.takeOverFlag, r.planFlags, r.memberFlags)
	r.addGroup(unlistedGroup, r.batchFlag, r.waitFlag, r.verdictFlags, r.rollbackFlag)
	r.addCommonFlags(report.Diffs)
	return cmd
}
