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

// A derivation works out the record of a patch, and who owns what once the patch is written.
type derivation struct {
	// found is the object as it is, with the patch's earlier version if it has one.
	found State
	// current reads the content of found.
	current *fields.Finder
	effect  Effect
	record  *Record
	owners  fields.Owners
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
	d := derivation{found: s, current: fields.NewFinder(s.Content), effect: effect, record: record, owners: maps.Clone(base.Owners)}
	for _, difference := range differences {
		if isContent(difference.Path) {
			f := effect.explain(difference, set.Has(difference.Path))
			d.transfer(&f)
			record.Fields = append(record.Fields, f)
		}
	}
	d.displace()
	d.keepDisplaced(s.Record(record.Manager))
	d.keepAbsent()
	d.inheritUnknowns(s.Recover(record.Manager, record.APIVersion))
	d.inheritUnknowns(d.doubtCopiedValues())
	record.noteWriters(base, d.owners)
	record.NeedsDryRun = effect.Open || d.hasResets()
	record.Sequence = s.lastSequence() + 1
	if len(record.Fields) == 0 {
		record = nil
	}
	base.Content, base.Owners = effect.Content, d.owners
	return base.With(header.Manager, record), nil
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
func (d derivation) transfer(f *Field) {
	patch := d.record.Owner()
	kept := d.owners[f.Path].Among(d.found.Owners[f.Path]).Without(patch)
	now := f.FoundBy(d.current)
	if now.Present != f.After.Present || f.Asked() && f.Form != fields.List && !now.Equal(f.After) {
		kept = nil
	}
	// The patch's value can be there already and still be a change, if the object was restored from a backup.
	if f.Intent == Set && f.Form == fields.Leaf && f.Changed() {
		kept = nil
	}
	// An entry that the patch's earlier version removed comes back with its owners, who also get back their fields in it.
	if !now.Present && f.After.Present && !f.Changed() && (f.Path.IsKey() || f.Path.IsEntry() && f.Form == fields.Map) {
		kept = d.owners[f.Path].Without(patch)
	}
	// A patch that asks for the value of a hand edit takes it over, so that editing the patch later meets no conflict.
	if f.owned() && f.isGoal() && !f.Changed() {
		kept = slices.DeleteFunc(kept, IsHandEditor)
	}
	f.Owners = d.owners[f.Path].Without(kept...)
	if f.owned() {
		kept = kept.With(patch)
	}
	d.owners.Set(f.Path, kept)
}

// displace records ownership that is lost with no change to show for it: under another API version, or inside a value that changed type.
func (d derivation) displace() {
	replaced := map[fields.Path]bool{}
	for _, f := range d.record.Fields {
		replaced[f.Path] = f.Form == fields.Leaf && f.Changed()
	}
	for path, group := range d.effect.Displaced {
		lost := slices.DeleteFunc(group.Among(d.owners[path]).Among(d.found.Owners[path]), func(owner fields.Owner) bool {
			return owner.APIVersion == d.record.APIVersion && !path.WithinAny(replaced)
		})
		if len(lost) > 0 && d.record.Field(path) == nil {
			d.record.insert(Field{Difference: fields.Difference{Path: path, Form: fields.Leaf}, Intent: Displace, Owners: lost})
			d.owners.Set(path, d.owners[path].Without(lost...))
		}
	}
}

// keepDisplaced carries over what an earlier version of the patch took under another API version. Rewinding has given that back,
// and no dry run shows it again, since its owners have lost it already.
func (d derivation) keepDisplaced(earlier *Record) {
	if earlier == nil || len(d.record.Fields) == 0 {
		return
	}
	for _, f := range earlier.Fields {
		f.Owners = slices.DeleteFunc(f.Owners.Among(d.owners[f.Path]), func(owner fields.Owner) bool { return owner.APIVersion == d.record.APIVersion })
		if f.Intent == Displace && len(f.Owners) > 0 && d.record.Field(f.Path) == nil {
			d.record.insert(f)
			d.owners.Set(f.Path, d.owners[f.Path].Without(f.Owners...))
		}
	}
}

// keepAbsent records what the patch wants gone but did not find, so that reverting an earlier patch does not bring it back.
// Alone, that is no reason for a record.
func (d derivation) keepAbsent() {
	patched := fields.NewFinder(d.effect.Content)
	for _, path := range d.effect.Absent {
		if len(d.record.Fields) > 0 && !patched.Find(path).Present && isContent(path) && d.record.Field(path) == nil {
			d.record.insert(Field{Difference: fields.Difference{Path: path, Form: fields.Leaf}, Intent: Remove})
		}
	}
}

// hasResets reports whether a removal left something that can change again without any recorded field showing it.
func (d derivation) hasResets() bool {
	for path := range d.effect.Removed {
		if f := d.record.Field(path); f == nil || f.After.Present && f.Form != fields.Leaf {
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
	record, content := record.clone(), fields.NewFinder(s.Content)
	for i := range record.Fields {
		f := &record.Fields[i]
		if f.Intent == Set && f.Form == fields.Leaf && !f.FoundBy(content).Equal(f.After) {
			f.After, amended = f.FoundBy(content), true
		}
	}
	return s.With(manager, record), amended
}

// Describe says what an effect does to some content, field by field, for a write that keeps no record.
// Unlike Apply it takes any field, status included, and moves no ownership.
func (e Effect) Describe(content map[string]any) ([]Field, error) {
	differences, err := fields.Diff(content, e.Content, e.Shape, e.Set)
	described, set := make([]Field, len(differences)), sets.New(e.Set...)
	for i, difference := range differences {
		described[i] = e.explain(difference, set.Has(difference.Path))
	}
	return described, err
}
