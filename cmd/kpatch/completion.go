package main

import (
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/spf13/cobra"
)

func newCompletionCommand() *cobra.Command {
	scripts := map[string]func(*cobra.Command, io.Writer) error{
		"bash":       func(root *cobra.Command, out io.Writer) error { return root.GenBashCompletionV2(out, true) },
		"fish":       func(root *cobra.Command, out io.Writer) error { return root.GenFishCompletion(out, true) },
		"powershell": (*cobra.Command).GenPowerShellCompletionWithDesc,
		"zsh":        (*cobra.Command).GenZshCompletion,
	}
	return &cobra.Command{
		Use:   "completion bash|zsh|fish|powershell",
		Short: "Print a shell's completion script",
		Long: `Print a script that completes kpatch's commands and flags, and the cluster's
kinds, names, namespaces and contexts.

"kubectl kpatch" needs no script: kubectl's own completion asks the program
kubectl_complete-kpatch, a link to kpatch on your PATH.`,
		Example: `  # In ~/.bashrc, after the bash-completion package; or with zsh in ~/.zshrc, after compinit
  source <(kpatch completion bash)

  # In ~/.config/fish/config.fish
  kpatch completion fish | source

  # In PowerShell's $PROFILE
  kpatch completion powershell | Out-String | Invoke-Expression`,
		ValidArgs: slices.Sorted(maps.Keys(scripts)),
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) != 1 || scripts[args[0]] == nil {
				return fmt.Errorf("name one shell: %s", usageLine(cmd))
			}
			return scripts[args[0]](cmd.Root(), cmd.OutOrStdout())
		},
	}
}
