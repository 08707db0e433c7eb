package undo

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/patch/textedit"
)

// Effect is what a patch does to an object, as a dry run shows it.
type Effect struct {
	fields.Intent
	// Content is the object's content with the patch in it.
	Content map[string]any
	Shape   fields.Shape
	// Displaced is the ownership that the server took away.
	Displaced fields.Owners
	// Texts holds the edits of strings.
	Texts map[fields.Path]*textedit.Edit
}

// Apply returns the state with a patch on top. base is s with the patch's earlier version reverted,
// so the record keeps the values from before the patch, however often it is edited.
// header has everything of the new record but its fields and its sequence.
func (s State) Apply(base State, header Record, effect Effect) (State, error) {
	differences, err := fields.Diff(base.Content, effect.Content, effect.Shape, effect.Set)
	if err != nil {
		return State{}, err
	}
	record, set := &header, sets.New(effect.Set...)
	next := base
	next.Content, next.Owners = effect.Content, maps.Clone(base.Owners)
	for _, difference := range differences {
		if isContent(difference.Path) {
			f := effect.explain(difference, set.Has(difference.Path))
			s.transfer(&f, next.Owners, record.Owner())
			record.Fields = append(record.Fields, f)
		}
	}
	s.displace(record, next.Owners, effect.Displaced)
	record.keepDisplaced(s.Record(record.Manager), next.Owners)
	record.keepAbsent(effect)
	record.inheritUnknowns(s.Recover(record.Manager, record.APIVersion), effect.Content)
	s.doubtCopiedValues(record, effect.Content)
	base.noteWriters(record, next.Owners)
	record.NeedsDryRun = effect.Open || record.hasResets(effect.Removed)
	record.Sequence = s.lastSequence() + 1
	if len(record.Fields) == 0 {
		record = nil
	}
	return next.With(header.Manager, record), nil
}

// explain says why the patch changed a field.
func (e Effect) explain(difference fields.Difference, isSet bool) Field {
	f := Field{Difference: difference, Intent: Implied}
	edit, edited := e.Edits[f.Path]
	switch {
	case e.Texts[f.Path] != nil && f.Form == fields.Leaf:
		f.Intent, f.Text = Merge, e.Texts[f.Path]
	case edited && f.Form == fields.Leaf:
		f.Intent, f.Edit, f.Keys = Merge, edit.Patch, edit.Keys
	case isSet, f.Form == fields.Map && f.IsValue() && f.After.Present:
		f.Intent = Set
	case f.Before.Present && (f.Form == fields.Leaf || !f.After.Present) && (f.Path.WithinAny(e.Removed) || f.Path.WithinAny(e.Replaced)):
		f.Intent = Remove
	}
	return f
}

// transfer moves a field to the patch. An owner keeps it only if the value that it has now stays as it is.
func (s State) transfer(f *Field, owners fields.Owners, patch fields.Owner) {
	kept := owners[f.Path].Among(s.Owners[f.Path]).Without(patch)
	now := f.In(s.Content)
	if now.Present != f.After.Present || f.Asked() && f.Form != fields.List && !now.Equal(f.After) {
		kept = nil
	}
	// The patch's value can be there already and still be a change, if the object was restored from a backup.
	if f.Intent == Set && f.Form == fields.Leaf && f.Changed() {
		kept = nil
	}
	// An entry that the patch's earlier version removed comes back with its owners, who also get back their fields in it.
	if !now.Present && f.After.Present && !f.Changed() && (f.Path.IsKey() || f.Path.IsEntry() && f.Form == fields.Map) {
		kept = owners[f.Path].Without(patch)
	}
	f.Owners = owners[f.Path].Without(kept...)
	if f.owned() {
		kept = kept.With(patch)
	}
	owners.Set(f.Path, kept)
}

// displace records ownership that is lost with no change to show for it: under another API version, or inside a value that changed type.
func (s State) displace(record *Record, owners, displaced fields.Owners) {
	replaced := map[fields.Path]bool{}
	for _, f := range record.Fields {
		replaced[f.Path] = f.Form == fields.Leaf && f.Changed()
	}
	for path, group := range displaced {
		lost := slices.DeleteFunc(group.Among(owners[path]).Among(s.Owners[path]), func(owner fields.Owner) bool {
			return owner.APIVersion == record.APIVersion && !path.WithinAny(replaced)
		})
		if len(lost) > 0 && record.Field(path) == nil {
			record.insert(Field{Difference: fields.Difference{Path: path, Form: fields.Leaf}, Intent: Displace, Owners: lost})
			owners.Set(path, owners[path].Without(lost...))
		}
	}
}

// keepDisplaced carries over what an earlier version of the patch took under another API version. Rewinding has given that back,
// and no dry run shows it again, since its owners have lost it already.
func (r *Record) keepDisplaced(earlier *Record, owners fields.Owners) {
	if earlier == nil || len(r.Fields) == 0 {
		return
	}
	for _, f := range earlier.Fields {
		f.Owners = slices.DeleteFunc(f.Owners.Among(owners[f.Path]), func(owner fields.Owner) bool { return owner.APIVersion == r.APIVersion })
		if f.Intent == Displace && len(f.Owners) > 0 && r.Field(f.Path) == nil {
			r.insert(f)
			owners.Set(f.Path, owners[f.Path].Without(f.Owners...))
		}
	}
}

// keepAbsent records what the patch wants gone but did not find, so that reverting an earlier patch does not bring it back.
// Alone, that is no reason for a record.
func (r *Record) keepAbsent(effect Effect) {
	for _, path := range effect.Absent {
		if _, found := fields.Lookup(effect.Content, path); len(r.Fields) > 0 && !found && isContent(path) && r.Field(path) == nil {
			r.insert(Field{Difference: fields.Difference{Path: path, Form: fields.Leaf}, Intent: Remove})
		}
	}
}

// inheritUnknowns keeps a patched value from passing for the original when the original was not kept.
func (r *Record) inheritUnknowns(earlier *Record, content map[string]any) {
	if earlier == nil {
		return
	}
	for _, old := range earlier.Fields {
		switch f := r.Field(old.Path); {
		case !old.Unknown:
		case f != nil:
			f.Unknown = true
		case old.Intent == Remove && !old.In(content).Present:
			old.Before, old.After = fields.Cell{}, fields.Cell{}
			r.insert(old)
		}
	}
	for _, f := range r.Fields {
		if f.Removed() && !f.Unknown && f.Form == fields.Leaf && !f.Path.IsKey() {
			r.knowEntriesAround(f.Path)
		}
	}
}

// knowEntriesAround lets a revert restore the list entries around a removed value, which cannot come back without them.
func (r *Record) knowEntriesAround(path fields.Path) {
	for entry := enclosingEntry(path); entry != ""; entry = enclosingEntry(entry) {
		f := r.Field(entry)
		if f == nil || !f.Unknown || !f.Removed() {
			continue
		}
		f.Unknown = false
		inside := r.beneath(entry)
		for i := range inside {
			if inside[i].Path.IsKey() && inside[i].Path.Parent() == entry {
				inside[i].Unknown = false
			}
		}
	}
}

// hasResets reports whether a removal left something that can change again without any recorded field showing it.
func (r *Record) hasResets(removed map[fields.Path]bool) bool {
	for path := range removed {
		if f := r.Field(path); f == nil || f.After.Present && f.Form != fields.Leaf {
			return true
		}
	}
	return false
}

// Amend returns the state with a record's patched values replaced by those that the object really has, and whether any differed.
// A webhook may answer a write otherwise than its dry run.
func (s State) Amend(manager string) (State, bool) {
	record, amended := s.Record(manager), false
	if record == nil || record.ValuesMissing {
		return s, false
	}
	record = record.clone()
	for i := range record.Fields {
		f := &record.Fields[i]
		if f.Intent == Set && f.Form == fields.Leaf && !f.In(s.Content).Equal(f.After) {
			f.After, amended = f.In(s.Content), true
		}
	}
	return s.With(manager, record), amended
}
