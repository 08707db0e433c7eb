package main

import (
	"errors"
	"os"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"golang.org/x/term"

	"kpatch.io/kpatch/internal/command"
	"kpatch.io/kpatch/internal/command/report"
)

const renderName = "render"

func newRenderCommand(in *invocation) *cobra.Command {
	cmd := &cobra.Command{
		Use:        renderName + " (-f FILE | -p PATCH) [TARGET...] < MANIFESTS",
		Short:      "Patch the manifests on stdin, with no cluster",
		SuggestFor: []string{"template", "build", "filter"},
		Long: `Read manifests from stdin, and print them with the patches in them. It needs no
cluster and leaves no record. After any error it prints nothing to stdout.

Patches and targets are those of apply. An object with no namespace matches any,
and -n gives the namespace of the patches that name none.`,
		Example: `  # Patch a vendor's manifests on their way to the cluster
  kpatch render -f patches/ < install.yaml | kubectl apply -f -

  # Change one field of what Helm would install
  helm template ./chart | kpatch render deploy/web -p 'spec: {replicas: 3}'`,
		PreRunE: func(*cobra.Command, []string) error {
			if file, isFile := in.In.(*os.File); isFile && term.IsTerminal(int(file.Fd())) {
				return errors.New("render reads manifests from stdin, which is a terminal; pipe them in, or add < FILE")
			}
			return nil
		},
	}
	var o command.RenderOptions
	r := newRunner(in, cmd, command.Render, &o, &o.Input)
	input := inputFlags{&o.Input}
	r.output.Layout, cmd.ValidArgsFunction = report.Manifests, cobra.NoFileCompletions
	r.addGroup("Targets", input.targets)
	cmd.Flags().Lookup("filename").Usage = "Read patches from a `FILE` or a folder (repeatable)"
	r.addGroup("Patch", input.patchText)
	r.addGroup(unlistedGroup, input.identity, input.force)
	r.addGroup("Output", func(flags *pflag.FlagSet) {
		flags.BoolVarP(&r.output.Quiet, "quiet", "q", false, "Print no warnings and no notes")
	})
	return cmd
}
