package main

import (
	"errors"
	"path"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"kpatch.io/kpatch/internal/command"
	"kpatch.io/kpatch/internal/command/report"
)

func newCaptureCommand(in *invocation) *cobra.Command {
	cmd := &cobra.Command{
		Use:        "capture [TARGET...] [--base FILE [-f FILE]]",
		Short:      "Turn hand edits, or the differences from manifests, into patches",
		SuggestFor: []string{"export", "import", "adopt", "generate"},
		Long: `Print a patch for each object that kubectl edit, patch, set, label or annotate has
changed. With no target, it scans the namespace. Applying those patches changes no
value, and takes the fields over. It writes nothing to the cluster.

With --base it gives what differs from those manifests: in the cluster, or in the
manifests of -f, which needs no cluster.`,
		Example: `  # Put every hand edit in the cluster into files, and adopt them
  kpatch capture -A --output-dir patches/
  kpatch apply -f patches/

  # Capture how the cluster differs from a Helm release, removals too
  helm get manifest shop -n shop | kpatch capture -n shop --base -

  # Turn a kustomize overlay into patches
  kpatch capture --base <(kustomize build base) -f <(kustomize build overlays/prod)`,
	}
	var o command.CaptureOptions
	r := newRunner(in, cmd, command.Capture, &o, &o.Input)
	input := inputFlags{&o.Input}
	r.addGroup("Targets", input.targets, input.timeout, func(flags *pflag.FlagSet) {
		flags.Lookup("filename").Usage = "Compare --base with the manifests in a `FILE`, a folder, or - for stdin, and not with the cluster (repeatable)"
		flags.StringArrayVar(&o.Base, "base", nil, "Capture what differs from the manifests in a `FILE`, a folder, or - for stdin (repeatable)")
		flags.Var(value{"stringArray", func(glob string) error {
			if _, err := path.Match(glob, ""); err != nil || glob == "" {
				return errors.New("write a field manager's name, or a pattern such as 'kubectl*'")
			}
			o.Managers = append(o.Managers, glob)
			return nil
		}}, "manager", "Capture the edits of the field managers that match a `GLOB`, in place of hand edits (repeatable)")
	})
	r.addGroup("Output", func(flags *pflag.FlagSet) {
		flags.Var(checked(&o.OutputDir, func(string) error { return nil }), "output-dir", "Write a file for each object into a `FOLDER`, and overwrite none")
		flags.VarP(value{"string", func(text string) error {
			if r.output.Format, r.output.Layout = report.Format(text), report.Lines; r.output.Format != report.JSON && r.output.Format != report.YAML {
				return errors.New("write json or yaml, or leave it out for the patches alone")
			}
			o.IsForProgram = true
			return nil
		}}, "output", "o", "Print each object's patch, notes and file in a `FORMAT`: json or yaml")
		flags.BoolVarP(&r.output.Quiet, "quiet", "q", false, "Print no warnings and no notes")
		flags.BoolVar(&r.showSecrets, "show-secrets", false, "Capture the values of Secrets, and credentials, too")
	})
	r.addGroup(connectionGroup, func(flags *pflag.FlagSet) {
		flags.StringArrayVar(&r.contexts, "contexts", nil, "Capture in these `CONTEXTS`, and limit each patch to its own: names or globs, with commas")
	})
	r.output.Layout = report.Manifests
	return cmd
}
