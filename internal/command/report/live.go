package report

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

	"kpatch.io/kpatch/internal/kinds/view"
	"kpatch.io/kpatch/internal/wait/readiness/verdict"
)

const (
	barWidth   = 10
	stateWidth = len(verdict.Progressing)
	// A narrower window drops the word for the state, which the symbol also gives, and a yet narrower one the bars.
	widthForStates = 90
	widthForBars   = 70
)

// liveView redraws a line for each object on a terminal. A wait that ends before the first tick shows nothing.
type liveView struct{ *printer }

func (v liveView) changed(*board, *row) {}

func (v liveView) left(*row) {}

func (v liveView) tick(b *board) { v.stderr.draw(v.frame(b, false)) }

func (v liveView) end(b *board) {
	if v.stderr.framed {
		v.stderr.println(strings.Join(v.frame(b, true), "\n"))
	}
}

// frame leaves the last column and row free, so that nothing wraps or scrolls.
func (v liveView) frame(b *board, final bool) []string {
	width, height := v.stderr.size()
	rows, hidden := b.fitting(max(height-2, 0))
	heading := "waiting "
	if final {
		heading = "waited "
	}
	lines := []string{"  " + view.Join(", ", b.turn, heading+clock(v.now().Sub(b.began))) + ": " + b.totals()}
	layout := columnsFor(rows, width)
	for _, one := range rows {
		lines = append(lines, v.rowLine(b, one, layout, final))
	}
	if len(hidden) > 0 && height > 2 {
		lines = append(lines, "  "+describeHidden(hidden))
	}
	return mapped(lines, func(line string) string { return cutLine(strings.TrimRight(line, " "), width-1) })
}

var cutNumber = regexp.MustCompile(`\d+…$`)

// cutLine leaves no part of a number at the cut, since the start of 137 reads as 1.
func cutLine(line string, width int) string {
	if ansi.StringWidth(line) <= width {
		return line
	}
	return cutNumber.ReplaceAllString(ansi.Truncate(line, width, "…"), "…")
}

// fitting returns all rows if there is room. Otherwise it returns the failed and the unfinished, and those of them that do not fit.
func (b *board) fitting(room int) (rows, hidden []*row) {
	if len(b.rows) <= room {
		return b.rows, nil
	}
	rows = slices.Concat(
		where(b.rows, func(r *row) bool { return r.state() == verdict.Failed }),
		oneOfEachContextFirst(where(b.rows, func(r *row) bool { return r.isOpen() && r.verdict.Obstacle != "" })),
		oneOfEachContextFirst(where(b.rows, func(r *row) bool { return r.isOpen() && r.verdict.Obstacle == "" })),
	)
	if len(rows) <= room {
		return rows, nil
	}
	room = max(room-1, 0)
	return rows[:room], rows[room:]
}

// oneOfEachContextFirst keeps one cluster with many objects from filling the window.
func oneOfEachContextFirst(rows []*row) []*row {
	var firsts, rest []*row
	for _, group := range groupBy(rows, func(one *row) string { return one.context }) {
		firsts, rest = append(firsts, group[0]), append(rest, group[1:]...)
	}
	return append(firsts, rest...)
}

// describeHidden reads "and 30 more, in 12 contexts".
func describeHidden(rows []*row) string {
	text := fmt.Sprintf("and %d more", len(rows))
	if rows[0].context != "" {
		text += ", in " + view.Counted(len(groupBy(rows, func(one *row) string { return one.context })), "context")
	}
	return text
}

// columns holds widths. A column that is not shown has none.
type columns struct{ context, name, state, count int }

func columnsFor(rows []*row, width int) columns {
	var c columns
	for _, one := range rows {
		c.context = max(c.context, min(ansi.StringWidth(one.context), width/5))
	}
	// The other columns are laid out as in a window that is so much narrower.
	if c.context > 0 {
		width -= max(c.context+1, barWidth+1)
	}
	for _, one := range rows {
		c.name = max(c.name, min(ansi.StringWidth(one.name), width*2/5))
		if width >= widthForBars {
			c.count = max(c.count, len(count(one.verdict)))
		}
	}
	if width >= widthForStates {
		c.state = stateWidth
	}
	return c
}

func (v liveView) rowLine(b *board, one *row, c columns, final bool) string {
	until := one.finished
	if one.isOpen() {
		until = v.now()
	}
	symbol, colour := look(one, v.now().Sub(b.began), final)
	cells := []string{v.stderr.paint(colour, symbol)}
	if c.context > 0 {
		cells = append(cells, fit(one.context, c.context))
	}
	cells = append(cells, fit(one.name, c.name))
	if c.state > 0 {
		cells = append(cells, v.stderr.paint(colour, fit(string(one.state()), c.state)))
	}
	if c.count > 0 {
		cells = append(cells, v.stderr.paint(colour, bar(one.verdict)), fit(count(one.verdict), c.count))
	}
	return strings.Join(append(cells, clock(until.Sub(b.began)), v.line(causeFirst(one.verdict))), " ")
}

// causeFirst words a verdict with its pod's problem where a narrow window does not cut it off.
func causeFirst(v verdict.Verdict) string {
	p := v.Culprit
	if p == nil {
		return v.Message
	}
	cause := view.Join(": ", p.Reason, p.Message)
	if p.ExitReason != "" {
		// OOMKilled says more than the CrashLoopBackOff that it has led to.
		cause = fmt.Sprintf("%s: exited with code %d (%s)", p.ExitReason, *p.ExitCode, p.Reason)
	}
	return cause + " (" + p.Subject() + "); " + v.Summary
}

func look(one *row, elapsed time.Duration, final bool) (symbol string, colour ansi.BasicColor) {
	switch one.state() {
	case verdict.Ready:
		return "✓", ansi.Green
	case verdict.Failed:
		return "✗", ansi.Red
	case verdict.Held, verdict.Unverified:
		return "!", ansi.Yellow
	}
	spinner := []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏")
	if symbol, colour = string(spinner[int(elapsed/tickInterval)%len(spinner)]), ansi.Cyan; final {
		symbol = "-"
	}
	if one.verdict.Obstacle != "" {
		colour = ansi.Yellow
	}
	return symbol, colour
}

func bar(verdict verdict.Verdict) string {
	if verdict.Total <= 0 {
		return strings.Repeat(" ", barWidth)
	}
	filled := int(min(max(barWidth*verdict.Done/verdict.Total, 0), barWidth))
	return strings.Repeat("█", filled) + strings.Repeat("░", barWidth-filled)
}

func count(verdict verdict.Verdict) string {
	if verdict.Total <= 0 {
		return ""
	}
	return fmt.Sprintf("%d/%d", verdict.Done, verdict.Total)
}

// fit pads a text to a width, or cuts its start: names differ at their ends.
func fit(text string, width int) string {
	if excess := ansi.StringWidth(text) - width; excess > 0 {
		text = ansi.TruncateLeft(text, excess+1, "…")
	}
	return text + strings.Repeat(" ", max(width-ansi.StringWidth(text), 0))
}
