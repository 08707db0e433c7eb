package main

import "github.com/spf13/cobra"

func newOptionsCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "options",
		Short:             "List the connection flags, which every command takes",
		Example:           "  kpatch options",
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		Run: func(cmd *cobra.Command, _ []string) {
			cmd.Print("Connection flags, as in kubectl:\n", cmd.Root().PersistentFlags().FlagUsagesWrapped(helpWidth))
		},
	}
}
