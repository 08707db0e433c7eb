package undo

import (
	"slices"

	"kpatch.io/kpatch/internal/kube/fields"
)

// The server converts an object to the API version of each of its owners on every write. If one conversion fails, it keeps
// the values and drops all owners. So fields are never handed to a version that the kind has lost.

// OtherVersions lists the API versions, beside the object's own, that its owners and records name.
func (s State) OtherVersions() []string {
	var versions []string
	note := func(group fields.Group) {
		for _, owner := range group {
			if owner.APIVersion != s.apiVersion && !slices.Contains(versions, owner.APIVersion) {
				versions = append(versions, owner.APIVersion)
			}
		}
	}
	for _, w := range s.writes {
		note(fields.Group{w.owner})
	}
	for _, record := range s.Records {
		note(fields.Group{record.Owner()})
		note(record.Parents.Within(""))
		for _, f := range record.Fields {
			note(f.Owners.With(f.Shared...))
		}
	}
	return slices.DeleteFunc(versions, func(version string) bool { return slices.Contains(s.Home.goneVersions, version) })
}

// WithoutVersions returns the state with the object's own API version wherever one that is gone was named.
// A field that had another name there is not found under this one, and owning it does no harm.
func (s State) WithoutVersions(gone []string) State {
	s.Home.goneVersions = slices.Concat(s.Home.goneVersions, gone)
	move := s.Home.mover(s.apiVersion)
	s.Owners, s.asideOwners, s.writes = s.Owners.Map(move), s.asideOwners.Map(move), slices.Clone(s.writes)
	for i, w := range s.writes {
		s.writes[i].owner = move(w.owner)
	}
	for _, record := range s.Records {
		moved := record.clone()
		moved.APIVersion, moved.Parents = move(record.Owner()).APIVersion, record.Parents.Map(move)
		for i, f := range moved.Fields {
			moved.Fields[i].Owners, moved.Fields[i].Shared = f.Owners.Map(move), f.Shared.Map(move)
		}
		// What the patch took under a version that is gone has no place to go back to.
		moved.Fields = slices.DeleteFunc(moved.Fields, func(f Field) bool {
			return f.Intent == Displace && !f.Owners.Equal(record.Field(f.Path).Owners)
		})
		s = s.With(record.Manager, moved)
	}
	return s
}

func (h Home) mover(apiVersion string) func(fields.Owner) fields.Owner {
	return func(owner fields.Owner) fields.Owner {
		if slices.Contains(h.goneVersions, owner.APIVersion) {
			owner.APIVersion = apiVersion
		}
		return owner
	}
}
