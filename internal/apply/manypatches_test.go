package apply_test

import (
	"fmt"
	"testing"

	"kpatch.io/kpatch/internal/apply/planner"
)

// manyPatches has, for each form, an object to start from and the spec of patch number i.
var manyPatches = map[string]struct{ start, spec string }{
	"yaml": {`data: {k: "first: 1\n"}`, "data: {k: {$yaml: {key%d: v}}}"},
	"args": {"args: [--first=1]", "args: [{$patch: merge}, --flag%d=v]"},
}

// BenchmarkManyPatches puts many patches on one object in one run. The simulated server's work is part of the figures.
func BenchmarkManyPatches(b *testing.B) {
	for form, c := range manyPatches {
		for _, n := range []int{30, 100, 300} {
			w := newWorld(b)
			helm(c.start)(w)
			var request planner.Request
			for i := range n {
				request.Apply = append(request.Apply, w.patchOf(fmt.Sprintf("p%d --force: "+c.spec, i, i)))
			}
			run := func(from *world, name string) {
				start := from.Object
				b.Run(fmt.Sprintf("%s/%s/%d", form, name, n), func(b *testing.B) {
					b.ReportAllocs()
					for b.Loop() {
						w.Object, w.requests = start.DryRun(), nil
						if err := reportOf(w.commit(w.engine.Plan(b.Context(), w.resource, w.Get(), request))).err; err != nil {
							b.Fatal(err)
						}
					}
					b.ReportMetric(float64(len(w.requests)), "requests")
				})
			}
			run(w, "first")
			run(w, "rerun")
		}
	}
}
