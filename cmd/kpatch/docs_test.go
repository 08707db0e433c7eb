package main

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

var update = flag.Bool("update", false, "rewrite docs/reference/commands.md")

const (
	referencePath = "../../docs/reference/commands.md"
	regenerate    = "go test ./cmd/kpatch -run Reference -update"
)

func TestCommandReferenceIsCurrent(t *testing.T) {
	want := reference()
	if *update {
		if err := os.WriteFile(referencePath, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if diff := cmp.Diff(readPage(t, referencePath), want); diff != "" {
		t.Errorf("the command reference is stale: run %s\n%s", regenerate, diff)
	}
}

func TestReferenceHasEveryFlag(t *testing.T) {
	page := readPage(t, referencePath)
	for _, cmd := range commandsWithFlags() {
		cmd.Flags().VisitAll(func(flag *pflag.Flag) {
			spelt := func(end string) bool { return strings.Contains(page, "--"+flag.Name+end) }
			if !slices.ContainsFunc([]string{" ", "`", "[", ")"}, spelt) {
				t.Errorf("the reference lacks %s --%s", cmd.Name(), flag.Name)
			}
		})
	}
}

func readPage(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return strings.ReplaceAll(string(text), "\r\n", "\n")
}

// reference is the page of commands and flags. A flag that several commands share has one row.
func reference() string {
	root := newRootCommand(&invocation{program: "kpatch", connection: newConnection()})
	page := "# Commands and flags\n\n<!-- Generated: " + regenerate + " -->\n\n" +
		"`kpatch COMMAND --help` has examples. So that one command line serves several commands, `diff` also accepts the flags for waiting, " +
		"and `render` those for naming and force. `render` reads `--context` only for [values](../guides/values.md).\n\n|Command|Purpose|\n|---|---|\n"
	for _, cmd := range root.Commands() {
		page += tableRow("`"+cmd.Use+"`", cmd.Short)
	}
	commands := commandsWithFlags()
	var groups []string
	rows := map[string]string{}
	for _, row := range flagRows(commands) {
		if rows[row.group] == "" {
			groups = append(groups, row.group)
		}
		rows[row.group] += tableRow("`"+row.spelling+"`", row.scope(commands), row.meanings())
	}
	for _, group := range groups {
		page += "\n## " + group + "\n\n|Flag|Commands|Meaning|\n|---|---|---|\n" + rows[group]
	}
	var kubectls []string
	root.PersistentFlags().VisitAll(func(flag *pflag.Flag) {
		if groupOf(flag) == "" && !flag.Hidden {
			kubectls = append(kubectls, "`--"+flag.Name+"`")
		}
	})
	return page + "\nThese work as in kubectl: " + strings.Join(kubectls, ", ") + ". `--cache-dir` is accepted and has no effect.\n"
}

func tableRow(cells ...string) string {
	for i, cell := range cells {
		cells[i] = strings.ReplaceAll(cell, "|", `\|`)
	}
	return "|" + strings.Join(cells, "|") + "|\n"
}

// A flagRow is one flag, with the commands that list it and what the help of each says about it.
type flagRow struct {
	name, group, spelling string
	commands, usages      []string
}

func flagRows(commands []*cobra.Command) []*flagRow {
	var rows []*flagRow
	for _, cmd := range commands {
		for _, flag := range listedFlags(cmd) {
			argument, usage := pflag.UnquoteUsage(flag)
			at := slices.IndexFunc(rows, func(row *flagRow) bool { return row.name == flag.Name })
			if at < 0 {
				at, rows = len(rows), append(rows, &flagRow{name: flag.Name, group: groupOf(flag), spelling: spelling(flag, argument)})
			}
			if flag.DefValue == "true" {
				usage += " (default true)"
			}
			rows[at].commands, rows[at].usages = append(rows[at].commands, cmd.Name()), append(rows[at].usages, usage)
		}
	}
	return rows
}

func spelling(flag *pflag.Flag, argument string) string {
	text := "--" + flag.Name
	if flag.Shorthand != "" {
		text = "-" + flag.Shorthand + ", " + text
	}
	switch {
	case argument == "":
		return text
	case flag.NoOptDefVal != "":
		return fmt.Sprintf("%s[=%s]", text, argument)
	}
	return text + " " + argument
}

// scope names the commands that have the flag, or those that lack it if that is shorter.
func (r *flagRow) scope(commands []*cobra.Command) string {
	var others []string
	for _, cmd := range commands {
		if !slices.Contains(r.commands, cmd.Name()) {
			others = append(others, cmd.Name())
		}
	}
	switch {
	case len(others) == 0:
		return "all"
	case len(others)+2 <= len(r.commands):
		return "all but " + strings.Join(others, ", ")
	}
	return strings.Join(r.commands, ", ")
}

// meanings gives the first command's text, and then each other text with the commands that have it.
func (r *flagRow) meanings() string {
	text := r.usages[0]
	for i, usage := range r.usages {
		if i == 0 || slices.Index(r.usages, usage) < i {
			continue
		}
		var commands []string
		for j, command := range r.commands {
			if r.usages[j] == usage {
				commands = append(commands, "`"+command+"`")
			}
		}
		text += ". For " + strings.Join(commands, " and ") + ": " + usage
	}
	return text
}
