package policy

import (
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"

	"kpatch.io/kpatch/internal/kube/fields"
)

// A restorer returns the owner's value for what stands at a record's address. It reports false if the pin's change is not there.
type restorer func(r record, live fields.Cell) (fields.Cell, bool)

var restorers = map[slotKind]restorer{
	valueSlot:   restoreValue,
	removedSlot: restoreValue,
	createdSlot: func(_ record, live fields.Cell) (fields.Cell, bool) { return fields.Cell{}, live.Present },
	holderSlot: func(_ record, live fields.Cell) (fields.Cell, bool) {
		return fields.Cell{Present: !isZero(live.Value), Value: live.Value}, live.Present
	},
	wordsSlot: func(r record, live fields.Cell) (fields.Cell, bool) {
		words, found := restoreRun(r, live.Entries())
		return fields.Cell{Present: len(words) > 0, Value: words}, found
	},
	linesSlot:   restoreLines,
	keysSlot:    restoreKeys,
	entriesSlot: restoreEntries,
}

// Restore returns a copy of an object as its owner wants it, without this memory. A value that is no longer the pin's stays.
func (m Memory) Restore(obj map[string]any) map[string]any {
	content, applied := fields.Holding(obj), lastAppliedIn(obj)
	for _, r := range slices.Backward(m.records) {
		live := r.place().find(content)
		value, isPinned := restorers[r.kind](r, live)
		if !isPinned && r.kind == valueSlot {
			value, isPinned = restoreExtendedList(r, live)
		}
		if isPinned && !r.isAdopted(content, applied) {
			content = r.place().with(content, value, r.position)
			if r.kind == keysSlot || r.kind == valueSlot && !value.Present {
				content = withoutEmpty(content, r.address[:len(r.address)-1])
			}
		}
	}
	annotations := address{{key: "metadata"}, {key: "annotations"}}
	content = withoutEmpty(append(annotations, addressStep{key: Key(m.id)}).with(content, fields.Cell{}, 0), annotations)
	restored, _ := content.Value.(map[string]any)
	return runtime.DeepCopyJSON(restored)
}

// droppedWhenEmpty lists the maps that the server does not store empty.
var droppedWhenEmpty = []string{"annotations", "labels", "data", "binaryData", "limits", "requests", "nodeSelector", "matchLabels"}

func withoutEmpty(content fields.Cell, holder address) fields.Cell {
	if v := holder.find(content); len(holder) > 0 && slices.Contains(droppedWhenEmpty, holder[len(holder)-1].key) && v.Present && fields.IsEmpty(v.Value) {
		return holder.with(content, fields.Cell{}, 0)
	}
	return content
}

// InPlace reports whether an object has every change that the memory records. Only a write past the policy makes it false.
func (m Memory) InPlace(obj map[string]any) bool {
	return !slices.ContainsFunc(m.records, func(r record) bool {
		_, isPinned := restorers[r.kind](r, r.place().find(fields.Holding(obj)))
		return !isPinned
	})
}

func restoreValue(r record, live fields.Cell) (fields.Cell, bool) {
	return r.before, live.Present == r.after.Present && fields.Equal(live.Value, r.after.Value)
}

// restoreExtendedList is for a list that somebody has added to while the policy did not act.
func restoreExtendedList(r record, live fields.Cell) (fields.Cell, bool) {
	owners, pinned := r.before.Entries(), r.after.Entries()
	starts := startsOf(live.Entries(), pinned, fields.Equal)
	if len(starts) == 0 || len(fields.Subtract(pinned, owners)) == 0 {
		return live, false
	}
	// The memory has an addition already if its writer also made it while the policy acted.
	unlessKnown := func(added []any) []any {
		if len(startsOf(owners, added, fields.Equal)) > 0 {
			return nil
		}
		return added
	}
	return fields.Holding(slices.Concat(unlessKnown(live.Entries()[:starts[0]]), owners, unlessKnown(live.Entries()[starts[0]+len(pinned):]))), true
}

// restoreKeys exchanges the defaults that the server has filled in, if any, for the keys that the pin has removed.
func restoreKeys(r record, live fields.Cell) (fields.Cell, bool) {
	content, _ := live.Value.(map[string]any)
	before, _ := r.before.Value.(map[string]any)
	after, _ := r.after.Value.(map[string]any)
	restored, isPinned := map[string]any{}, true
	maps.Copy(restored, content)
	for _, key := range slices.Concat(slices.Collect(maps.Keys(before)), slices.Collect(maps.Keys(after))) {
		isPinned = isPinned && live.Key(key).Equal(r.after.Key(key))
		delete(restored, key)
	}
	maps.Copy(restored, before)
	return fields.Holding(restored), isPinned
}

// restoreEntries puts each entry back at its index, unless one of them is there again.
func restoreEntries(r record, live fields.Cell) (fields.Cell, bool) {
	var keys map[string]any
	if wildcard := r.address[len(r.address)-1].entry; wildcard != nil {
		keys, _ = wildcard.given.(map[string]any)
	}
	entries := slices.Clone(live.Entries())
	for i, entry := range r.before.Entries() {
		isSame := func(other any) bool {
			for key := range keys {
				if !fields.KeyField(entry, key).Equal(fields.KeyField(other, key)) {
					return false
				}
			}
			return len(keys) > 0 || fields.Equal(entry, other)
		}
		switch {
		case entry == nil:
		case slices.ContainsFunc(live.Entries(), isSame):
			return live, false
		default:
			entries = slices.Insert(entries, min(i, len(entries)), entry)
		}
	}
	return fields.Cell{Present: len(entries) > 0, Value: entries}, true
}

func restoreLines(r record, live fields.Cell) (fields.Cell, bool) {
	content, isText := live.Value.(string)
	lines, found := restoreRun(r, each(linesOf(content), func(line string) any { return line }))
	restored := strings.Join(each(lines, func(line any) string { s, _ := line.(string); return s }), "\n")
	if len(lines) > 0 && (content == "" || strings.HasSuffix(content, "\n")) {
		restored += "\n"
	}
	return fields.Holding(restored), isText && found
}

func linesOf(content string) []string {
	if content == "" {
		return nil
	}
	return strings.Split(strings.TrimSuffix(content, "\n"), "\n")
}

// restoreRun exchanges the copy of the pin's words or lines that is nearest to where it put them.
func restoreRun(r record, all []any) ([]any, bool) {
	before, after := r.before.Entries(), r.after.Entries()
	starts := startsOf(all, after, fields.Equal)
	if len(starts) == 0 || len(after) == 0 && len(startsOf(all, before, fields.Equal)) > 0 {
		return all, false
	}
	distance := func(start int) int { return max(start-r.position, r.position-start) }
	start := slices.MinFunc(starts, func(a, b int) int { return distance(a) - distance(b) })
	return slices.Concat(all[:start], before, all[start+len(after):]), true
}

func startsOf[T any](all, run []T, equal func(a, b T) bool) []int {
	var starts []int
	for start := 0; start+len(run) <= len(all); start++ {
		if slices.EqualFunc(all[start:start+len(run)], run, equal) {
			starts = append(starts, start)
		}
	}
	return starts
}
