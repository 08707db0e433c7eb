package main

import (
	"github.com/spf13/cobra"

	"kpatch.io/kpatch/internal/command"
	"kpatch.io/kpatch/internal/command/report"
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
	var o command.DiffOptions
	r := newRunner(in, cmd, command.Diff, &o, &o.Apply.Input)
	r.dialsAhead, r.waiting = true, newWaitingFlags(&o.Apply.Rollout, &o.Apply.Flags)
	input, apply := inputFlags{&o.Apply.Input}, applyFlags{&o.Apply}
	r.addGroup("Targets", input.targets, waitForTargetFlag(&o.Apply.WaitForTarget), input.timeout)
	r.addGroup("Patch", input.patchText, input.identity, input.force, apply.plan)
	r.addGroup(unlistedGroup, r.waiting.batch, input.wait, r.waiting.verdicts, apply.rollback)
	r.addCommonFlags(report.Diffs)
	return cmd
}
