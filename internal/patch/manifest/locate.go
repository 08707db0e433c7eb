package manifest

import (
	"cmp"
	"slices"
	"strconv"

	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/patch"
	"kpatch.io/kpatch/internal/problem"
)

// LocateHeader returns the line of the apiVersion, kind, name, namespace or resourceVersion, none of which is in the body.
func (p *Patch) LocateHeader(key string) problem.Position { return cmp.Or(p.headerLines[key], p.At) }

// Locate is LocatePath for a field that the server or a library has spelt in a message. An index in it counts the entries of merged.
func (p *Patch) Locate(field string, merged map[string]any) problem.Position {
	return p.LocatePath(fields.ParseField(field, p.Tree().Data(), p.Outline(), merged), merged)
}

// LocatePath returns the line of a field, or of the nearest field above it that the patch has.
// merged is the object with the patch in it, or nil. It tells which entry an index of a JSON patch means.
func (p *Patch) LocatePath(field fields.Path, merged map[string]any) problem.Position {
	// In a JSON patch, that is the last operation which leads to the field, or starts above or beneath it.
	for _, o := range slices.Backward(p.operations) {
		if field != "" && o.Op != "test" && (overlaps(o.Path, field, merged) || o.Op == "move" && overlaps(o.From, field, merged)) {
			return o.At
		}
	}
	return patch.Locate(p.Tree(), field, merged)
}

// overlaps reports whether a pointer and a field agree as far as both go. An index agrees with an entry that v does not have.
func overlaps(pointer string, field fields.Path, v any) bool {
	for _, step := range SplitPointer(pointer) {
		if field == "" {
			break
		}
		entries := fields.Holding(v).Entries()
		first, rest := field.Cut()
		if !first.IsEntry() && first.Name() == step && entries == nil {
			field, v = rest, mapOf(v)[step]
			continue
		}
		i := first.FindIn(entries)
		if !first.IsEntry() || i >= 0 && step != strconv.Itoa(i) && step != "-" {
			return false
		}
		field, v = rest, nil
		if i >= 0 {
			v = entries[i]
		}
	}
	return true
}
