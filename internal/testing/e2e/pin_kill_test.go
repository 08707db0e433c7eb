package e2e

import (
	"strings"
	"testing"

	"kpatch.io/kpatch/internal/testing/testcluster/proxy"
)

// isRealWrite leaves out the reads and dry runs, after which a kill finds the cluster as after the write before.
func isRealWrite(r proxy.Request) bool {
	return r.IsWrite() && !r.Query.Has("dryRun") && !strings.Contains(string(r.Body), `"dryRun"`)
}

func TestPinKilledAfterEachWrite(t *testing.T) {
	t.Parallel()
	revert := []string{"revert", "cm/a", "--name=mine"}
	failing := []string{"--verify=false", "--rollback-on-failure"}
	for name, j := range map[string]struct {
		earlier, args  []string
		value          string
		policies, code int
		// sample is the one write after which the run is killed without -all-pins, if any.
		sample int
	}{
		"pin":    {nil, pinning("cm/a", "pinned", "--pin"), "pinned", 1, 0, 4},
		"edit":   {pinning("cm/a", "first", "--pin"), pinning("cm/a", "pinned"), "pinned", 1, 0, 6},
		"revert": {pinning("cm/a", "pinned", "--pin"), revert, "old", 0, 0, 2},
		// A rerun cannot roll back what the killed run has written, so it may end with either value.
		"rollback":         {nil, pinning("cm/a", "pinned", append(failing, "--pin")...), "", 0, 5, 7},
		"rollback of edit": {pinning("cm/a", "first", "--pin"), pinning("cm/a", "pinned", failing...), "", 0, 5, 0},
	} {
		t.Run(name, func(t *testing.T) {
			s := newPinBox(t)
			s.owns("old", "a")
			original := s.snapshot("cm/a")
			for n, killed := 1, true; killed; n++ {
				if !*allPins && n < j.sample {
					continue
				} else if !*allPins && n > j.sample {
					break
				}
				t.Logf("killed after write %d", n)
				if j.earlier != nil {
					s.run(0, j.earlier...)
				}
				if killed = signalledAt(s.sandbox, n, isRealWrite, (*child).kill, j.args...).code == -1; !killed && n == 1 {
					t.Fatal("nothing was killed")
				}
				shown := s.kpatch("status", "cm/a").stdout
				written := s.kubectl("patch", "cm/a", "--dry-run=server", "-p", `{"data": {"a": "written"}}`, "-o", "jsonpath={.data.a}")
				if written != "written" && !strings.Contains(shown, "(pinned)") {
					t.Fatalf("a policy acts, and status says:\n%s", shown)
				}
				// Every other time the command is run again, and otherwise it is reverted as it was left.
				if n%2 == 0 {
					if s.run(j.code, j.args...); j.value != "" {
						s.expectValues(j.value)
						s.expectPolicies(j.policies)
					}
				}
				s.run(0, revert...)
				expectSame(t, original, s.snapshot("cm/a"))
				s.expectPolicies(0)
			}
		})
	}
}
