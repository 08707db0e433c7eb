package textedit

import (
	"slices"
	"strings"

	"kpatch.io/kpatch/internal/fields"
)

// Part is a piece of an edit that a revert leaves, because somebody has changed it since.
type Part struct {
	// Path can follow the string's own path. It is empty for the whole string.
	Path string
	// Before is what stood there before the edit.
	Before fields.Cell
}

// Reverted is a string without an edit.
type Reverted struct {
	Value fields.Cell
	Kept  []Part
	// Later holds the later edits, as they would be if the reverted one had never been made.
	Later []*Edit
	// Heirs are the indexes of the later edits that need some of the reverted one, and have taken that over.
	Heirs []int
}

// Revert takes an edit out of a string. later holds the edits that were made after it, oldest first.
// With overwrite, a part that somebody has changed since gets its earlier value too.
func (e Editor) Revert(edit *Edit, live fields.Cell, later []*Edit, overwrite bool) Reverted {
	// The string as each later edit found it, and last as it is.
	versions := make([]fields.Cell, len(later)+1)
	versions[len(later)] = live
	for i, other := range slices.Backward(later) {
		versions[i], _ = e.undo(other, versions[i+1], false)
	}
	var result Reverted
	result.Value, result.Kept = e.undo(edit, versions[0], overwrite)
	for i, other := range later {
		direct, _ := e.undo(edit, versions[i+1], overwrite)
		if e.Holds(other, versions[i+1]) && !e.Holds(other, direct) {
			result.Heirs = append(result.Heirs, i)
		}
		result.Value, other = e.redo(other, restacking{found: versions[i], left: versions[i+1], base: result.Value, direct: direct})
		result.Later = append(result.Later, other)
	}
	return result
}

// restacking holds the versions of a string around a later edit: as that edit found it and left it,
// and the same two with the reverted edit taken out.
type restacking struct {
	found, left  fields.Cell
	base, direct fields.Cell
}

// redo puts a later edit back on a string from which an earlier one has gone.
func (e Editor) redo(edit *Edit, v restacking) (fields.Cell, *Edit) {
	replayed, replayedEdit, err := e.Apply(edit.Directive, v.base)
	// Applying the directive again is exact, but it would move or respell what somebody has rewritten since.
	if again, _, againErr := e.Apply(edit.Directive, v.found); err == nil && againErr == nil && again.Equal(v.left) {
		return replayed, replayedEdit
	}
	held := e.Holds(edit, v.left)
	if without, _ := e.undo(edit, v.direct, false); edit.meansTheSame(without, v.base) && (!held || e.Holds(edit, v.direct)) {
		independent, fresh := *edit, edit.between(v.base, v.direct)
		independent.Created, independent.Originals = fresh.Created, fresh.Originals
		return v.direct, &independent
	}
	if held && err == nil {
		return replayed, replayedEdit
	}
	// The directive builds on the reverted edit, so what remains of that goes with this one.
	return v.direct, edit.between(v.base, v.direct)
}

// undo takes one edit out of a string, part by part.
func (e Editor) undo(edit *Edit, live fields.Cell, overwrite bool) (fields.Cell, []Part) {
	if !live.Present || edit.Change == nil && len(edit.Paths()) == 0 {
		return live, nil
	}
	text, err := edit.open(live)
	var undone string
	var kept []Part
	switch {
	case err != nil:
	case edit.Format == Lines:
		undone, kept = undoLines(edit, text, overwrite)
	default:
		undone, kept, err = e.undoTree(edit, text, overwrite)
	}
	switch {
	case err != nil:
		return live, []Part{{}}
	case edit.Created && strings.TrimSpace(undone) == "":
		return fields.Cell{}, kept
	case undone == text:
		return live, kept
	}
	return edit.close(undone, live), kept
}

// meansTheSame reports whether two strings differ in spelling at most.
func (d Directive) meansTheSame(a, b fields.Cell) bool {
	first, _ := d.open(a)
	second, _ := d.open(b)
	if first == second || d.Format == Lines {
		return sameLines(first, second)
	}
	one, err := parse(d.Format, first)
	return err == nil && reads(d.Format, second, one.tree())
}

// between returns this edit's directive with an inverse that leads from after to before.
func (edit *Edit) between(before, after fields.Cell) *Edit {
	from, _ := edit.open(before)
	to, _ := edit.open(after)
	splices := differences(from, to)
	made := &Edit{Directive: edit.Directive, Created: !before.Present && after.Present, Originals: originalsOf(from, to, splices)}
	if edit.Format == Lines {
		made.Hunks = hunksBetween(from, to, edit.Hunks)
		return made
	}
	old, oldErr := parse(edit.Format, from)
	changed, changedErr := parse(edit.Format, to)
	if oldErr != nil || changedErr != nil {
		return edit
	}
	made.Change = differ{}.compare(old.tree(), changed.tree(), guideOf(edit.Patch))
	return made
}
