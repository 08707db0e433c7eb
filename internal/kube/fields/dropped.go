package fields

import (
	"maps"
	"slices"
)

// Dropped lists what a map or list held before and lacks after: list entries, and the keys of maps.
// An entry that only gains fields, or that keeps its name and fields, is edited rather than dropped.
func Dropped(before, after any) []string {
	var dropped []string
	switch before := before.(type) {
	case map[string]any:
		kept, _ := after.(map[string]any)
		for _, key := range slices.Sorted(maps.Keys(before)) {
			if v, ok := kept[key]; ok {
				dropped = append(dropped, Dropped(before[key], v)...)
			} else if !IsEmpty(before[key]) {
				dropped = append(dropped, key+": "+JSON(before[key]))
			}
		}
	case []any:
		kept, _ := after.([]any)
		candidates := Subtract(kept, before)
		for _, entry := range Subtract(before, kept) {
			if i := slices.IndexFunc(candidates, func(other any) bool { return isEditOf(other, entry) }); i >= 0 {
				candidates = slices.Delete(candidates, i, i+1)
			} else {
				dropped = append(dropped, JSON(entry))
			}
		}
	}
	return dropped
}

func isEditOf(edited, entry any) bool {
	name := Holding(entry).Key("name")
	return hasFields(edited, entry) || name.Present && name.Equal(Holding(edited).Key("name")) && len(Dropped(entry, edited)) == 0
}
