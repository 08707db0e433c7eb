package undo

import (
	"slices"

	"kpatch.io/kpatch/internal/kube/fields"
)

// RollBack takes back one write, which led from before to after, on an object that is now in state s.
// Unlike a revert it brings back a patch's earlier version, and it needs no stored values.
func (s State) RollBack(before, after State, dryRun DryRun) Reverted {
	gained, records := after.Owners.Minus(before.Owners), slices.Concat(before.Records, after.Records)
	reverted := s.reverse(write{
		record: recordOfWrite(before, after), time: before.writes.latest(), coOwners: after.Owners,
		writers: func(path fields.Path) fields.Group { return gained[path] },
	}, RevertOptions{DryRun: dryRun})
	for _, record := range records {
		if s.Record(record.Manager).SameRun(after.Record(record.Manager)) && !before.HasSameRecord(after, record.Manager) {
			reverted.State = reverted.With(record.Manager, before.Record(record.Manager))
		}
	}
	return reverted
}

// recordOfWrite describes all that differs between two states as if one patch had done it.
func recordOfWrite(before, after State) *Record {
	gained, lost := after.Owners.Minus(before.Owners), before.Owners.Minus(after.Owners)
	// The plan for the write has already refused ambiguous keys.
	differences, _ := fields.Diff(before.Content, after.Content, ShapeOf(before, after), append(gained.Paths(), lost.Paths()...))
	whole := &Record{APIVersion: before.apiVersion, Sequence: max(before.lastSequence(), after.lastSequence())}
	for _, difference := range differences {
		whole.Fields = append(whole.Fields, Field{Difference: difference, Intent: Set, Owners: lost[difference.Path]})
	}
	for _, record := range slices.Concat(before.Records, after.Records) {
		for _, recorded := range record.Fields {
			if f := whole.Field(recorded.Path); f != nil && recorded.Intent == Merge {
				f.Intent, f.Keys, f.Edit = Merge, recorded.Keys, recorded.Edit
				if recorded.Text != nil {
					f.Text = recorded.Text.Between(f.Before, f.After)
				}
			}
		}
	}
	whole.noteWriters(before, after.Owners)
	return whole
}

// ShowsWrite reports whether the object has the records that a write gave it, which tells that the write landed.
func (s State) ShowsWrite(before, after State) bool {
	shows := false
	for _, record := range slices.Concat(before.Records, after.Records) {
		written := after.annotationOf(record.Manager)
		if written != before.annotationOf(record.Manager) {
			if written != s.annotationOf(record.Manager) {
				return false
			}
			shows = true
		}
	}
	return shows
}

// OtherRecordsChanged reports whether any record but one manager's differs between two states.
func (s State) OtherRecordsChanged(other State, manager string) bool {
	return slices.ContainsFunc(s.Records, func(r *Record) bool { return r.Manager != manager && !s.HasSameRecord(other, r.Manager) })
}

// HasSameRecord reports whether a manager's record is the same in two states, values included.
func (s State) HasSameRecord(other State, manager string) bool {
	first, second := s.Record(manager), other.Record(manager)
	return first == second || first != nil && second != nil && first.WithValues() == second.WithValues()
}

// ShapeOf returns what the owners and records of some states tell of their object's structure.
func ShapeOf(states ...State) fields.Shape {
	shape := fields.Shape{}
	for _, s := range states {
		shape.Learn(s.Owners.Paths()...)
		for _, record := range s.Records {
			for _, f := range record.Fields {
				if f.Intent != Displace {
					shape.Learn(f.Path)
				}
			}
		}
	}
	return shape
}
