package undo

import (
	"slices"
	"sync"

	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/patch/expand"
)

// Drift is a field that no longer holds what a patch asked for.
type Drift struct {
	Path fields.Path
	// Managers own the field now. It is empty if the field is gone, or was changed without a trace.
	Managers []string
}

// Drifted lists the fields of a record that no longer hold. Without the record's values, only ownership can tell.
func (s State) Drifted(record *Record) []Drift {
	var drifts []Drift
	content, subtrees := fields.NewFinder(s.Content), sync.OnceValue(s.Owners.Subtrees)
	for i := range record.Fields {
		f := &record.Fields[i]
		if !f.Asked() || s.holds(record, f, content) || len(drifts) > 0 && f.Path.Within(drifts[len(drifts)-1].Path) {
			continue
		}
		drifts = append(drifts, Drift{Path: f.Path, Managers: subtrees()[f.Path].Without(record.Owner()).Managers()})
	}
	return drifts
}

func (s State) holds(record *Record, f *Field, content *fields.Finder) bool {
	switch {
	case !record.ValuesMissing:
		return f.HoldsAt(f.FoundBy(content))
	case f.Intent == Set:
		return s.Owners[f.Path].Has(record.Owner())
	}
	return f.Intent == Merge || len(s.Owners[f.Path]) == 0
}

// HoldsIn reports whether an object has what the patch asked for at this field. Merged entries count by presence.
func (f *Field) HoldsIn(content map[string]any) bool { return f.HoldsAt(f.In(content)) }

// HoldsAt is HoldsIn for a field that has been read.
func (f *Field) HoldsAt(live fields.Cell) bool {
	switch {
	case f.isEditedSince && f.Intent == Set && f.Form == fields.Leaf:
		return false
	case f.Text != nil:
		return expand.TextEditor().Holds(f.Text, live)
	case f.Intent == Merge:
		return alike(fields.Overlay(f.Edit, live, f.Keys), live)
	case f.Form == fields.Leaf:
		return alike(live, f.After)
	case f.Form == fields.Map:
		return live.Equal(f.After)
	}
	return live.Present == f.After.Present
}

// Intact reports whether the object has all that a patch asked for, and the patch still owns what it set.
func (s State) Intact(record *Record) bool {
	return len(s.Drifted(record)) == 0 && !slices.ContainsFunc(record.Fields, func(f Field) bool {
		return f.Intent == Set && !s.Owners[f.Path].Has(record.Owner())
	})
}

// AsksTheSameAs reports whether two versions of a patch name the same fields, in the same way.
func (r *Record) AsksTheSameAs(other *Record) bool {
	asked := func(record *Record) []Field {
		return slices.DeleteFunc(slices.Clone(record.Fields), func(f Field) bool { return !f.Asked() })
	}
	return slices.EqualFunc(asked(r), asked(other), func(a, b Field) bool {
		return a.Path == b.Path && a.Intent == b.Intent && (r.ValuesMissing || other.ValuesMissing || a.asksTheSameOfText(b) || fields.Equal(a.Edit, b.Edit) && a.After.Equal(b.After))
	})
}

// Holds reports whether an object has all that the patch asked for.
func (all Fields) Holds(content map[string]any) bool {
	finder := fields.NewFinder(content)
	return !slices.ContainsFunc(all, func(f Field) bool { return f.Asked() && !f.HoldsAt(f.FoundBy(finder)) })
}
