package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// quoted returns the first group of each match in a page of the manual.
func quoted(t *testing.T, page, pattern string) []string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(shared.root, page))
	check(t, err)
	var found []string
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(string(text), -1) {
		found = append(found, match[1])
	}
	if len(found) == 0 {
		t.Fatalf("%s has nothing like %s", page, pattern)
	}
	return found
}

func blocks(t *testing.T, page, language string) []string {
	t.Helper()
	return quoted(t, page, "(?s)```"+language+"\n(.*?)```")
}

func (s *sandbox) shell(script string) outcome { return s.start("", "sh", "-ec", script).wait() }

func TestManual(t *testing.T) {
	t.Parallel()
	s := exampleCluster(t)

	// The README's transcript is the demo's, but for times, counts and generated names.
	varying := regexp.MustCompile(`web-\w+-\w+|[\d.]+m?s?`)
	demo := varying.ReplaceAllString(s.shell("sh examples/demo.sh").expect(t, 0).stdout, "")
	for line := range strings.Lines(blocks(t, "README.md", "console")[0]) {
		if !strings.Contains(demo, varying.ReplaceAllString(line, "")) {
			t.Errorf("the demo does not print %q", line)
		}
	}

	s.write("patch.yaml", blocks(t, "README.md", "yaml")[0])
	s.shell(blocks(t, "README.md", "sh")[1]).expect(t, 0).printed(t, " patched\n").printed(t, "in place").printed(t, " reverted\n")
	for _, page := range []string{"README.md", "docs/guides/patches.md"} {
		s.kpatch("apply", "-f", s.write("patch.yaml", blocks(t, page, "yaml")[0])).expect(t, 0).printed(t, " patched\n")
		s.shell(blocks(t, "docs/guides/undo.md", "sh")[0]).expect(t, 0).printed(t, " reverted\n")
	}
	for _, command := range quoted(t, "docs/guides/migrating.md", "(?m)^\\|`kubectl .*\\|`(kpatch .*)`\\|$") {
		s.shell(command).expect(t, 0)
	}
}
