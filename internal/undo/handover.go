package undo

import (
	"slices"

	"kpatch.io/kpatch/internal/fields"
)

// outcome is a field as the later patches leave it: as things are, and as they would be without the reverted patch.
type outcome struct {
	is, wouldBe fields.Cell
	// ownersToRestore are the earlier owners that no later patch has undertaken to give the field back to.
	ownersToRestore fields.Group
	// byEntry is set when the value is judged entry by entry, so that other writers' entries are no obstacle.
	byEntry bool
	// nextPatch is the first later patch that has the field too.
	nextPatch *Record
	// kept is set when the field stays only because the server refuses its neighbours without it.
	kept bool
}

// handOver replays the later patches as if this one had never been applied, and rewrites their records to match.
// That is what lets stacked patches revert in any order.
func (r *reversal) handOver(f *Field) outcome {
	out := outcome{is: f.After, wouldBe: f.Before, ownersToRestore: f.Owners, byEntry: f.Intent == Merge || f.Form == fields.List}
	if r.keepValues || f.Unknown {
		out.wouldBe = out.is
	}
	whole := r.wholeAround(f.Path)
	for _, later := range r.later {
		link := later.Field(f.Path)
		if link == nil && !out.is.Equal(out.wouldBe) {
			link = later.inherit(f, out.is, r.record, whole)
		}
		if link == nil {
			continue
		}
		if out.nextPatch == nil {
			out.nextPatch = later
		}
		link.Owners = link.Owners.Without(r.holders(f.Path)...)
		if out.owesThrough(link, f) {
			link.Owners = link.Owners.With(out.ownersToRestore...)
		}
		out.ownersToRestore = nil
		out.passThrough(link, later, f)
	}
	if out.kept = whole != "" && out.nextPatch == nil; out.kept {
		out.wouldBe = out.is
	}
	return out
}

// owesThrough reports whether a later patch found the field as the reverted one left it, and so takes over its ownersToRestore.
func (o *outcome) owesThrough(link, earlier *Field) bool {
	switch {
	case earlier.Unknown || link.Unknown || alike(link.Before, o.is):
		return true
	case earlier.Form == fields.Map && !earlier.Path.IsEntry() && !earlier.IsValue():
		// A map that went with its last key comes back with any key.
		return link.Before.Present
	}
	return earlier.Form != fields.Leaf && link.Before.Present == o.is.Present
}

func (o *outcome) passThrough(link *Field, later *Record, earlier *Field) {
	before := o.rebase(link.Before, link.Keys)
	sameForm := link.Form == earlier.Form || link.FitsMap() && earlier.FitsMap()
	if link.Unknown || !sameForm || before.Equal(link.Before) {
		o.is, o.wouldBe = link.After, link.After
		return
	}
	o.is, o.wouldBe = link.After, later.redo(link, before)
	o.byEntry = o.byEntry || link.Intent == Merge
	if link.Before, link.After = before, o.wouldBe; earlier.Form == fields.Map {
		link.Form = fields.Map
	}
}

// rebase returns what a value that was found would be without the reverted patch.
func (o *outcome) rebase(found fields.Cell, keys []string) fields.Cell {
	switch {
	case o.is.Equal(o.wouldBe):
		return found
	case alike(found, o.is):
		return o.wouldBe
	case o.byEntry:
		return fields.Carry(o.is, o.wouldBe, found, identifying(found, keys))
	}
	return found
}

// The entries of a list's order are steps, which identify themselves.
func identifying(found fields.Cell, keys []string) []string {
	if slices.ContainsFunc(found.Entries(), func(entry any) bool { _, isMap := entry.(map[string]any); return isMap }) {
		return keys
	}
	return nil
}

// alike allows for the server leaving out empty maps and lists.
func alike(a, b fields.Cell) bool { return a.Equal(b) || isVoid(a) && isVoid(b) }

func isVoid(c fields.Cell) bool { return !c.Present || c.Value != nil && fields.IsEmpty(c.Value) }

// redo returns what the patch would have made of another earlier value.
func (r *Record) redo(f *Field, before fields.Cell) fields.Cell {
	switch {
	case f.Intent == Merge:
		return fields.Overlay(f.Edit, before, f.Keys)
	case f.Form != fields.List || f.Intent == Remove:
		return f.After
	}
	redone := fields.Carry(f.Before, f.After, before, nil)
	order := redone.Entries()
	for _, entry := range r.beneath(f.Path) {
		step := any(entry.Path.Last())
		switch listed := slices.Contains(order, step); {
		case entry.Path.Parent() != f.Path:
		case entry.After.Present && !listed:
			order = fields.InsertAsIn(order, step, f.After.Entries())
		case !entry.After.Present && listed:
			order = fields.Subtract(order, []any{step})
		}
	}
	if len(order) == 0 && (!redone.Present || !f.After.Present) {
		return fields.Cell{}
	}
	return fields.Holding(order)
}

// inherit adds a field of a reverted patch to this record, if this patch stands in the way of undoing it now.
func (r *Record) inherit(f *Field, current fields.Cell, reverted *Record, whole fields.Path) *Field {
	link := Field{Difference: f.Difference, Intent: Implied, Unknown: r.ValuesMissing}
	link.Before, link.After = current, current
	if f.Form == fields.List && len(r.beneath(f.Path)) > 0 || r.ownsBeneath(f.Path) && current.Present || whole != "" && r.ownsBeneath(whole) {
		return r.insert(link)
	}
	for above := range f.Path.Ancestors() {
		mine, theirs := r.Field(above), reverted.Field(above)
		switch {
		case mine == nil:
		case mine.Intent == Remove && !mine.After.Present:
			link.After = fields.Cell{}
			return r.insert(link)
		// An entry stays whole. Of a map, the defaults do: the server would put them back, with no record of them.
		case (above.IsEntry() || f.Intent == Implied && f.Form == fields.Leaf && mine.Form == fields.Map) && mine.After.Present && theirs != nil && theirs.Changed():
			return r.insert(link)
		}
	}
	return nil
}

func (r *Record) ownsBeneath(path fields.Path) bool {
	return slices.ContainsFunc(r.beneath(path), func(below Field) bool { return below.owned() })
}
