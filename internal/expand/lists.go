package expand

import (
	"slices"

	"kpatch.io/kpatch/internal/fields"
)

func (e *evaluator) list(at place, layers [][]any) fields.Cell {
	var patches []fields.ListPatch
	var keys []string
	for _, layer := range layers {
		patch := fields.ReadList(layer)
		if len(patch.Keys) > 0 {
			keys = patch.Keys
		}
		if !at.schema.MergesEntries() && setsWholeList(patch) {
			patches, keys = nil, nil
		}
		patches = append(patches, patch)
	}
	switch {
	case at.schema.MergesEntries():
		return e.entries(at, patches, keys)
	case len(keys) == 0:
		return e.anonymousEntries(at, patches)
	case setsWholeList(patches[0]):
		// The keys of the stronger layers refer to the entries that the weakest one sets.
		at.base = fields.Holding(fields.Plain(patches[0].Entries))
		edited := fields.Overlay(e.entries(at, patches[1:], keys).Entries(), at.base, nil)
		return fields.Holding(fields.ListPatch{Verb: patches[0].Verb, Entries: edited.Entries()}.List())
	}
	return e.entries(at, patches, keys)
}

func setsWholeList(patch fields.ListPatch) bool {
	return patch.Verb == fields.VerbReplace || patch.Verb == "" && len(patch.Deletions) == 0
}

// anonymousEntries evaluates a one-value list with no $key, whose entries can only be added or deleted whole.
func (e *evaluator) anonymousEntries(at place, patches []fields.ListPatch) fields.Cell {
	joined, isWhole := patches[0], setsWholeList(patches[0])
	for _, stronger := range patches[1:] {
		kept := slices.DeleteFunc(slices.Clone(joined.Entries), stronger.Deletes)
		joined.Entries = slices.Concat(kept, fields.Subtract(stronger.Entries, kept))
		if !isWhole {
			joined.Verb, joined.Deletions = fields.VerbMerge, slices.Concat(joined.Deletions, stronger.Deletions)
		}
	}
	if reachesInside(place{schema: at.schema, opened: at.opened, guessed: at.guessed}, joined.Entries) {
		return e.fail(at, "%s", fields.NeedsKey)
	}
	if at.opened && isWhole && joined.Verb == "" {
		// The engine looks for lost entries only in a field of its own, and fields.Overlay would merge a bare list.
		if dropped := fields.Dropped(at.base.Value, fields.Plain(joined.Entries)); len(dropped) > 0 && !at.replaced {
			return e.fail(at, `this list is one value, so setting it would drop %d of its entries; `+
				`add the entry "{$patch: merge}" to keep them, or "{$patch: replace}" to drop them`, len(dropped))
		}
		joined.Verb = fields.VerbReplace
	}
	return fields.Holding(joined.List())
}

// reachesInside reports whether part of a patch has a directive that needs to know which entry of the object it is for.
func reachesInside(at place, patch any) bool {
	switch patch := patch.(type) {
	case map[string]any:
		if word, _ := fields.ReadValueDirective(patch); word != "" {
			return !at.isData(patch)
		}
		for key, part := range patch {
			if reachesInside(at.key(key), part) {
				return true
			}
		}
		return fields.VerbOf(patch) == fields.VerbUpdate
	case []any:
		at.schema = at.schema.Entry()
		return slices.ContainsFunc(patch, func(entry any) bool { return reachesInside(at, entry) })
	}
	return false
}
