package main

import (
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"kpatch.io/kpatch/internal/command"
	"kpatch.io/kpatch/internal/command/report"
)

func newWaitCommand(in *invocation) *cobra.Command {
	cmd := &cobra.Command{
		Use:        "wait (-f FILE | TARGET...)",
		Short:      "Wait until objects are ready",
		SuggestFor: []string{"rollout", "await", "watch"},
		Long: `Wait until objects are ready by the rule for their kind, or until the conditions
of --for hold. A failure comes early, with its cause. Files may hold patches or
whole manifests. Nothing is written.`,
		Example: `  # Wait for a rollout and a Job
  kpatch wait deploy/web job/migrate --timeout 5m

  # Wait as kubectl wait does
  kpatch wait pods -l app=web --for condition=Ready

  # Try a rule on saved objects
  kpatch wait --local --rules rules.yaml -f databases.yaml`,
	}
	var o command.WaitOptions
	r := newRunner(in, cmd, command.Wait, &o, &o.Input)
	r.waiting = newWaitingFlags(&o.Rollout, &o.Flags)
	r.waiting.onlyWaits = true
	cmd.PreRun = func(*cobra.Command, []string) { r.dialsAhead = !o.Local }
	input := inputFlags{&o.Input}
	r.addGroup("Targets", input.targets)
	r.addGroup("Patch", input.values)
	r.addGroup("Waiting", input.timeout, waitForTargetFlag(&o.WaitForTarget), r.waiting.verdicts, func(flags *pflag.FlagSet) {
		flags.BoolVar(&o.Local, "local", false, "Judge the objects in the files as they stand, once, with no cluster")
	})
	r.addCommonFlags(report.Verdicts)
	return cmd
}
