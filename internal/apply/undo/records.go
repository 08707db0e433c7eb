package undo

import (
	"cmp"
	"iter"
	"slices"

	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/kube/object"
)

// Records holds the undo records of one object, oldest first.
type Records []*Record

// Record returns the record of a manager, or nil if it has none that counts.
func (all Records) Record(manager string) *Record {
	if i := slices.IndexFunc(all, func(r *Record) bool { return r.Manager == manager }); i >= 0 {
		return all[i]
	}
	return nil
}

func (all Records) sortBySequence() {
	slices.SortFunc(all, func(a, b *Record) int {
		return cmp.Or(cmp.Compare(a.Sequence, b.Sequence), cmp.Compare(a.Manager, b.Manager))
	})
}

func (all Records) lastSequence() int64 {
	if len(all) == 0 {
		return 0
	}
	return all[len(all)-1].Sequence
}

// at yields each record that has a field, with what it did there.
func (all Records) at(path fields.Path) iter.Seq2[*Record, *Field] {
	return func(yield func(*Record, *Field) bool) {
		for _, record := range all {
			if f := record.Field(path); f != nil && !yield(record, f) {
				return
			}
		}
	}
}

// lastAt returns what the latest record that has a field did there, or nil.
func (all Records) lastAt(path fields.Path) *Field {
	for _, record := range slices.Backward(all) {
		if f := record.Field(path); f != nil {
			return f
		}
	}
	return nil
}

// isPatch also knows a patch that has lost its record, by the name of its manager.
func (all Records) isPatch(owner fields.Owner) bool {
	return owner.Applies() && (object.IsGenerated(owner.Manager) || all.Record(owner.Manager) != nil)
}

// foreignAppliers returns those of a group that apply on the server, and are no patches.
func (all Records) foreignAppliers(group fields.Group) fields.Group {
	var appliers fields.Group
	for _, owner := range group {
		if owner.Applies() && !all.isPatch(owner) {
			appliers = append(appliers, owner)
		}
	}
	return appliers
}

// patchesThatShared returns the earlier patches that had set the very value which a patch found. Its record does not name them.
func (all Records) patchesThatShared(record *Record, f Field) fields.Group {
	var sharers fields.Group
	for _, earlier := range slices.Backward(all) {
		theirs := earlier.Field(f.Path)
		if earlier.Sequence >= record.Sequence || theirs == nil {
			continue
		}
		if f.Changed() || !theirs.owned() || !theirs.After.Equal(f.Before) {
			break
		}
		if sharers = sharers.With(earlier.Owner()); theirs.Changed() {
			break
		}
	}
	return sharers
}

func (all Records) annotationOf(manager string) string {
	if record := all.Record(manager); record != nil {
		return record.Annotation()
	}
	return ""
}
