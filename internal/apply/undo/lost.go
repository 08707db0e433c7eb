package undo

import (
	"slices"

	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/kube/object"
)

// A replace or a rollout undo can delete a record, and leave its patch the fields whose values it did not change.

// Recover returns a manager's record, completed by the fields that a generated manager owns with no record of them.
// It is nil if the patch is not on the object.
func (s State) Recover(manager, apiVersion string) *Record {
	record := &Record{Name: manager, Manager: manager, APIVersion: apiVersion, Lost: true}
	if stored := s.Record(manager); stored != nil {
		record = stored.clone()
	}
	// A manager that was named with --field-manager may be somebody else's, and own fields that the patch never touched.
	if object.IsGenerated(manager) {
		s.recoverOwned(record)
		s.recoverTaken(record)
	}
	if record.Lost && len(record.Fields) == 0 {
		return nil
	}
	return record
}

// recoverOwned adds the fields that the patch still owns.
func (s State) recoverOwned(record *Record) {
	unrecorded := slices.DeleteFunc(s.Owners.HeldBy(record.Owner()), func(path fields.Path) bool { return record.Field(path) != nil })
	if len(unrecorded) == 0 {
		return
	}
	// Comparing the object with itself cannot fail: a duplicate key is an error only where the two sides differ.
	differences, _ := fields.Diff(s.Content, s.Content, fields.Shape{}.Learn(s.Owners.Paths()...), unrecorded)
	owned := indexPaths(s.Owners, record)
	for _, difference := range differences {
		record.insert(s.recovered(difference, func(root fields.Path) fields.Group { return owned.ownersWithin(s.Owners, root) }))
	}
}

// recoverTaken adds the fields that other patches have taken from a patch with no record, and that their reverts would give back to it.
func (s State) recoverTaken(record *Record) {
	if !record.Lost {
		return
	}
	for _, other := range s.Records {
		ownersWithin := func(root fields.Path) fields.Group {
			var owners fields.Group
			for _, f := range other.Fields {
				if f.Path.Within(root) {
					owners = owners.With(f.Owners...)
				}
			}
			return owners
		}
		for _, f := range other.Fields {
			if f.Owners.Has(record.Owner()) && record.Field(f.Path) == nil {
				f.After = f.Before
				record.insert(s.recovered(f.Difference, ownersWithin))
			}
		}
	}
}

// recovered returns a field of a lost record. Its earlier value is unknown, unless it has none of its own, as a map has not,
// or it would be there without the patch, as a list entry would in which somebody else has a field.
func (s State) recovered(difference fields.Difference, ownersWithin func(fields.Path) fields.Group) Field {
	f := Field{Difference: difference, Intent: Set, Unknown: true}
	node := f.Path
	if f.Path.IsKey() {
		node = f.Path.Parent()
	}
	switch {
	case node.IsEntry() && (f.Form != fields.Leaf || node != f.Path):
		f.Unknown = !slices.ContainsFunc(ownersWithin(node), func(owner fields.Owner) bool { return !s.isPatch(owner) })
	case !f.IsValue():
		f.Unknown = false
	}
	return f
}
