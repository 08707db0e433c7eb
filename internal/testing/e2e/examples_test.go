package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const setup = "examples/setup/objects.yaml"

// exampleCluster has the objects that the examples patch, and a copy of the examples.
func exampleCluster(t *testing.T) *sandbox {
	t.Helper()
	s, _ := ownCluster(t)
	check(t, os.CopyFS(filepath.Join(s.dir, "examples"), os.DirFS(filepath.Join(shared.root, "examples"))))
	s.kubectl("apply", "--server-side", "--field-manager=helm", "-f", setup)
	s.kpatch("wait", "-f", setup).expect(t, 0)
	return s
}

// Each part takes its patches off again, so the next needs no new cluster.
func TestExamples(t *testing.T) {
	t.Parallel()
	s := exampleCluster(t)
	t.Run("apply, repeat and revert", func(t *testing.T) { testExamplesApplyRepeatAndRevert(t, s.in(t)) })
	t.Run("render as they apply", func(t *testing.T) { testExamplesRenderAsTheyApply(t, s.in(t)) })
	t.Run("diff alike for a reader", func(t *testing.T) { testExamplesDiffAlikeForAReader(t, s.in(t)) })
}

func testExamplesApplyRepeatAndRevert(t *testing.T, s *sandbox) {
	snapshot := func() string { return s.snapshot("-f", setup) + s.snapshot("serviceaccount/default") }
	original := snapshot()
	files, err := filepath.Glob(filepath.Join(s.dir, "examples", "*.yaml"))
	check(t, err)
	// Each alone, and then all in one run.
	for _, file := range append(files, "examples") {
		for _, step := range []struct{ command, action string }{{"apply", "patched"}, {"apply", "unchanged"}, {"revert", "reverted"}} {
			got := s.kpatch(step.command, "-f", file).expect(t, 0)
			if lines := strings.Count(got.stdout, "\n"); lines == 0 || strings.Count(got.stdout, " "+step.action+"\n") != lines {
				t.Fatalf("%s: want all %s, got %s", file, step.action, got)
			}
		}
		expectSame(t, original, snapshot())
	}
}
