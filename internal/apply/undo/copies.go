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

// copies is sorted by time, oldest first.
type copies []copied

func copiesIn(s State, kind schema.GroupKind) copies {
	var all copies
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
		all = append(all, copied{key: key, record: record, isEvidence: isStillThere || !isRolledBack && s.Record(record.Manager) == nil})
	}
	slices.SortFunc(all, func(a, b copied) int { return cmp.Or(a.record.Time.Compare(b.record.Time), cmp.Compare(a.key, b.key)) })
	return all
}

// Copy returns the latest copy of a manager's record that is evidence, or nil.
func (s State) Copy(manager string) *Record {
	c, found := s.copies.latestOf(manager, s.Untrusted)
	if !found {
		return nil
	}
	records := []*Record{c.record.clone()}
	restoreLargeValues(records, s.Content)
	return records[0]
}

// latestOf passes over the copies that Forget has taken out of the annotations.
func (all copies) latestOf(manager string, annotations map[string]string) (copied, bool) {
	for _, c := range slices.Backward(all) {
		if _, isThere := annotations[c.key]; isThere && c.isEvidence && c.record.Manager == manager {
			return c, true
		}
	}
	return copied{}, false
}

// RevertCopy takes back what a copied record describes, as far as its restorer still has it.
func (s State) RevertCopy(manager, apiVersion string) State {
	copied := s.Copy(manager)
	if copied == nil || copied.ValuesMissing || copied.APIVersion != apiVersion {
		return s
	}
	c, _ := s.copies.latestOf(manager, s.Untrusted)
	restorers := s.asideOwners[annotationPath(c.key)]
	copied.Fields = slices.DeleteFunc(copied.Fields, func(f Field) bool { return !f.Changed() || f.Unknown })
	for i := range copied.Fields {
		f := &copied.Fields[i]
		f.Owners, f.Shared, f.Declared = nil, nil, false
		if f.Before.Present {
			f.Owners = restorers
		}
	}
	// The restorer's write is not a decision about the patch's fields, and no patch on the object is known to be later.
	copied.LastApplied, copied.Parents, copied.Sequence = clientApplierOf(s, apiVersion).digest, nil, s.lastSequence()
	return s.reverse(write{
		record: copied, time: s.writes.latest(),
		writers: func(fields.Path) fields.Group { return restorers },
	}, RevertOptions{}).State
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

// doubtCopiedValues returns the fields of the patch's copied record whose earlier values may be a patch's own, marked as unknown:
// the copy has the field but not its original value, or another copied patch has changed the field on top of it.
func (d derivation) doubtCopiedValues() *Record {
	copied := d.found.Copy(d.record.Manager)
	if copied == nil {
		return nil
	}
	copied.Fields = slices.DeleteFunc(copied.Fields, func(old Field) bool {
		f := d.record.Field(old.Path)
		if old.Unknown {
			return f != nil && f.Changed()
		}
		return f == nil || !old.Changed() || f.Form != fields.Leaf || !d.found.copies.give(f.Path, f.Before)
	})
	for i := range copied.Fields {
		copied.Fields[i].Unknown = true
	}
	return copied
}

// give reports whether any copied record gives a field this value.
func (all copies) give(path fields.Path, value fields.Cell) bool {
	return slices.ContainsFunc(all, func(c copied) bool {
		f := c.record.Field(path)
		return c.isEvidence && f != nil && f.Changed() && value.Present && f.After.Equal(value)
	})
}
