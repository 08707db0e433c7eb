package fields

import (
	"slices"

	"k8s.io/apimachinery/pkg/runtime"
)

// Finder reads and changes many fields of one object. It indexes each list that it enters, so that visiting every entry
// of a long list takes linear time, where ValueAt would search the list for each.
// While it is in use, nothing else may add, remove or replace an entry of a list. Reordering one is harmless.
type Finder struct {
	obj   map[string]any
	lists map[Path]*listIndex
	// sawPartialKey is set once an entry has been indexed that only Given might find.
	sawPartialKey bool
}

// listIndex holds the entries of a list by their steps. Of two entries with one step, it has the first.
type listIndex struct {
	list          []any
	keys          []string
	entries       map[string]Cell
	hasDuplicates bool
}

// NewFinder returns a Finder for an object.
func NewFinder(obj map[string]any) *Finder { return &Finder{obj: obj, lists: map[Path]*listIndex{}} }

// Find is ValueAt.
func (f *Finder) Find(path Path) Cell {
	switch {
	case path == "":
		return Holding(f.obj)
	case path.IsEntry():
		return f.indexAround(path).entries[path.Last()]
	}
	return f.Find(path.Parent()).Key(path.Name())
}

// Given is the function Given.
func (f *Finder) Given(path Path) Cell {
	if found := f.Find(path); found.Present || !f.sawPartialKey {
		return Cell{Present: found.Value != nil, Value: found.Value}
	}
	return Given(f.obj, path)
}

// indexAround returns the index of the list that an entry belongs in. It makes a new one if that list has been replaced.
func (f *Finder) indexAround(entry Path) *listIndex {
	list, index := f.Find(entry.Parent()).Entries(), f.lists[entry.Parent()]
	if index != nil && isSameSlice(index.list, list) && (index.entries[entry.Last()].Present || slices.Equal(index.keys, keyNames(entry.Last()))) {
		return index
	}
	index = &listIndex{list: list, keys: keyNames(entry.Last()), entries: make(map[string]Cell, len(list))}
	for _, one := range slices.Backward(list) {
		index.entries[entryStep(one, index.keys)] = Holding(one)
		f.sawPartialKey = f.sawPartialKey || IsWildcard(one) || slices.ContainsFunc(index.keys, func(key string) bool { return !Holding(one).Key(key).Present })
	}
	index.hasDuplicates, f.lists[entry.Parent()] = len(index.entries) < len(list), index
	return index
}

// Siblings lists the paths to the entries that the object has in the same list as this entry.
func (f *Finder) Siblings(entry Path) []Path {
	var paths []Path
	index := f.indexAround(entry)
	for _, sibling := range index.list {
		paths = append(paths, entry.Parent().step(entryStep(sibling, index.keys)))
	}
	return paths
}

// Put is the function Put.
func (f *Finder) Put(path Path, v any) bool {
	if f.Find(path).Equal(Holding(v)) {
		return true
	}
	if path.IsEntry() {
		if index := f.indexAround(path); len(index.list) > 0 && !index.entries[path.Last()].Present && entryStep(v, index.keys) == path.Last() {
			entry := runtime.DeepCopyJSONValue(v)
			index.entries[path.Last()] = Holding(entry)
			f.setList(path.Parent(), append(index.list, entry))
			return true
		}
	}
	above := path.EnclosingEntry()
	if entry, isMap := f.Find(above).Value.(map[string]any); !isMap || !Put(entry, path[len(above):], v) {
		return false
	}
	// An entry or its key may have been replaced where it stands, which an index would not notice.
	if path.IsEntry() {
		delete(f.lists, path.Parent())
	} else if path.IsKey() {
		delete(f.lists, above.Parent())
	}
	return true
}

// PutNode is the function PutNode.
func (f *Finder) PutNode(path Path) bool { return f.Put(path, emptyNode(path)) }

// Delete is the function Delete.
func (f *Finder) Delete(path Path) {
	found := f.Find(path)
	holder, inMap := f.Find(path.Parent()).Value.(map[string]any)
	switch {
	case !found.Present:
	case inMap && !path.IsKey():
		delete(holder, path.Name())
	case inMap || f.indexAround(path).hasDuplicates:
		clear(f.lists)
		Delete(f.obj, path)
	default:
		index := f.indexAround(path)
		i := slices.IndexFunc(index.list, func(entry any) bool { return isSame(entry, found.Value) })
		delete(index.entries, path.Last())
		f.setList(path.Parent(), slices.Delete(index.list, i, i+1))
	}
}

// setList stores a list that its index has been changed for.
func (f *Finder) setList(path Path, list []any) {
	f.lists[path].list = list
	if holder, isMap := f.Find(path.Parent()).Value.(map[string]any); isMap {
		holder[path.Name()] = list
	}
}

// isSame is Equal, but takes two maps for the same only if they are one, which needs no look inside them.
func isSame(a, b any) bool {
	first, isMap := a.(map[string]any)
	if second, alsoMap := b.(map[string]any); isMap && alsoMap {
		return isSameMap(first, second)
	}
	return Equal(a, b)
}
