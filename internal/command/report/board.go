package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"kpatch.io/kpatch/internal/fleet"
	"kpatch.io/kpatch/internal/wait/readiness/verdict"
)

const tickInterval = 100 * time.Millisecond

// board is the state of the wait that is under way.
type board struct {
	// rows are those that are shown, and byIndex also has those that have left.
	rows, byIndex []*row
	// turn names the stage and the batch, if the run has several.
	turn string
	// dormant is set while all objects have passed an earlier wait and none has relapsed. Such a board is not shown.
	dormant bool
	began   time.Time
	view    view
	ended   chan struct{}
}

type row struct {
	// label names the object with its context, and name without.
	label, name, context string
	again                bool
	action               fleet.Action
	// verdict has no state until the first has come.
	verdict  verdict.Verdict
	finished time.Time
}

func (r *row) isOpen() bool { return r.verdict.State == "" || r.verdict.State == verdict.Progressing }

func (r *row) hasPassed() bool { return !r.isOpen() && r.verdict.State != verdict.Failed }

func (r *Reporter) newRow(awaited fleet.Awaited) *row {
	return &row{
		label: r.label(awaited.Context, awaited.Ref), name: r.label("", awaited.Ref), context: oneLine(awaited.Context),
		action: awaited.Action, again: awaited.Again,
	}
}

// view shows a board, in a log or on a terminal. Its methods run under the reporter's lock.
type view interface {
	changed(b *board, changed *row)
	left(gone *row)
	tick(b *board)
	end(b *board)
}

// WaitBegan starts to show progress.
func (r *Reporter) WaitBegan(awaited []fleet.Awaited) {
	r.WaitEnded()
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.Quiet || len(awaited) == 0 {
		return
	}
	r.severalNamespaces = r.severalNamespaces || spansNamespaces(awaited, func(a fleet.Awaited) (string, string) { return a.Context, a.Namespace })
	rows := mapped(awaited, r.newRow)
	r.waited, r.board = true, &board{rows: rows, byIndex: slices.Clone(rows), began: r.now(), view: newLogView(r), ended: make(chan struct{})}
	r.board.dormant = awaited[0].Again
	if r.batch != nil {
		r.board.turn = turnOf(*r.batch)
	}
	if r.stderr.size != nil {
		r.board.view = liveView{r}
	}
	go r.keepTicking(r.board.ended)
}

func (r *Reporter) keepTicking(ended <-chan struct{}) {
	ticker := time.NewTicker(tickInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ended:
			return
		case <-ticker.C:
			r.tick()
		}
	}
}

func (r *Reporter) tick() {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.board != nil && !r.board.dormant {
		r.board.view.tick(r.board)
	}
}

// Progress takes a new verdict on an object of the wait.
func (r *Reporter) Progress(index int, verdict verdict.Verdict) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.board == nil {
		return
	}
	changed := r.board.byIndex[index]
	wasOpen := changed.isOpen()
	changed.verdict = verdict
	if wasOpen && !changed.isOpen() {
		changed.finished = r.now()
	}
	r.board.dormant = r.board.dormant && changed.hasPassed()
	r.board.view.changed(r.board, changed)
}

// Joined adds an object to the wait, and returns its index.
func (r *Reporter) Joined(awaited fleet.Awaited) int {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.board == nil {
		return 0
	}
	added := r.newRow(awaited)
	added.again = r.board.dormant
	r.board.rows, r.board.byIndex = append(r.board.rows, added), append(r.board.byIndex, added)
	return len(r.board.byIndex) - 1
}

// Left takes an object that no longer matches its selector out of the wait.
func (r *Reporter) Left(index int) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.board != nil {
		gone := r.board.byIndex[index]
		r.board.rows = slices.DeleteFunc(r.board.rows, func(one *row) bool { return one == gone })
		r.board.view.left(gone)
	}
}

// WaitEnded stops showing progress.
func (r *Reporter) WaitEnded() {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.board != nil {
		close(r.board.ended)
		r.board.view.end(r.board)
		r.board = nil
	}
}

func (b *board) where(keep func(*row) bool) []*row {
	var rows []*row
	for _, candidate := range b.rows {
		if keep(candidate) {
			rows = append(rows, candidate)
		}
	}
	return rows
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
