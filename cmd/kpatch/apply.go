package main

import (
	"github.com/spf13/cobra"

	"kpatch.io/kpatch/internal/command/report"
	"kpatch.io/kpatch/internal/fleet"
)

func newApplyCommand(in *invocation) *cobra.Command {
	cmd := &cobra.Command{
		Use:        "apply (-f FILE | -p PATCH) [TARGET...]",
		Short:      "Patch objects, then wait until they are ready",
		SuggestFor: []string{"patch", "set", "edit"},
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
	r := newRunner(in, cmd, fleet.Apply)
	r.dialsAhead = true
	r.addGroup("Targets", r.targetFlags)
	r.addGroup("Patch", r.patchFlags, r.forceFlag, r.takeOverFlag, r.planFlags, r.memberFlags, r.dryRunFlag, r.rollbackFlag)
	r.addGroup("Waiting", r.batchFlag, r.waitFlag, r.timeoutFlag, r.waitForTargetFlag, r.verdictFlags)
	r.addCommonFlags(report.Lines)
	return cmd
}
