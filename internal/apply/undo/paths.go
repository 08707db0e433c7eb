package undo

import (
	"slices"

	"kpatch.io/kpatch/internal/kube/fields"
)

// A pathIndex is a sorted list of paths, in which those beneath one root stand together.
type pathIndex []fields.Path

// indexPaths holds every path that has an owner, or may get one when the record is reverted.
func indexPaths(owners fields.Owners, record *Record) pathIndex {
	paths := owners.Paths()
	for _, f := range record.Fields {
		paths = append(paths, f.Path)
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

func (index pathIndex) within(root fields.Path) []fields.Path {
	start, _ := slices.BinarySearch(index, root)
	end := start
	for end < len(index) && index[end].Within(root) {
		end++
	}
	return index[start:end]
}

// ownersWithin returns everybody who owns root or a field beneath it.
func (index pathIndex) ownersWithin(owners fields.Owners, root fields.Path) fields.Group {
	var all fields.Group
	for _, path := range index.within(root) {
		all = all.With(owners[path]...)
	}
	return all
}

// isTopLevel reports whether a path is a whole section of an object, such as spec or data.
func isTopLevel(path fields.Path) bool { return path.Parent() == "" }
