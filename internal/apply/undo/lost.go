package undo

import (
	"slices"

	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/kube/object"
)

// A replace or a rollout undo can delete a record, and leave its patch the fields whose values it did not change.

// A recovery completes a record from what the object shows of its patch.
type recovery struct {
	state  State
	record *Record
}

// Recover returns a manager's record, completed by the fields that a generated manager owns with no record of them.
// It is nil if the patch is not on the object.
func (s State) Recover(manager, apiVersion string) *Record {
	record := &Record{Name: manager, Manager: manager, APIVersion: apiVersion, Lost: true}
	if stored := s.Record(manager); stored != nil {
		record = stored.clone()
	}
	// A manager that was named with --field-manager may be somebody else's, and own fields that the patch never touched.
	if object.IsGenerated(manager) {
		r := recovery{s, record}
		r.addOwned()
		r.addTaken()
	}
	if record.Lost && len(record.Fields) == 0 {
		return nil
	}
	return record
}

// addOwned adds the fields that the patch still owns.
func (r recovery) addOwned() {
	unrecorded := slices.DeleteFunc(r.state.Owners.HeldBy(r.record.Owner()), func(path fields.Path) bool { return r.record.Field(path) != nil })
	if len(unrecorded) == 0 {
		return
	}
	// Comparing the object with itself cannot fail: a duplicate key is an error only where the two sides differ.
	differences, _ := fields.Diff(r.state.Content, r.state.Content, fields.Shape{}.Learn(r.state.Owners.Paths()...), unrecorded)
	owned := indexPaths(r.state.Owners, r.record)
	for _, difference := range differences {
		r.record.insert(r.field(difference, func(root fields.Path) fields.Group { return owned.ownersWithin(r.state.Owners, root) }))
	}
}

// addTaken adds the fields that other patches have taken from a patch with no record, and that their reverts would give back to it.
func (r recovery) addTaken() {
	if !r.record.Lost {
		return
	}
	for _, other := range r.state.Records {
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
			if f.Owners.Has(r.record.Owner()) && r.record.Field(f.Path) == nil {
				f.After = f.Before
				r.record.insert(r.field(f.Difference, ownersWithin))
			}
		}
	}
}

// field returns a field of a lost record. Its earlier value is unknown, unless it has none of its own, as a map has not,
// or it would be there without the patch, as a list entry would in which somebody else has a field.
func (r recovery) field(difference fields.Difference, ownersWithin func(fields.Path) fields.Group) Field {
	f := Field{Difference: difference, Intent: Set, Unknown: true}
	node := f.Path
	if f.Path.IsKey() {
		node = f.Path.Parent()
	}
	switch {
	case node.IsEntry() && (f.Form != fields.Leaf || node != f.Path):
		f.Unknown = !slices.ContainsFunc(ownersWithin(node), func(owner fields.Owner) bool { return !r.state.isPatch(owner) })
	// A patch goes on owning a list that it has emptied. Whoever replaced the object has left that list out too.
	case !f.IsValue() || !f.After.Present:
		f.Unknown = false
	}
	return f
}

// inheritUnknowns keeps a patched value from passing for the original when the original was not kept.
func (d derivation) inheritUnknowns(earlier *Record) {
	if earlier == nil {
		return
	}
	for _, old := range earlier.Fields {
		switch f := d.record.Field(old.Path); {
		case !old.Unknown:
		case f != nil:
			f.Unknown = true
		case old.Intent == Remove && !old.In(d.effect.Content).Present:
			old.Before, old.After = fields.Cell{}, fields.Cell{}
			d.record.insert(old)
		}
	}
	for _, f := range d.record.Fields {
		if f.Removed() && !f.Unknown && f.Form == fields.Leaf && !f.Path.IsKey() {
			d.knowEntriesAround(f.Path)
		}
	}
}

// knowEntriesAround lets a revert restore the list entries around a removed value, which cannot come back without them.
func (d derivation) knowEntriesAround(path fields.Path) {
	for entry := path.EnclosingEntry(); entry != ""; entry = entry.EnclosingEntry() {
		f := d.record.Field(entry)
		if f == nil || !f.Unknown || !f.Removed() {
			continue
		}
		f.Unknown = false
		inside := d.record.beneath(entry)
		for i := range inside {
			if inside[i].Path.IsKey() && inside[i].Path.Parent() == entry {
				inside[i].Unknown = false
			}
		}
	}
}
