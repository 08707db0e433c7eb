package undo

import (
	"slices"

	"kpatch.io/kpatch/internal/fields"
)

// KeptField is a field that a revert leaves as it is.
type KeptField struct {
	Path fields.Path
	// Managers have changed the field since, or own it too. It is empty if nobody can be named.
	Managers []string
	// Before is the whole value that the field had before the patch.
	Before fields.Cell
}

// Reverted is the outcome of taking a patch off an object.
type Reverted struct {
	State
	Kept []KeptField
}

// reversal takes one record's changes back.
type reversal struct {
	// found is the content before the reversal.
	found map[string]any
	state State
	// record is what is taken back, and later is what was applied after it.
	record *Record
	later  []*Record
	// holders returns the owners that the reversal releases, and sharers those that are no reason to leave a field.
	holders, sharers func(fields.Path) fields.Group
	keepValues       bool
	// whole holds the maps that are valid only as they are now.
	whole []fields.Path

	stays []KeptField
	// pinned holds the list entries that stay whole.
	pinned map[fields.Path]bool
}

// RevertOptions change what a revert does. The zero value restores all that nobody has changed since the patch.
type RevertOptions struct {
	// KeepValues leaves every value as it is, so that only ownership goes back.
	KeepValues bool
	// KeepWhole does the same for the fields inside these maps, which come from HalfUndoneMap.
	KeepWhole []fields.Path
}

// Revert takes a patch off the object. record comes from Recover. A field whose earlier value is unknown keeps the one it has.
func (s State) Revert(record *Record, options RevertOptions) Reverted {
	r := s.With(record.Manager, nil).reversalOf(record)
	r.keepValues, r.whole = options.KeepValues, options.KeepWhole
	r.holders = func(fields.Path) fields.Group { return fields.Group{record.Owner()} }
	r.sharers = func(fields.Path) fields.Group { return nil }
	return r.run()
}

// HalfUndoneMap returns the map, at or just above a field that the server refuses, that the revert has left half undone.
func (r Reverted) HalfUndoneMap(record *Record, refused fields.Path) (fields.Path, bool) {
	for _, path := range []fields.Path{refused, refused.Parent()} {
		f := record.Field(path)
		outlived := f != nil && !f.Before.Present && f.In(r.Content).Present
		if path != "" && (outlived || slices.ContainsFunc(r.Kept, func(stay KeptField) bool { return stay.Path.Within(path) })) {
			return path, true
		}
	}
	return "", false
}

func (r *reversal) wholeAround(path fields.Path) fields.Path {
	if i := slices.IndexFunc(r.whole, path.Within); i >= 0 {
		return r.whole[i]
	}
	return ""
}

// RevertKnown takes back the fields of a patch whose earlier values are known. The others stay in its record.
func (s State) RevertKnown(record *Record) Reverted {
	known, unknown := record.clone(), record.clone()
	known.Fields = slices.DeleteFunc(known.Fields, func(f Field) bool { return f.Unknown })
	unknown.Fields = slices.DeleteFunc(unknown.Fields, func(f Field) bool { return !f.Unknown })
	if len(known.Fields) == 0 {
		return Reverted{State: s}
	}
	reverted := s.Revert(known, RevertOptions{})
	unknown.Digest = ""
	reverted.State = reverted.With(record.Manager, unknown)
	return reverted
}

// Forget removes a manager's undo annotation if it does not count.
func (s State) Forget(manager string) State {
	if _, stale := s.Untrusted[AnnotationKey(manager)]; stale {
		s = s.clone()
		delete(s.Untrusted, AnnotationKey(manager))
	}
	return s
}

func (s State) reversalOf(record *Record) *reversal {
	r := &reversal{found: s.Content, state: s.clone(), record: record, pinned: map[fields.Path]bool{}}
	for _, other := range r.state.Records {
		if other.Sequence > record.Sequence {
			r.later = append(r.later, other)
		}
	}
	return r
}

func (r *reversal) run() Reverted {
	for _, f := range r.record.Fields {
		r.state.Owners.Set(f.Path, r.state.Owners[f.Path].Without(r.holders(f.Path)...))
	}
	outcomes := make([]outcome, len(r.record.Fields))
	for i := range r.record.Fields {
		if f := &r.record.Fields[i]; f.Form != fields.List {
			outcomes[i] = r.handOver(f)
			r.restore(f, outcomes[i])
		}
	}
	// A list's order, and whether a parent is left empty, show only when the fields beneath are done.
	for i := range slices.Backward(r.record.Fields) {
		f := &r.record.Fields[i]
		if f.Form == fields.List {
			outcomes[i] = r.handOver(f)
			r.restoreOrder(f, outcomes[i])
		}
		r.prune(f, outcomes[i])
	}
	return Reverted{State: r.state, Kept: r.stays}
}

func (r *reversal) restore(f *Field, out outcome) {
	live := f.In(r.state.Content)
	switch {
	case f.Path.WithinAny(r.pinned):
	case f.Intent == Displace:
		r.giveBack(f, out)
	case out.is.Equal(out.wouldBe):
		r.leave(f, out, live)
	case f.Form == fields.Map && out.is.Value == nil && (out.wouldBe.Value == nil || out.is.Present):
		r.restoreNode(f, out, live)
	default:
		r.restoreLeaf(f, out, live)
	}
}

// leave handles a field whose value is not to change: it never did, it is to be kept, or a later patch has it.
func (r *reversal) leave(f *Field, out outcome, live fields.Cell) {
	switch {
	case r.keepValues || f.Unknown || out.kept:
		if out.kept && f.Changed() {
			r.stay(f, r.state.Owners.Within(r.wholeAround(f.Path)).Managers())
		}
		if live.Present && (len(r.others(f)) == 0 || !f.Changed() && !f.Unknown) {
			r.giveBack(f, out)
		}
	case out.nextPatch != nil && f.Changed() && (f.Form == fields.Leaf || f.Path.IsEntry()) && !alike(live, f.Before):
		r.stay(f, []string{out.nextPatch.Manager})
	case alike(live, out.is):
		r.giveBack(f, out)
	}
}

func (r *reversal) restoreLeaf(f *Field, out outcome, live fields.Cell) {
	others, restored := r.others(f), out.rebase(live, f.Keys)
	if f.Form == fields.Map && restored.Value == nil {
		restored.Value = map[string]any{}
	}
	switch {
	case alike(live, out.wouldBe) && !alike(live, out.is):
	case !out.byEntry && (len(others) > 0 || !alike(live, out.is)):
		r.stay(f, others.Managers())
		return
	case !restored.Present:
		fields.Delete(r.state.Content, f.Path)
	case !fields.Put(r.state.Content, f.Path, restored.Value):
		r.stay(f, nil)
		return
	}
	if len(others) == 0 {
		r.giveBack(f, out)
	}
}

func (r *reversal) restoreNode(f *Field, out outcome, live fields.Cell) {
	switch {
	case out.wouldBe.Value != nil:
		// The value comes back when the map that took its place is pruned.
		return
	case out.wouldBe.Present && !live.Present:
		if !fields.PutNode(r.state.Content, f.Path) {
			r.pin(f)
			return
		}
	case f.Path.IsEntry() && live.Present:
		// Removing an entry would discard what others keep in it; one that others brought back is theirs.
		if out.wouldBe.Present || len(r.state.Owners.Within(f.Path)) > 0 {
			r.pin(f)
			return
		}
		fields.Delete(r.state.Content, f.Path)
	}
	r.giveBack(f, out)
}

func (r *reversal) restoreOrder(f *Field, out outcome) {
	if f.Path.WithinAny(r.pinned) {
		return
	}
	if out.wouldBe.Present && !out.is.Present && !f.In(r.state.Content).Present {
		fields.Put(r.state.Content, f.Path, []any{})
	}
	fields.Reorder(r.state.Content, f.Path, f.Keys, out.rebase(f.In(r.found), f.Keys).Entries())
	if f.In(r.state.Content).Present {
		r.giveBack(f, out)
	}
}

// prune removes a parent that the patch made, unless somebody has put something else in it.
func (r *reversal) prune(f *Field, out outcome) {
	wasValue := f.Form == fields.Map && out.wouldBe.Value != nil && out.is.Value == nil
	if f.Form == fields.Leaf || out.wouldBe.Present && !wasValue || !out.is.Present || f.Path.WithinAny(r.pinned) {
		return
	}
	switch v, _ := fields.Lookup(r.state.Content, f.Path); {
	case !fields.IsEmpty(v) || len(r.others(f)) > 0:
	case !wasValue:
		fields.Delete(r.state.Content, f.Path)
	case fields.Put(r.state.Content, f.Path, out.wouldBe.Value):
		r.giveBack(f, out)
	}
}

func (r *reversal) others(f *Field) fields.Group {
	return r.state.Owners[f.Path].Without(r.sharers(f.Path)...)
}

func (r *reversal) giveBack(f *Field, out outcome) {
	r.state.Owners.Set(f.Path, r.state.Owners[f.Path].With(out.ownersToRestore...))
}

func (r *reversal) pin(f *Field) {
	r.stay(f, r.state.Owners.Within(f.Path).Managers())
	r.pinned[f.Path] = true
}

func (r *reversal) stay(f *Field, managers []string) {
	reported := len(r.stays) > 0 && f.Path.Within(r.stays[len(r.stays)-1].Path)
	if f.Asked() && !reported {
		r.stays = append(r.stays, KeptField{Path: f.Path, Managers: managers, Before: r.record.valueBefore(f)})
	}
}
