package report

import (
	"fmt"

	"github.com/charmbracelet/x/ansi"

	"kpatch.io/kpatch/internal/fleet"
	"kpatch.io/kpatch/internal/wait/readiness/verdict"
)

// shownRepeats is for how many objects one warning, note or error is spelt out.
const shownRepeats = 5

// remark is a warning or a note, apart from what it is about.
type remark struct{ level, text string }

type remarks struct {
	seen   map[fleet.Warning]bool
	counts map[remark]int
	// repeated lists those that passed shownRepeats.
	repeated []remark
}

// admit counts a remark, and reports whether to print it.
func (s *remarks) admit(level string, about fleet.Warning) bool {
	if s.seen == nil {
		s.seen, s.counts = map[fleet.Warning]bool{}, map[remark]int{}
	}
	if s.seen[about] {
		return false
	}
	key := remark{level, about.Text}
	s.seen[about] = true
	if s.counts[key]++; s.counts[key] == shownRepeats+1 {
		s.repeated = append(s.repeated, key)
	}
	return s.counts[key] <= shownRepeats
}

// Warn prints a warning, once.
func (r *Reporter) Warn(warning fleet.Warning) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.printRemark("warning", warning)
}

func (r *Reporter) printRemark(level string, about fleet.Warning) {
	if !r.Quiet && r.remarks.admit(level, about) {
		r.printLevelled(level, joinParts(": ", oneLine(about.At.String()), r.label(about.Context, about.Ref), r.block(about.Text)))
	}
}

func (r *Reporter) printNotes(results []*fleet.Result) {
	for _, result := range results {
		if result.Err == nil && (result.State == verdict.Held || result.State == verdict.Unverified) {
			r.printRemark("note", fleet.Warning{Context: result.Context, Ref: result.Ref, Text: joinParts(": ", string(result.State), result.Message)})
		}
		for _, note := range result.Notes {
			r.printRemark("note", fleet.Warning{Context: result.Context, Ref: result.Ref, Text: note})
		}
	}
}

func (r *Reporter) printRepeats() {
	for _, repeat := range r.remarks.repeated {
		r.printLevelled(repeat.level, fmt.Sprintf("and for %d more: %s", r.remarks.counts[repeat]-shownRepeats, r.block(repeat.text)))
	}
}

func (r *Reporter) printLevelled(level, safeText string) {
	colour := map[string]ansi.BasicColor{"error": ansi.Red, "warning": ansi.Yellow, "note": ansi.Cyan}[level]
	r.stderr.println(r.stderr.paint(colour, level+":") + " " + hang(safeText, "  "))
}
