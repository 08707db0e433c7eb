package undo

import (
	"maps"
	"slices"

	"kpatch.io/kpatch/internal/kube/fields"
)

// decisions is what other writers have decided about a patch's fields since it was applied.
type decisions struct {
	// toRestore is the patch's record, with each earlier value and owner as it would be today without the patch.
	toRestore *Record
	kept      []KeptField
	// droppedEntries holds the list entries that only the patch keeps alive.
	droppedEntries map[fields.Path]bool
	// untouchable holds the values and list entries that stay whole.
	untouchable map[fields.Path]bool
	// clientKeys holds the keys that stay in an atomic map.
	clientKeys map[fields.Path][]string
	// parents holds the maps and lists that their appliers may have dropped.
	parents fields.Owners
	// unsent holds the dropped values that their appliers may only be leaving alone.
	unsent fields.Owners
	// copied holds the owners that have only repeated what the patch left, and so are no reason to leave it.
	copied fields.Owners
}

// A review carries out the twin rule: a revert leads to the object that everybody's writes but the patch's would have made.
// It acts only on evidence. With none, the earlier value returns to its earlier owner, whose next apply can correct it.
type review struct {
	write
	RevertOptions
	state State
	// content reads the content of state.
	content *fields.Finder
	later   Records

	client clientApplier
	// reapplied holds the server-side appliers that are known to have applied since the write.
	reapplied fields.Group
	decisions
}

func (v review) run() decisions {
	decided := v.decide(nil)
	if leftAlone := v.findLeftAlone(decided.unsent); len(leftAlone) > 0 {
		return v.decide(leftAlone)
	}
	return decided
}

// decide judges each field. Those in leftAlone go back to their appliers, although these have stopped sending them.
func (v review) decide(leftAlone map[fields.Path]bool) decisions {
	v.client = clientApplierOf(v.state, v.record.APIVersion)
	v.decisions = decisions{
		toRestore: v.record.clone(), droppedEntries: map[fields.Path]bool{}, untouchable: map[fields.Path]bool{},
		clientKeys: map[fields.Path][]string{}, parents: fields.Owners{}, unsent: fields.Owners{}, copied: fields.Owners{},
	}
	for parent, owners := range v.record.Parents {
		v.parents.Set(parent, v.state.foreignAppliers(owners))
	}
	v.reapplied = v.findReapplied()
	// goneWith is the nearest field that is given up with all that is beneath it.
	var goneWith fields.Path
	for i := range v.toRestore.Fields {
		f := &v.toRestore.Fields[i]
		if f.Intent == Displace {
			continue
		}
		f.Shared = v.sharersOf(f)
		seen := v.observe(f)
		formerAppliers := v.formerAppliers(f, seen)
		f.Owners = f.Owners.Without(formerAppliers...).Without(v.backBeforeNextPatch(f)...)
		isGone := goneWith != "" && f.Path.Within(goneWith)
		switch {
		case v.KeepValues || f.Unknown || v.wholeAround(f.Path) != "":
		case isGone && v.droppedEntries[goneWith]:
			f.Before, f.Owners = fields.Cell{}, nil
		case !isGone && v.isRemovalCopiedByFlux(f, seen):
			f.Owners, v.copied[f.Path] = f.Owners.With(seen.otherOwners...), seen.otherOwners
		case v.isTheirs(f, seen):
			v.leaveToThem(f, seen)
		case isGone:
			f.Before, f.Owners = fields.Cell{}, nil
		case v.isDroppedByClient(f, seen):
			v.giveUp(f, v.client.owners)
			goneWith = f.Path
		case f.Path.WithinAny(leftAlone):
			f.Owners = f.Owners.With(formerAppliers...)
			v.reviewPastLaterPatches(f, seen)
		case len(formerAppliers) > 0 && v.isUnwanted(f, formerAppliers):
			if v.mayBeLeftAlone(f, seen, formerAppliers) {
				v.unsent[f.Path] = formerAppliers
			}
			if v.dropForAppliers(f, formerAppliers) {
				goneWith = f.Path
			}
		default:
			v.reviewPastLaterPatches(f, seen)
		}
	}
	return v.decisions
}

// reviewPastLaterPatches judges a value as it is now. Later patches may only have merged into it, and then this revert
// would reach through them and change it.
func (v *review) reviewPastLaterPatches(f *Field, seen observedField) {
	switch now := v.observeNow(f); {
	case f.Form != fields.Leaf:
	case v.isTheirs(f, now):
		v.untouchable[f.Path] = true
		if seen.clientReapplied && seen.declared {
			v.leaveKeysToClient(f)
		}
		if !alike(now.value, f.Before) {
			v.keep(f.Path, SetByOthers, now.otherOwners.Managers())
		}
	case (now.clientReapplied || seen.clientReapplied) && now.declared:
		v.leaveKeysToClient(f)
	}
}

// isTheirs reports whether somebody has decided a value or a list entry since the patch, so that it must stay whole.
// A list or map that others have only edited is not theirs: it is reverted entry by entry.
func (v *review) isTheirs(f *Field, seen observedField) bool {
	// A field with no fixed type may hold a value where the patch found or left a map.
	isValue := f.Form == fields.Leaf || f.Form == fields.Map && seen.value.Value != nil
	if !f.Changed() || !f.IsValue() && !isValue && !f.Path.IsEntry() {
		return false
	}
	if slices.ContainsFunc(seen.otherOwners, fields.Owner.Applies) {
		return true
	}
	byClient := seen.clientReapplied && seen.declared || len(seen.otherOwners.Among(v.client.owners)) > 0
	if !isValue {
		return byClient
	}
	// Client-side apply merges every map key by key, even an atomic one.
	if _, isMap := seen.value.Value.(map[string]any); byClient && !isMap {
		return true
	}
	if f.Intent != Merge && !areCollections(f.Before, f.After, seen.value) {
		return len(seen.otherOwners) > 0
	}
	// An editor finds no list where the patch has removed it. So if earlier entries are back, their owner has applied them.
	// Where it has removed only some, an editor may have added one again, so the owner must be known to have applied.
	removed := fields.Subtract(f.Before.Entries(), f.After.Entries())
	isBack := len(fields.Subtract(removed, seen.value.Entries())) < len(removed)
	return isBack && len(seen.otherOwners) > 0 && (f.Removed() || len(v.record.Field(f.Path).Owners.Among(v.reapplied)) > 0) || v.wasAppliedBeforeEdit(f, seen)
}

func (v *review) leaveToThem(f *Field, seen observedField) {
	deciders := seen.otherOwners
	isAsBefore := alike(seen.value, f.Before)
	// With its earlier value the field may have its earlier appliers again, since they can drop it. An editor never would.
	f.Owners = slices.DeleteFunc(slices.Clone(f.Owners), func(owner fields.Owner) bool { return !isAsBefore || !owner.Applies() })
	// The server does not make a client-side applier the owner of a value that it does not change.
	if len(deciders) == 0 && seen.value.Present {
		deciders, f.Owners = v.client.owners, f.Owners.With(v.client.owners...)
	}
	if !isAsBefore || f.Form != fields.Leaf {
		v.keep(f.Path, SetByOthers, deciders.Managers())
	}
	f.Before, f.After = seen.value, seen.value
}

// leaveKeysToClient handles an atomic map that the client-side owner has applied since.
// The keys that it gives are not to change, and those that it has dropped are not to return.
func (v *review) leaveKeysToClient(f *Field) {
	given, isMap := v.client.declared(f.Path).Value.(map[string]any)
	if !isMap || f.Form != fields.Leaf || !f.Changed() {
		return
	}
	v.clientKeys[f.Path] = slices.Collect(maps.Keys(given))
	if before, isMap := f.Before.Value.(map[string]any); isMap {
		before = maps.Clone(before)
		maps.DeleteFunc(before, func(key string, _ any) bool { return given[key] == nil && slices.Contains(f.DeclaredKeys, key) })
		f.Before = fields.Holding(before)
	}
}

func (v *review) isDroppedByClient(f *Field, seen observedField) bool {
	if seen.declared || v.client.digest == "" || slices.ContainsFunc(seen.otherOwners, fields.Owner.Applies) {
		return false
	}
	// The client's apply has removed the value, so this one is what an editor has set since.
	if f.Form == fields.Leaf && !f.Path.IsKey() && !areCollections(seen.value) && len(seen.otherOwners.Without(v.client.owners...)) > 0 {
		return false
	}
	if v.record.LastApplied != "" {
		return f.Declared && seen.clientReapplied || !seen.value.Present && v.hasClientDroppedParent(f)
	}
	// Without the digest, the record does not say what was declared. The client also owns the defaults of an object
	// that it created, so only an entry of a list counts at once, and any other removed field once the client has written.
	return len(f.Owners.Among(v.client.owners)) > 0 && f.Intent == Remove && !seen.value.Present && (f.Path.IsEntry() || seen.clientReapplied && f.Form == fields.Leaf)
}

// isUnwanted reports whether nobody is left who had a field before the write, and nobody has taken it up since.
func (v *review) isUnwanted(f *Field, formerAppliers fields.Group) bool {
	remaining := f.Owners.With(f.Shared...).Without(formerAppliers...).With(v.state.Owners[f.Path]...)
	for _, next := range v.later.at(f.Path) {
		remaining = remaining.With(next.Owners...)
	}
	return !slices.ContainsFunc(remaining.Without(v.writers(f.Path)...), func(owner fields.Owner) bool {
		return !slices.ContainsFunc(v.later, func(later *Record) bool { return later.Owner().Is(owner) })
	})
}

// dropForAppliers does what the server would have done when the appliers dropped a field, had the patch not been there.
// It reports whether all that is beneath the field goes too.
func (v *review) dropForAppliers(f *Field, formerAppliers fields.Group) bool {
	if !f.IsValue() && !f.Path.IsEntry() {
		v.parents[f.Path] = formerAppliers
		if f.Form == fields.Map && v.mayBeRefilled(f.Path, formerAppliers) && !slices.ContainsFunc(v.state.Owners.Within(f.Path), isEditor) {
			f.Owners = f.Owners.With(formerAppliers...)
		}
		return false
	}
	v.giveUp(f, formerAppliers)
	v.parents[f.Path.Parent()], v.droppedEntries[f.Path] = formerAppliers, f.Path.IsEntry()
	return true
}

// mayBeRefilled reports whether another patch's revert may put a field of some appliers back into a map that they have dropped.
// They must then own the map again, so that their next apply removes it too.
func (v *review) mayBeRefilled(root fields.Path, appliers fields.Group) bool {
	isTheirs := func(f Field) bool { return len(f.Owners.Among(appliers)) > 0 }
	isHandedOn := func(f Field) bool { return isTheirs(f) && v.isInsideLaterRemoval(f.Path) }
	return slices.ContainsFunc(v.record.beneath(root), isHandedOn) || slices.ContainsFunc(v.state.Records, func(other *Record) bool {
		inside, whole := other.beneath(root), other.Field(root)
		if whole == nil {
			return len(inside) > 0
		}
		// A patch that shares the map with them gives it back by itself.
		return slices.ContainsFunc(inside, isTheirs) && len(whole.Shared.Among(appliers)) == 0
	})
}

func (v *review) giveUp(f *Field, by fields.Group) {
	if f.Form == fields.Leaf || f.Path.IsEntry() || f.Intent == Remove {
		v.keep(f.Path, GivenUp, by.Managers())
	}
	f.Before, f.Owners = fields.Cell{}, nil
}

// areCollections reports whether the cells that are present all hold lists, or all hold maps.
func areCollections(cells ...fields.Cell) bool {
	return fields.AllAre[[]any](cells...) || fields.AllAre[map[string]any](cells...)
}
