package planner

import (
	"fmt"
	"slices"
	"strings"

	"kpatch.io/kpatch/internal/apply/undo"
	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/patch/expand"
	"kpatch.io/kpatch/internal/patch/textedit"
)

// This file is about strings that a patch edits with $yaml, $json or $lines.

func textAt(record *undo.Record, path fields.Path) *textedit.Edit {
	if record == nil || record.Field(path) == nil {
		return nil
	}
	return record.Field(path).Text
}

// textsAround returns a string as it would be without an edit, and with it. The record has only their hashes.
func textsAround(edit *textedit.Edit, live fields.Cell) (without, with fields.Cell) {
	editor := expand.TextEditor()
	without = editor.Revert(edit, live, nil, true).Value
	if editor.Holds(edit, live) {
		return without, live
	}
	// A directive that no longer fits leaves the string as it is.
	with, _, _ = editor.Apply(edit.Directive, without)
	return without, with
}

// changedInside lists the paths inside a string that a step changes, which is all that may be shown of a Secret.
func (p Plan) changedInside(step *Step, path fields.Path) string {
	var before, after []textedit.Part
	if edit := textAt(p.Before.Record(step.Identity.Manager), path); edit != nil {
		before = edit.Parts()
	}
	if edit := textAt(p.After.Record(step.Identity.Manager), path); edit != nil {
		after = edit.Parts()
	}
	isIn := func(parts []textedit.Part) func(textedit.Part) bool {
		return func(part textedit.Part) bool {
			return slices.ContainsFunc(parts, func(other textedit.Part) bool { return fields.Equal(part, other) })
		}
	}
	changed := slices.Concat(slices.DeleteFunc(slices.Clone(after), isIn(before)), slices.DeleteFunc(slices.Clone(before), isIn(after)))
	if len(changed) == 0 {
		// The same edit is made again, after somebody has undone it.
		changed = after
	}
	var paths []string
	for _, part := range changed {
		if len(paths) <= listedPaths && !slices.Contains(paths, part.Path) {
			paths = append(paths, part.Path)
		}
	}
	return listUpTo(paths)
}

func listUpTo(items []string) string {
	if len(items) > listedPaths {
		return strings.Join(items[:listedPaths], ", ") + " and more"
	}
	return strings.Join(items, ", ")
}

// partsBefore says what the parts of an edited string were before the patch.
func partsBefore(s Snapshot, kept undo.KeptField) string {
	var parts []string
	for _, part := range kept.Parts[:min(len(kept.Parts), listedPaths+1)] {
		was := "was not there"
		if part.Before.Present {
			was = "was " + showUpTo(s.masked(kept.Path, part.Before), keptValue)
		}
		if part.Path == "" {
			return "; it can no longer be read as the patch did"
		}
		parts = append(parts, fmt.Sprintf("%s %s", part.Path, was))
	}
	return "; before the patch, " + listUpTo(parts)
}
