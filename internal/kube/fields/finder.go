package fields

import "slices"

// Finder looks up many paths in one object, which must not change meanwhile. It indexes each list that it enters,
// so that finding every entry of a long list takes linear time, where Lookup would search the list for each.
type Finder struct {
	found map[Path]Cell
	// indexed holds, for each list whose entries are in found, the key fields by which they were identified.
	indexed map[Path][]string
}

// NewFinder returns a Finder for an object.
func NewFinder(obj map[string]any) *Finder {
	return &Finder{found: map[Path]Cell{"": Holding(obj)}, indexed: map[Path][]string{}}
}

// Find returns the whole value at a path.
func (f *Finder) Find(path Path) Cell {
	if cell, known := f.found[path]; known {
		return cell
	}
	parent := f.Find(path.Parent())
	if !path.IsEntry() {
		content, _ := parent.Value.(map[string]any)
		v, present := content[path.Name()]
		return Cell{Present: present, Value: v}
	}
	keys := keyNames(path.Last())
	if indexedBy, indexed := f.indexed[path.Parent()]; !indexed || !slices.Equal(indexedBy, keys) {
		f.indexed[path.Parent()] = keys
		// Backwards, so that the first of two entries with one key wins.
		for _, entry := range slices.Backward(parent.Entries()) {
			f.found[path.Parent().step(entryStep(entry, keys))] = Holding(entry)
		}
	}
	return f.found[path]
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

// Given returns what a manifest gives for a field, which is nothing for a null. Unlike Lookup, it finds a list entry
// that leaves some of its key fields to their defaults, as a port does with its protocol.
func Given(manifest map[string]any, path Path) Cell {
	var current any = manifest
	for _, element := range path.elements() {
		next, found := child(current, element)
		if entries, _ := current.([]any); !found && element.Key != nil {
			if i := slices.IndexFunc(entries, func(entry any) bool { return mayMatch(entry, element) }); i >= 0 {
				next = entries[i]
			}
		}
		current = next
	}
	return Cell{Present: current != nil, Value: current}
}
