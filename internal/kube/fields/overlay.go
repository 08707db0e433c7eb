package fields

import (
	"maps"
	"slices"
)

// Overlay makes a patch's change inside an atomic map or list: it ensures the given entries,
// removes what the patch removes, and keeps the rest in order. Doing it twice changes nothing more.
func Overlay(patch any, onto Cell, keys []string) Cell {
	if patch == nil {
		return Cell{}
	}
	if VerbOf(patch) == VerbReplace {
		return Holding(Plain(patch))
	}
	var result any
	switch patch := patch.(type) {
	case map[string]any:
		result = overlayKeys(patch, onto)
	case []any:
		if list := ReadList(patch); HasFlags(list.Keys) || len(list.Keys) == 0 && HasFlags(keys) {
			result = overlayFlags(list, onto.Entries())
		} else {
			result = overlayEntries(list, onto.Entries(), keys)
		}
	default:
		return Holding(patch)
	}
	if IsEmpty(result) && IsEmpty(onto.Value) && HasDirective(patch) {
		return onto
	}
	return Holding(result)
}

func overlayKeys(patch map[string]any, onto Cell) map[string]any {
	result := map[string]any{}
	if content, ok := onto.Value.(map[string]any); ok {
		maps.Copy(result, content)
	}
	for key, part := range patch {
		if key == Directive {
			continue
		}
		if cell := Overlay(part, onto.Key(key), CommandLineKeys(key)); cell.Present {
			result[key] = cell.Value
		} else {
			delete(result, key)
		}
	}
	return result
}

// overlayEntries takes keys from the kind. With them, an entry of the patch takes the place of one with the same key.
func overlayEntries(patch ListPatch, list []any, keys []string) []any {
	ensured, _ := Plain(patch.Entries).([]any)
	result := append([]any{}, list...)
	if len(patch.Deletions) > 0 {
		near, stays := patch.DeletionsNear(), PlacesByIdentity(ensured, nil)
		result = slices.DeleteFunc(result, func(entry any) bool { return near(entry).Deletes(entry) && stays[JSON(entry)] == nil })
	}
	switch {
	case len(patch.Keys) > 0:
		return overlayByKey(patch, result)
	case len(keys) == 0:
		return append(result, Subtract(ensured, result)...)
	}
	places := PlacesByIdentity(result, keys)
	for _, entry := range Subtract(ensured, result) {
		if id := Identity(entry, keys); places[id] != nil {
			result[places[id][0]] = entry
		} else {
			places[id], result = []int{len(result)}, append(result, entry)
		}
	}
	return result
}

// overlayByKey patches each entry where it stands. Of several with one key, one that needs no change is enough.
func overlayByKey(patch ListPatch, list []any) []any {
	places := PlacesByIdentity(list, patch.Keys)
	for _, entry := range patch.Entries {
		found := places[Identity(entry, patch.Keys)]
		patched := func(i int) any { return Overlay(entry, Holding(list[i]), nil).Value }
		switch {
		case slices.ContainsFunc(found, func(i int) bool { return Equal(patched(i), list[i]) }):
		case len(found) > 0:
			list[found[0]] = patched(found[0])
		case VerbOf(entry) != VerbUpdate:
			list = append(list, Overlay(entry, Cell{}, nil).Value)
		}
	}
	return list
}

// Normalise respells what a patch ensures as the server stores it, given a value that was sent and how it came back.
// Without this, an entry to which the server adds a default would never be found again.
func Normalise(patch, sent, stored any) any {
	switch patch := patch.(type) {
	case map[string]any:
		normal := maps.Clone(patch)
		for key, part := range patch {
			if kept := Holding(stored).Key(key); kept.Present {
				normal[key] = Normalise(part, Holding(sent).Key(key).Value, kept.Value)
			} else if part == "" || part == false || part == int64(0) {
				// The server spells a zero value by leaving it out.
				normal[key] = nil
			}
		}
		return normal
	case []any:
		from, to, normal := Holding(sent).Entries(), Holding(stored).Entries(), slices.Clone(patch)
		keys := ReadList(patch).Keys
		places := PlacesByIdentity(from, keys)
		for i, entry := range patch {
			switch j := append(places[Identity(Plain(entry), keys)], -1)[0]; {
			case j < 0 || len(from) > len(to) || len(ReadList([]any{entry}).Entries) == 0:
			case !IsCollection(entry) && Equal(from[j], to[j]):
				// The server has respelt nothing, and the object may spell a flag otherwise than the patch.
			case len(keys) > 0:
				normal[i] = Normalise(entry, from[j], to[j])
			case VerbOf(entry) == "":
				normal[i] = to[j]
			}
		}
		return normal
	case nil:
		return nil
	}
	return stored
}
