package between

import (
	"slices"

	"kpatch.io/kpatch/internal/kube/fields"
)

// atomic describes a value that the server does not merge: by the parts that have changed where that works, and otherwise whole.
func (d *describer) atomic(at place, before, after fields.Cell) any {
	var part fields.Cell
	switch {
	case at.inNew:
	case fields.AllAre[string](before, after) && before.Present:
		part = d.text(at, before, after)
	case fields.AllAre[[]any](before, after):
		part = d.firstThatWorks(at, before, after, d.listEdits(at, before.Entries(), after.Entries())...)
	case fields.AllAre[map[string]any](before, after) && (before.Present || at.schema.HasAnyKeys()):
		if edit, differs := d.keys(at.inside(), before, after).Value.(map[string]any); differs {
			edit[fields.Directive] = fields.VerbMerge
			part = d.firstThatWorks(at, before, after, edit)
		}
	}
	switch {
	case part.Present:
		return part.Value
	case before.Present:
		return d.setWhole(at, before, after)
	}
	return escaped(after.Value)
}

// identifying lists the fields that may tell the entries of an atomic list apart, the most telling first.
var identifying = []string{"name", "metadata.name", "id", "key", "host", "path", "type"}

// listEdits returns the ways to change an atomic list without setting it whole, the most readable first.
func (d *describer) listEdits(at place, before, after []any) []any {
	if fields.CommandLineKeys(at.name) != nil || hasOnlyDistinctFlags(after) {
		return flagEdits(before, after)
	}
	plain := fields.EditBetween(fields.Holding(escaped(before)), fields.Holding(escaped(after)))
	i := slices.IndexFunc(identifying, func(key string) bool { return tellsApart(key, before) && tellsApart(key, after) })
	if i < 0 {
		return []any{plain}
	}
	keyed, needsKey := d.keyedEdit(at, identifying[i], before, after)
	if !needsKey && identifying[i] != "name" {
		// A key that is only a guess could come to match an entry that somebody adds later.
		return []any{plain, keyed}
	}
	return []any{keyed, plain}
}

func tellsApart(key string, list []any) bool {
	lacksKey := func(entry any) bool { _, isText := fields.KeyField(entry, key).Value.(string); return !isText }
	return !slices.ContainsFunc(list, lacksKey) && len(fields.PlacesByIdentity(list, []string{key})) == len(list)
}

// keyedEdit also reports whether the edit does more than add entries.
func (d *describer) keyedEdit(at place, key string, before, after []any) (edit []any, needsKey bool) {
	keys := []string{key}
	old, kept := fields.PlacesByIdentity(before, keys), fields.PlacesByIdentity(after, keys)
	var patch fields.ListPatch
	for _, entry := range before {
		if kept[fields.Identity(entry, keys)] == nil {
			patch.Deletions = append(patch.Deletions, withKeysOf(entry, keys, nil))
		}
	}
	for _, entry := range after {
		places := old[fields.Identity(entry, keys)]
		if places == nil {
			patch.Entries = append(patch.Entries, escaped(entry))
		} else if part, differs := d.keys(at.inside(), fields.Holding(before[places[0]]), fields.Holding(entry)).Value.(map[string]any); differs {
			part[fields.Directive], needsKey = fields.VerbUpdate, true
			patch.Entries = append(patch.Entries, withKeysOf(entry, keys, part))
		}
	}
	return mergingBy(key, patch), needsKey || len(patch.Deletions) > 0
}

// mergingBy spells $key as one name, which ListPatch.List would put in a list.
func mergingBy(key string, patch fields.ListPatch) []any {
	return append([]any{map[string]any{fields.Directive: fields.VerbMerge, fields.ListKey: key}}, patch.List()...)
}

// flagEdits describes a command line by its flags, each together with its value. Any other word means something only in its place,
// so a change to one has no edit.
func flagEdits(before, after []any) []any {
	old, changed := fields.PairFlags(before), fields.PairFlags(after)
	added, removed := fields.Subtract(changed, old), fields.Subtract(old, changed)
	if slices.ContainsFunc(slices.Concat(added, removed), func(entry any) bool { return fields.ReadFlag(entry).Name == "" || isScript(entry) }) {
		return nil
	}
	plain := fields.ListPatch{Verb: fields.VerbMerge, Entries: fields.UnpairFlags(added), Deletions: fields.UnpairFlags(removed)}.List()
	if !slices.ContainsFunc(added, func(entry any) bool { return fields.ReadFlag(entry).HasValue }) {
		return []any{plain}
	}
	given := flagNames(added)
	gone := slices.DeleteFunc(removed, func(entry any) bool { return given[fields.ReadFlag(entry).Name] })
	return []any{mergingBy(fields.FlagKey, fields.ListPatch{Entries: fields.UnpairFlags(added), Deletions: fields.UnpairFlags(gone)}), plain}
}

// isScript reports whether an entry is the -c of a shell, whose value reads better in its command than as a flag's.
func isScript(entry any) bool { return fields.ReadFlag(entry).Name == "-c" }

func flagNames(paired []any) map[string]bool {
	names := map[string]bool{}
	for _, entry := range paired {
		names[fields.ReadFlag(entry).Name] = true
	}
	return names
}

func hasOnlyDistinctFlags(words []any) bool {
	paired := fields.PairFlags(words)
	names := flagNames(paired)
	return len(paired) > 0 && !names[""] && len(names) == len(paired)
}
