package render

import (
	"errors"
	"maps"
	"slices"

	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/patch/expand"
	"kpatch.io/kpatch/internal/patch/manifest"
	"kpatch.io/kpatch/internal/patch/textedit"
	"kpatch.io/kpatch/internal/problem"
)

// takenStep is what a patch has come to. It stands in for the record that apply would keep.
type takenStep struct {
	expand.Review
	texts map[fields.Path]*textedit.Edit
}

// checkTarget refuses a patch that needs a cluster to reach this object.
func (d *draft) checkTarget(patch *manifest.Patch) error {
	kind := servedKind(d.Unstructured)
	version := kind.GroupVersion().String()
	if patch.Ref.APIVersion != "" && patch.Ref.APIVersion != version && patch.Ref.GroupKind().Group == kind.Group {
		return problem.At(patch.LocateHeader("apiVersion"), problem.Invalid,
			"the stream has this object as %s, and only a cluster could convert it to %s; write the patch for the stream's version", version, patch.Ref.APIVersion)
	}
	if patch.Subresource == manifest.Scale && d.schema.replicasPath == nil {
		return problem.At(patch.At, problem.Invalid, "neither kpatch nor a CRD in the stream gives this kind a scale subresource; patch the field that holds its replicas")
	}
	return nil
}

// check refuses what apply would refuse. Only a manifest from kubectl get has a resourceVersion that could be stale.
func (d *draft) check(next expand.Review) error {
	advice := ""
	if d.schema.guessed {
		advice = "; the stream has no CRD for this kind, so name what identifies an entry, as in {$patch: merge, $key: name}"
	}
	errs := []error{next.CheckVersion("the stream", d.GetResourceVersion()), next.CheckAtomicValues(advice)}
	for _, earlier := range d.taken {
		asked := slices.Concat(earlier.Values(), slices.Sorted(maps.Keys(earlier.Removed)))
		isUndone := func(path fields.Path) bool { return !earlier.holds(path, next.After) && earlier.holds(path, d.content) }
		if i := slices.IndexFunc(asked, isUndone); i >= 0 {
			errs = append(errs, next.Undoes(earlier.Patch, asked[i]))
		}
	}
	return errors.Join(errs...)
}

// holds reports whether some content has what the patch asks of one field.
func (t takenStep) holds(path fields.Path, content map[string]any) bool {
	wanted, now := fields.ValueAt(t.After, path), fields.ValueAt(content, path)
	if edit, edited := t.Edits[path]; edited {
		return fields.Overlay(edit.Patch, now, edit.Keys).Equal(now)
	}
	if edit := t.texts[path]; edit != nil {
		return expand.TextEditor().Holds(edit, now)
	}
	return wanted.Equal(now)
}
