package planner

import (
	"kpatch.io/kpatch/internal/apply/undo"
	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/kube/object"
)

// PatchedField is one field that a patch names: as it was, as the patch left it, and as it is. A Secret's values are masked.
type PatchedField struct {
	Path                  string
	Earlier, Wanted, Live fields.Cell
	// EarlierUnknown and WantedUnknown are set where the record does not have the value.
	EarlierUnknown, WantedUnknown bool
	// Managers own the field now.
	Managers []string
}

// PatchedFields lists the fields of a step of an Inspection. Of a map or list entry that the patch removed, it gives the whole.
func (p Plan) PatchedFields(step *Step) []PatchedField {
	if step.Record == nil {
		return nil
	}
	var listed []PatchedField
	var last fields.Path
	for _, f := range step.Record.Fields {
		isWhole := f.Form == fields.Leaf || f.Intent == undo.Remove || f.IsValue()
		switch {
		case !f.Asked() || !isWhole || f.Path.IsKey() || last != "" && f.Path.Within(last):
		case f.Text != nil && len(f.Text.Parts()) > 0:
			listed = append(listed, p.patchedParts(f)...)
		default:
			listed, last = append(listed, p.patchedField(step.Record, f)), f.Path
		}
	}
	return listed
}

// patchedParts lists the places that a patch has edited inside a string. Once the edit no longer holds, the live value is the whole string.
func (p Plan) patchedParts(f undo.Field) []PatchedField {
	var listed []PatchedField
	d, holds := p.display(), f.HoldsIn(p.Before.Content)
	for _, part := range f.Text.Parts() {
		live := part.After
		if !holds {
			live = fields.ValueAt(p.Before.Content, f.Path)
		}
		listed = append(listed, PatchedField{
			Path:    f.Path.String() + " " + part.Path,
			Earlier: d.masked(f.Path, part.Before), Wanted: d.masked(f.Path, part.After), Live: d.masked(f.Path, live),
			Managers: p.Before.Owners[f.Path].Managers(),
		})
	}
	return listed
}

func (p Plan) patchedField(record *undo.Record, f undo.Field) PatchedField {
	live := fields.ValueAt(p.Before.Content, f.Path)
	earlier, known := record.ValueBefore(f.Path)
	if f.Text != nil && live.Present {
		earlier, f.After = textsAround(f.Text, live)
		known = true
	}
	shown := func(cell fields.Cell) fields.Cell {
		switch {
		case cell.Sum == "":
		case cell.Equal(live):
			cell = live
		case p.display().masks():
			// A hash would let a reader test guesses.
			return fields.Holding(object.Mask)
		}
		return p.display().masked(f.Path, cell)
	}
	return PatchedField{
		Path: f.Path.String(), Earlier: shown(earlier), Wanted: shown(f.After), Live: shown(live),
		EarlierUnknown: f.Unknown || !known && earlier.Sum == "", WantedUnknown: record.ValuesMissing && f.Intent != undo.Remove || record.Lost,
		Managers: p.Before.Owners.Within(f.Path).Managers(),
	}
}
