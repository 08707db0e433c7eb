package apply_test

import (
	"fmt"
	"testing"

	"kpatch.io/kpatch/internal/apply/planner"
	"kpatch.io/kpatch/internal/testing/simulate"
)

// sharedValues has, for each way of sharing one value, an object to start from and the spec of a numbered patch.
var sharedValues = map[string]struct{ start, spec string }{
	"yaml": {`data: {k: "first: 1\n"}`, "data: {k: {$yaml: {key%d: v}}}"},
	"args": {"args: [--first=1]", "args: [{$patch: merge}, --flag%d=v]"},
}

// manyPatches returns a run of n patches to one value, which may be made on any version of the object, and that object at first.
func manyPatches(t testing.TB, form string, n int) (run func(*simulate.Object) *simulate.Object, start *simulate.Object) {
	w := newWorld(t)
	helm(sharedValues[form].start)(w)
	var request planner.Request
	for i := range n {
		request.Apply = append(request.Apply, w.patchOf(fmt.Sprintf("p%d --force: "+sharedValues[form].spec, i, i)))
	}
	return func(from *simulate.Object) *simulate.Object {
		w.Object = from.DryRun()
		w.check(reportOf(w.commit(w.engine.Plan(t.Context(), w.resource, w.Get(), request))).err)
		return w.Object
	}, w.Object
}

// BenchmarkManyPatches includes the simulated server's work. The records of 200 such patches may not fit in an object's annotations.
func BenchmarkManyPatches(b *testing.B) {
	for form := range sharedValues {
		for _, n := range []int{10, 100} {
			for _, turn := range []string{"first", "rerun"} {
				b.Run(fmt.Sprintf("%s/%s/%d", form, turn, n), func(b *testing.B) {
					run, from := manyPatches(b, form, n)
					if turn == "rerun" {
						from = run(from)
					}
					b.ReportAllocs()
					for b.Loop() {
						run(from)
					}
				})
			}
		}
	}
}

// Each patch has to go through the value as the ones before it have left it, so the square is the least that a run can cost.
func TestPatchesOfOneRunAreNotComparedInPairs(t *testing.T) {
	for form := range sharedValues {
		allocations := func(n int) float64 {
			run, start := manyPatches(t, form, n)
			return testing.AllocsPerRun(1, func() { run(start) })
		}
		if few, many := allocations(20), allocations(60); many > 9*few {
			t.Errorf("%s: 20 patches take %.0f allocations, and 60 take %.0f", form, few, many)
		}
	}
}
