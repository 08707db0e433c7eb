package report

import (
	"slices"
	"time"

	"kpatch.io/kpatch/internal/fleet"
	"kpatch.io/kpatch/internal/kinds/view"
	"kpatch.io/kpatch/internal/wait/readiness/verdict"
)

const tickInterval = 100 * time.Millisecond

// progress follows the batches and waits of a run, and keeps the board that a view shows.
type progress struct {
	*printer
	// batch is nil until the first has begun, and board is nil between waits.
	batch              *fleet.Batch
	board              *board
	waited, rolledBack bool
}

// BatchBegan says whose turn it is, if the run has more than one.
func (p *progress) BatchBegan(batch fleet.Batch) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.batch = &batch
	switch stage := stageOf(batch); {
	case p.Quiet || turnOf(batch) == "":
	case p.rolledBack:
		p.stderr.println(p.stamp() + "rolling back " + view.Join(" ", stage, listContexts(batch.Contexts)))
	default:
		turn := view.Join(", ", view.Join(" ", stage, listContexts(batch.Contexts)), numberOf(batch))
		p.stderr.println(p.stamp() + turn + ": " + view.Counted(batch.Objects, "object"))
	}
}

// WaitBegan starts to show progress.
func (p *progress) WaitBegan(awaited []fleet.Awaited) {
	p.WaitEnded()
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.Quiet || len(awaited) == 0 {
		return
	}
	p.severalNamespaces = p.severalNamespaces || spansNamespaces(awaited, func(a fleet.Awaited) (string, string) { return a.Context, a.Namespace })
	rows := mapped(awaited, p.newRow)
	p.waited, p.board = true, &board{rows: rows, byIndex: slices.Clone(rows), began: p.now(), view: newLogView(p.printer), ended: make(chan struct{})}
	p.board.dormant = awaited[0].Again
	if p.batch != nil {
		p.board.turn = turnOf(*p.batch)
	}
	if p.stderr.size != nil {
		p.board.view = liveView{p.printer}
	}
	go p.keepTicking(p.board.ended)
}

func (p *progress) keepTicking(ended <-chan struct{}) {
	ticker := time.NewTicker(tickInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ended:
			return
		case <-ticker.C:
			p.tick()
		}
	}
}

func (p *progress) tick() {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.board != nil && !p.board.dormant {
		p.board.view.tick(p.board)
	}
}

// Progress takes a new verdict on an object of the wait.
func (p *progress) Progress(index int, verdict verdict.Verdict) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.board == nil {
		return
	}
	changed := p.board.byIndex[index]
	wasOpen := changed.isOpen()
	changed.verdict = verdict
	if wasOpen && !changed.isOpen() {
		changed.finished = p.now()
	}
	p.board.dormant = p.board.dormant && changed.hasPassed()
	p.board.view.changed(p.board, changed)
}

// Joined adds an object to the wait, and returns its index.
func (p *progress) Joined(awaited fleet.Awaited) int {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.board == nil {
		return 0
	}
	added := p.newRow(awaited)
	added.again = p.board.dormant
	p.board.rows, p.board.byIndex = append(p.board.rows, added), append(p.board.byIndex, added)
	return len(p.board.byIndex) - 1
}

// Left takes an object that no longer matches its selector out of the wait.
func (p *progress) Left(index int) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.board != nil {
		gone := p.board.byIndex[index]
		p.board.rows = slices.DeleteFunc(p.board.rows, func(one *row) bool { return one == gone })
		p.board.view.left(gone)
	}
}

// WaitEnded stops showing progress.
func (p *progress) WaitEnded() {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.board != nil {
		close(p.board.ended)
		p.board.view.end(p.board)
		p.board = nil
	}
}

func (p *progress) newRow(awaited fleet.Awaited) *row {
	one := &row{label: p.label(awaited.Context, awaited.Ref), context: oneLine(awaited.Context), action: awaited.Action, again: awaited.Again}
	if awaited.Context != "" {
		awaited.APIVersion = ""
	}
	one.name = p.label("", awaited.Ref)
	return one
}
