package fields

import (
	"cmp"
	"container/list"
	"maps"
	"slices"
	"strings"
)

// Identity tells the entries of a list apart, by the given keys or, with none, by their whole value.
// An entry that has none of the keys also counts by its whole value.
// The managers of unnamed patches are hashed from it, so it must never change.
func Identity(entry any, keys []string) string {
	if flag, isFlag := flagOf(entry, keys); isFlag {
		return JSON(flag)
	}
	if len(keys) > 1 {
		keys = slices.Compact(slices.Sorted(slices.Values(keys)))
	}
	// This is the JSON of a map with those keys.
	text, mark := make([]byte, 0, 128), byte('{')
	for _, key := range keys {
		if v := KeyField(entry, key).Value; v != nil {
			text, mark = appendMember(append(text, mark), key, v), ','
		}
	}
	if len(text) == 0 {
		return JSON(entry)
	}
	return string(append(text, '}'))
}

// NameOf returns an entry's name, or "" if it has none.
func NameOf(entry any) string {
	name, _ := Holding(entry).Key("name").Value.(string)
	return name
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
	if !strings.Contains(key, ".") {
		return cell.Key(key)
	}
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

// InsertAllAsIn adds entries to a list in turn, each after the nearest entry that precedes it in model, or else first.
func InsertAllAsIn(entries, added, model []any) []any {
	// A linked list takes each insertion in constant time. first holds the first of the elements that are equal.
	chain, first := list.New(), map[string]*list.Element{}
	start := chain.PushFront(nil)
	for _, entry := range slices.Backward(entries) {
		first[JSON(entry)] = chain.InsertAfter(entry, start)
	}
	prints, inModel := fingerprints(model), PlacesByIdentity(model, nil)
	for _, entry := range added {
		print, after := JSON(entry), start
		for i := append(inModel[print], 0)[0] - 1; i >= 0 && after == start; i-- {
			after = cmp.Or(first[prints[i]], start)
		}
		if inserted := chain.InsertAfter(entry, after); first[print] == nil || isBefore(inserted, first[print]) {
			first[print] = inserted
		}
	}
	result := []any{}
	for element := start.Next(); element != nil; element = element.Next() {
		result = append(result, element.Value)
	}
	return result
}

func isBefore(a, b *list.Element) bool {
	for a != nil && a != b {
		a = a.Next()
	}
	return a == b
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

// orderLike sorts a list, whose entries have these ids, into the order of the ids in model. Entries that model lacks keep their places.
func orderLike(list []any, ids, model []string) []any {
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
	list := ValueAt(obj, path)
	copy(list.Entries(), orderLike(list.Entries(), fingerprints(list.As(List, keys).Entries()), fingerprints(order)))
}

func fingerprints[T any](list []T) []string {
	prints := make([]string, len(list))
	for i, entry := range list {
		prints[i] = JSON(entry)
	}
	return prints
}
