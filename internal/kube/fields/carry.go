package fields

import "slices"

// CarryEdit returns onto with the change from old to changed made in it, entry by entry. Where onto has its own value
// for an entry, that stays. edit is what made the change or its reverse, and may be zero. Wherever it has a ListKey,
// the change is carried inside each entry, so that what others have changed in the same entry stays too.
func CarryEdit(edit Edit, old, changed, onto Cell) Cell {
	switch {
	case old.Equal(changed):
		return onto
	case old.Equal(onto):
		return changed
	case AllAre[[]any](old, changed, onto):
		if keys := ReadList(Holding(edit.Patch).Entries()).Keys; len(keys) > 0 {
			edit.Keys = keys
		}
		carry := carryEntries
		if HasFlags(edit.Keys) {
			carry = carryFlags
		}
		return collection(carry(edit, old.Entries(), changed.Entries(), onto.Entries()), changed, onto)
	case AllAre[map[string]any](old, changed, onto):
		return collection(carryKeys(edit, old, changed, onto), changed, onto)
	}
	return onto
}

// collection returns the cell of a carried map or list. An empty one is absent if either side has removed it.
func collection(v any, changed, onto Cell) Cell {
	if IsEmpty(v) && (!changed.Present || !onto.Present) {
		return Cell{}
	}
	return Holding(v)
}

func carryKeys(edit Edit, old, changed, onto Cell) map[string]any {
	result := map[string]any{}
	for _, version := range []Cell{changed, onto} {
		content, _ := version.Value.(map[string]any)
		for key := range content {
			inside := Edit{Patch: Holding(edit.Patch).Key(key).Value, Keys: CommandLineKeys(key)}
			if carried := CarryEdit(inside, old.Key(key), changed.Key(key), onto.Key(key)); carried.Present {
				result[key] = carried.Value
			}
		}
	}
	return result
}

func carryEntries(edit Edit, old, changed, onto []any) []any {
	if patch := ReadList(Holding(edit.Patch).Entries()); len(patch.Keys) > 0 {
		old, onto = carryInsideEntries(patch, old, changed, onto)
	}
	result := Subtract(onto, Subtract(old, changed))
	added := Subtract(Subtract(changed, old), Subtract(onto, old))
	if len(edit.Keys) > 0 {
		// An entry is not added beside one that has its key.
		taken := PlacesByIdentity(result, edit.Keys)
		added = slices.DeleteFunc(added, func(entry any) bool {
			id := Identity(entry, edit.Keys)
			taken[id] = append(taken[id], -1)
			return len(taken[id]) > 1
		})
	}
	result = InsertAllAsIn(result, added, changed)
	if Reordered(old, changed) {
		result = orderLike(result, fingerprints(result), fingerprints(changed))
	}
	return result
}

// carryInsideEntries deals with the entries that old and changed both have. It returns old as if they had never differed.
func carryInsideEntries(patch ListPatch, old, changed, onto []any) (oldWithoutThem, carried []any) {
	old, onto = slices.Clone(old), slices.Clone(onto)
	inOld, inChanged, inOnto := PlacesByIdentity(old, patch.Keys), PlacesByIdentity(changed, patch.Keys), PlacesByIdentity(onto, patch.Keys)
	for _, entry := range patch.Entries {
		id := Identity(entry, patch.Keys)
		if len(inOld[id]) != 1 || len(inChanged[id]) != 1 {
			continue
		}
		from, to := old[inOld[id][0]], changed[inChanged[id][0]]
		for _, i := range inOnto[id] {
			onto[i] = CarryEdit(Edit{Patch: entry}, Holding(from), Holding(to), Holding(onto[i])).Value
		}
		old[inOld[id][0]] = to
	}
	return old, onto
}
