package e2e

import (
	"path/filepath"
	"strings"
	"testing"
)

func TestExamplesApplyRepeatAndRevert(t *testing.T) {
	t.Parallel()
	s, _ := ownCluster(t)
	examples := filepath.Join(shared.root, "examples")
	setup := filepath.Join(examples, "setup", "objects.yaml")
	s.kubectl("apply", "--server-side", "--field-manager=helm", "-f", setup)
	s.kpatch("wait", "-f", setup).expect(t, 0)
	snapshot := func() string { return s.snapshot("-f", setup) + s.snapshot("serviceaccount/default") }
	original := snapshot()
	files, err := filepath.Glob(filepath.Join(examples, "*.yaml"))
	check(t, err)
	// Each alone, and then all in one run.
	for _, file := range append(files, examples) {
		for _, step := range []struct{ command, action string }{{"apply", "patched"}, {"apply", "unchanged"}, {"revert", "reverted"}} {
			got := s.kpatch(step.command, "-f", file).expect(t, 0)
			if lines := strings.Count(got.stdout, "\n"); lines == 0 || strings.Count(got.stdout, " "+step.action+"\n") != lines {
				t.Fatalf("%s: want all %s, got %s", file, step.action, got)
			}
		}
		expectSame(t, original, snapshot())
	}
	s.start("", "sh", filepath.Join(examples, "demo.sh")).wait().expect(t, 0)
}
