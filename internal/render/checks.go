package render

import (
	"errors"
	"maps"
	"slices"

	"kpatch.io/kpatch/internal/expand"
	"kpatch.io/kpatch/internal/fields"
	"kpatch.io/kpatch/internal/manifest"
	"kpatch.io/kpatch/internal/problem"
)

// These checks refuse what apply would refuse. Apply reads the same facts from the server's dry run and the undo record.

// takenStep is what a patch has come to.
type takenStep struct {
	patch *manifest.Patch
	expand.Result
	// values lists the fields of Set that have no others beneath them.
	values []fields.Path
}

func newTakenStep(patch *manifest.Patch, result expand.Result) takenStep {
	shape := fields.Shape{}.Learn(result.Set...)
	values := slices.DeleteFunc(slices.Clone(result.Set), func(path fields.Path) bool { return !shape.IsLeaf(path) })
	return takenStep{patch, result, values}
}

func (t takenStep) errorAt(path fields.Path, class problem.Class, format string, args ...any) error {
	return problem.At(t.patch.LocatePath(path, t.Content), class, format, args...)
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

// checkPrecondition compares a patch's resourceVersion with that of a manifest from kubectl get. Any other manifest has none to go stale.
func (d *draft) checkPrecondition(next takenStep) error {
	wanted, found := next.patch.ResourceVersion, d.GetResourceVersion()
	if wanted == "" || found == "" || wanted == found || fields.Equal(d.content, next.Content) {
		return nil
	}
	return problem.At(next.patch.LocateHeader("resourceVersion"), problem.Conflict,
		"conflict: the patch is for resourceVersion %s, but the stream has %s; check that it still fits, and update or remove that line", wanted, found)
}

// checkLosses refuses a patch that sets a whole list or map, and so drops entries that it does not name.
func (d *draft) checkLosses(next takenStep) error {
	var errs []error
	for _, path := range next.values {
		if _, edited := next.Edits[path]; edited || path.WithinAny(next.Replaced) || next.removesWithin(path) {
			continue
		}
		before, _ := fields.Lookup(d.content, path)
		after, _ := fields.Lookup(next.Content, path)
		dropped := fields.Dropped(before, after)
		if len(dropped) == 0 {
			continue
		}
		explanation := fields.ExplainDropped(path, before, dropped)
		if _, isList := before.([]any); isList && d.schema.guessed {
			explanation += "; the stream has no CRD for this kind, so name what identifies an entry, as in {$patch: merge, $key: name}"
		}
		errs = append(errs, next.errorAt(path, problem.Invalid, "%s", explanation))
	}
	return errors.Join(errs...)
}

func (t takenStep) removesWithin(root fields.Path) bool {
	for path := range t.Removed {
		if path.Within(root) {
			return true
		}
	}
	return false
}

// checkEarlierSteps refuses a patch that undoes what another one has done to the object.
func (d *draft) checkEarlierSteps(next takenStep) error {
	var errs []error
	for _, earlier := range d.taken {
		asked := slices.Concat(earlier.values, slices.Sorted(maps.Keys(earlier.Removed)))
		i := slices.IndexFunc(asked, func(path fields.Path) bool {
			return !earlier.holds(path, next.Content) && earlier.holds(path, d.content)
		})
		if i >= 0 {
			errs = append(errs, next.errorAt(asked[i], problem.Conflict, "conflict: %s is also changed by the patch at %s, in the same run; keep it in one of the two",
				asked[i], earlier.patch.LocatePath(asked[i], nil)))
		}
	}
	return errors.Join(errs...)
}

// holds reports whether some content has what the patch asks of one field.
func (t takenStep) holds(path fields.Path, content map[string]any) bool {
	wanted, now := fields.Read(t.Content, path, fields.Leaf, nil), fields.Read(content, path, fields.Leaf, nil)
	if edit, edited := t.Edits[path]; edited {
		return fields.Overlay(edit.Patch, now, edit.Keys).Equal(now)
	}
	if edit := t.Texts[path]; edit != nil {
		return expand.TextEditor().Holds(edit, now)
	}
	return wanted.Equal(now)
}
