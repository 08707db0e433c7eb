package main

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

const (
	helpWidth       = 100
	groupAnnotation = "kpatch-group"
	everydayGroup   = "Everyday flags"
	connectionGroup = "Connection"
	// unlistedGroup holds flags of apply that another command takes only so that the same command line works for both.
	unlistedGroup = "unlisted"
)

// everydayFlags names, for each command, the few flags that its help shows first.
var everydayFlags = map[string][]string{
	"apply":    {"filename", "patch", "namespace", "force-conflicts", "restart", "pin", "dry-run", "rollback-on-failure"},
	"capture":  {"namespace", "all-namespaces", "output-dir", "base"},
	"diff":     {"filename", "patch", "namespace", "force-conflicts", "output"},
	"edit":     {"namespace", "save", "restart", "pin"},
	renderName: {"filename", "patch", "namespace"},
	"revert":   {"filename", "name", "namespace", "to-previous", "dry-run"},
	"status":   {"filename", "namespace", "all-namespaces", "since", "fields"},
	"wait":     {"filename", "selector", "namespace", "for", "timeout"},
}

var exampleProgram = regexp.MustCompile(`(?m)(^ +|\| )kpatch `)

func putInGroup(flag *pflag.Flag, group string) {
	flag.Annotations = map[string][]string{groupAnnotation: {group}}
}

// newHelpCommand differs from cobra's in that an unknown topic is an error.
func newHelpCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "help [COMMAND]",
		Short: "Print a command's help",
		RunE: func(cmd *cobra.Command, args []string) error {
			topic, _, err := cmd.Root().Find(args)
			if err != nil || !topic.HasParent() && len(args) > 0 {
				return refuseUnknownCommand(cmd.Root(), args)
			}
			return topic.Help()
		},
	}
}

func printUsage(cmd *cobra.Command) error {
	program := cmd.Root().DisplayName()
	sections := []string{"Usage:\n  " + usageLine(cmd) + "\n"}
	if cmd.HasAvailableSubCommands() {
		sections = append(sections, commandList(cmd))
	}
	if cmd.HasExample() {
		sections = append(sections, "Examples:\n"+exampleProgram.ReplaceAllString(cmd.Example, "${1}"+program+" ")+"\n")
	}
	for _, group := range flagGroups(cmd) {
		sections = append(sections, group.Name()+":\n"+group.FlagUsagesWrapped(helpWidth))
	}
	if connects(cmd) {
		sections = append(sections, fmt.Sprintf("%q lists all connection flags.\n", program+" options"))
	}
	_, err := fmt.Fprint(cmd.OutOrStderr(), strings.Join(sections, "\n"))
	return err
}

func usageLine(cmd *cobra.Command) string {
	if !cmd.HasParent() {
		return cmd.DisplayName() + " COMMAND [--help]"
	}
	return cmd.Parent().CommandPath() + " " + cmd.Use
}

func commandList(cmd *cobra.Command) string {
	list := "Commands:\n"
	for _, sub := range cmd.Commands() {
		if sub.IsAvailableCommand() {
			list += fmt.Sprintf("  %-12s%s\n", sub.Name(), sub.Short)
		}
	}
	return list
}

// flagGroups returns the flags that a command's help lists: the everyday ones, and then the rest by group, in the order of their definition.
func flagGroups(cmd *cobra.Command) []*pflag.FlagSet {
	var groups []*pflag.FlagSet
	add := func(title string, flag *pflag.Flag) {
		if !slices.ContainsFunc(groups, named(title)) {
			group := pflag.NewFlagSet(title, pflag.ContinueOnError)
			group.SortFlags = false
			groups = append(groups, group)
		}
		groups[slices.IndexFunc(groups, named(title))].AddFlag(flag)
	}
	everyday := everydayFlags[cmd.Name()]
	for _, name := range everyday {
		if flag := cmd.Flag(name); flag != nil {
			add(everydayGroup, flag)
		}
	}
	for _, flag := range listedFlags(cmd) {
		if !slices.Contains(everyday, flag.Name) {
			add(groupOf(flag), flag)
		}
	}
	return groups
}

func named(title string) func(*pflag.FlagSet) bool {
	return func(group *pflag.FlagSet) bool { return group.Name() == title }
}

// listedFlags leaves out hidden flags, and the connection flags that are of no use to a command that needs no cluster.
func listedFlags(cmd *cobra.Command) []*pflag.Flag {
	var listed []*pflag.Flag
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		useless := groupOf(flag) == connectionGroup && !connects(cmd) && !slices.Contains(everydayFlags[cmd.Name()], flag.Name)
		if groupOf(flag) != "" && !flag.Hidden && !useless {
			listed = append(listed, flag)
		}
	})
	return listed
}

func connects(cmd *cobra.Command) bool {
	return len(everydayFlags[cmd.Name()]) > 0 && cmd.Name() != renderName
}

func groupOf(flag *pflag.Flag) string { return strings.Join(flag.Annotations[groupAnnotation], "") }
