package apply_test

import (
	"fmt"
	"strings"
	"testing"
)

// Allocations stand in for time, which would depend on the machine.
func TestRevertOfOneEntryCostsInProportionToItsList(t *testing.T) {
	allocations := func(entries int) float64 {
		var env []string
		for i := range entries {
			env = append(env, fmt.Sprintf("{name: E%d, value: v}", i))
		}
		w := newWorld(t)
		helm("containers: [{name: app, env: [" + strings.Join(env, ", ") + "]}]")(w)
		w.check(reportOf(patch("a --force: containers: [{name: app, env: [{name: E0, $patch: delete}]}]")(w)).err)
		patched := w.Object
		return testing.AllocsPerRun(1, func() {
			w.Object = patched.DryRun()
			if result := revert("a")(w); result.Blocked() || !result.Changes() {
				t.Fatalf("nothing was reverted: %v", reportOf(result).err)
			}
		})
	}
	if few, many := allocations(100), allocations(1000); many > 12*few {
		t.Errorf("among 100 entries it takes %.0f allocations, and among 1,000 it takes %.0f", few, many)
	}
}
