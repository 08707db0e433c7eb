package capture

import (
	"slices"
	"strings"

	"kpatch.io/kpatch/internal/apply/undo"
	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/patch/expand"
)

// This file tells what the object's patches have done to a field from what an edit has.

// hidesEdit reports whether a patch has merged into a list or string that had been edited, and so has become its only owner.
func (r *rewinder) hidesEdit(f field) bool {
	patched := slices.DeleteFunc(slices.Clone(r.Records), func(record *undo.Record) bool { return record.Field(f.path) == nil })
	isOnlyMerged := len(patched) > 0 && !slices.ContainsFunc(patched, func(record *undo.Record) bool {
		return record.ValuesMissing || record.Field(f.path).Intent != undo.Merge
	})
	if !isOnlyMerged || !r.HasManifest || r.IsPinned || !r.isEdit(r.unpatched().Owners[f.path], false) {
		return false
	}
	without := f
	without.live = fields.ValueAt(r.unpatched().Content, f.path)
	return !fields.Equal(r.withDefaults(without), without.live.Value) && !hasSameParts(r.withPatches(f), f.live)
}

// hasSameParts disregards the order of entries and lines, since that depends on when each patch came.
func hasSameParts(a, b fields.Cell) bool {
	partsOf := func(cell fields.Cell) []string {
		if text, isText := cell.Value.(string); isText {
			return slices.Sorted(strings.SplitSeq(text, "\n"))
		}
		parts := []string{}
		for _, entry := range cell.Entries() {
			parts = append(parts, fields.JSON(entry))
		}
		return slices.Sorted(slices.Values(parts))
	}
	parts := partsOf(a)
	return a.Equal(b) || len(parts) > 0 && slices.Equal(parts, partsOf(b))
}

// withPatches returns what the manifest has for a field, with the merges that patches have made in it.
func (r *rewinder) withPatches(f field) fields.Cell {
	value := fields.Cell{Present: f.declared.Present, Value: r.withDefaults(f)}
	for _, record := range r.Records {
		if patched := record.Field(f.path); patched != nil {
			value = mergedInto(value, patched)
		}
	}
	return value
}

func mergedInto(value fields.Cell, patched *undo.Field) fields.Cell {
	if patched.Text == nil {
		return fields.Overlay(patched.Edit, value, patched.Keys)
	}
	// An edit that no longer fits leaves the string as it is.
	value, _, _ = expand.TextEditor().Apply(patched.Text.Directive, value)
	return value
}

// earlierValue returns what the manifest, and then the object's patches, have given a field.
func (r *rewinder) earlierValue(f field) (value fields.Cell, isKnown bool) {
	value, isKnown = f.declared, r.HasManifest || f.inEdit
	for _, record := range r.Records {
		patched := record.Field(f.path)
		if patched == nil || !patched.Asked() {
			continue
		}
		r.Overridden = append(r.Overridden, record.Name)
		switch {
		case isKnown && (patched.Text != nil || patched.Edit != nil):
			value = mergedInto(value, patched)
		case patched.After.Value != nil || patched.Intent == undo.Remove && !patched.After.Present:
			value, isKnown = patched.After, true
		default:
			value, isKnown = fields.Cell{}, false
		}
	}
	return value, isKnown
}
