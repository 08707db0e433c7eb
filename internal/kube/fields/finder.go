package fields

import (
	"slices"

	"k8s.io/apimachinery/pkg/runtime"
)

// ValueAt, Put and Delete are the methods of a Finder for a single field. They search each list on the way.
func ValueAt(obj map[string]any, path Path) Cell    { return (&Finder{obj: obj}).Find(path) }
func Put(obj map[string]any, path Path, v any) bool { return (&Finder{obj: obj}).Put(path, v) }
func Delete(obj map[string]any, path Path)          { (&Finder{obj: obj}).Delete(path) }

// Finder reads and changes the fields of one object. It indexes each list that it enters, so that visiting every entry
// of a long list takes linear time. While it is in use, nothing else may add, remove or replace an entry of a list.
// Reordering one is harmless.
type Finder struct {
	obj map[string]any
	// lists is nil in a Finder that is used only once, for which a search is cheaper than an index.
	lists map[Path]*listIndex
	// sawPartialKey is set once an entry has been indexed that only Given might find.
	sawPartialKey bool
}

// listIndex holds the entries of a list by their steps. Of two entries with one step, it has the first.
type listIndex struct {
	list    []any
	keys    []string
	entries map[string]Cell
}

// NewFinder returns a Finder for an object.
func NewFinder(obj map[string]any) *Finder { return &Finder{obj: obj, lists: map[Path]*listIndex{}} }

// Find returns the whole value at a path.
func (f *Finder) Find(path Path) Cell {
	if path == "" {
		return Holding(f.obj)
	}
	switch parent := f.Find(path.Parent()); {
	case !path.IsEntry():
		return parent.Key(path.Name())
	case f.lists == nil:
		return parent.entry(indexOfElement(parent.Entries(), elementOf(path.Last())))
	default:
		return f.indexOf(parent.Entries(), path).entries[path.Last()]
	}
}

// indexOf returns the index of the list that an entry belongs in. It makes a new one if that list has been replaced.
func (f *Finder) indexOf(list []any, entry Path) *listIndex {
	index := f.lists[entry.Parent()]
	if index != nil && isSameSlice(index.list, list) && (index.entries[entry.Last()].Present || slices.Equal(index.keys, keyNames(entry.Last()))) {
		return index
	}
	index = &listIndex{list: list, keys: keyNames(entry.Last()), entries: make(map[string]Cell, len(list))}
	for _, one := range slices.Backward(list) {
		index.entries[entryStep(one, index.keys)] = Holding(one)
		f.sawPartialKey = f.sawPartialKey || IsWildcard(one) || slices.ContainsFunc(index.keys, func(key string) bool { return !Holding(one).Key(key).Present })
	}
	f.lists[entry.Parent()] = index
	return index
}

// Given returns what a manifest gives for a field, which is nothing for a null. Unlike Find, it finds entries as FindIn does.
func (f *Finder) Given(path Path) Cell {
	given := f.Find(path)
	if !given.Present && f.sawPartialKey {
		parent := f.Given(path.Parent())
		if given = parent.Key(path.Name()); path.IsEntry() {
			given = parent.entry(path.FindIn(parent.Entries()))
		}
	}
	return Cell{Present: given.Value != nil, Value: given.Value}
}

// Siblings lists the paths to the entries that the object has in the same list as this entry.
func (f *Finder) Siblings(entry Path) []Path {
	var paths []Path
	keys := keyNames(entry.Last())
	for _, sibling := range f.Find(entry.Parent()).Entries() {
		paths = append(paths, entry.Parent().step(entryStep(sibling, keys)))
	}
	return paths
}

// Put sets the value at a path to a copy of v. It makes missing maps and lists on the way, but never a list entry:
// then it reports false and changes nothing.
func (f *Finder) Put(path Path, v any) bool {
	return path != "" && (f.Find(path).Equal(Holding(v)) || f.set(path, Holding(runtime.DeepCopyJSONValue(v))))
}

// PutNode makes the map or list entry at a path, with nothing in it but its key.
func (f *Finder) PutNode(path Path) bool {
	content := map[string]any{}
	if key := elementOf(path.Last()).Key; key != nil {
		for _, field := range *key {
			content[field.Name] = wholeNumbers(field.Value.Unstructured())
		}
	}
	return f.Put(path, content)
}

// Delete removes the value at a path, if there is one. Of entries with one key, all go.
func (f *Finder) Delete(path Path) {
	for again := path != ""; again && f.Find(path).Present; {
		again = f.set(path, Cell{}) && path.IsEntry()
	}
}

// set stores a cell in its parent. An absent cell takes out what is there.
func (f *Finder) set(path Path, cell Cell) bool {
	above := path.Parent()
	parent := f.Find(above).Value
	content, isMap := parent.(map[string]any)
	list, isList := parent.([]any)
	switch {
	case path.IsEntry() && (isList || parent == nil && !above.IsEntry()):
		return f.set(above, Holding(f.withEntry(list, path, cell)))
	case path.IsEntry():
		return false
	case content == nil:
		return (isMap || parent == nil) && above != "" && !above.IsEntry() && f.set(above, Holding(map[string]any{path.Name(): cell.Value}))
	case cell.Present:
		content[path.Name()] = cell.Value
	default:
		delete(content, path.Name())
	}
	if index := f.lists[above.Parent()]; index != nil && slices.Contains(index.keys, path.Name()) {
		// The entry has another key now.
		delete(f.lists, above.Parent())
	}
	return true
}

// withEntry returns a list with one entry added, replaced or removed, and keeps its index up to date.
func (f *Finder) withEntry(list []any, path Path, cell Cell) []any {
	old, index := f.Find(path), f.lists[path.Parent()]
	isOld := func(entry any) bool { return isSame(entry, old.Value) }
	switch {
	case !old.Present:
		list = append(list, cell.Value)
	case cell.Present:
		list[slices.IndexFunc(list, isOld)] = cell.Value
	default:
		list = slices.DeleteFunc(list, isOld)
	}
	if index == nil || len(index.entries) < len(index.list) || cell.Present && entryStep(cell.Value, index.keys) != path.Last() {
		// Duplicates, and an entry that is put under another key than its own, are rare enough to be indexed anew.
		delete(f.lists, path.Parent())
		return list
	}
	index.list, index.entries[path.Last()] = list, cell
	if !cell.Present {
		delete(index.entries, path.Last())
	}
	return list
}

// isSame is Equal, but takes two maps for the same only if they are one, which needs no look inside them.
func isSame(a, b any) bool {
	first, isMap := a.(map[string]any)
	if second, alsoMap := b.(map[string]any); isMap && alsoMap {
		return isSameMap(first, second)
	}
	return Equal(a, b)
}
