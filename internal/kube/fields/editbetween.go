package fields

// EditBetween returns the edit of an atomic list or map that names the entries or keys in which two versions of it differ.
// It says nothing of a list's order.
func EditBetween(before, after Cell) any {
	if list, isList := after.Value.([]any); isList {
		return ListPatch{Verb: VerbMerge, Entries: Subtract(list, before.Entries()), Deletions: Subtract(before.Entries(), list)}.List()
	}
	old, _ := before.Value.(map[string]any)
	changed, _ := after.Value.(map[string]any)
	edit := map[string]any{Directive: VerbMerge}
	for key := range old {
		if _, kept := changed[key]; !kept {
			edit[key] = nil
		}
	}
	for key, v := range changed {
		if Equal(old[key], v) {
			continue
		}
		switch v := v.(type) {
		case map[string]any:
			edit[key] = EditBetween(before.Key(key), Holding(v))
		case []any:
			edit[key] = ListPatch{Verb: VerbReplace, Entries: v}.List()
		default:
			edit[key] = v
		}
	}
	return edit
}
