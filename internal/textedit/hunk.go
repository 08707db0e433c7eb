package textedit

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"kpatch.io/kpatch/internal/fields"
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
func hunksOf(before, after page) []hunk {
	var hunks []hunk
	copies := map[string]int{}
	countCopies := func(lines []string) int {
		block := blockOf(lines)
		key := strings.Join(block, "\n")
		if _, counted := copies[key]; !counted {
			copies[key] = len(after.find(block))
		}
		return copies[key]
	}
	for _, g := range gapsBetween(before, after) {
		removed := before[g.oldStart:g.oldEnd].texts()
		if g.start == g.end {
			hunks = append(hunks, after.hunkAt(g.start, g.end, hunk{Removed: removed, Copies: countCopies(removed)}))
		}
		for start, end := g.start, g.start; start < g.end; start, removed = end, nil {
			for end < g.end && after[end].rule == after[start].rule {
				end++
			}
			h := after.hunkAt(start, end, hunk{Rule: after[start].rule, Removed: removed})
			h.Copies = max(countCopies(h.Added)-1, 0)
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

func (p page) around(start, end int) string {
	var hashes strings.Builder
	above, below := start, end-1
	for range linesAround {
		above, below = p.skipBlank(above-1, -1), p.skipBlank(below+1, 1)
		hashes.WriteString(sum("^" + p.neighbour(above, -1))[:aroundDigits] + sum("^" + p.neighbour(below, 1))[:aroundDigits])
	}
	return hashes.String()
}

// strangersAround counts the lines near a place that are not those which a hunk had around it.
func (p page) strangersAround(h hunk, start, size int) int {
	found, strangers := p.around(start, start+size), 0
	for i := 0; i+aroundDigits <= min(len(found), len(h.Around)); i += aroundDigits {
		strangers += count(found[i:i+aroundDigits] != h.Around[i:i+aroundDigits])
	}
	return strangers
}

func (p page) neighbour(from, direction int) string {
	if at := p.skipBlank(from, direction); at >= 0 && at < len(p) {
		return clipped(p[at].trimmed)
	}
	return ""
}

// hunksBetween describes the difference between any two texts. Of the earlier hunks it keeps the places that rules hold in.
func hunksBetween(from, to string, earlier []hunk) []hunk {
	from, to = terminated(from), terminated(to)
	before := pageOf(from)
	var after page
	next := 0
	for _, edit := range udiff.Lines(from, to) {
		for ; next < len(before) && before[next].start < edit.End; next++ {
			if before[next].start < edit.Start {
				after = append(after, before[next])
			}
		}
		after = append(after, newLines(pageOf(edit.New).texts(), 0)...)
	}
	hunks := hunksOf(before, append(after, before[next:]...))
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
		if r.replaces != nil || len(own) == 0 || slices.ContainsFunc(own, func(h hunk) bool { return !p.hasBetweenNeighbours(h) }) {
			return i + 1
		}
	}
	return 0
}

// hasBetweenNeighbours reports whether a hunk's lines still stand after the line that was above them, and before the one below.
func (p page) hasBetweenNeighbours(h hunk) bool {
	block := blockOf(h.Added)
	is := func(neighbour string) func(line) bool {
		return func(l line) bool { return neighbour != "" && clipped(l.trimmed) == neighbour }
	}
	isAbove, isBelow := is(h.Above), is(h.Below)
	inPlace := !slices.ContainsFunc(p, isAbove)
	for at, l := range p {
		switch {
		case inPlace && p.has(block, at):
			return true
		case isAbove(l):
			inPlace = true
		case isBelow(l):
			inPlace = false
		}
	}
	return len(block) == 0
}

// undoLines takes the hunks of an edit out of a text.
func undoLines(edit *Edit, text string, overwrite bool) (string, []Part) {
	live := pageOf(text)
	u := lineUndo{page: live, gone: map[int]bool{}, back: map[int][]string{}, copies: map[string][]int{}}
	rules, _ := readRules(edit.Patch)
	var kept []Part
	for _, h := range edit.Hunks {
		switch {
		case h.Found:
		case len(h.Added) == 0:
			u.putBack(h)
		case u.takeOut(h):
		case overwrite:
			u.overwrite(h, rules)
		case len(u.find(blockOf(h.Removed))) == 0:
			kept = append(kept, h.part())
		}
	}
	undone := spliced(text, splicesBetween(text, live, u.result()))
	if exact, found := restored(text, edit.Originals); found && sameLines(exact, undone) {
		return exact, kept
	}
	return undone, kept
}

// sameLines reports whether two texts differ only in blank lines and outer spaces.
func sameLines(a, b string) bool {
	visible := func(text string) page {
		return slices.DeleteFunc(pageOf(text), func(l line) bool { return l.trimmed == "" })
	}
	return a == b || slices.EqualFunc(visible(a), visible(b), func(x, y line) bool { return x.trimmed == y.trimmed })
}

// lineUndo gathers what has to change in a page, by the indexes that the page has now.
type lineUndo struct {
	page
	gone map[int]bool
	// back holds the lines that return, before the line with that index.
	back map[int][]string
	// shift is how far the last hunk had moved, which is where to look for the next.
	shift  int
	copies map[string][]int
}

func (u *lineUndo) find(block []string) []int {
	key := strings.Join(block, "\n")
	if _, searched := u.copies[key]; !searched {
		u.copies[key] = u.page.find(block)
	}
	return u.copies[key]
}

// fit scores how well a run of lines has a hunk's neighbours.
func (u *lineUndo) fit(h hunk, start, size int) int {
	return sideScore(u.neighbour(start-1, -1), h.Above) + sideScore(u.neighbour(start+size, 1), h.Below)
}

// nearest picks the place that looks most like the hunk's own.
func (u *lineUndo) nearest(h hunk, places []int, size int) int {
	expected := h.Index + u.shift
	best := slices.MinFunc(places, func(a, b int) int {
		fitA, fitB := u.fit(h, a, size), u.fit(h, b, size)
		if fitA != fitB || fitA == 0 {
			return cmp.Or(fitB-fitA, distance(a, expected)-distance(b, expected))
		}
		return cmp.Or(u.strangersAround(h, a, size)-u.strangersAround(h, b, size), distance(a, expected)-distance(b, expected))
	})
	u.shift = best - h.Index
	return best
}

// takeOut removes the lines that a hunk added, or reports false if they are not there.
func (u *lineUndo) takeOut(h hunk) bool {
	block := blockOf(h.Added)
	if len(block) == 0 {
		return true
	}
	all := u.find(block)
	places := slices.DeleteFunc(slices.Clone(all), func(at int) bool { return u.gone[at] })
	if expected := h.Index + u.shift; u.has(block, expected) && !u.gone[expected] {
		// Copies of a block can overlap, and then the search passes over some.
		places = append(places, expected)
	}
	if len(places) == 0 {
		return false
	}
	start := u.nearest(h, places, len(block))
	if len(all) <= h.Copies && u.fit(h, start, len(block)) < bothSides {
		return false
	}
	end := start + len(block)
	leading := slices.IndexFunc(h.Added, func(text string) bool { return strings.TrimSpace(text) != "" })
	start = max(start-leading, u.skipBlank(start-1, -1)+1)
	end = min(end+len(h.Added)-len(block)-leading, u.skipBlank(end, 1))
	for i := start; i < end; i++ {
		u.gone[i] = true
	}
	u.back[start] = append(u.back[start], h.Removed...)
	return true
}

// putBack returns the lines that a hunk removed, unless somebody has done so.
func (u *lineUndo) putBack(h hunk) {
	if len(u.find(blockOf(h.Removed))) > h.Copies {
		return
	}
	at := h.Index + u.shift
	if at < 0 || at > len(u.page) || u.fit(h, at, 0) < bothSides || u.strangersAround(h, at, 0) > 0 {
		places := make([]int, len(u.page)+1)
		for i := range places {
			places[i] = i
		}
		at = u.nearest(h, places, 0)
	}
	u.back[at] = append(u.back[at], h.Removed...)
}

// overwrite undoes a hunk whose lines somebody has changed. What they became is known only if the rule says what it replaces.
func (u *lineUndo) overwrite(h hunk, rules []rule) {
	var matches []int
	if h.Rule > 0 && h.Rule <= len(rules) && rules[h.Rule-1].replaces != nil {
		matches = u.matching(rules[h.Rule-1].replaces)
	}
	if len(matches) == 1 {
		u.gone[matches[0]], u.back[matches[0]] = true, h.Removed
		return
	}
	h.Copies = 0
	u.putBack(h)
}

func (u *lineUndo) result() page {
	result := make(page, 0, len(u.page))
	for i, l := range u.page {
		if result = append(result, newLines(u.back[i], 0)...); !u.gone[i] {
			result = append(result, l)
		}
	}
	return append(result, newLines(u.back[len(u.page)], 0)...)
}
