package undo

import (
	"maps"
	"slices"

	"kpatch.io/kpatch/internal/kube/fields"
)

// When an applier drops the last field that it has in a map or list, the server removes all of that parent, defaults
// included. A patch that has a field in there prevents this, so its revert has to make up for it.

// sharedParents finds, for each field that a patch adds, the nearest parent in which others apply fields.
func (r *Record) sharedParents(s State) fields.Owners {
	var owned pathIndex
	parents, visited := fields.Owners{}, map[fields.Path]bool{}
	for _, f := range r.Fields {
		if !f.Added() {
			continue
		}
		for parent := f.Path.Parent(); isPrunable(parent) && !visited[parent]; parent = parent.Parent() {
			if owned == nil {
				owned = indexPaths(s.Owners, r)
			}
			visited[parent] = true
			for _, path := range owned.within(parent) {
				parents.Set(parent, parents[parent].With(s.foreignAppliers(s.Owners[path])...))
			}
			if len(parents[parent]) > 0 {
				break
			}
		}
	}
	return parents
}

// isPrunable leaves out whole sections and metadata, which often hold values that nobody owns, as a Secret's data does.
func isPrunable(parent fields.Path) bool {
	return !isTopLevel(parent) && !parent.IsEntry() && !parent.Within(fields.At("metadata"))
}

// pruneAbandonedParents removes the parents that their appliers have dropped, and that only the patch kept alive.
func (r *reversal) pruneAbandonedParents() {
	r.handParentsOn()
	for _, parent := range slices.Backward(slices.Sorted(maps.Keys(r.parents))) {
		for path := parent; path != "" && !path.IsEntry() && r.prune(path, r.parents[parent]); {
			path = path.Parent()
		}
	}
}

// handParentsOn tells the later patches that removed a parent or added to it, since their reverts could leave it empty.
func (r *reversal) handParentsOn() {
	for _, later := range r.later {
		for parent, appliers := range r.parents {
			if f := later.Field(parent); f != nil && (f.Removed() || f.IsValue()) || slices.ContainsFunc(later.beneath(parent), Field.Added) {
				*later = *later.withParent(parent, appliers)
			}
		}
	}
}

// shareRestoredParents tells the later patches of the appliers that this revert has brought back into their parents.
func (r *reversal) shareRestoredParents() {
	if !slices.ContainsFunc(r.toRestore.Fields, func(f Field) bool { return len(r.found.foreignAppliers(f.Owners)) > 0 }) {
		return
	}
	for _, later := range r.later {
		for parent, appliers := range later.sharedParents(r.state) {
			*later = *later.withParent(parent, appliers)
		}
	}
}

// prune reports whether a parent is gone.
func (r *reversal) prune(parent fields.Path, appliers fields.Group) bool {
	v := r.content.Find(parent).Value
	owners := r.ownersWithin(parent)
	if fields.IsEmpty(v) && !fields.ValueAt(r.found.Content, parent).Present {
		// The revert has made the map again for an editor. The server would have removed it with its appliers' last field.
		owners = slices.DeleteFunc(slices.Clone(owners), isEditor)
	}
	switch {
	case !isContent(parent) || !isPrunable(parent) && !fields.IsEmpty(v):
		return false
	case slices.ContainsFunc(owners, func(owner fields.Owner) bool { return !r.found.isPatch(owner) }):
		return false
	}
	// If another patch is at work in there, the last one to go decides.
	for i, other := range slices.Backward(r.state.Records) {
		if len(other.beneath(parent)) > 0 {
			r.state.Records[i] = other.withParent(parent, appliers)
			return false
		}
	}
	if len(owners) > 0 || r.keepsValuesIn(parent) {
		return false
	}
	r.remove(parent)
	return true
}

func (r *reversal) keepsValuesIn(parent fields.Path) bool {
	return r.KeepValues || r.wholeAround(parent) != "" ||
		slices.ContainsFunc(r.record.beneath(parent), func(f Field) bool { return f.Unknown }) ||
		slices.ContainsFunc(r.kept, func(field KeptField) bool {
			return field.Why != GivenUp && field.Path.Within(parent) && r.record.Field(field.Path).FoundBy(r.content).Present
		})
}

// withParent passes over a path that is not content, since a record that held one could not be read again.
func (r *Record) withParent(parent fields.Path, appliers fields.Group) *Record {
	if !isContent(parent) {
		return r
	}
	changed := *r
	changed.Parents = fields.Owners{}
	maps.Copy(changed.Parents, r.Parents)
	changed.Parents.Set(parent, r.Parents[parent].With(appliers...))
	return &changed
}

// giveBackParents makes the appliers that get a field back the owners of the maps around it, in case they have dropped those
// unnoticed. An applier owns each free-form map around its fields. Otherwise its next apply would leave a null in the map's place.
func (r *reversal) giveBackParents(f *Field, appliers fields.Group) {
	if len(appliers) == 0 || f.Intent == Displace {
		return
	}
	for parent := f.Path.Parent(); isPrunable(parent); parent = parent.Parent() {
		wasThere := fields.ValueAt(r.found.Content, parent).Present
		missing, isRecorded := appliers.Without(r.state.Owners[parent]...), false
		isFreeForm := slices.ContainsFunc(r.found.Owners[parent], fields.Owner.Applies)
		for _, record := range append(slices.Clip(r.state.Records), r.record) {
			if recorded := record.Field(parent); recorded != nil {
				// A patch that has taken the map from an applier gives it back with its own revert.
				missing, isRecorded, isFreeForm = missing.Without(recorded.Owners...), true, isFreeForm || recorded.owned()
			}
		}
		// The server would remove an editor's fields with the map.
		if len(missing) > 0 && (isFreeForm || !wasThere && !isRecorded) && !slices.ContainsFunc(r.ownersWithin(parent), isEditor) {
			r.state.Owners.Set(parent, r.state.Owners[parent].With(missing...))
		}
	}
}
