package expand

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/patch"
	"kpatch.io/kpatch/internal/problem"
)

// listedEntries bounds how many entries a message names.
const listedEntries = 20

// keyedList matches the entries of a patch with those of one list, by the server's keys or by a $key.
type keyedList struct {
	at place
	// keys is the patch's $key, if it has one.
	keys   []string
	places map[string][]int
	// wanted holds what the patch says of each entry, in the order of first mention.
	wanted    []*wantedEntry
	byID      map[string]*wantedEntry
	deletions []any
	// near narrows the deletions of the layers so far to those that may match an entry.
	near func(entry any) fields.ListPatch
	// hasWildcard is set once a wildcard has matched.
	hasWildcard bool
}

// wantedEntry is all that a patch says of one entry.
type wantedEntry struct {
	id     string
	layers []patch.Node
	// sample has the entry's keys: it is the patch's entry or, under a wildcard, the object's.
	sample any
	// named is set unless only wildcards speak of the entry, and mayAdd if it is added where it is missing.
	named, mayAdd bool
}

// entries evaluates a list whose entries have an identity.
func (e *evaluator) entries(at place, patches []*patch.List, keys []string) fields.Cell {
	at.replaced = at.replaced || patches[0].Verb == fields.VerbReplace
	l := &keyedList{at: at, keys: keys, places: map[string][]int{}, byID: map[string]*wantedEntry{}}
	for i, entry := range at.base.Entries() {
		l.places[l.identity(entry)] = append(l.places[l.identity(entry)], i)
	}
	for _, layer := range patches {
		e.addLayer(l, layer)
	}
	// Only a single list of named entries spells out an order.
	spellsOrder := !l.hasWildcard && len(patches) == 1
	if !spellsOrder {
		slices.SortStableFunc(l.wanted, func(a, b *wantedEntry) int { return cmp.Compare(l.rank(a), l.rank(b)) })
	}
	result := fields.ListPatch{Verb: patches[0].Verb}
	followsNew := false
	for _, wanted := range l.wanted {
		cell, places := e.entry(l, wanted), l.places[wanted.id]
		if !cell.Present && followsNew && len(places) > 0 && spellsOrder && !l.isAtomic() {
			// An entry with nothing to change still says where the new one before it goes.
			cell = fields.Holding(l.keysOf(at.base.Entries()[places[0]]))
		}
		if cell.Present {
			result.Entries, followsNew = append(result.Entries, cell.Value), len(places) == 0
		}
	}
	result.Deletions = l.deletions
	switch wasEmpty := len(patches[0].Entries)+len(patches[0].Deletions) == 0; {
	case len(result.Entries)+len(result.Deletions) == 0 && !at.replaced && !wasEmpty:
		return fields.Cell{}
	case l.isAtomic() && result.Verb != fields.VerbReplace:
		result.Verb, result.Keys = fields.VerbMerge, l.ownKeys()
	}
	return fields.Holding(result.List())
}

// isAtomic reports whether fields.Overlay changes the list, rather than the server's merge.
func (l *keyedList) isAtomic() bool { return l.at.inAtomic || !l.at.schema.MergesEntries() }

func (l *keyedList) ownKeys() []string {
	if len(l.keys) > 0 {
		return l.keys
	}
	return l.at.schema.Keys()
}

func (l *keyedList) identity(entry any) string {
	if len(l.keys) > 0 {
		return fields.Identity(entry, l.keys)
	}
	return string(l.at.schema.EntryPath("", entry))
}

func (l *keyedList) rank(wanted *wantedEntry) int {
	if found := l.places[wanted.id]; len(found) > 0 {
		return found[0]
	}
	return math.MaxInt
}

func (l *keyedList) isDeleted(entry any) bool { return l.near(entry).Deletes(entry) }

// isWildcard is false where "*" is a plain name: the object has such an entry, or the entry has other keys that identify it.
func (l *keyedList) isWildcard(entry any) bool {
	if !fields.IsWildcard(entry) || len(l.places[l.identity(entry)]) > 0 {
		return false
	}
	return !slices.ContainsFunc(l.ownKeys(), func(key string) bool { return key != "name" && fields.KeyField(entry, key).Present })
}

// keysOf returns the fields of an entry that identify it, to the patch and to the server.
func (l *keyedList) keysOf(entry any) map[string]any {
	identifying := map[string]any{}
	for _, key := range slices.Concat(l.keys, l.at.schema.Keys()) {
		if v := fields.KeyField(entry, key).Value; v != nil {
			fields.Put(identifying, fields.At(fields.KeyNames(entry, key)...), v)
		}
	}
	return identifying
}

// describe spells an entry as a path does: name=app, or =--level=2.
func (l *keyedList) describe(entry any) string {
	var pairs []string
	for _, key := range l.ownKeys() {
		if v := fields.KeyField(entry, key).Value; v != nil {
			pairs = append(pairs, fmt.Sprintf("%s=%v", key, v))
		}
	}
	switch {
	case l.at.secret:
		return "..."
	case len(pairs) == 0:
		return "=" + strings.Trim(fmt.Sprint(fields.UnpairFlags([]any{entry})), "[]")
	}
	return strings.Join(pairs, ",")
}

func (l *keyedList) placeOf(entry any, line problem.Position) place {
	at := l.at
	at.line = cmp.Or(line, at.line)
	at.field, at.schema, at.base = at.field+"["+l.describe(entry)+"]", at.schema.Entry(), fields.Cell{}
	at.inAtomic, at.inValue = l.isAtomic(), at.inValue || l.isAtomic()
	return at
}

// addLayer takes in one list of the patch. Its named entries win over its wildcards, and all of it over the layers before.
func (e *evaluator) addLayer(l *keyedList, layer *patch.List) {
	named := map[string]bool{}
	for _, entry := range layer.Entries {
		id := l.identity(entry.Data())
		if named[id] && !l.isWildcard(entry.Data()) {
			e.fail(l.placeOf(entry.Data(), entry.At()), "the patch has this entry twice; keep one")
		}
		named[id] = true
	}
	l.deletions = slices.DeleteFunc(l.deletions, func(given any) bool { return named[l.identity(given)] })
	for i, matches := range l.deleting(layer.Deletions...).Deleted(l.at.base.Entries()) {
		l.addDeletion(layer.Deletions[i], matches, named)
	}
	l.near = l.deleting(l.deletions...).DeletionsNear()
	l.wanted = slices.DeleteFunc(l.wanted, func(wanted *wantedEntry) bool { return l.isDeleted(wanted.sample) })
	maps.DeleteFunc(l.byID, func(_ string, wanted *wantedEntry) bool { return l.isDeleted(wanted.sample) })
	for _, entry := range layer.Entries {
		if wildcard, isMap := entry.(*patch.Map); isMap && l.isWildcard(entry.Data()) {
			l.addWildcard(wildcard.With("name", nil))
		}
	}
	for _, entry := range layer.Entries {
		if !l.isWildcard(entry.Data()) {
			wanted := l.mention(entry.Data(), entry)
			wanted.named, wanted.mayAdd = true, wanted.mayAdd || patch.VerbOf(entry) != fields.VerbUpdate
		}
	}
}

// addDeletion names the very entries where the server's merge could not find them from what the patch gives.
func (l *keyedList) addDeletion(given any, matches []any, named map[string]bool) {
	isWildcard := l.isWildcard(given)
	if !isWildcard && (l.isAtomic() || len(l.keys) == 0) {
		l.deletions = append(l.deletions, given)
		return
	}
	if isWildcard {
		given = maps.Clone(mapOf(given))
		delete(mapOf(given), "name")
		matches = l.deleting(given).Deleted(l.at.base.Entries())[0]
	}
	for _, entry := range matches {
		if !named[l.identity(entry)] {
			l.delete(entry)
		}
	}
}

func (l *keyedList) deleting(given ...any) fields.ListPatch {
	return fields.ListPatch{Keys: l.keys, Deletions: given}
}

func (l *keyedList) delete(entry any) {
	if keys := l.keysOf(entry); len(keys) > 0 {
		entry = keys
	}
	l.deletions = append(l.deletions, entry)
}

func (l *keyedList) addWildcard(layer patch.Node) {
	for _, entry := range l.at.base.Entries() {
		if len(l.keysOf(entry)) > 0 && !l.isDeleted(entry) {
			l.mention(entry, layer)
			l.hasWildcard = true
		}
	}
}

func (l *keyedList) mention(sample any, layer patch.Node) *wantedEntry {
	id := l.identity(sample)
	if l.byID[id] == nil {
		l.byID[id] = &wantedEntry{id: id, sample: sample}
		l.wanted = append(l.wanted, l.byID[id])
	}
	l.byID[id].layers = append(l.byID[id].layers, layer)
	return l.byID[id]
}

// entry evaluates what a patch says of one entry.
func (e *evaluator) entry(l *keyedList, wanted *wantedEntry) fields.Cell {
	last := wanted.layers[len(wanted.layers)-1]
	at := l.placeOf(wanted.sample, last.At())
	at.underWildcard = at.underWildcard || !wanted.named
	found := slices.DeleteFunc(slices.Clone(l.places[wanted.id]), func(i int) bool { return l.isDeleted(l.at.base.Entries()[i]) })
	if len(found) > 0 {
		at.base = fields.Holding(l.at.base.Entries()[found[0]])
	}
	switch {
	case len(found) > 1 && len(l.keys) > 0:
		return e.fail(at, "the object has %d entries with this key; add a field to $key that tells them apart, or delete them in the same list", len(found))
	case wanted.named && l.hasDirectiveInKey(last):
		return e.fail(l.at, "a directive cannot stand in a field that identifies an entry; delete the entry with $patch: delete, and add the new one")
	case !wanted.mayAdd && !e.mayUpdate(l, wanted, at):
		return fields.Cell{}
	}
	unmatched := e.unmatched
	cell := e.value(at, wanted.layers)
	if !at.base.Present {
		// Nothing can match in an entry that is not there.
		e.unmatched = unmatched
	}
	content, isMap := cell.Value.(map[string]any)
	if isMap || !cell.Present {
		cell = e.withKeys(l, wanted, at, content)
	}
	if cell.Present && at.base.Present && !l.isAtomic() && l.at.schema.EntryPath("", cell.Value) != l.at.schema.EntryPath("", at.base.Value) {
		// To the server, an entry with another key is another entry.
		l.delete(at.base.Value)
		return fields.Overlay(cell.Value, at.base, nil)
	}
	return cell
}

func (l *keyedList) hasDirectiveInKey(entry patch.Node) bool {
	m, isMap := entry.(*patch.Map)
	return isMap && slices.ContainsFunc(slices.Concat(l.keys, l.at.schema.Keys()), func(key string) bool { return patch.Any(m.Fields[key], isDirective) })
}

// withKeys completes an entry by its keys. One in which no directive had anything to do is left out.
func (e *evaluator) withKeys(l *keyedList, wanted *wantedEntry, at place, content map[string]any) fields.Cell {
	entry := l.keysOf(at.base.Value)
	maps.Copy(entry, content)
	for _, key := range l.keys {
		// The content may have replaced the map that holds a key such as metadata.name.
		if names := fields.KeyNames(at.base.Value, key); len(names) > 1 && at.base.Present && !fields.KeyField(entry, key).Present {
			fields.Put(entry, fields.At(names...), fields.KeyField(at.base.Value, key).Value)
		}
	}
	asksMore := func(part any) bool {
		return slices.ContainsFunc(slices.Collect(maps.Keys(mapOf(part))), func(key string) bool {
			return key != fields.Directive && !slices.Contains(l.ownKeys(), key)
		})
	}
	layerAsksMore := func(layer patch.Node) bool { return asksMore(layer.Data()) }
	if !asksMore(content) && !at.replaced && fields.VerbOf(content) != fields.VerbReplace && (!wanted.mayAdd || slices.ContainsFunc(wanted.layers, layerAsksMore)) {
		if !at.base.Present && !at.underWildcard {
			e.warn(at, "the object has no such entry, so nothing changes")
		}
		return fields.Cell{}
	}
	if l.isAtomic() && !wanted.mayAdd && fields.VerbOf(entry) != fields.VerbReplace {
		entry[fields.Directive] = fields.VerbUpdate
	}
	return fields.Holding(entry)
}

// mayUpdate reports whether an entry that is never added is there. Beneath a wildcard, it has to be in only one of the lists.
func (e *evaluator) mayUpdate(l *keyedList, wanted *wantedEntry, at place) bool {
	// The lists beneath a wildcard share its nodes, so a match in one is known to the others.
	if at.base.Present {
		for _, layer := range wanted.layers {
			e.updated[layer] = true
		}
		return true
	}
	update := wanted.layers[0]
	var existing []string
	for _, entry := range l.at.base.Entries()[:min(len(l.at.base.Entries()), listedEntries)] {
		existing = append(existing, l.describe(entry))
	}
	fault := &Fault{at.field, at.line, problem.NotFound, fmt.Errorf("$patch: update finds no such entry (the list has: %s); check the name, or leave the directive out to add the entry",
		cmp.Or(strings.Join(existing, "; "), "nothing"))}
	if !at.underWildcard {
		e.faults = append(e.faults, fault)
	} else if !slices.ContainsFunc(e.missed, func(missed missedUpdate) bool { return missed.entry == update }) {
		e.missed = append(e.missed, missedUpdate{update, fault})
	}
	return false
}
