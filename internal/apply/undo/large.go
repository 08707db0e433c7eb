package undo

import (
	"slices"

	"kpatch.io/kpatch/internal/kube/fields"
)

// A record grows with the change, and not with the list around it. So of a large list or map it stores a hash and the
// difference, and both versions are worked out again from the value that the object has.

// largeValue is how many bytes of JSON a list or map may have, and still be stored whole.
const largeValue = 2 << 10

// shortened stands in a stored field for its two large values.
type shortened struct {
	fields.Delta
	// Patched recognises the value as the patch left it.
	Patched string `json:"patched"`
	// EditFollows is set when the field's edit is no more than the entries in which the two values differ.
	EditFollows bool `json:"editFollows,omitempty"`
}

// shorten returns nil for a field whose values are stored as they are.
func (f *Field) shorten() *shortened {
	if f.Before.Sum != "" {
		return f.stored
	}
	if f.Before.Value == nil || f.After.Value == nil || !areCollections(f.Before, f.After) || len(fields.JSON(f.Before.Value)) <= largeValue {
		return nil
	}
	short := &shortened{Delta: fields.DeltaBetween(f.Before, f.After), Patched: fields.SumOf(f.After.Value)}
	if len(fields.JSON(short.Delta)) > len(fields.JSON(f.Before.Value)) {
		return nil
	}
	if f.isEditedSince {
		short.Patched = f.stored.Patched
	}
	short.EditFollows = f.Intent == Merge && fields.Equal(f.Edit, fields.EditBetween(f.Before, f.After))
	return short
}

// restoreLargeValues gives the shortened fields of some records their values. The records are oldest first,
// and each patch left a value as the next one found it.
func restoreLargeValues(records []*Record, content map[string]any) {
	for i, record := range slices.Backward(records) {
		for j, f := range record.Fields {
			if f.stored == nil {
				continue
			}
			if records[i] == record {
				records[i] = record.clone()
			}
			records[i].Fields[j] = f.withValuesFrom(foundBy(records[i+1:], f, content))
		}
	}
}

// foundBy returns a field as the first of the later patches that has it found it, or else as it is.
func foundBy(later []*Record, f Field, content map[string]any) fields.Cell {
	for _, record := range later {
		if next := record.Field(f.Path); next != nil && next.Intent != Displace && next.Form == f.Form && !next.Unknown {
			return next.Before
		}
	}
	return f.In(content)
}

// withValuesFrom works both values out from the one that was found. If others have edited that, both have their edits,
// which a revert keeps anyway. If the change has no place in it any more, both are mere hashes, and a revert leaves the value.
func (f Field) withValuesFrom(found fields.Cell) Field {
	after, fits := found, found.Value != nil
	if fits && fields.SumOf(found.Value) != f.stored.Patched {
		after, fits = f.stored.Redo(found)
	}
	saysWhatItAsks := f.Edit != nil && !f.stored.EditFollows && found.Value != nil
	if !fits && !saysWhatItAsks {
		f.Before, f.After = fields.Cell{Present: true, Sum: "earlier"}, fields.Cell{Present: true, Sum: f.stored.Patched}
		return f
	}
	f.Before, f.After, f.isEditedSince = f.stored.Undo(after), after, fields.SumOf(after.Value) != f.stored.Patched
	if f.stored.EditFollows {
		f.Edit = fields.EditBetween(f.Before, f.After)
	}
	return f
}
