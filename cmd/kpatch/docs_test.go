package main

import (
	"flag"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

var update = flag.Bool("update", false, "rewrite docs/commands.md")

const (
	referencePath = "../../docs/commands.md"
	regenerate    = "go test ./cmd/kpatch -run Reference -update"
)

func TestCommandReferenceIsCurrent(t *testing.T) {
	want := reference(t)
	if *update {
		if err := os.WriteFile(referencePath, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	got, err := os.ReadFile(referencePath)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(strings.ReplaceAll(string(got), "\r\n", "\n"), want); diff != "" {
		t.Errorf("docs/commands.md is stale: run %s\n%s", regenerate, diff)
	}
}

func reference(t *testing.T) string {
	page := "# Commands\n\n<!-- Generated: " + regenerate + " -->\n\n" +
		"This is each command's `--help`. [Output](output.md) has the exit codes and formats.\n\n| Command | |\n|---|---|\n"
	var sections string
	for _, cmd := range newRootCommand(&invocation{program: "kpatch", connection: newConnection()}).Commands() {
		args := []string{"kpatch", cmd.Name(), "--help"}
		if cmd.Name() == "options" {
			args = args[:2]
		}
		page += "| [`" + cmd.Name() + "`](#" + cmd.Name() + ") | " + cmd.Short + " |\n"
		sections += "\n## " + cmd.Name() + "\n\n```text\n" + runCommandLine(t, args...).stdout + "```\n"
	}
	return page + sections
}
