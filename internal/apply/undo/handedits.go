package undo

import (
	"maps"
	"slices"

	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/kube/object"
	"kpatch.io/kpatch/internal/patch/expand"
)

// A hand edit is no decision of the object's owner. So when a patch corrects one that was made to its fields, or adopts one
// by asking for the same value, the record gets the value from before the hand edit, as far as that is known.
// This file is about correcting, and adopt.go about adopting.

// IsHandEditor reports whether an owner's fields come from a hand edit.
func IsHandEditor(owner fields.Owner) bool {
	return !owner.Applies() && slices.Contains(object.HandEditors, owner.Manager)
}

func isByHand(owners fields.Group) bool {
	return len(owners) > 0 && !slices.ContainsFunc(owners, func(owner fields.Owner) bool { return !IsHandEditor(owner) })
}

// HandEditChecks answers what only the server and the patch's text can tell.
type HandEditChecks struct {
	DryRun DryRun
	// MeansTheSameOn reports whether the patch comes to the same fields on other content. A patch that works its value out
	// from a hand edit builds on that edit, which therefore stays the earlier value. It is nil if the patch gives its values itself.
	MeansTheSameOn func(content map[string]any) bool
}

// A handEditRemoval takes hand edits out of base, the object that a patch's record is made against.
type handEditRemoval struct {
	HandEditChecks
	current, base State
	header        Record
	effect        Effect
	// earlier is the record of the patch's earlier version. It has no fields if there is none.
	earlier *Record
	client  clientApplier
	// owned indexes the owners of current.
	owned pathIndex
}

// WithoutHandEdits returns the base and the effect for Apply, as they would be without the hand edits that the patch corrects or adopts.
func (s State) WithoutHandEdits(base State, header Record, effect Effect, checks HandEditChecks) (State, Effect) {
	h := &handEditRemoval{HandEditChecks: checks, current: s, base: base, header: header, effect: effect, earlier: &Record{}}
	if earlier := s.Record(header.Manager); earlier != nil && earlier.APIVersion == header.APIVersion && !earlier.ValuesMissing {
		h.earlier = earlier
	} else if !slices.ContainsFunc(s.writes, func(w lastWrite) bool { return IsHandEditor(w.owner) }) {
		return base, effect
	}
	h.client, h.owned = clientApplierOf(s, header.APIVersion), indexPaths(s.Owners, h.earlier)
	h.correctAll()
	h.adoptAll()
	return h.base, h.effect
}

// asked lists the fields that the patch names, as it would record them against the base so far.
func (h *handEditRemoval) asked() []Field {
	// Apply reports the error.
	described, _ := h.effect.Describe(h.base.Content)
	return slices.DeleteFunc(described, func(f Field) bool { return !f.Asked() || !isContent(f.Path) })
}

func (h *handEditRemoval) isEditedByHand(path fields.Path) bool {
	return isByHand(h.owned.ownersWithin(h.current.Owners, path))
}

// correctAll makes the hand edits that the patch overwrites a part of its earlier version, and rewinds that anew.
// All that a revert knows about other patches and owners then holds for them too.
func (h *handEditRemoval) correctAll() {
	if len(h.earlier.Fields) == 0 {
		return
	}
	state, corrected := h.current, map[fields.Path]bool{}
	rewind := func(s State) State {
		return s.RewindWith(h.header.Manager, h.header.APIVersion, RevertOptions{DryRun: h.DryRun, editedByHand: corrected}).State
	}
	for _, f := range h.asked() {
		if f.Path.WithinAny(corrected) {
			continue
		}
		next, isCorrected := h.correct(state, &f)
		if !isCorrected {
			continue
		}
		corrected[f.Path] = true
		if h.MeansTheSameOn != nil && !h.MeansTheSameOn(rewind(next).Content) {
			delete(corrected, f.Path)
			continue
		}
		state = next
		if !f.After.Present {
			// The record must name the field even if it was never there, since removing it takes force.
			h.effect.Absent = append(slices.Clip(h.effect.Absent), f.Path)
		}
	}
	if len(corrected) == 0 {
		return
	}
	h.base = rewind(state)
	for path := range corrected {
		h.retellText(path)
	}
}

// correct returns a state in which the hand edit of one field is gone, or counts as a patch's own, and whether there was one.
func (h *handEditRemoval) correct(s State, f *Field) (State, bool) {
	old, live := h.earlier.Field(f.Path), f.In(h.current.Content)
	switch {
	case old != nil && (old.Unknown || old.Intent == Displace):
		return s, false
	case old != nil && !live.Present:
		return h.correctRemoval(s, old)
	case !h.isEditedByHand(f.Path):
		return s, false
	case f.Intent == Remove && (old != nil && !old.After.Present || old == nil && h.wouldHaveRemoved(f)):
		s = s.clone()
		fields.Delete(s.Content, f.Path)
		for _, path := range h.owned.within(f.Path) {
			delete(s.Owners, path)
		}
		return s, true
	case old == nil || !f.IsValue() || f.Path.IsEntry() || f.Intent == Merge && !h.correctsAllOf(f, old):
		return s, false
	}
	s = s.clone()
	if given, isNewer := h.appliedSince(old); isNewer {
		fields.Put(s.Content, f.Path, given.Value)
		s.Owners[f.Path] = h.client.owners
		return s, true
	}
	return h.giveToLastPatch(s, f)
}

// giveToLastPatch takes a field from its hand editor, and gives it to the last patch that names it. It changes s.
func (h *handEditRemoval) giveToLastPatch(s State, f *Field) (State, bool) {
	last := h.earlier
	for later, theirs := range s.at(f.Path) {
		if later.Sequence > last.Sequence && theirs.Asked() {
			last = later
		}
	}
	isAnother := last != h.earlier
	last = s.Record(last.Manager).clone()
	taken := last.Field(f.Path)
	if taken.Text != nil || !taken.Changed() && taken.Before.Sum != "" {
		before, known := h.valueBefore(f, taken)
		if !known {
			return s, false
		}
		taken.Before = before
	}
	sharers := s.patchesThatShared(last, *taken)
	if isAnother && taken.Intent == Set && taken.Form == fields.Leaf && taken.After.Value != nil {
		// That patch outlasts the rewind, so it gets its own value back.
		fields.Put(s.Content, f.Path, taken.After.Value)
	} else {
		// The record no longer says what its patch asks for, so a rerun must not trust it.
		taken.Intent, taken.Text, taken.Edit, taken.After = Set, nil, nil, taken.In(s.Content)
		last.NeedsDryRun = true
	}
	taken.Owners, taken.Shared = taken.Owners.With(taken.Shared...), nil
	// The record does not name a client-side owner that only shared the value.
	if len(taken.Owners) == 0 && taken.Declared && taken.Before.Present {
		taken.Owners = h.client.owners
	}
	taken.Owners = taken.Owners.With(sharers...)
	s.Owners[f.Path] = fields.Group{last.Owner()}
	return s.With(last.Manager, last), true
}

// wouldHaveRemoved reports whether a field that the patch removes cannot have been there at its last run.
func (h *handEditRemoval) wouldHaveRemoved(f *Field) bool {
	return f.Removed() && expand.SamePatch(h.earlier.Digest, h.header.Digest) && len(h.earlier.beneath(f.Path)) == 0
}

// appliedSince returns the value that the client-side owner has applied after the patch's earlier version, and before the hand edit.
func (h *handEditRemoval) appliedSince(old *Field) (fields.Cell, bool) {
	given := h.client.value(old.Path)
	return given, given.Present && old.Form == fields.Leaf && h.client.digest != h.earlier.LastApplied
}

// valueBefore returns a value from before the patch's earlier version, of which the record may have only a hash.
func (h *handEditRemoval) valueBefore(f, old *Field) (value fields.Cell, known bool) {
	switch {
	case old.Text != nil:
		return old.textBefore(h.current.Content)
	case old.Before.Sum != "":
		return f.After, old.Before.Equal(f.After)
	}
	return old.Before, old.Form == fields.Leaf
}

// correctsAllOf reports whether nothing of a hand edit stays in a value that the patch merges into.
func (h *handEditRemoval) correctsAllOf(f, old *Field) bool {
	before, known := h.valueBefore(f, old)
	return known && f.Text == nil && withPatchedPartsOf(before, f, f.After).Equal(before)
}

// correctRemoval handles a patched field or list entry that has disappeared. A removal leaves no manager's name.
// It counts as a hand edit if the field's owner has applied nothing since, and so still wants the field.
func (h *handEditRemoval) correctRemoval(s State, old *Field) (State, bool) {
	if !old.owned() || !old.Before.Present || !old.After.Present || !old.IsValue() && !old.Path.IsEntry() || !fields.ValueAt(s.Content, old.Path.EnclosingEntry()).Present {
		return s, false
	}
	// An edit would have taken the field from the patch. Otherwise its owner has dropped it between the patch's two writes.
	if len(s.Owners[old.Path]) > 0 {
		return s, false
	}
	owners := s.foreignAppliers(old.Owners.With(old.Shared...).With(h.earlier.ownersInside(old)...))
	hasAppliedSince := func(owner fields.Owner) bool {
		last, _ := s.writes.lastBy(owner)
		return last.time.After(s.writes.timeOf(h.earlier))
	}
	isInLater := func(later *Record) bool { return later.Sequence > h.earlier.Sequence && later.Field(old.Path) != nil }
	if slices.ContainsFunc(owners, hasAppliedSince) || slices.ContainsFunc(s.Records, isInLater) {
		return s, false
	}
	if old.Declared && h.client.digest == h.earlier.LastApplied {
		owners = owners.With(h.client.owners...)
	}
	record := s.Record(h.header.Manager).clone()
	for _, part := range slices.Concat([]Field{*old}, record.beneath(old.Path)) {
		if part.Before.Sum != "" || part.Unknown {
			return s, false
		}
		taken := record.Field(part.Path)
		taken.Intent, taken.After, taken.Owners, taken.Shared = Remove, fields.Cell{}, part.Owners.With(part.Shared...), nil
		if part.Before.Present && (len(taken.Owners) == 0 && part.Asked() || part.Path == old.Path) {
			taken.Owners = taken.Owners.With(owners...)
		}
	}
	return s.With(record.Manager, record), len(owners) > 0
}

// retellText makes the edit of a string lead from the string that the base has now.
func (h *handEditRemoval) retellText(path fields.Path) {
	if edit := h.effect.Texts[path]; edit != nil {
		h.effect.Texts = maps.Clone(h.effect.Texts)
		h.effect.Texts[path] = edit.Between(fields.ValueAt(h.base.Content, path), fields.ValueAt(h.effect.Content, path))
	}
}

// withPatchedPartsOf returns found, a list, map or string that a patch merges into, with the parts that the patch is about as model has them.
func withPatchedPartsOf(model fields.Cell, f *Field, found fields.Cell) fields.Cell {
	if f.Text == nil {
		return fields.CarryEdit(editOf(f), fields.Overlay(f.Edit, model, f.Keys), model, found)
	}
	_, edit, err := expand.TextEditor().Apply(f.Text.Directive, model)
	if err != nil {
		return f.Before
	}
	return expand.TextEditor().Revert(edit, found, nil, false).Value
}
