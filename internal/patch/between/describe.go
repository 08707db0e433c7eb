package between

import (
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"

	"kpatch.io/kpatch/internal/kinds"
	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/kube/object"
)

// This file describes the fields that the server merges. Those that it treats as one value are in atomic.go and text.go.

// A describer writes the body of a patch. Its methods return an absent cell for a field that the patch leaves alone.
type describer struct {
	evaluator
	before, after map[string]any
	// live and isDone are as in Input.
	live   map[string]any
	isDone bool
	// implied holds the keys that after has only so that paths can find its list entries, such as a port's protocol.
	implied map[fields.Path]any
	// whole holds the fields that are set whole, however little of them has changed.
	whole map[fields.Path]bool
	// credentials knows those of both versions, and secrets collects the fields whose patch would show one.
	credentials *object.Redactor
	secrets     []fields.Path
	// replaced collects the lists that are set whole although their earlier entries are known.
	replaced []fields.Path
}

func newDescriber(in Input) *describer {
	d := &describer{evaluator: evaluator{in.Ref, in.Schema}, live: in.Live, isDone: in.IsDone, whole: map[fields.Path]bool{}}
	d.before, d.after = d.withKeys(in.Before), runtime.DeepCopyJSON(in.After)
	d.implied, d.credentials = in.Schema.FillKeys(d.after), credentialsIn(in)
	for _, path := range in.Unknown {
		d.whole[path] = true
	}
	return d
}

// place is where a value stands.
type place struct {
	path fields.Path
	// name is the last key on the way.
	name   string
	schema fields.Type
	// inValue is set inside an atomic value or a string, where nothing is a field to the server.
	inValue bool
	// inNew is set beneath a map or entry that the patch adds, where there is nothing to merge with.
	inNew bool
}

func (p place) key(name string) place {
	p.path, p.name, p.schema = p.path.Field(name), name, p.schema.Field(name)
	return p
}

func (p place) entry(entry any) place {
	p.path, p.schema = p.schema.EntryPath(p.path, entry), p.schema.Entry()
	return p
}

// inside is the place of what a value holds. With no schema, its maps merge and its lists are atomic.
func (p place) inside() place { return place{name: p.name, inValue: true} }

// describe returns the body of the patch, and the fields at which it holds something secret.
func (d *describer) describe() (body map[string]any, secrets []fields.Path) {
	before, after := d.before, d.after
	d.secrets, d.replaced = nil, nil
	if d.ref.IsSecret() {
		d.secrets = changedSecretValues(before, after)
		before, after = withStringData(before, after)
	}
	body, _ = d.keys(d.root(), fields.Holding(before), fields.Holding(after)).Value.(map[string]any)
	return body, d.secrets
}

func (d *describer) value(at place, before, after fields.Cell) fields.Cell {
	if !after.Present && d.isAbsentWhenEmpty(at, before.Value) {
		// Removing the entries by name spares those that somebody adds later.
		after = fields.Holding(emptyLike(before.Value))
	}
	switch {
	case before.Equal(after), !before.Present && fields.IsEmpty(after.Value) && d.isAbsentWhenEmpty(at, after.Value):
		return fields.Cell{}
	case after.Value == nil:
		return fields.Holding(nil)
	case d.whole[at.path]:
		return d.noticingSecrets(at, d.setWhole(at, before, after))
	case fields.AllAre[map[string]any](before, after) && at.schema.MergesKeys():
		return d.keys(at, before, after)
	case fields.AllAre[[]any](before, after) && at.schema.MergesEntries():
		return d.entries(at, before, after)
	}
	return d.noticingSecrets(at, d.atomic(at, before, after))
}

func emptyLike(v any) any {
	if _, isList := v.([]any); isList {
		return []any{}
	}
	return map[string]any{}
}

func (d *describer) keys(at place, before, after fields.Cell) fields.Cell {
	at.inNew = at.inNew || !before.Present
	part := map[string]any{}
	for _, key := range keysOfBoth(before, after) {
		below := at.key(key)
		if _, isImplied := d.implied[below.path]; isImplied {
			continue
		}
		if cell := d.value(below, before.Key(key), after.Key(key)); cell.Present {
			putField(part, key, cell.Value)
		}
	}
	// Neither version shows the default that the server has filled in for the earlier type, and would refuse beside this one.
	if key, conflicts := kinds.RefusedBeside(d.ref.GroupKind(), at.path.String(), part); conflicts && !after.Key(key).Present {
		part[key] = nil
	}
	if len(part) == 0 && before.Present {
		return fields.Cell{}
	}
	return fields.Holding(part)
}

func keysOfBoth(a, b fields.Cell) []string {
	first, _ := a.Value.(map[string]any)
	second, _ := b.Value.(map[string]any)
	return slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(slices.Collect(maps.Keys(first)), maps.Keys(second)))))
}

// deleteValues starts the key that holds the values which a list loses.
const deleteValues = "$deleteFromPrimitiveList/"

// putField adds the patch for one field to that for its map. The values that a list loses get a key of their own.
func putField(part map[string]any, name string, patch any) {
	list := fields.ReadList(fields.Holding(patch).Entries())
	if len(list.Deletions) > 0 && !slices.ContainsFunc(list.Deletions, fields.IsCollection) {
		part[deleteValues+escapedKey(name)] = list.Deletions
		if len(list.Entries) == 0 {
			return
		}
		patch = slices.DeleteFunc(slices.Clone(patch.([]any)), func(entry any) bool { return fields.VerbOf(entry) == fields.VerbDelete })
	}
	part[escapedKey(name)] = patch
}

func escapedKey(name string) string {
	if strings.HasPrefix(name, "$") {
		return "$" + name
	}
	return name
}

// escaped returns a copy of a value in which no key can be taken for a directive.
func escaped(v any) any { return fields.Rewritten(v, escapedKey, nil) }

// setWhole returns the patch that gives a value, whatever was there.
func (d *describer) setWhole(at place, before, after fields.Cell) any {
	switch patch := escaped(after.Value).(type) {
	case map[string]any:
		patch[fields.Directive] = fields.VerbReplace
		return patch
	case []any:
		if before.Present && !at.inValue {
			d.replaced = append(d.replaced, at.path)
		}
		return fields.ListPatch{Verb: fields.VerbReplace, Entries: patch}.List()
	}
	return after.Value
}

// entries names an unchanged entry only to show the order: after a new one, or if the others have moved.
func (d *describer) entries(at place, before, after fields.Cell) fields.Cell {
	oldOrder, old := indexEntries(at, before)
	newOrder, kept := indexEntries(at, after)
	var patch fields.ListPatch
	for _, entry := range before.Entries() {
		if !kept[at.entry(entry).path].Present {
			patch.Deletions = append(patch.Deletions, withKeysOf(entry, at.schema.Keys(), nil))
		}
	}
	showsOrder, hasMoved, followsNew := !d.mayIgnoreOrder(at, before, after), fields.Reordered(oldOrder, newOrder), false
	for _, entry := range after.Entries() {
		below := at.entry(entry)
		was := old[below.path]
		if part := d.entry(at, was, entry); part.Present {
			patch.Entries = append(patch.Entries, part.Value)
		} else if hasMoved {
			patch.Entries = append(patch.Entries, withKeysOf(entry, d.spelledKeys(at, entry), nil))
		} else if followsNew && showsOrder {
			// An entry that is named only for its place must not come back empty once its owner has dropped it.
			patch.Entries = append(patch.Entries, withKeysOf(entry, d.spelledKeys(at, entry), map[string]any{fields.Directive: fields.VerbUpdate}))
		}
		followsNew = !was.Present
	}
	if len(patch.List()) == 0 && before.Present {
		return fields.Cell{}
	}
	return fields.Holding(patch.List())
}

func indexEntries(list place, cell fields.Cell) (order []any, byPath map[fields.Path]fields.Cell) {
	byPath = map[fields.Path]fields.Cell{}
	for _, entry := range cell.Entries() {
		path := list.entry(entry).path
		order, byPath[path] = append(order, string(path)), fields.Holding(entry)
	}
	return order, byPath
}

func (d *describer) entry(list place, before fields.Cell, entry any) fields.Cell {
	at := list.entry(entry)
	if _, isMap := entry.(map[string]any); !isMap || !at.schema.MergesKeys() {
		if before.Equal(fields.Holding(entry)) {
			return fields.Cell{}
		}
		return d.noticingSecrets(at, escaped(entry))
	}
	cell := d.keys(at, before, fields.Holding(entry))
	part, _ := cell.Value.(map[string]any)
	switch {
	case !cell.Present:
		return cell
	case before.Present:
		part[fields.Directive] = fields.VerbUpdate
	case kinds.IsContainerList(list.name) && !list.inNew:
		// Without this, a name that is near another container's would be taken for a slip.
		part[fields.Directive] = fields.VerbMerge
	}
	return fields.Holding(withKeysOf(entry, d.spelledKeys(list, entry), part))
}

// spelledKeys lists the keys of an entry that it does not leave to their defaults.
func (d *describer) spelledKeys(list place, entry any) []string {
	return slices.DeleteFunc(slices.Clone(list.schema.Keys()), func(key string) bool {
		_, isImplied := d.implied[list.entry(entry).path.Field(key)]
		return isImplied
	})
}

// withKeysOf returns part of a patch together with the fields that identify an entry. An entry with no such fields identifies itself.
func withKeysOf(entry any, keys []string, part map[string]any) any {
	if len(keys) == 0 {
		return escaped(entry)
	}
	keyed := map[string]any{}
	maps.Copy(keyed, part)
	for _, key := range keys {
		if cell := fields.KeyField(entry, key); cell.Present {
			fields.Put(keyed, fields.At(fields.KeyNames(entry, key)...), cell.Value)
		}
	}
	return keyed
}
