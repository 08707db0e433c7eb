package report

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"kpatch.io/kpatch/internal/fleet"
	"kpatch.io/kpatch/internal/wait/readiness/verdict"
)

// board is the state of the wait that is under way.
type board struct {
	// rows are those that are shown, and byIndex also has those that have left.
	rows, byIndex []*row
	// turn names the stage and the batch, if the run has several.
	turn string
	// dormant is set while all objects have passed an earlier wait and none has relapsed. Such a board is not shown.
	dormant bool
	began   time.Time
	view    boardView
	ended   chan struct{}
}

type row struct {
	// label names the object with its context, and name without. Beside a context, name leaves out the API group too, to keep room for the message.
	label, name, context string
	again                bool
	action               fleet.Action
	// verdict has no state until the first has come.
	verdict  verdict.Verdict
	finished time.Time
}

func (r *row) isOpen() bool { return r.verdict.State == "" || r.verdict.State == verdict.Progressing }

func (r *row) hasPassed() bool { return !r.isOpen() && r.verdict.State != verdict.Failed }

// A boardView shows a board, in a log or on a terminal. Its methods run under the printer's lock.
type boardView interface {
	changed(b *board, changed *row)
	left(gone *row)
	tick(b *board)
	end(b *board)
}

// totals reads "2 ready, 1 progressing".
func (b *board) totals() string {
	counts := map[verdict.State]int{}
	for _, counted := range b.rows {
		counts[counted.state()]++
	}
	var parts []string
	for _, state := range []verdict.State{verdict.Ready, verdict.Held, verdict.Unverified, verdict.Failed, verdict.Progressing} {
		if counts[state] > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", counts[state], state))
		}
	}
	return strings.Join(parts, ", ")
}

func (r *row) state() verdict.State { return cmp.Or(r.verdict.State, verdict.Progressing) }
