package undo

import (
	"slices"

	"kpatch.io/kpatch/internal/kube/fields"
)

// Nothing shows whether a map or list is atomic while that is empty or absent. So two records can
// have one field in different forms, and a replay could not lead from one to the other.

// agreeOnForms gives such a field the form that another record is sure of. It changes the later records, and returns a copy of the reverted one.
func agreeOnForms(reverted *Record, later []*Record) *Record {
	reverted = reverted.clone()
	records := append([]*Record{reverted}, later...)
	for _, record := range records {
		record.dropEntriesOfValues()
		for i := range record.Fields {
			for _, other := range records {
				if sure := other.Field(record.Fields[i].Path); sure != nil && other != record {
					record.takeForm(&record.Fields[i], sure)
				}
			}
		}
	}
	return reverted
}

func (r *Record) takeForm(f, sure *Field) {
	isEmptyList := func(c fields.Cell) bool { return !c.Present || fields.Equal(c.Value, []any{}) }
	isFilledMap := func(c fields.Cell) bool { return len(copyOf(c.Value)) > 0 }
	switch {
	case f.Intent == Displace:
	case sure.Form == fields.List && f.Form == fields.Leaf && isEmptyList(f.Before) && isEmptyList(f.After):
		f.Form, f.Keys = fields.List, sure.Keys
	case sure.Form == fields.Leaf && f.Form == fields.Map && !f.IsValue() && len(r.beneath(f.Path)) == 0 && (isFilledMap(sure.Before) || isFilledMap(sure.After)):
		f.Form = fields.Leaf
		if f.Declared {
			f.DeclaredKeys = sure.DeclaredKeys
		}
		for _, cell := range []*fields.Cell{&f.Before, &f.After} {
			if cell.Present {
				cell.Value = map[string]any{}
			}
		}
	}
}

// dropEntriesOfValues is for the records of earlier releases. Those also have the entries of a free-form list that
// takes the place of a map, though such a list is atomic.
func (r *Record) dropEntriesOfValues() {
	r.Fields = slices.DeleteFunc(slices.Clone(r.Fields), func(f Field) bool {
		if !f.Path.IsEntry() {
			return false
		}
		list := r.Field(f.Path.Parent())
		return list != nil && list.Form == fields.Map
	})
}
