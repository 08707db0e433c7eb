package main

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"kpatch.io/kpatch/internal/command"
	"kpatch.io/kpatch/internal/command/report"
	"kpatch.io/kpatch/internal/fleet"
)

func newEditCommand(in *invocation) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "edit TARGET [--save FILE]",
		Short: "Edit an object in your editor, then apply the difference as a patch",
		Long: `Open an object in $KUBE_EDITOR or $EDITOR, as kubectl edit does. Then apply what
you have changed as a patch, and wait until it is live and ready.

The edits of an object add up in one patch named edit, which revert takes back.
With --save, the edit is that file's patch. Either takes its fields by force.`,
		Example: `  # Change a Deployment, and take the change back
  kpatch edit deploy/web
  kpatch revert deploy/web --name edit

  # Keep the edit as a file, and roll the pods that read the changed key
  kpatch edit cm/coredns -n kube-system --save patches/coredns.yaml --restart`,
	}
	var o command.EditOptions
	r := newRunner(in, cmd, func(ctx context.Context, env fleet.Env, o command.EditOptions) fleet.Outcome {
		o.IsInteractive = isTerminal(in.In)
		o.Editor = func(path string) error {
			err := runEditor(in.IOStreams, path)
			// The times that progress shows count from the end of the editing.
			env.Observer.(*report.Reporter).Began = time.Now()
			return err
		}
		return command.Edit(ctx, env, o)
	}, &o, &o.Apply.Input)
	r.dryRun, r.waiting = &o.Apply.DryRun, newWaitingFlags(&o.Apply.Rollout, &o.Apply.Flags)
	input, apply := inputFlags{&o.Apply.Input}, applyFlags{&o.Apply}
	r.addGroup("Patch", func(flags *pflag.FlagSet) {
		flags.Var(checked(&o.Save, func(string) error { return nil }), "save", "Write the patch to a new `FILE`, and apply that")
	}, without(input.identity, "field-manager"), input.force, without(apply.plan, "patch-set", "prune"), dryRunFlag(&o.Apply.DryRun), apply.rollback)
	cmd.Flags().Lookup("name").Usage = "Add the edit to the patch of this `NAME` (default: edit, or the path of --save)"
	cmd.Flags().Lookup("force-conflicts").Usage = "Take, or remove, fields that others own; --force-conflicts=false refuses those (default true)"
	r.addGroup("Waiting", input.wait, input.timeout, r.waiting.verdicts)
	r.addCommonFlags(report.Lines)
	cmd.Flags().Lookup("contexts").Hidden, cmd.Flags().Lookup("concurrency").Hidden = true, true
	cmd.PreRunE = func(*cobra.Command, []string) error {
		if len(r.contexts) > 0 {
			return errors.New("edit opens an object of one cluster; pass --context and --save FILE, and then apply that file with --contexts")
		}
		return nil
	}
	return cmd
}

// without leaves some flags out of a definition.
func without(define flagDefinition, names ...string) flagDefinition {
	return func(flags *pflag.FlagSet) {
		all := &pflag.FlagSet{}
		define(all)
		all.VisitAll(func(flag *pflag.Flag) {
			if !slices.Contains(names, flag.Name) {
				flags.AddFlag(flag)
			}
		})
	}
}
