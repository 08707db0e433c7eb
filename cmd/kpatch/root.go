package main

import (
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
)

func newRootCommand(in *invocation) *cobra.Command {
	root := &cobra.Command{
		Use:   "kpatch",
		Short: "Patch live Kubernetes objects, wait until they are ready, and undo",
		Long: `kpatch changes Kubernetes objects that somebody else created, tells whether
the change worked, and can take it back.

Exit codes: 0 done, 1 differences or drift, 2 bad flags or patch, 3 conflict,
4 not found, 5 failed, 6 timed out, 7 cluster error, 130 and 143 signal.`,
		Example: `  kpatch apply deploy/web -p 'spec: {replicas: 3}' --name scale --force
  kpatch status
  kpatch revert deploy/web --name scale`,
		Version:       buildVersion(),
		Annotations:   map[string]string{cobra.CommandDisplayNameAnnotation: in.program},
		Args:          refuseUnknownCommand,
		RunE:          func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
		SilenceErrors: true, SilenceUsage: true, SuggestionsMinimumDistance: 2,
	}
	root.SetIn(in.In)
	root.SetOut(in.Out)
	root.SetErr(in.ErrOut)
	root.SetVersionTemplate("kpatch {{.Version}}\n")
	root.SetUsageFunc(printUsage)
	root.SetHelpCommand(newHelpCommand())
	root.SetFlagErrorFunc(explainFlagError)
	in.connection.addFlags(root)
	root.AddCommand(
		newApplyCommand(in), newWaitCommand(in), newDiffCommand(in), newRevertCommand(in), newStatusCommand(in), newRenderCommand(in),
		newCaptureCommand(in), newEditCommand(in),
		newCompletionCommand(), newOptionsCommand(), newVersionCommand(),
	)
	return root
}

// calledAs tells kpatch from the kubectl plugin, and from the program that kubectl asks for the plugin's completions.
func calledAs(argv []string) (program string, args []string) {
	// Never nil, for which cobra would read os.Args.
	args = append([]string{}, argv[1:]...)
	switch strings.TrimSuffix(strings.ToLower(filepath.Base(argv[0])), ".exe") {
	case "kubectl-kpatch":
		return "kubectl kpatch", args
	case "kubectl_complete-kpatch":
		return "kubectl kpatch", append([]string{cobra.ShellCompRequestCmd}, args...)
	}
	return "kpatch", args
}
