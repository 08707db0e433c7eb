package textedit

import (
	"slices"
	"strings"

	"kpatch.io/kpatch/internal/kube/fields"
)

// KeepPlaces moves the lines that a directive has added to base, which has given next, to where the patch's earlier edit stands in live.
// It returns the string and the edit that leads to it, or false if nothing moves.
func (e Editor) KeepPlaces(earlier *Edit, directive Directive, base, live, next fields.Cell) (fields.Cell, *Edit, bool) {
	anew, _, err := e.Apply(earlier.Directive, base)
	if err != nil || anew.Equal(live) {
		return next, nil, false
	}
	linesOf := func(cell fields.Cell) []string {
		text, _ := directive.textIn(cell)
		return slices.Collect(strings.Lines(terminated(text)))
	}
	cellOf := func(lines []string) fields.Cell {
		text := strings.Join(lines, "")
		if unmoved, _ := directive.textIn(next); unmoved != terminated(unmoved) {
			text = withoutLineBreak(text)
		}
		return directive.cellFor(text, next)
	}
	opensSection := func(line string) bool { return sectionHeader.MatchString(strings.TrimSpace(line)) }
	versions := fields.Versions[string]{Base: linesOf(base), Live: linesOf(live), Anew: linesOf(anew), Next: linesOf(next), OpensScope: opensSection}
	placing, moves := versions.KeepPlaces()
	if !moves {
		return next, nil, false
	}
	// This is the edit as it would have been made before the others came.
	patched, edit, err := e.Apply(directive, cellOf(placing.Base))
	if err != nil || !patched.Equal(cellOf(placing.Patched)) {
		return next, nil, false
	}
	placed := cellOf(placing.Entries)
	edit, holds := e.Keep(edit, base, placed)
	return placed, edit, holds
}
