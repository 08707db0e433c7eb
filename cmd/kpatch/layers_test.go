package main

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

// groups are the folders of internal/, from the top of the design to the bottom.
var groups = []string{"command", "fleet", "render", "apply", "patch", "wait", "kube", "kinds", "yamldoc", "problem"}

func TestImportsGoOneWay(t *testing.T) {
	const prefix = "kpatch.io/kpatch/internal/"
	listing, err := exec.Command("go", "list", "-deps", "-f", `{{.ImportPath}} {{join .Imports " "}}`, ".").Output()
	if err != nil {
		t.Fatal(err)
	}
	rank := func(path string) int {
		group, _, _ := strings.Cut(strings.TrimPrefix(path, prefix), "/")
		if !slices.Contains(groups, group) {
			t.Fatalf("%s is in none of the groups %v", path, groups)
		}
		return slices.Index(groups, group)
	}
	for line := range strings.Lines(string(listing)) {
		paths := strings.Fields(line)
		if !strings.HasPrefix(paths[0], prefix) {
			continue
		}
		for _, imported := range paths[1:] {
			if strings.HasPrefix(imported, prefix) && rank(imported) < rank(paths[0]) {
				t.Errorf("%s imports %s, which is above it", paths[0], imported)
			}
		}
	}
}
