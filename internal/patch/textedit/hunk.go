package textedit

import (
	"fmt"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff/lcs"

	"kpatch.io/kpatch/internal/kube/fields"
)

// hunk is a run of lines that $lines added, removed or replaced.
type hunk struct {
	// Rule is the entry that gave Added, from 1.
	Rule    int      `json:"rule,omitempty"`
	Added   []string `json:"added,omitempty"`
	Removed []string `json:"removed,omitempty"`
	// Found is set when Added was there already. The hunk then only remembers its place.
	Found bool `json:"found,omitempty"`
	// Index is the number of lines above it. Above and Below start the nearest lines that are not blank, and are empty at the ends of the text.
	Index int    `json:"index"`
	Above string `json:"above,omitempty"`
	Below string `json:"below,omitempty"`
	// Around has a short hash of each of the next few such lines, above and below in turn. It tells apart places between equal lines, such as braces.
	Around string `json:"around,omitempty"`
	// Copies counts the other places that had the same lines: those of Added, or with none those of Removed.
	Copies int `json:"copies,omitempty"`
}

func (h hunk) part() Part {
	joined := func(lines []string) fields.Cell {
		if len(lines) == 0 {
			return fields.Cell{}
		}
		return fields.Holding(strings.Join(lines, "\n"))
	}
	return Part{Path: fmt.Sprintf("[line %d]", h.Index+1), Before: joined(h.Removed), After: joined(h.Added)}
}

// hunksOf describes how a page was edited. The text of each rule is a hunk of its own, since others may write between two.
func hunksOf(before, after page, diffs []lcs.Diff) []hunk {
	var hunks []hunk
	copiesOf := after.finder()
	for _, d := range diffs {
		removed := before[d.Start:d.End].texts()
		if d.ReplStart == d.ReplEnd {
			hunks = append(hunks, after.hunkAt(d.ReplStart, d.ReplEnd, hunk{Removed: removed, Copies: len(copiesOf(removed))}))
		}
		for start, end := d.ReplStart, d.ReplStart; start < d.ReplEnd; start, removed = end, nil {
			for end < d.ReplEnd && after[end].rule == after[start].rule {
				end++
			}
			h := after.hunkAt(start, end, hunk{Rule: after[start].rule, Removed: removed})
			h.Copies = max(len(copiesOf(h.Added))-1, 0)
			hunks = append(hunks, h)
		}
	}
	return hunks
}

// hunkAt completes a hunk with some lines of the page, and their place.
func (p page) hunkAt(start, end int, h hunk) hunk {
	h.Added, h.Index, h.Above, h.Below = p[start:end].texts(), start, p.neighbour(start-1, -1), p.neighbour(end, 1)
	h.Around = p.around(start, end)
	return h
}

const (
	// A hunk remembers this many lines on either side, by this many digits each.
	linesAround  = 5
	aroundDigits = 3
)

// around returns the Around of a hunk in this place.
func (p page) around(start, end int) string {
	var hashes strings.Builder
	above, below := start, end-1
	for range linesAround {
		above, below = p.skipBlank(above-1, -1), p.skipBlank(below+1, 1)
		hashes.WriteString(shortHash("^" + p.neighbour(above, -1))[:aroundDigits] + shortHash("^" + p.neighbour(below, 1))[:aroundDigits])
	}
	return hashes.String()
}

// changedLinesAround counts the lines near a place that are not those which a hunk had around it.
func (p page) changedLinesAround(h hunk, start, size int) int {
	found, changed := p.around(start, start+size), 0
	for i := 0; i+aroundDigits <= min(len(found), len(h.Around)); i += aroundDigits {
		changed += oneIf(found[i:i+aroundDigits] != h.Around[i:i+aroundDigits])
	}
	return changed
}

// neighbour returns as much of the nearest line that is not blank as a hunk stores.
func (p page) neighbour(from, direction int) string {
	return clipped(p.nextVisible(from, direction).trimmed)
}

// hunksBetween describes the difference between any two texts. Of the earlier hunks it keeps the places that rules hold in.
func hunksBetween(from, to string, earlier []hunk) []hunk {
	from, to = terminated(from), terminated(to)
	diffs := lcs.DiffLines(slices.Collect(strings.Lines(from)), slices.Collect(strings.Lines(to)))
	hunks := hunksOf(pageOf(from), pageOf(to), diffs)
	for _, h := range earlier {
		if h.Rule > 0 {
			h.Found, h.Removed = true, nil
			hunks = append(hunks, h)
		}
	}
	return hunks
}

func linesHold(edit *Edit, text string) bool {
	rules, err := readRules(edit.Patch)
	return err == nil && brokenRule(rules, edit.Hunks, pageOf(text)) == 0
}

// brokenRule returns the first rule, from 1, that a page does not follow, or 0. A text that was placed beside a line
// still counts when others have since put theirs between the two. Otherwise two patches with one anchor could never both hold.
func brokenRule(rules []rule, hunks []hunk, p page) int {
	for i, r := range rules {
		if step, fault := p.plan(rules, i); fault == nil && step.isIdle() {
			continue
		}
		own := slices.DeleteFunc(slices.Clone(hunks), func(h hunk) bool { return h.Rule != i+1 })
		scope, fault := p.scope(r)
		if fault != nil || r.replaces != nil || len(own) == 0 || slices.ContainsFunc(own, func(h hunk) bool { return !p[scope.start:scope.end].hasBetweenNeighbours(h) }) {
			return i + 1
		}
	}
	return 0
}

// hasBetweenNeighbours reports whether a hunk's lines still stand after the line that was above them, and before the one below.
func (p page) hasBetweenNeighbours(h hunk) bool {
	trimmed := trimLines(h.Added)
	is := func(neighbour string) func(line) bool {
		return func(l line) bool { return neighbour != "" && clipped(l.trimmed) == neighbour }
	}
	isAbove, isBelow := is(h.Above), is(h.Below)
	inPlace := !slices.ContainsFunc(p, isAbove)
	for at, l := range p {
		switch {
		case inPlace && p.has(trimmed, at):
			return true
		case isAbove(l):
			inPlace = true
		case isBelow(l):
			inPlace = false
		}
	}
	return len(trimmed) == 0
}
