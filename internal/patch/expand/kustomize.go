package expand

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"

	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/patch"
	"kpatch.io/kpatch/internal/patch/manifest"
	"kpatch.io/kpatch/internal/problem"
)

// This file has what a patch may do to a manifest in a stream, as in kustomize, and not to an object in a cluster.

// renamable lists the read-only fields that a JSON patch may change or remove in a stream.
var renamable = []fields.Path{fields.At("apiVersion"), fields.At("metadata", "name"), fields.At("metadata", "namespace")}

func (in Input) mayRename(path fields.Path) bool {
	return in.InStream && in.Patch.Type == manifest.JSONPatch && slices.Contains(renamable, path)
}

// renames returns those of the renamable fields that a patch has changed.
func (in Input) renames(whole, patched map[string]any) (map[fields.Path]fields.Cell, error) {
	renames := map[fields.Path]fields.Cell{}
	for _, path := range renamable {
		after := fields.NewFinder(patched).Given(path)
		if !in.mayRename(path) || after.Equal(fields.NewFinder(whole).Given(path)) {
			continue
		}
		if _, isText := after.Value.(string); after.Present && !isText {
			return nil, &fields.PathError{Path: path, Reason: "must be a string; put the value in quotes"}
		}
		renames[path] = after
	}
	return renames, nil
}

// mergeAsKustomize puts a strategic merge patch on a custom resource: maps merge, and lists are replaced. It returns nil for a removal.
func mergeAsKustomize(field string, base any, n patch.Node) (any, error) {
	switch n := n.(type) {
	case *patch.Map:
		if n.Verb == fields.VerbDelete {
			return nil, nil
		}
		merged := map[string]any{}
		if n.Verb != fields.VerbReplace {
			maps.Copy(merged, mapOf(base))
		}
		for _, key := range n.Names() {
			below := strings.TrimPrefix(field+"."+key, ".")
			if patch.IsStrategicDirective(key) {
				return nil, &Fault{below, n.Fields[key].At(), problem.Invalid,
					errors.New("works only on built-in kinds, and would be written to this one as data; set keys to null, or use $patch: replace")}
			}
			part, err := mergeAsKustomize(below, merged[key], n.Fields[key])
			if err != nil {
				return nil, err
			}
			if merged[key] = part; part == nil {
				delete(merged, key)
			}
		}
		return merged, nil
	case *patch.List:
		entries := []any{}
		for _, entry := range n.Entries {
			entries = append(entries, runtime.DeepCopyJSONValue(entry.Data()))
		}
		hasVerb := func(entry patch.Node) bool {
			return patch.Any(entry, func(n patch.Node) bool { return patch.VerbOf(n) != "" })
		}
		if len(n.Deletions) > 0 || n.Verb == fields.VerbMerge || slices.ContainsFunc(n.Entries, hasVerb) {
			return nil, &Fault{field, n.At(), problem.Invalid,
				errors.New("a custom resource's list is replaced whole, as in kustomize, so $patch cannot reach its entries; leave --type out to merge or delete them")}
		}
		return entries, nil
	}
	return n.Data(), nil
}
