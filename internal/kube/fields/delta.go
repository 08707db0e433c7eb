package fields

import (
	"maps"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff/lcs"
)

// Delta is how two versions of a value differ, in a size that follows the difference and not the value.
// It has Keys, Entries, Lines, or else Before and After. The zero Delta changes nothing. Undo records store it.
type Delta struct {
	// Before and After are nil for absence.
	Before *StoredCell `json:"before,omitempty"`
	After  *StoredCell `json:"after,omitempty"`
	// Keys holds the changes inside a map, Entries those inside a list, and Lines those inside a string.
	Keys    map[string]Delta `json:"keys,omitempty"`
	Entries []entryDelta     `json:"entries,omitempty"`
	Lines   []entryDelta     `json:"lines,omitempty"`
}

// entryDelta is an entry that came, went or changed.
type entryDelta struct {
	Delta
	// At is its place in the later list. For one that went, that is the place of what follows it.
	At int `json:"at"`
	// Name finds a changed entry again when others have moved it. Sum does that for an entry with no name.
	Name string `json:"name,omitempty"`
	Sum  string `json:"sum,omitempty"`
}

// DeltaBetween returns the change from one cell to another.
func DeltaBetween(before, after Cell) Delta {
	switch {
	case before.Equal(after):
		return Delta{}
	case !haveParts(before.Value, after.Value):
		return Delta{Before: before.Stored(), After: after.Stored()}
	}
	switch later := after.Value.(type) {
	case []any:
		return Delta{Entries: entryDeltas(before.Entries(), later)}
	case string:
		return Delta{Lines: entryDeltas(linesOf(before.Value), linesOf(later))}
	}
	keys := map[string]Delta{}
	for _, version := range []Cell{before, after} {
		for key := range version.Value.(map[string]any) {
			if _, done := keys[key]; !done && !before.Key(key).Equal(after.Key(key)) {
				keys[key] = DeltaBetween(before.Key(key), after.Key(key))
			}
		}
	}
	return Delta{Keys: keys}
}

// haveParts reports whether two values are both maps, both lists, or both texts of several lines.
func haveParts(a, b any) bool {
	first, _ := a.(string)
	second, _ := b.(string)
	isText := strings.Count(first, "\n") > 1 && strings.Count(second, "\n") > 1
	return isText || AllAre[[]any](Holding(a), Holding(b)) || AllAre[map[string]any](Holding(a), Holding(b))
}

func entryDeltas(before, after []any) []entryDelta {
	var deltas []entryDelta
	for _, hunk := range lcs.DiffLines(fingerprints(before), fingerprints(after)) {
		old, inStep := before[hunk.Start:hunk.End], hunk.End-hunk.Start == hunk.ReplEnd-hunk.ReplStart
		oldNames := map[string]bool{}
		for _, entry := range old {
			oldNames[NameOf(entry)] = NameOf(entry) != ""
		}
		dropFirst := func(count, at int) {
			for _, entry := range old[:count] {
				deltas = append(deltas, entryDelta{Delta: Delta{Before: &StoredCell{entry}}, At: at})
			}
			old = old[count:]
		}
		for at := hunk.ReplStart; at < hunk.ReplEnd; at++ {
			entry, name := after[at], NameOf(after[at])
			i := -1
			if oldNames[name] {
				i = slices.IndexFunc(old, func(other any) bool { return NameOf(other) == name })
			} else if name == "" && inStep && len(old) > 0 && haveParts(old[0], entry) {
				i = 0
			}
			if i < 0 || Equal(old[i], entry) {
				deltas = append(deltas, entryDelta{Delta: Delta{After: &StoredCell{entry}}, At: at})
				continue
			}
			dropFirst(i, at)
			deltas = append(deltas, entryDelta{Delta: DeltaBetween(Holding(old[0]), Holding(entry)), At: at, Name: name, Sum: SumOf(entry)})
			old = old[1:]
		}
		dropFirst(len(old), hunk.ReplEnd)
	}
	return deltas
}

// Undo returns the earlier version of a value that has the change in it.
func (d Delta) Undo(after Cell) Cell {
	before, _ := d.carry(after, true)
	return before
}

// Redo makes the change in a value that others have written since, as far as it is not there.
// It reports whether the value still has every part that the change is inside of.
func (d Delta) Redo(value Cell) (changed Cell, fits bool) { return d.carry(value, false) }

func (d Delta) carry(onto Cell, backwards bool) (Cell, bool) {
	content, isMap := onto.Value.(map[string]any)
	list, isList := onto.Value.([]any)
	_, isText := onto.Value.(string)
	switch {
	case d.Keys != nil && isMap:
		content, fits := maps.Clone(content), true
		for key, inside := range d.Keys {
			cell, ok := inside.carry(onto.Key(key), backwards)
			if content[key], fits = cell.Value, fits && ok; !cell.Present {
				delete(content, key)
			}
		}
		return Holding(content), fits
	case d.Entries != nil && isList:
		list, fits := carryEntryDeltas(d.Entries, list, backwards)
		return Holding(list), fits
	case d.Lines != nil && isText:
		lines, fits := carryEntryDeltas(d.Lines, linesOf(onto.Value), backwards)
		return Holding(joinLines(lines)), fits
	case d.Before == nil && d.After == nil:
		return onto, d.Keys == nil && d.Entries == nil && d.Lines == nil
	case backwards:
		return d.Before.Cell(), true
	}
	return d.After.Cell(), true
}

func carryEntryDeltas(deltas []entryDelta, list []any, backwards bool) ([]any, bool) {
	list, deltas, fits := slices.Clone(list), slices.Clone(deltas), true
	if backwards {
		slices.Reverse(deltas)
	} else {
		// All that goes is taken out first, so that an entry which has moved is not taken for one that is there already.
		for _, e := range deltas {
			if i := e.placeOf(list, e.Before); i >= 0 {
				list = slices.Delete(list, i, i+1)
			}
		}
	}
	for _, e := range deltas {
		at := min(max(e.At, 0), len(list))
		switch i := e.placeOf(list, e.After); {
		case e.Before != nil && backwards:
			list = slices.Insert(list, at, e.Before.Value)
		case e.After != nil && backwards && i >= 0:
			list = slices.Delete(list, i, i+1)
		case e.After != nil && !backwards && i < 0:
			list = slices.Insert(list, at, e.After.Value)
		case e.Before == nil && e.After == nil:
			fits = e.carryInside(list, backwards) && fits
		}
	}
	return list, fits
}

func (e entryDelta) carryInside(list []any, backwards bool) bool {
	i := e.find(list, func(entry any) bool {
		if e.Name != "" {
			return NameOf(entry) == e.Name
		}
		redone, _ := e.Redo(Holding(entry))
		return SumOf(entry) == e.Sum || SumOf(redone.Value) == e.Sum
	})
	if i < 0 {
		return false
	}
	cell, fits := e.carry(Holding(list[i]), backwards)
	list[i] = cell.Value
	return fits
}

func (e entryDelta) placeOf(list []any, entry *StoredCell) int {
	if entry == nil {
		return -1
	}
	return e.find(list, func(other any) bool { return Equal(other, entry.Value) })
}

// find tries the index that the entry had first, since a list may have several entries that match.
func (e entryDelta) find(list []any, matches func(any) bool) int {
	if e.At >= 0 && e.At < len(list) && matches(list[e.At]) {
		return e.At
	}
	return slices.IndexFunc(list, matches)
}

func linesOf(text any) []any {
	var lines []any
	for line := range strings.Lines(text.(string)) {
		lines = append(lines, line)
	}
	return lines
}

func joinLines(lines []any) string {
	var text strings.Builder
	for _, line := range lines {
		part, _ := line.(string)
		text.WriteString(part)
	}
	return text.String()
}
