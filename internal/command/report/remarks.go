package report

import (
	"fmt"

	"kpatch.io/kpatch/internal/fleet"
	"kpatch.io/kpatch/internal/kinds/view"
	"kpatch.io/kpatch/internal/wait/readiness/verdict"
)

// shownRepeats is for how many objects one warning, note or error is spelt out.
const shownRepeats = 5

// remark is a warning or a note, apart from what it is about.
type remark struct{ level, text string }

// remarks prints warnings and notes: each once for an object, and for a few objects at most.
type remarks struct {
	*printer
	seen   map[fleet.Warning]bool
	counts map[remark]int
	// repeated lists those that passed shownRepeats.
	repeated []remark
}

func newRemarks(p *printer) *remarks {
	return &remarks{printer: p, seen: map[fleet.Warning]bool{}, counts: map[remark]int{}}
}

func (r *remarks) print(level string, about fleet.Warning) {
	if r.Quiet || r.seen[about] {
		return
	}
	key := remark{level, about.Text}
	r.seen[about] = true
	if r.counts[key]++; r.counts[key] <= shownRepeats {
		r.printLevelled(level, view.Join(": ", oneLine(about.At.String()), r.label(about.Context, about.Ref), r.block(about.Text)))
	} else if r.counts[key] == shownRepeats+1 {
		r.repeated = append(r.repeated, key)
	}
}

func (r *remarks) printNotes(results []*fleet.Result) {
	for _, result := range results {
		if result.Err == nil && (result.State == verdict.Held || result.State == verdict.Unverified) {
			r.print("note", fleet.Warning{Context: result.Context, Ref: result.Ref, Text: view.Join(": ", string(result.State), result.Message)})
		}
		for _, note := range result.Notes {
			r.print("note", fleet.Warning{Context: result.Context, Ref: result.Ref, Text: note})
		}
	}
}

func (r *remarks) printRepeats() {
	for _, repeat := range r.repeated {
		r.printLevelled(repeat.level, fmt.Sprintf("and for %d more: %s", r.counts[repeat]-shownRepeats, r.block(repeat.text)))
	}
}
