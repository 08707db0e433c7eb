package main

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"kpatch.io/kpatch/internal/command/report"
	"kpatch.io/kpatch/internal/fleet"
)

// A givenFlag is one flag of the command line, as it was typed.
type givenFlag struct{ name, value string }

// givenFlags returns the flags of the command line in order, repeats included.
func (in *invocation) givenFlags(cmd *cobra.Command) []givenFlag {
	// A set of its own, since parsing again would reset the arguments that cobra holds.
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.AddFlagSet(cmd.Flags())
	var given []givenFlag
	// It cannot fail, as cobra has parsed the same words.
	_ = flags.ParseAll(in.args, func(flag *pflag.Flag, value string) error {
		given = append(given, givenFlag{flag.Name, value})
		return nil
	})
	return given
}

// commandLine takes the command line apart, so that the report can offer other commands for the same cluster.
func (in *invocation) commandLine(cmd *cobra.Command) report.CommandLine {
	line := report.CommandLine{Program: in.program, Args: in.args, Context: *in.connection.Context}
	for _, flag := range in.givenFlags(cmd) {
		switch flag.name {
		case "token", "set", "set-string":
			line.Args = nil
		case "context", "namespace":
		default:
			if cmd.Root().PersistentFlags().Lookup(flag.name) != nil {
				line.Connection = append(line.Connection, "--"+flag.name+"="+flag.value)
			}
		}
	}
	return line
}

// warnOfRepeatedContext is for the user who takes --context a --context b to mean both.
func (in *invocation) warnOfRepeatedContext(cmd *cobra.Command, observer fleet.Observer) {
	last := *in.connection.Context
	if slices.ContainsFunc(in.givenFlags(cmd), func(flag givenFlag) bool { return flag.name == "context" && flag.value != last }) {
		observer.Warn(fleet.Warning{Text: fmt.Sprintf("--context is given more than once, and only the last, %q, counts; for several clusters, pass --contexts", last)})
	}
}
