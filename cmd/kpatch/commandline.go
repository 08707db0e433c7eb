package main

import (
	"slices"

	"github.com/spf13/pflag"

	"kpatch.io/kpatch/internal/report"
)

// commandLine takes the command line apart, so that the report can offer other commands for the same cluster.
func (r *runner) commandLine() report.CommandLine {
	line := report.CommandLine{Program: r.program, Args: r.args}
	// A set of its own, since parsing again would reset the arguments that cobra holds.
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.AddFlagSet(r.cmd.Flags())
	// It cannot fail, as cobra has parsed the same words.
	_ = flags.ParseAll(r.args, func(flag *pflag.Flag, value string) error {
		switch {
		case slices.Contains([]string{"token", "password"}, flag.Name):
			line.Args = nil
		case flag.Name == "context":
			line.Context = value
		case flag.Name != "namespace" && r.cmd.Root().PersistentFlags().Lookup(flag.Name) != nil:
			line.Connection = append(line.Connection, "--"+flag.Name+"="+value)
		}
		return nil
	})
	return line
}
