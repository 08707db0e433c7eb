package undo

import (
	"cmp"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"kpatch.io/kpatch/internal/kinds"
	"kpatch.io/kpatch/internal/kube/fields"
)

// An object that is restored from a backup has a patch's values and a copy of its record, all owned by whoever restored it.
// The copy does not count as a record, but it is the only evidence that those values are not the originals.
// A copy that a controller has made from another object says nothing, and neither does one that kubectl rollout undo
// has brought back from a ReplicaSet: its patch may have been reverted long ago.

// copied is a copy of a record that was once this object's.
type copied struct {
	key    string
	record *Record
	// isEvidence is set when the copy tells how the object came by its values.
	isEvidence bool
}

// readCopies lists the copies, oldest first.
func (s State) readCopies(kind schema.GroupKind) []copied {
	var copies []copied
	for key, text := range s.Untrusted {
		record, err := Decode(text, managerIn(text))
		// Formats 1 and 2 do not name their object, so only the API group can tell that it was another.
		if err != nil || cmp.Or(record.Object, s.Home.object) != s.Home.object || schema.FromAPIVersionAndKind(record.APIVersion, "").Group != kind.Group {
			continue
		}
		// Whoever makes a Deployment anew sets its selector, and a rollback never does.
		bringers := s.asideOwners[annotationPath(key)]
		isRolledBack := kinds.KeepsAnnotationsInHistory(kind) && len(bringers) > 0 && len(bringers.Among(s.Owners.Within(fields.At("spec", "selector")))) == 0
		isStillThere := s.Record(record.Manager) == nil && len(s.Owners.HeldBy(record.Owner())) > 0
		copies = append(copies, copied{key: key, record: record, isEvidence: isStillThere || !isRolledBack && s.Record(record.Manager) == nil})
	}
	slices.SortFunc(copies, func(a, b copied) int { return cmp.Or(a.record.Time.Compare(b.record.Time), cmp.Compare(a.key, b.key)) })
	return copies
}

// Copy returns the latest copy of a manager's record that is evidence, or nil.
func (s State) Copy(manager string) *Record {
	record, _ := s.copyAndKey(manager)
	return record
}

func (s State) copyAndKey(manager string) (*Record, string) {
	for _, c := range slices.Backward(s.copies) {
		if _, isThere := s.Untrusted[c.key]; isThere && c.isEvidence && c.record.Manager == manager {
			records := []*Record{c.record.clone()}
			restoreLargeValues(records, s.Content)
			return records[0], c.key
		}
	}
	return nil, ""
}

// RevertCopy takes back what a copied record describes, as far as its restorer still has it.
func (s State) RevertCopy(manager, apiVersion string) State {
	copied, key := s.copyAndKey(manager)
	if copied == nil || copied.ValuesMissing || copied.APIVersion != apiVersion {
		return s
	}
	restorers := s.asideOwners[annotationPath(key)]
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
	copied := s.Copy(record.Manager)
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
	return slices.ContainsFunc(s.copies, func(c copied) bool {
		f := c.record.Field(path)
		return c.isEvidence && f != nil && f.Changed() && value.Present && f.After.Equal(value)
	})
}

// Forget removes the copies of a manager's record.
func (s State) Forget(manager string) State {
	for _, c := range s.copies {
		if c.record.Manager == manager {
			s.Untrusted = maps.Clone(s.Untrusted)
			delete(s.Untrusted, c.key)
		}
	}
	return s
}
