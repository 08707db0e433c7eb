package undo

import (
	"slices"

	"kpatch.io/kpatch/internal/kube/fields"
)

// outcome is a field as the later patches leave it: as things are, and as they would be without the reverted patch.
type outcome struct {
	is, wouldBe fields.Cell
	// ownersToRestore are the earlier owners that no later patch has undertaken to give the field back to.
	ownersToRestore fields.Group
	// byEntry is set when the value is judged entry by entry, so that other writers' entries are no obstacle.
	byEntry bool
	edit    fields.Edit
	// isMergedLater is set once a later patch has merged into the value.
	isMergedLater bool
	// nextPatch is the first later patch that has the field too.
	nextPatch *Record
	// keptWhole is set when the field stays only because the server refuses its neighbours without it.
	keptWhole bool
}

// replayLater replays the later patches as if this one had never been applied, and rewrites their records to match.
// That is what lets stacked patches revert in any order.
func (r *reversal) replayLater(f *Field) outcome {
	out := outcome{is: f.After, wouldBe: f.Before, ownersToRestore: f.Owners, byEntry: f.Intent == Merge || f.Form == fields.List, edit: editOf(f)}
	if r.KeepValues || f.Unknown {
		out.wouldBe = out.is
	}
	whole := r.wholeAround(f.Path)
	for _, later := range r.later {
		link := later.Field(f.Path)
		if link == nil && !out.is.Equal(out.wouldBe) {
			link = later.inherit(f, out, r.toRestore, whole)
		}
		if link == nil {
			continue
		}
		if out.nextPatch == nil {
			out.nextPatch = later
		} else if link.Form == fields.Leaf && len(r.found.foreignAppliers(link.Owners.With(link.Shared...))) > 0 {
			// Somebody applied the whole value between two later patches, so nothing of the reverted one reached the second.
			out.wouldBe = out.is
		}
		tookMergedValue := f.Intent == Merge && len(link.Owners.Among(r.writers(f.Path))) > 0
		link.Owners = link.Owners.Without(r.writers(f.Path)...)
		if tookMergedValue || out.passesOwnersTo(link, f) {
			link.Owners = link.Owners.With(out.ownersToRestore...)
		}
		if r.droppedEntries[f.Path] && out.nextPatch == later {
			link.Shared = link.Shared.With(f.Shared...)
		}
		out.ownersToRestore = nil
		wasChanged := link.Changed()
		out.passThrough(link, later, f)
		if link.Intent == Set && link.Form == fields.Leaf && !wasChanged && link.Changed() {
			r.takeFromEarlierPatches(link, later)
		}
	}
	out.keptWhole = whole != "" && out.nextPatch == nil
	if out.keptWhole {
		out.wouldBe = out.is
	}
	return out
}

// takeFromEarlierPatches is for a patch that only shared a value, and without the reverted one would have changed it.
// It would then have taken the value from the patches in between, which must not keep its revert from restoring it.
func (r *reversal) takeFromEarlierPatches(link *Field, taker *Record) {
	var earlier fields.Group
	for _, other := range r.later {
		switch theirs := other.Field(link.Path); {
		case theirs == nil || other == taker:
		case other.Sequence < taker.Sequence:
			earlier = earlier.With(other.Owner())
		case theirs.Owners.Has(taker.Owner()):
			link.Owners, theirs.Owners = link.Owners.With(theirs.Owners.Among(earlier)...), theirs.Owners.Without(earlier...)
		}
	}
	if owners := r.state.Owners[link.Path]; owners.Has(taker.Owner()) {
		link.Owners = link.Owners.With(owners.Among(earlier)...)
		r.state.Owners.Set(link.Path, owners.Without(earlier...))
	}
}

// wholeAround returns the map in KeepWhole that a path lies in, or "".
func (o RevertOptions) wholeAround(path fields.Path) fields.Path {
	if i := slices.IndexFunc(o.KeepWhole, path.Within); i >= 0 {
		return o.KeepWhole[i]
	}
	return ""
}

// passesOwnersTo reports whether a later patch found the field as the reverted one left it. If so, it falls to that patch
// to give the field back to its earlier owners.
func (o *outcome) passesOwnersTo(link, earlier *Field) bool {
	switch {
	case earlier.Unknown || link.Unknown || alike(link.Before, o.is):
		return true
	case earlier.Form == fields.Map && !earlier.Path.IsEntry() && !earlier.IsValue():
		// A map that went with its last key comes back with any key.
		return link.Before.Present
	}
	return earlier.Form != fields.Leaf && link.Before.Present == o.is.Present
}

// passThrough moves the outcome past one later patch, whose record of the field is link, and rewrites that record.
func (o *outcome) passThrough(link *Field, later *Record, earlier *Field) {
	if len(o.edit.Keys) == 0 && link.Intent == Merge {
		o.edit = editOf(link)
	}
	before := o.rebase(link.Before)
	sameForm := link.Form == earlier.Form || link.FitsMap() && earlier.FitsMap()
	if link.Unknown || !sameForm || before.Equal(link.Before) {
		o.is, o.wouldBe = link.After, link.After
		return
	}
	o.is, o.wouldBe = link.After, later.redo(link, before)
	o.isMergedLater = link.Intent == Merge
	o.byEntry = o.byEntry || o.isMergedLater
	link.Before, link.After = before, o.wouldBe
	if earlier.Form == fields.Map {
		link.Form = fields.Map
	}
}

// rebase returns what a value that was found would be without the reverted patch.
func (o *outcome) rebase(found fields.Cell) fields.Cell {
	switch {
	case o.is.Equal(o.wouldBe):
		return found
	case alike(found, o.is):
		return o.wouldBe
	case o.goesByEntry(found):
		return fields.CarryEdit(o.edit, o.is, o.wouldBe, found)
	}
	return found
}

// goesByEntry reports whether the patch's part of a value can be told from what others have done to it since. For a list
// or map that the patch set whole, that is so while all that it changed is still there.
func (o *outcome) goesByEntry(found fields.Cell) bool {
	if o.byEntry || !found.Present || !areCollections(o.is, o.wouldBe, found) {
		return o.byEntry
	}
	added := fields.Subtract(o.is.Entries(), o.wouldBe.Entries())
	return len(fields.Subtract(added, found.Entries())) == 0
}

// editOf says how the entries of a field are told apart. Those of a list's order are steps, which identify themselves.
func editOf(f *Field) fields.Edit {
	if f.Form == fields.List {
		return fields.Edit{}
	}
	return fields.Edit{Patch: f.Edit, Keys: f.Keys}
}

// alike allows for the server leaving out empty maps and lists.
func alike(a, b fields.Cell) bool { return a.Equal(b) || isVoid(a) && isVoid(b) }

func isVoid(c fields.Cell) bool { return !c.Present || c.Value != nil && fields.IsEmpty(c.Value) }

// redo returns what the patch would have made of another earlier value.
func (r *Record) redo(f *Field, before fields.Cell) fields.Cell {
	switch {
	case f.Text != nil:
		return f.redoText(before)
	case f.Intent == Merge && !fields.Overlay(f.Edit, f.Before, f.Keys).Equal(f.After):
		// The edit says which entries come and go, and only the values say where: a JSON patch has put them at an index.
		return fields.Overlay(f.Edit, fields.CarryEdit(fields.Edit{Patch: f.Edit, Keys: f.Keys}, f.Before, f.After, before), f.Keys)
	case f.Intent == Merge:
		return fields.Overlay(f.Edit, before, f.Keys)
	case f.Form != fields.List || f.Intent == Remove:
		return f.After
	}
	redone := fields.CarryEdit(fields.Edit{}, f.Before, f.After, before)
	var present, absent []any
	for _, entry := range r.beneath(f.Path) {
		switch {
		case entry.Path.Parent() != f.Path:
		case entry.After.Present:
			present = append(present, entry.Path.Last())
		default:
			absent = append(absent, entry.Path.Last())
		}
	}
	order := fields.InsertAllAsIn(fields.Subtract(redone.Entries(), absent), fields.Subtract(present, redone.Entries()), f.After.Entries())
	if len(order) == 0 && (!redone.Present || !f.After.Present) {
		return fields.Cell{}
	}
	return fields.Holding(order)
}

// inherit adds a field of a reverted patch to this record, if this patch stands in the way of undoing it now.
func (r *Record) inherit(f *Field, out outcome, reverted *Record, whole fields.Path) *Field {
	link, current := Field{Difference: f.Difference, Intent: Implied, Unknown: r.ValuesMissing}, out.is
	link.Before, link.After, link.Declared = current, current, f.Declared && f.Before.Present
	if f.Form == fields.List && len(r.beneath(f.Path)) > 0 || r.ownsBeneath(f.Path) && current.Present || whole != "" && r.ownsBeneath(whole) || r.keepsEmpty(f, reverted) {
		return r.insert(link)
	}
	for above := range f.Path.Ancestors() {
		mine, theirs := r.Field(above), reverted.Field(above)
		switch {
		case mine == nil:
		case mine.Intent == Remove && !mine.After.Present, mine.IsValue() && mine.After.Value != nil && mine.Intent != Displace:
			// This patch has removed a map around the field, or put a value in its place.
			link.After = fields.Cell{}
			if !r.ValuesMissing && !mine.Unknown && (mine.Form != fields.Leaf || !mine.Before.Present) {
				// It has recorded all that it found in there, so somebody else had removed the field by then.
				link.Before = fields.Cell{}
			}
			return r.insert(link)
		case out.isMergedLater:
			// The patch that merged into the value owns it and accounts for it, so this patch's revert could not change it.
		// This patch needs a list entry or map that the reverted one made. All of such an entry stays. In a map only the
		// defaults stay, because the server would put them back at once, and then no record would account for them.
		case (above.IsEntry() || f.Intent == Implied && f.Form == fields.Leaf && mine.Form == fields.Map) && mine.After.Present && theirs != nil && theirs.Changed():
			return r.insert(link)
		}
	}
	return nil
}

// keepsEmpty reports whether this patch also removes all the keys of a map that went with its last key in the reverted patch.
// The server would leave the empty map out again, so the map can come back only with this patch's revert.
func (r *Record) keepsEmpty(f *Field, reverted *Record) bool {
	comesBack := func(key Field) bool {
		mine := r.Field(key.Path)
		return mine == nil || mine.Intent != Remove
	}
	keys := reverted.beneath(f.Path)
	return f.Intent == Implied && f.Form == fields.Map && f.Removed() && len(keys) > 0 && !slices.ContainsFunc(keys, comesBack)
}
