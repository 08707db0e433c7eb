package main

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

const (
	helpWidth       = 100
	groupAnnotation = "kpatch-group"
	connectionGroup = "Connection"
	// unlistedGroup holds flags of apply that another command takes only so that the same command line works for both.
	unlistedGroup = "unlisted"
)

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
	if cmd.Flags().Lookup("filename") != nil {
		sections = append(sections, flagGroups(cmd)...)
	}
	if cmd.Flags().Lookup("concurrency") != nil {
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

// flagGroups returns a section for each group, in the order of their first flags.
func flagGroups(cmd *cobra.Command) []string {
	var titles, sections []string
	groups := map[string]*pflag.FlagSet{}
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		if len(flag.Annotations[groupAnnotation]) == 0 || flag.Hidden {
			return
		}
		title := flag.Annotations[groupAnnotation][0]
		if title == connectionGroup && cmd.Name() == renderName {
			return
		}
		if groups[title] == nil {
			titles, groups[title] = append(titles, title), &pflag.FlagSet{}
		}
		groups[title].AddFlag(flag)
	})
	for _, title := range titles {
		sections = append(sections, title+":\n"+groups[title].FlagUsagesWrapped(helpWidth))
	}
	return sections
}
