package fields

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
)

// Identity tells the entries of a list apart, by the given keys or, with none, by their whole value.
// An entry that has none of the keys also counts by its whole value.
func Identity(entry any, keys []string) string {
	if flag, isFlag := flagOf(entry, keys); isFlag {
		return JSON(flag)
	}
	identifying := map[string]any{}
	for _, key := range keys {
		if v := KeyField(entry, key).Value; v != nil {
			identifying[key] = v
		}
	}
	if len(identifying) == 0 {
		return JSON(entry)
	}
	return JSON(identifying)
}

// KeyNames returns the steps to the field that a ListKey names in an entry. Dots lead into maps, as in metadata.name,
// unless the entry has a key with those very dots.
func KeyNames(entry any, key string) []string {
	if Holding(entry).Key(key).Present {
		return []string{key}
	}
	return strings.Split(key, ".")
}

// KeyField returns what an entry has at the KeyNames.
func KeyField(entry any, key string) Cell {
	cell := Holding(entry)
	for _, name := range KeyNames(entry, key) {
		cell = cell.Key(name)
	}
	return cell
}

func flagOf(entry any, keys []string) (flag string, isFlag bool) {
	text, isText := entry.(string)
	flag, _, _ = strings.Cut(text, FlagKey)
	return flag, isText && slices.Equal(keys, []string{FlagKey})
}

// PlacesByIdentity returns where the entries of each identity stand in a list.
func PlacesByIdentity(list []any, keys []string) map[string][]int {
	places := make(map[string][]int, len(list))
	for i, entry := range list {
		id := Identity(entry, keys)
		places[id] = append(places[id], i)
	}
	return places
}

// InsertAsIn adds an entry to a list, after the nearest entry that precedes it in model.
func InsertAsIn(list []any, entry any, model []any) []any {
	for i := indexOf(model, entry) - 1; i >= 0; i-- {
		if j := indexOf(list, model[i]); j >= 0 {
			return slices.Insert(slices.Clone(list), j+1, entry)
		}
	}
	return slices.Insert(slices.Clone(list), 0, entry)
}

// Subtract returns list without one occurrence, the last, of each of the others.
func Subtract(list, others []any) []any {
	count := map[string]int{}
	for _, print := range fingerprints(others) {
		count[print]++
	}
	rest := []any{}
	for i, print := range slices.Backward(fingerprints(list)) {
		count[print]--
		if count[print] < 0 {
			rest = append(rest, list[i])
		}
	}
	slices.Reverse(rest)
	return rest
}

// Reordered reports whether the entries that two lists share stand in another order.
func Reordered(a, b []any) bool {
	return !Equal(Subtract(a, Subtract(a, b)), Subtract(b, Subtract(b, a)))
}

// OrderLike sorts the entries that model knows into its order. The others keep their places.
func OrderLike(list []any, ids, model []string) []any {
	ranks := map[string][]int{}
	for rank, id := range model {
		ranks[id] = append(ranks[id], rank)
	}
	var places []int
	ranked := map[int]any{}
	for place, id := range ids {
		if len(ranks[id]) > 0 {
			places, ranked[ranks[id][0]], ranks[id] = append(places, place), list[place], ranks[id][1:]
		}
	}
	result := slices.Clone(list)
	for i, rank := range slices.Sorted(maps.Keys(ranked)) {
		result[places[i]] = ranked[rank]
	}
	return result
}

// Reorder sorts the list at a path by the steps in order.
func Reorder(obj map[string]any, path Path, keys []string, order []any) {
	if v, _ := Lookup(obj, path); !IsEmpty(v) {
		if list, ok := v.([]any); ok {
			copy(list, OrderLike(list, fingerprints(cellOf(list, true, List, keys).Entries()), fingerprints(order)))
		}
	}
}

func indexOf(list []any, entry any) int {
	return slices.IndexFunc(list, func(other any) bool { return Equal(other, entry) })
}

func indexByKeys(list []any, entry any, keys []string) int {
	id := Identity(entry, keys)
	return slices.IndexFunc(list, func(other any) bool { return Identity(other, keys) == id })
}

func fingerprints(list []any) []string {
	prints := make([]string, len(list))
	for i, entry := range list {
		prints[i] = JSON(entry)
	}
	return prints
}

// JSON spells a decoded value compactly, with sorted keys.
func JSON(v any) string {
	// A value that came from JSON always encodes.
	text, _ := json.Marshal(v)
	return string(text)
}

// holds reports whether v has all the given fields, with the given values.
func holds(v, given any) bool {
	wanted, isMap := given.(map[string]any)
	content, alsoMap := v.(map[string]any)
	if !isMap || !alsoMap {
		return Equal(v, given)
	}
	for key, expected := range wanted {
		if !holds(content[key], expected) {
			return false
		}
	}
	return true
}
