package expand

import (
	"errors"
	"slices"
	"strings"

	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/patch/manifest"
	"kpatch.io/kpatch/internal/problem"
)

// Review holds the checks that apply and render share, of what one patch does to one object.
type Review struct {
	Patch *manifest.Patch
	// Base and Live are as in Input. After is the content with the patch in it: from a dry run if there is a server, and otherwise from Expand.
	Base, Live, After map[string]any
	fields.Intent
}

func (r Review) errorAt(path fields.Path, class problem.Class, format string, args ...any) error {
	return problem.At(r.Patch.LocatePath(path, r.After), class, format, args...)
}

// Values lists the fields that the patch sets, without those that only lead to others.
func (r Review) Values() []fields.Path {
	shape := fields.Shape{}.Learn(r.Set...)
	return slices.DeleteFunc(slices.Clone(r.Set), func(path fields.Path) bool { return !shape.IsLeaf(path) })
}

// IsStale reports whether a resourceVersion that the patch names is not the one found, and the patch would change a value.
// One that changes none passes, so that the rerun of a patch that has landed is unchanged.
func (r Review) IsStale(named, found string) bool {
	return named != "" && found != "" && named != found && !fields.Equal(r.Live, r.After)
}

// CheckVersion refuses a patch whose precondition IsStale. holder says where the version was found.
func (r Review) CheckVersion(holder, version string) error {
	if !r.IsStale(r.Patch.ResourceVersion, version) {
		return nil
	}
	return problem.At(r.Patch.LocateHeader("resourceVersion"), problem.Conflict,
		"conflict: the patch is for resourceVersion %s, but %s has %s; check that it still fits, and update or remove that line", r.Patch.ResourceVersion, holder, version)
}

// CheckAtomicValues refuses a patch that sets a whole list or map, and so drops entries that it does not name.
// Those that its own earlier version added may go. advice is added to the error about a list.
func (r Review) CheckAtomicValues(advice string) error {
	var errs []error
	base, live, after := fields.NewFinder(r.Base), fields.NewFinder(r.Live), fields.NewFinder(r.After)
	for _, path := range r.Values() {
		if _, edited := r.Edits[path]; edited || path.IsEntry() || path.WithinAny(r.Replaced) {
			continue
		}
		before, wanted := base.Find(path).Value, after.Find(path).Value
		droppedNow := fields.Dropped(live.Find(path).Value, wanted)
		dropped := slices.DeleteFunc(fields.Dropped(before, wanted), func(entry string) bool { return !slices.Contains(droppedNow, entry) })
		if len(dropped) == 0 {
			continue
		}
		remedy := `add the key "$patch: merge" to keep them, or "$patch: replace" to drop them`
		if _, isList := before.([]any); isList {
			remedy = `add the entry "{$patch: merge}" to keep them, or "{$patch: replace}" to drop them` + advice
		}
		errs = append(errs, r.errorAt(path, problem.Invalid, "the server treats %s as one value, so setting it would drop %s; %s", path, strings.Join(dropped, ", "), remedy))
	}
	return errors.Join(errs...)
}

// Undoes is the error for a patch that changes what another of the same run has asked of a field. Force cannot help: one of the two would not hold.
func (r Review) Undoes(other *manifest.Patch, path fields.Path) error {
	return r.errorAt(path, problem.Conflict, "conflict: %s is also changed by the patch at %s, in the same run; keep it in one of the two", path, other.LocatePath(path, nil))
}
