package report

import (
	"fmt"
	"regexp"
	"time"

	"kpatch.io/kpatch/internal/kinds/view"
	"kpatch.io/kpatch/internal/wait/readiness/verdict"
)

const (
	heartbeatInterval = 30 * time.Second
	// restateInterval spaces the lines that only update a count, or go back to an earlier message as a crash loop does.
	restateInterval = 5 * time.Second
	// fewObjects is how many a heartbeat names. In a wait for more, one that is ready from the start gets no line.
	fewObjects = 10
)

var digits = regexp.MustCompile(`\d+`)

// logView prints progress as plain lines.
type logView struct {
	*printer
	logged    map[*row]*logged
	heartbeat time.Time
}

// logged is what the log has said of a row.
type logged struct {
	at      time.Time
	state   verdict.State
	message string
	// shapes holds its messages without their numbers.
	shapes map[string]bool
}

func newLogView(p *printer) *logView {
	return &logView{printer: p, logged: map[*row]*logged{}, heartbeat: p.now()}
}

func (v *logView) changed(b *board, changed *row) {
	last := v.logged[changed]
	if last == nil {
		if changed.state() == verdict.Ready && len(b.rows) > fewObjects || changed.again && changed.hasPassed() {
			return
		}
		last = &logged{shapes: map[string]bool{}}
		v.logged[changed] = last
	}
	shape := digits.ReplaceAllString(changed.verdict.Message, "")
	if changed.state() != last.state || !last.shapes[shape] {
		last.shapes[shape] = true
		v.log(changed)
	}
}

func (v *logView) tick(b *board) {
	now := v.now()
	for _, one := range b.rows {
		if last := v.logged[one]; last != nil && last.message != one.verdict.Message && now.Sub(last.at) >= restateInterval {
			v.log(one)
		}
	}
	if now.Sub(v.heartbeat) >= heartbeatInterval {
		v.heartbeat = now
		v.beat(b)
	}
}

func (v *logView) left(gone *row) {
	v.stderr.println(v.stamp() + gone.label + " has left the selection")
}

func (v *logView) end(*board) {}

func (v *logView) log(one *row) {
	last, action := v.logged[one], ""
	if last.state == "" {
		action = string(one.action)
	}
	last.at, last.state, last.message = v.now(), one.state(), one.verdict.Message
	subject := one.label + " " + view.Join(", ", action, string(last.state))
	v.stderr.println(v.stamp() + view.Join(": ", subject, v.line(last.message)))
}

func (v *logView) beat(b *board) {
	v.stderr.println(v.stamp() + view.Join(", ", b.turn, "still waiting: "+b.totals()))
	open := where(b.rows, (*row).isOpen)
	for _, one := range open[:min(len(open), fewObjects)] {
		v.stderr.println("  " + view.Join(": ", one.label, v.line(one.verdict.Message)))
	}
	if len(open) > fewObjects {
		v.stderr.println(fmt.Sprintf("  and %d more", len(open)-fewObjects))
	}
}
