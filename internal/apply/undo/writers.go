package undo

import (
	"maps"
	"slices"

	"kpatch.io/kpatch/internal/kube/fields"
)

// This file reads what an object shows of its other writers. A server-side applier owns exactly the fields that it
// applied last. A client-side applier leaves a copy of what it applied in an annotation. Anybody else only edits.

func isEditor(owner fields.Owner) bool { return !owner.Applies() }

// withEchoes returns who a revert takes each field from: the patch, and those who have applied its values back to the server.
func (s State) withEchoes(record *Record) func(fields.Path) fields.Group {
	patch, echoes := fields.Group{record.Owner()}, s.stored[record.Manager].echoes
	content := fields.NewFinder(s.Content)
	return func(path fields.Path) fields.Group {
		if f := record.Field(path); len(echoes) > 0 && f != nil && f.Changed() && f.HoldsAt(f.FoundBy(content)) {
			return patch.With(echoes...)
		}
		return patch
	}
}

// noteWriters adds to a new record what its revert will need to tell whether others have changed their minds.
// s is the object before the write, and owners is who owns what after it.
func (r *Record) noteWriters(s State, owners fields.Owners) {
	client := clientApplierOf(s, r.APIVersion)
	r.LastApplied, r.Parents = client.digest, r.sharedParents(s)
	for i := range r.Fields {
		f := &r.Fields[i]
		given := client.declared(f.Path)
		f.Declared = given.Present
		if keys, isMap := given.Value.(map[string]any); isMap && f.Form == fields.Leaf {
			f.DeclaredKeys = slices.Sorted(maps.Keys(keys))
		}
		if f.Intent == Remove && f.Before.Present && !f.Declared {
			client.noteDeclaredParent(r, f.Path)
		}
		if f.owned() && !f.Path.IsKey() {
			// Those who lose a field inside an entry are known from that field.
			stayed := owners[f.Path].Among(s.Owners[f.Path]).Without(r.Owner())
			f.Shared = s.foreignAppliers(stayed).Without(r.ownersInside(f)...)
		}
	}
}
