package fleet

import (
	"context"
	"slices"

	"kpatch.io/kpatch/internal/kube/object"
	"kpatch.io/kpatch/internal/wait/readiness/verdict"
)

// A clusterWait is one cluster's part of a wait that the user sees as one.
type clusterWait struct {
	shown []Awaited
	// run waits, and reports to the rows, which begin as those of shown.
	run func(context.Context, *rows) (stopsOthers bool)
}

// waitTogether runs the waits of several clusters side by side. It reports whether any object was not ready at once.
func waitTogether(ctx context.Context, observer Observer, waits []clusterWait) (lasted bool) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	var shown []Awaited
	var all []*rows
	for _, w := range where(waits, func(w clusterWait) bool { return len(w.shown) > 0 }) {
		own := &rows{wait: w, observer: observer}
		for _, awaited := range w.shown {
			own.positions, shown = append(own.positions, len(shown)), append(shown, awaited)
		}
		all = append(all, own)
	}
	if len(all) == 0 {
		return false
	}
	observer.WaitBegan(shown)
	defer observer.WaitEnded()
	sideBySide(all, func(own *rows) {
		if own.wait.run(ctx, own) {
			stop()
		}
	})
	return slices.ContainsFunc(all, func(own *rows) bool { return own.lasted })
}

// rows are the lines that the observer shows for one cluster's wait. They count from 0 within it.
type rows struct {
	wait      clusterWait
	observer  Observer
	positions []int
	lasted    bool
}

func (r *rows) progress(row int, v verdict.Verdict) {
	r.lasted = r.lasted || v.State == verdict.Progressing
	r.observer.Progress(r.positions[row], v)
}

func (r *rows) drop(row int) { r.observer.Left(r.positions[row]) }

func (r *rows) add(ref object.Ref) {
	r.positions = append(r.positions, r.observer.Joined(Awaited{Ref: ref, Context: r.wait.shown[0].Context}))
}
