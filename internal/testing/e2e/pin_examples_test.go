package e2e

import (
	"flag"
	"path/filepath"
	"strings"
	"testing"
)

var allPins = flag.Bool("all-pins", false, "pin every example, and kill a pin after each write, which keeps the API server compiling for minutes")

// Each example is pinned, holds beside its owner and reverts exactly, or else is refused with a reason.
func TestExamplesArePinnedOrRefused(t *testing.T) {
	if !*allPins {
		t.Skip("pass -all-pins")
	}
	s := exampleCluster(t)
	snapshot := func() string { return s.snapshot("-f", setup) + s.snapshot("serviceaccount/default") }
	files, err := filepath.Glob(filepath.Join(s.dir, "examples", "*.yaml"))
	check(t, err)
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			s := s.in(t)
			// A controller adds a taint that the owner's second apply removes.
			s.kubectl("apply", "--server-side", "--field-manager=helm", "--force-conflicts", "-f", setup)
			original := snapshot()
			got := s.kpatch("apply", "--pin", "-f", file)
			if got.code == 2 && strings.Contains(got.stderr, "cannot be pinned") {
				t.Skip(got.stderr)
			}
			defer func() {
				s.kpatch("revert", "-f", file).expect(t, 0)
				expectSame(t, original, snapshot())
			}()
			got.expect(t, 0)
			s.kubectl("apply", "--server-side", "--field-manager=helm", "-f", setup)
			s.kpatch("status", "-f", file).expect(t, 0).printed(t, "in place (pinned)")
		})
	}
}
