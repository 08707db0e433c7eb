package textedit

import (
	"slices"
	"strings"

	"kpatch.io/kpatch/internal/kube/fields"
)

// Reverted is a string without an edit.
type Reverted struct {
	Value fields.Cell
	// Kept holds the parts that stay because somebody has changed them since. One with no path stands for a text that cannot be read.
	Kept  []Part
	Later []Redone
}

// Redone is a later edit, and the string around it, as they would be if the reverted edit had never been made.
type Redone struct {
	Edit          *Edit
	Before, After fields.Cell
	// Inherits is set when it needs some of the reverted edit, and has taken that over.
	Inherits bool
}

// Revert takes an edit out of a string. later holds the edits that were made after it, oldest first.
// With overwrite, a part that somebody has changed since gets its earlier value too.
func (e Editor) Revert(edit *Edit, live fields.Cell, later []*Edit, overwrite bool) Reverted {
	// The string as each later edit found it, and last as it is.
	versions := make([]fields.Cell, len(later)+1)
	versions[len(later)] = live
	for i, other := range slices.Backward(later) {
		versions[i], _ = other.undo(versions[i+1], false)
	}
	var result Reverted
	result.Value, result.Kept = edit.undo(versions[0], overwrite)
	for i, other := range later {
		direct, _ := edit.undo(versions[i+1], overwrite)
		redone := Redone{Before: result.Value, Inherits: !e.Holds(other, direct) && e.Holds(other, versions[i+1])}
		redone.After, redone.Edit = e.redo(other, versionsAround{found: versions[i], left: versions[i+1], base: result.Value, direct: direct})
		result.Value, result.Later = redone.After, append(result.Later, redone)
	}
	return result
}

// versionsAround holds the versions of a string around a later edit.
type versionsAround struct {
	// found and left are the string before and after that edit.
	found, left fields.Cell
	// base is found without the reverted edit, and direct is left with the reverted edit simply taken out.
	base, direct fields.Cell
}

// redo puts a later edit back on a string from which an earlier one has gone.
func (e Editor) redo(edit *Edit, v versionsAround) (fields.Cell, *Edit) {
	replayed, replayedEdit, err := e.Apply(edit.Directive, v.base)
	// Applying the directive again is exact, but it would move or respell what somebody has rewritten since.
	if again, _, againErr := e.Apply(edit.Directive, v.found); err == nil && againErr == nil && again.Equal(v.left) {
		return replayed, replayedEdit
	}
	held := e.Holds(edit, v.left)
	if independent, found := edit.rebase(v.base, v.direct); found && (!held || e.Holds(edit, v.direct)) {
		return v.direct, independent
	}
	if held && err == nil {
		return replayed, replayedEdit
	}
	// The directive builds on the reverted edit, so it takes over what remains of that edit.
	return v.direct, edit.Between(v.base, v.direct)
}

// Keep reports whether an edit holds in live, and is all that tells live from base. It returns the edit as it leads from one to the other.
func (e Editor) Keep(edit *Edit, base, live fields.Cell) (*Edit, bool) {
	if !live.Present || !e.Holds(edit, live) {
		return nil, false
	}
	return edit.rebase(base, live)
}

// rebase gives an edit the bytes of other strings around it, if taking it out of after gives the meaning of before.
func (edit *Edit) rebase(before, after fields.Cell) (*Edit, bool) {
	if without, _ := edit.undo(after, false); !edit.equivalent(without, before) {
		return nil, false
	}
	from, _ := edit.textIn(before)
	to, _ := edit.textIn(after)
	rebased := *edit
	rebased.Created, rebased.Originals = !before.Present && after.Present, originalsOf(from, to, differences(from, to))
	return &rebased, true
}

// undo takes the edit out of a string, part by part.
func (edit *Edit) undo(live fields.Cell, overwrite bool) (fields.Cell, []Part) {
	if !live.Present || edit.Change == nil && len(edit.Parts()) == 0 {
		return live, nil
	}
	text, err := edit.textIn(live)
	var undone string
	var kept []Part
	switch {
	case err != nil:
	case edit.Format.isByLine():
		undone, kept = undoLines(edit, text, overwrite)
	default:
		undone, kept, err = undoTree(edit, text, overwrite)
	}
	switch {
	case err != nil:
		return live, []Part{{}}
	case edit.Created && strings.TrimSpace(undone) == "":
		return fields.Cell{}, kept
	case undone == text:
		return live, kept
	}
	return edit.cellFor(undone, live), kept
}

// equivalent reports whether two strings differ in spelling at most.
func (d Directive) equivalent(a, b fields.Cell) bool {
	first, _ := d.textIn(a)
	second, _ := d.textIn(b)
	if first == second || d.Format.isByLine() {
		return sameLines(first, second)
	}
	one, err := parse(d, first)
	return err == nil && parsesAs(d, second, one.tree())
}

// Between returns this edit's directive with an inverse that leads from after to before.
func (edit *Edit) Between(before, after fields.Cell) *Edit {
	from, _ := edit.textIn(before)
	to, _ := edit.textIn(after)
	splices := differences(from, to)
	made := &Edit{Directive: edit.Directive, Created: !before.Present && after.Present, Originals: originalsOf(from, to, splices)}
	if edit.Format.isByLine() {
		made.Hunks = hunksBetween(from, to, edit.Hunks)
		return made
	}
	old, oldErr := parse(edit.Directive, from)
	changed, changedErr := parse(edit.Directive, to)
	if oldErr != nil || changedErr != nil {
		return edit
	}
	made.Change = differ{}.compare(old.tree(), changed.tree(), edit.guide())
	return made
}
