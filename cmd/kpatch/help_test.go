package main

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
)

var flagInHelp = regexp.MustCompile(`(?m)^  (?:-\w, |    )--([\w-]+)`)

// commandsWithFlags returns the commands that have flags of their own, each with the connection flags merged in as at a run.
func commandsWithFlags() []*cobra.Command {
	var commands []*cobra.Command
	for _, cmd := range newRootCommand(&invocation{program: "kpatch", connection: newConnection()}).Commands() {
		if cmd.HasLocalFlags() {
			commands = append(commands, cmd)
		}
	}
	return commands
}

func flagsIn(help string) []string {
	var names []string
	for _, match := range flagInHelp.FindAllStringSubmatch(help, -1) {
		names = append(names, match[1])
	}
	return names
}

func TestHelpStartsWithTheEverydayFlagsAndListsEachFlagOnce(t *testing.T) {
	for _, cmd := range commandsWithFlags() {
		help := runCommandLine(t, "kpatch", cmd.Name(), "--help").stdout
		before, after, _ := strings.Cut(help, everydayGroup+":\n")
		everyday, _, _ := strings.Cut(after, "\n\n")
		if got := flagsIn(everyday); len(flagsIn(before)) > 0 || len(got) == 0 || !slices.Equal(got, everydayFlags[cmd.Name()]) {
			t.Errorf("the help of %s must start with its row of everydayFlags:\n%s", cmd.Name(), help)
		}
		var want []string
		for _, flag := range listedFlags(cmd) {
			want = append(want, flag.Name)
		}
		if got := flagsIn(help); !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
			t.Errorf("the help of %s lists %v, and not %v", cmd.Name(), got, want)
		}
	}
}
