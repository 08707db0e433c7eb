package policy

import (
	"slices"

	utiljson "k8s.io/apimachinery/pkg/util/json"

	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/kube/object"
)

// A client-side apply does not send what the object has already. So when an owner comes to want just what the pin has added,
// the policy sees nothing of it, and only the last-applied annotation tells a revert to leave it.

func lastAppliedIn(obj map[string]any) fields.Cell {
	text, _ := fields.ValueAt(obj, fields.At("metadata", "annotations", object.LastApplied)).Value.(string)
	var manifest map[string]any
	if utiljson.Unmarshal([]byte(text), &manifest) != nil {
		return fields.Cell{}
	}
	return fields.Holding(manifest)
}

// isAdopted reports whether a record is of something that the pin has added, and that the manifest has as the object does.
func (r record) isAdopted(live, manifest fields.Cell) bool {
	if r.before.Present || r.kind != createdSlot && r.kind != valueSlot {
		return false
	}
	for _, step := range r.address {
		entries := manifest.Entries()
		live, manifest = address{step}.find(live), address{step}.find(manifest)
		// A manifest may leave out a key that has a default, such as a port's protocol.
		if i := slices.IndexFunc(entries, func(entry any) bool { return has(live.Value, entry) }); i >= 0 && !manifest.Present {
			manifest = fields.Holding(entries[i])
		}
	}
	return manifest.Value != nil && has(live.Value, manifest.Value)
}
