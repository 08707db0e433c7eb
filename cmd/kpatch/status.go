package main

import (
	"errors"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"kpatch.io/kpatch/internal/command"
	"kpatch.io/kpatch/internal/command/report"
	"kpatch.io/kpatch/internal/fleet/patchset"
	"kpatch.io/kpatch/internal/patch/manifest"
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

  # Who changed what in the last hour
  kpatch status -A --since 1h

  # Check in CI that nothing has overwritten a folder of patches
  kpatch status -f patches/

  # Check patches that went through Helm's post-renderer
  kpatch status --rendered -f patches/`,
	}
	var o command.StatusOptions
	r := newRunner(in, cmd, command.Status, &o, &o.Input)
	input, since := inputFlags{&o.Input}, parsed(&o.Since, parseSince)
	r.addGroup("Targets", input.targets, input.timeout)
	r.addGroup("Patch", input.patchText, input.identity, func(flags *pflag.FlagSet) {
		flags.Var(checked(&o.PatchSet, patchset.CheckName), "patch-set", "Show the members of the set of this `NAME`; with -f, those that the input no longer gives are orphaned")
		optionalBool(flags, &o.Flags.Restart, "restart", "Expect that the readers of a patched ConfigMap or Secret were restarted")
		flags.BoolVar(&o.Rendered, "rendered", false, "Judge the patches by the live values alone, as for those that went through render")
	})
	r.addGroup("Output", func(flags *pflag.FlagSet) {
		flags.Var(since, "since", "List only the patches that were written within this `DURATION`, newest first")
		flags.BoolVar(&o.Fields, "fields", false, "List each patched field with its earlier, wanted and live value, and its owners")
	})
	r.addCommonFlags(report.Table)
	return cmd
}

func parseSince(text string) (time.Duration, error) {
	since, err := manifest.ParseDuration(text)
	if err == nil && since <= 0 {
		return 0, errors.New("it says how far to look back, so it must be more than 0; write one such as 1h")
	}
	return since, err
}
