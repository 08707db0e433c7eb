package undo

import (
	"slices"

	"kpatch.io/kpatch/internal/kinds"
	"kpatch.io/kpatch/internal/kube/fields"
)

// An observedField is a field as the next later patch found it, or as it is now if no later patch has it.
// What happened after that is for the later patch's own revert to judge.
type observedField struct {
	value fields.Cell
	// otherOwners own the field, and are neither patches nor part of the write.
	otherOwners fields.Group
	// clientReapplied is set when the client-side owner has applied something new since the write, and declared
	// when the field is part of what it applied last.
	clientReapplied, declared bool
}

func (v *review) observe(f *Field) observedField {
	for later, next := range v.later.at(f.Path) {
		if next.Intent != Displace {
			owners := next.Owners.With(next.Shared...).With(later.ownersInside(next)...)
			seen := observedField{value: next.Before, otherOwners: v.otherOwnersAmong(owners, f.Path), declared: f.Declared}
			if later.LastApplied != "" && later.LastApplied != v.record.LastApplied {
				seen.clientReapplied, seen.declared = v.record.LastApplied != "", next.Declared
			}
			return seen
		}
	}
	return v.observeNow(f)
}

func (v *review) observeNow(f *Field) observedField {
	seen := observedField{value: f.FoundBy(v.content), otherOwners: v.otherOwnersAmong(v.state.Owners[f.Path], f.Path), declared: f.Declared}
	if v.client.digest != "" {
		given := v.client.declared(f.Path)
		seen.declared = given.Present || v.client.setsAsText(f.Path)
		// An apply would have overwritten the patch's value. If that is still there, only the annotation was changed.
		overruled := given.Present && f.Form == fields.Leaf && seen.value.Present && seen.value.Equal(f.After) && !kinds.Resembles(given.Value, seen.value.Value)
		seen.clientReapplied = !overruled && v.hasClientReapplied(f, given)
	}
	return seen
}

func (v *review) otherOwnersAmong(group fields.Group, path fields.Path) fields.Group {
	return slices.DeleteFunc(group.Without(v.writers(path)...).Without(v.coOwners[path]...), v.state.isPatch)
}

func (v *review) hasClientReapplied(f *Field, given fields.Cell) bool {
	if v.record.LastApplied != "" {
		return v.record.LastApplied != v.client.digest
	}
	// The record is from a release that kept no digest, or from before the first client-side apply.
	wasTheirs := len(f.Owners.Among(v.client.owners)) > 0
	return slices.ContainsFunc(v.client.owners, v.hasWrittenSince) ||
		wasTheirs && given.Present && f.Form == fields.Leaf && !kinds.Resembles(given.Value, f.Before.Value)
}

func (v *review) hasWrittenSince(owner fields.Owner) bool {
	last, _ := v.state.writes.lastBy(owner)
	return last.time.After(v.time)
}

// findReapplied looks for an applier's later time, or for a field that it has taken back or stopped sharing.
func (v *review) findReapplied() fields.Group {
	var found fields.Group
	for _, last := range v.state.writes {
		if last.owner.Applies() && last.time.After(v.time) {
			found = append(found, last.owner)
		}
	}
	for _, f := range v.record.Fields {
		now := v.state.Owners[f.Path]
		if f.Intent != Displace {
			found = found.With(f.Owners.Among(now)...)
		}
		if f.Form == fields.Leaf && f.Asked() && f.Changed() {
			found = found.With(v.otherOwnersAmong(now, f.Path).Without(f.Shared...)...)
		}
		// Whoever else changes a shared field takes it from the patch as well. The sharers of an entry that was not there
		// come from an earlier patch's record, and may have left before this write.
		if f.Before.Present && len(now.Among(v.writers(f.Path))) > 0 {
			found = found.With(v.sharersOf(&f).Without(now...).Without(v.awaitingEntry(f.Path)...)...)
		}
	}
	return v.state.foreignAppliers(found).Without(v.state.stored[v.record.Manager].echoes...)
}

// sharersOf returns the appliers that had a field together with the patch.
func (v *review) sharersOf(f *Field) fields.Group {
	return v.state.foreignAppliers(f.Shared.With(v.record.ownersInside(f)...)).Without(v.writers(f.Path)...)
}

// backBeforeNextPatch returns the appliers that had a field again when the next later patch came, and have not dropped it.
// If that patch's record listed them among those that it took the field from, they would seem to have applied since.
func (v *review) backBeforeNextPatch(f *Field) fields.Group {
	for later, next := range v.later.at(f.Path) {
		sharers := v.state.foreignAppliers(next.Shared.With(later.ownersInside(next)...))
		return slices.DeleteFunc(sharers, func(owner fields.Owner) bool { return !v.claims(owner, f.Path) })
	}
	return nil
}

// formerAppliers returns those of a field's earlier appliers that are known to apply it no more.
func (v *review) formerAppliers(f *Field, seen observedField) fields.Group {
	return slices.DeleteFunc(v.state.foreignAppliers(f.Owners.With(f.Shared...)), func(owner fields.Owner) bool {
		last, hasFields := v.state.writes.lastBy(owner)
		// In another API version, the field may have another path.
		if hasFields && last.owner.APIVersion != v.record.APIVersion || v.claims(owner, f.Path) {
			return true
		}
		stoppedSharing := f.Shared.Has(owner) && seen.value.Present
		appliedWithout := v.reapplied.Has(owner) && !v.isInsideLaterRemoval(f.Path)
		return !stoppedSharing && !appliedWithout && !v.hasLeftEntry(owner, f.Path.EnclosingEntry()) && !v.wasTakenAndDropped(f)
	})
}

// wasTakenAndDropped reports whether a value that the write set is still there, and yet is nobody's. Somebody has then taken
// the field and dropped it, and the value is a default that happens to be the same.
func (v *review) wasTakenAndDropped(f *Field) bool {
	if f.Intent != Set || f.Form != fields.Leaf || !f.Changed() || len(v.writers(f.Path)) == 0 || len(v.state.Owners[f.Path]) > 0 {
		return false
	}
	return f.After.Present && f.FoundBy(v.content).Equal(f.After) && v.later.lastAt(f.Path) == nil
}

// isInsideLaterRemoval reports whether a later patch has removed a map or entry around a field. Its revert then judges
// all of that together, so that it never brings back a container without its image.
func (v *review) isInsideLaterRemoval(path fields.Path) bool {
	for above := range path.Ancestors() {
		for _, f := range v.later.at(above) {
			if f.Removed() {
				return true
			}
		}
	}
	return false
}

// wasAppliedBeforeEdit reports whether a list's applier has applied between the write and an edit. The edit has taken the
// list from it, so only the times can show that. An applier that came after the edit, and left the list alone, has dropped it.
func (v *review) wasAppliedBeforeEdit(f *Field, seen observedField) bool {
	for _, applier := range v.record.Field(f.Path).Owners.Among(v.reapplied) {
		applied, _ := v.state.writes.lastBy(applier)
		for _, editor := range seen.otherOwners {
			if edited, _ := v.state.writes.lastBy(editor); edited.time.After(applied.time) {
				return true
			}
		}
	}
	return false
}

// hasClientDroppedParent reports whether the client-side owner has dropped a whole map that held a field of somebody else's.
// Its apply removes all of such a map.
func (v *review) hasClientDroppedParent(f *Field) bool {
	if v.client.digest == "" || v.client.digest == v.record.LastApplied {
		return false
	}
	for above := range f.Path.Ancestors() {
		recorded := v.record.Field(above)
		wasDeclared := recorded != nil && recorded.Declared || len(v.record.Parents[above].Among(v.client.owners)) > 0
		if wasDeclared && !v.client.declared(above).Present {
			return true
		}
	}
	return false
}

// hasLeftEntry reports whether a list entry is there, and an applier neither owns it nor gets it back in this revert.
func (v *review) hasLeftEntry(owner fields.Owner, entry fields.Path) bool {
	if entry == "" || v.claims(owner, entry) || v.awaitingEntry(entry).Has(owner) {
		return false
	}
	isThere := v.content.Find(entry).Present
	reviewed := v.toRestore.Field(entry)
	return isThere && (reviewed == nil || !reviewed.Owners.Has(owner))
}

// awaitingEntry returns those who get a list entry back when another patch that shares it goes. The revert of a patch that
// had removed the entry leaves them so.
func (v *review) awaitingEntry(entry fields.Path) fields.Group {
	var owners fields.Group
	for _, f := range v.state.at(entry) {
		if entry.IsEntry() && f.Before.Present && f.After.Present {
			owners = owners.With(f.Owners...)
		}
	}
	return owners
}

// claims reports whether an owner has a field, or had it until a later patch took it.
func (v *review) claims(owner fields.Owner, path fields.Path) bool {
	return v.state.Owners[path].Has(owner) || slices.ContainsFunc(v.later, func(later *Record) bool {
		next := later.Field(path)
		return next != nil && next.Owners.Has(owner)
	})
}
