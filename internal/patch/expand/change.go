package expand

import (
	"maps"
	"slices"
	"strings"

	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/patch/manifest"
)

// change describes in plain fields how an object differs after a patch of one of kubectl's types.
// As with any patch, a field that it names counts even where the value is the same.
type change struct {
	// named holds the fields that the patch gives whole, and towardsNamed those and the fields above them.
	named        map[fields.Path]bool
	towardsNamed fields.Shape
	keysOf       func(fields.Path) []string

	intent fields.Intent
	// discarded holds the values and list orders that the patch removes. They go into the digest, since an index may come to mean another entry.
	discarded []any
	faults    []error
}

func newChange(named []fields.Path, keysOf func(fields.Path) []string) *change {
	c := &change{named: map[fields.Path]bool{}, towardsNamed: fields.Shape{}.Learn(named...), keysOf: keysOf}
	for _, path := range named {
		c.named[path] = true
	}
	c.intent = fields.Intent{Removed: map[fields.Path]bool{}, Replaced: map[fields.Path]bool{}, Edits: map[fields.Path]fields.Edit{}}
	return c
}

// namedByFields lists the fields to which a merge patch or a strategic merge patch gives a value.
// replaced is set in the entries of a list that the patch replaces, which keep nothing that they had.
func namedByFields(patchType manifest.Type, t fields.Type, path fields.Path, patch any, replaced bool) []fields.Path {
	isStrategic := patchType == manifest.StrategicPatch
	var named []fields.Path
	switch patch := patch.(type) {
	case nil:
		return nil
	case map[string]any:
		if isStrategic && fields.VerbOf(patch) == fields.VerbReplace && path != "" || replaced && !t.MergesKeys() {
			break
		}
		for key, part := range patch {
			if isDirective := isStrategic && strings.HasPrefix(key, "$"); t.MergesKeys() && !isDirective {
				named = append(named, namedByFields(patchType, t.Field(key), path.Field(key), part, replaced)...)
			}
		}
		return named
	case []any:
		if !isStrategic || !t.MergesEntries() {
			break
		}
		list := fields.ReadList(patch)
		for _, entry := range list.Entries {
			named = append(named, namedByFields(patchType, t.Entry(), t.EntryPath(path, entry), entry, replaced || list.Verb == fields.VerbReplace)...)
		}
		return named
	}
	return []fields.Path{path}
}

// describe returns the patch for one field, and what its author owns afterwards. Either is absent where it would be empty.
func (c *change) describe(t fields.Type, path fields.Path, before, after fields.Cell) (plain, owned fields.Cell) {
	_, leadsToNamed := c.towardsNamed[path]
	isNamed := path.WithinAny(c.named)
	_, isMap := after.Value.(map[string]any)
	_, isList := after.Value.([]any)
	switch {
	case !isNamed && !leadsToNamed && fields.Equal(before.Value, after.Value):
		return plain, owned
	case after.Value == nil:
		return c.remove(path, before), owned
	case isMap && t.MergesKeys():
		return c.describeKeys(t, path, before, after)
	case isList && t.MergesEntries():
		return c.describeEntries(t, path, before, after)
	}
	if edit, isEdit := c.editBetween(path, before, after); isEdit && !isNamed && !path.IsEntry() {
		c.intent.Edits[path] = edit
		return fields.Holding(edit.Patch), after
	}
	c.intent.Replaced[path] = true
	return after, after
}

// remove marks the field as replaced and not as removed, since a default that the server puts back is no surprise here.
func (c *change) remove(path fields.Path, before fields.Cell) fields.Cell {
	if before.Value == nil {
		return fields.Cell{}
	}
	c.intent.Replaced[path], c.discarded = true, append(c.discarded, before.Value)
	return fields.Holding(nil)
}

func (c *change) describeKeys(t fields.Type, path fields.Path, before, after fields.Cell) (plain, owned fields.Cell) {
	if _, wasMap := before.Value.(map[string]any); !wasMap && before.Value != nil {
		c.intent.Replaced[path] = true
	}
	keys := maps.Clone(mapOf(before.Value))
	maps.Copy(keys, mapOf(after.Value))
	plainKeys, ownedKeys := map[string]any{}, map[string]any{}
	for _, key := range slices.Sorted(maps.Keys(keys)) {
		plain, owned := c.describe(t.Field(key), path.Field(key), before.Key(key), after.Key(key))
		if plain.Present {
			plainKeys[key] = plain.Value
		}
		if owned.Present {
			ownedKeys[key] = owned.Value
		}
	}
	// A new struct counts even when it is empty, as emptyDir does. The server drops an empty map of labels.
	isNew := before.Value == nil && !isMapOfScalars(t)
	return fields.Cell{Present: len(plainKeys) > 0 || isNew, Value: plainKeys}, fields.Cell{Present: len(ownedKeys) > 0 || isNew, Value: ownedKeys}
}

func (c *change) describeEntries(t fields.Type, path fields.Path, before, after fields.Cell) (plain, owned fields.Cell) {
	from, oldOrder := groupEntries(t, path, before)
	to, newOrder := groupEntries(t, path, after)
	var patch fields.ListPatch
	var ownedEntries []any
	for _, below := range oldOrder {
		if to[below] == nil {
			c.remove(below, fields.Holding(from[below][0]))
			patch.Deletions = append(patch.Deletions, keyed(t, from[below][0], nil))
		}
	}
	for _, below := range newOrder {
		if len(to[below]) > 1 && !fields.Equal(from[below], to[below]) {
			c.faults = append(c.faults, &fields.PathError{Path: below,
				Reason: "the list would have this entry more than once, and the server cannot track the two apart; change the entry that is there instead"})
		}
		if len(to[below]) > 1 {
			continue
		}
		old, entry := fields.Cell{}, to[below][0]
		if from[below] != nil {
			old = fields.Holding(from[below][0])
		}
		plain, owned := c.describe(t.Entry(), below, old, fields.Holding(entry))
		if plain.Present {
			patch.Entries = append(patch.Entries, keyed(t, entry, mapOf(plain.Value)))
		}
		if owned.Present {
			ownedEntries = append(ownedEntries, keyed(t, entry, mapOf(owned.Value)))
		}
	}
	oldOrder = slices.DeleteFunc(oldOrder, func(below fields.Path) bool { return to[below] == nil })
	newOrder = slices.DeleteFunc(newOrder, func(below fields.Path) bool { return from[below] == nil })
	if !slices.Equal(oldOrder, newOrder) {
		c.discarded = append(c.discarded, oldOrder)
	}
	return fields.Cell{Present: len(patch.List()) > 0, Value: patch.List()}, fields.Cell{Present: len(ownedEntries) > 0, Value: ownedEntries}
}

func groupEntries(t fields.Type, list fields.Path, cell fields.Cell) (entries map[fields.Path][]any, order []fields.Path) {
	entries = map[fields.Path][]any{}
	for _, entry := range cell.Entries() {
		path := t.EntryPath(list, entry)
		if entries[path] == nil {
			order = append(order, path)
		}
		entries[path] = append(entries[path], entry)
	}
	return entries, order
}

// keyed returns some fields of an entry together with its keys. An entry that is no map is its own key.
func keyed(list fields.Type, entry any, some map[string]any) any {
	content, isMap := entry.(map[string]any)
	if !isMap {
		return entry
	}
	result := map[string]any{}
	for _, key := range list.Keys() {
		if v, given := content[key]; given {
			result[key] = v
		}
	}
	maps.Copy(result, some)
	return result
}

// editBetween describes a change inside an atomic value by the entries that come and go, so that other writers can share that value.
// It reports false where that would not tell the whole change.
func (c *change) editBetween(path fields.Path, before, after fields.Cell) (fields.Edit, bool) {
	list, isList := after.Value.([]any)
	keys, isMap := after.Value.(map[string]any)
	_, wasList := before.Value.([]any)
	_, wasMap := before.Value.(map[string]any)
	keepsOrder := isList && wasList && !fields.Reordered(before.Entries(), list)
	if !keepsOrder && (!isMap || !wasMap && (before.Value != nil || len(keys) == 0)) {
		return fields.Edit{}, false
	}
	edit := fields.Edit{Patch: fields.EditBetween(before, after), Keys: c.keysOf(path)}
	return edit, fields.Overlay(edit.Patch, after, edit.Keys).Equal(after)
}
