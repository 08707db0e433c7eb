package undo

import (
	"maps"
	"slices"

	"kpatch.io/kpatch/internal/fields"
)

// An object that is restored from a backup, or by kubectl rollout undo, has a patch's values and a copy of its record,
// all owned by whoever restored it. The copy does not count as a record. But when the patch is applied again, it is the
// only evidence that those values are not the originals.

// copyOfRecord returns the copy that an object has of a manager's record, or nil.
func (s State) copyOfRecord(manager string) *Record {
	text, found := s.Untrusted[AnnotationKey(manager)]
	if !found {
		return nil
	}
	// What is no record says nothing.
	copied, _ := Decode(text, manager)
	return copied
}

// revertCopy takes back what a copied record describes, as far as its restorer still has it.
func (s State) revertCopy(manager, apiVersion string) State {
	copied := s.copyOfRecord(manager)
	if copied == nil || copied.ValuesMissing || copied.APIVersion != apiVersion {
		return s
	}
	restorers := s.asideOwners[annotationPath(AnnotationKey(manager))]
	copied.Fields = slices.DeleteFunc(copied.Fields, func(f Field) bool { return !f.Changed() || f.Unknown })
	for i := range copied.Fields {
		f := &copied.Fields[i]
		f.Owners, f.Shared, f.Declared = nil, nil, false
		if f.Before.Present {
			f.Owners = restorers
		}
	}
	// The restorer's write is not a decision about the patch's fields, and no patch on the object is known to be later.
	copied.LastApplied, copied.Parents, copied.Sequence = s.clientApplier(apiVersion).digest, nil, s.lastSequence()
	return s.reverse(write{
		record: copied, time: s.timeOfLastWrite(),
		writers: func(fields.Path) fields.Group { return restorers },
	}, RevertOptions{}).State
}

// doubtCopiedValues marks the earlier values of a new record as unknown where they may be a patch's own: the copy of its
// record has the field but not its original value, or another copied patch has changed the field on top of it.
func (s State) doubtCopiedValues(record *Record, content map[string]any) {
	copied := s.copyOfRecord(record.Manager)
	if copied == nil {
		return
	}
	copied.Fields = slices.DeleteFunc(copied.Fields, func(old Field) bool {
		f := record.Field(old.Path)
		if old.Unknown {
			return f != nil && f.Changed()
		}
		return f == nil || !old.Changed() || f.Form != fields.Leaf || !s.isCopiedValue(f.Path, f.Before)
	})
	for i := range copied.Fields {
		copied.Fields[i].Unknown = true
	}
	record.inheritUnknowns(copied, content)
}

// isCopiedValue reports whether any copied record gives a field this value.
func (s State) isCopiedValue(path fields.Path, value fields.Cell) bool {
	for _, text := range s.Untrusted {
		if copied, err := Decode(text, managerIn(text)); err == nil {
			if f := copied.Field(path); f != nil && f.Changed() && value.Present && f.After.Equal(value) {
				return true
			}
		}
	}
	return false
}

// Forget removes a manager's undo annotation if it does not count.
func (s State) Forget(manager string) State {
	if _, stale := s.Untrusted[AnnotationKey(manager)]; stale {
		s.Untrusted = maps.Clone(s.Untrusted)
		delete(s.Untrusted, AnnotationKey(manager))
	}
	return s
}
