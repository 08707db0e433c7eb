package textedit

import (
	"cmp"
	"slices"
	"strings"
)

// undoLines takes the hunks of an edit out of a text.
func undoLines(edit *Edit, text string, overwrite bool) (string, []Part) {
	live := pageOf(text)
	u := lineUndo{page: live, gone: map[int]bool{}, back: map[int][]string{}, copiesOf: live.finder()}
	u.rules, _ = readRules(edit.Patch)
	var kept []Part
	for _, h := range edit.Hunks {
		switch {
		case h.Found:
		case len(h.Added) == 0:
			u.putBack(h)
		case u.takeOut(h):
		case overwrite:
			u.overwrite(h)
		case len(u.copiesOf(h.Removed)) == 0:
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
	rules []rule
	gone  map[int]bool
	// back holds the lines that return, before the line with that index.
	back map[int][]string
	// shift is how far the last hunk had moved, which is where to look for the next.
	shift    int
	copiesOf func(lines []string) []int
}

// ruleOf returns the rule that gave a hunk, or an empty one.
func (u *lineUndo) ruleOf(h hunk) rule {
	if h.Rule < 1 || h.Rule > len(u.rules) {
		return rule{}
	}
	return u.rules[h.Rule-1]
}

// fit scores how well a run of lines has a hunk's neighbours.
func (u *lineUndo) fit(h hunk, start, size int) int {
	return sideScore(u.neighbour(start-1, -1) == h.Above, h.Above) + sideScore(u.neighbour(start+size, 1) == h.Below, h.Below)
}

// nearest picks the place that looks most like the hunk's own.
func (u *lineUndo) nearest(h hunk, places []int, size int) int {
	expected := h.Index + u.shift
	best := slices.MinFunc(places, func(a, b int) int {
		fitA, fitB := u.fit(h, a, size), u.fit(h, b, size)
		if fitA != fitB || fitA == 0 {
			return cmp.Or(fitB-fitA, distance(a, expected)-distance(b, expected))
		}
		return cmp.Or(u.changedLinesAround(h, a, size)-u.changedLinesAround(h, b, size), distance(a, expected)-distance(b, expected))
	})
	u.shift = best - h.Index
	return best
}

// inScope drops the places outside the block that a hunk's rule is limited to, as long as the text still has that block.
func (u *lineUndo) inScope(h hunk, places []int) []int {
	scope, fault := u.scope(u.ruleOf(h))
	return slices.DeleteFunc(places, func(at int) bool { return fault == nil && (at < scope.start || at >= scope.end) })
}

// takeOut removes the lines that a hunk added, or reports false if they are not there.
func (u *lineUndo) takeOut(h hunk) bool {
	trimmed := trimLines(h.Added)
	if len(trimmed) == 0 {
		return true
	}
	all := u.copiesOf(h.Added)
	places := slices.DeleteFunc(slices.Clone(all), func(at int) bool { return u.gone[at] })
	if expected := h.Index + u.shift; u.has(trimmed, expected) && !u.gone[expected] {
		// Copies of a text can overlap, and then the search passes over some.
		places = append(places, expected)
	}
	if places = u.inScope(h, places); len(places) == 0 {
		return false
	}
	start := u.nearest(h, places, len(trimmed))
	if len(all) <= h.Copies && u.fit(h, start, len(trimmed)) < bothSides {
		return false
	}
	// The blank lines that the hunk added around its text go too, as far as they are still there.
	end := start + len(trimmed)
	leading := slices.IndexFunc(h.Added, func(text string) bool { return strings.TrimSpace(text) != "" })
	start = max(start-leading, u.skipBlank(start-1, -1)+1)
	end = min(end+len(h.Added)-len(trimmed)-leading, u.skipBlank(end, 1))
	for i := start; i < end; i++ {
		u.gone[i] = true
	}
	u.back[start] = append(u.back[start], h.Removed...)
	return true
}

// putBack returns the lines that a hunk removed, unless somebody has done so.
func (u *lineUndo) putBack(h hunk) {
	if len(u.copiesOf(h.Removed)) > h.Copies {
		return
	}
	at := h.Index + u.shift
	if at < 0 || at > len(u.page) || u.fit(h, at, 0) < bothSides || u.changedLinesAround(h, at, 0) > 0 {
		places := make([]int, len(u.page)+1)
		for i := range places {
			places[i] = i
		}
		at = u.nearest(h, places, 0)
	}
	u.back[at] = append(u.back[at], h.Removed...)
}

// overwrite undoes a hunk whose lines somebody has changed. What they became is known only if the rule says what it replaces.
func (u *lineUndo) overwrite(h hunk) {
	if replaces := u.ruleOf(h).replaces; replaces != nil {
		if matches := u.inScope(h, u.matching(replaces)); len(matches) == 1 {
			u.gone[matches[0]], u.back[matches[0]] = true, h.Removed
			return
		}
	}
	h.Copies = 0
	u.putBack(h)
}

func (u *lineUndo) result() page {
	result := make(page, 0, len(u.page))
	for i, l := range u.page {
		result = append(result, newLines(u.back[i], 0)...)
		if !u.gone[i] {
			result = append(result, l)
		}
	}
	return append(result, newLines(u.back[len(u.page)], 0)...)
}
