package expand

import (
	"slices"

	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/patch"
)

func (e *evaluator) list(at place, layers []*patch.List) fields.Cell {
	var patches []*patch.List
	var keys []string
	for _, layer := range layers {
		if len(layer.Keys) > 0 {
			keys = layer.Keys
		}
		if !at.schema.MergesEntries() && setsWholeList(layer) {
			patches, keys = nil, nil
		}
		patches = append(patches, layer)
	}
	entries := e.entries
	if fields.HasFlags(keys) {
		entries = e.flagEntries
	}
	switch {
	case at.schema.MergesEntries():
		return e.entries(at, patches, keys)
	case len(keys) == 0:
		return e.anonymousEntries(at, patches)
	case setsWholeList(patches[0]):
		// The keys of the stronger layers refer to the entries that the weakest one sets.
		at.base = fields.Holding(fields.Plain(patch.Unescaped(patches[0].Data())))
		edited := fields.Overlay(entries(at, patches[1:], keys).Entries(), at.base, nil)
		return fields.Holding(fields.ListPatch{Verb: patches[0].Verb, Entries: edited.Entries()}.List())
	}
	return entries(at, patches, keys)
}

// editOf returns a list of the patch for when its entries are taken whole.
func editOf(l *patch.List) fields.ListPatch {
	edit := fields.ListPatch{Verb: l.Verb, Keys: l.Keys, Deletions: slices.Clone(l.Deletions)}
	for _, entry := range l.Entries {
		edit.Entries = append(edit.Entries, patch.Unescaped(entry.Data()))
	}
	return edit
}

func setsWholeList(l *patch.List) bool {
	return l.Verb == fields.VerbReplace || l.Verb == "" && len(l.Deletions) == 0
}

// anonymousEntries evaluates an atomic list with no $key, whose entries can only be added or deleted whole.
func (e *evaluator) anonymousEntries(at place, patches []*patch.List) fields.Cell {
	var edits []fields.ListPatch
	for _, layer := range patches {
		if slices.ContainsFunc(layer.Entries, reachesInside) {
			return e.fail(at, "%s", fields.NeedsKey)
		}
		edits = append(edits, editOf(layer))
	}
	joined, isWhole := edits[0], setsWholeList(patches[0])
	for _, stronger := range edits[1:] {
		if keys := fields.CommandLineKeys(at.name); keys != nil {
			joined.Entries = fields.Overlay(stronger.List(), fields.Holding(joined.Entries), keys).Entries()
		} else {
			kept := slices.DeleteFunc(slices.Clone(joined.Entries), stronger.Deletes)
			joined.Entries = slices.Concat(kept, fields.Subtract(stronger.Entries, kept))
		}
		if !isWhole {
			joined.Verb, joined.Deletions = fields.VerbMerge, slices.Concat(joined.Deletions, stronger.Deletions)
		}
	}
	if at.inValue && isWhole && joined.Verb == "" {
		// Review.CheckAtomicValues cannot see inside a value, so the check is made here. Without the verb, fields.Overlay would merge the list.
		if dropped := fields.Dropped(at.base.Value, fields.Plain(joined.Entries)); len(dropped) > 0 && !at.replaced {
			return e.fail(at, `this list is one value, so setting it would drop %d of its entries; `+
				`add the entry "{$patch: merge}" to keep them, or "{$patch: replace}" to drop them`, len(dropped))
		}
		joined.Verb = fields.VerbReplace
	}
	return fields.Holding(joined.List())
}

// reachesInside reports whether part of a patch has a directive that needs to know which entry of the object it is for.
func reachesInside(entry patch.Node) bool {
	return patch.Any(entry, func(n patch.Node) bool { return isDirective(n) || patch.VerbOf(n) == fields.VerbUpdate })
}
