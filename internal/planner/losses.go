package planner

import (
	"errors"
	"slices"
	"strings"

	"kpatch.io/kpatch/internal/fields"
	"kpatch.io/kpatch/internal/problem"
	"kpatch.io/kpatch/internal/undo"
)

// checkLosses refuses a patch under which something disappears that it did not ask to remove.
func checkLosses(p proposal) error {
	var errs []error
	var lost fields.Path
	for _, f := range p.record.Fields {
		switch {
		case lost != "" && f.Path.Within(lost):
		case f.Intent == undo.Implied && vanishes(p, &f):
			lost = f.Path
			errs = append(errs, p.errorAt(f.Path.String(), problem.Invalid,
				"the server would remove %s, which the patch does not name; if that is meant, remove it in the patch with null or $patch: delete", f.Path))
		case f.Intent == undo.Set && f.Form == fields.Leaf && !f.Path.WithinAny(p.effect.Replaced):
			errs = append(errs, checkDroppedEntries(p, &f))
		}
	}
	return errors.Join(errs...)
}

func vanishes(p proposal, f *undo.Field) bool {
	if f.After.Present || !f.Before.Present || f.Form != fields.Leaf && !f.Path.IsEntry() {
		return false
	}
	now, found := fields.Lookup(p.current.Content, f.Path)
	return found && !fields.IsEmpty(now)
}

// checkDroppedEntries looks inside a value that the server treats as one. Entries that the patch itself added may go.
func checkDroppedEntries(p proposal, f *undo.Field) error {
	live := fields.Dropped(f.In(p.current.Content).Value, f.After.Value)
	dropped := slices.DeleteFunc(fields.Dropped(f.Before.Value, f.After.Value), func(entry string) bool { return !slices.Contains(live, entry) })
	if len(dropped) == 0 {
		return nil
	}
	remedy := `add the key "$patch: merge" to keep them, or "$patch: replace" to drop them`
	if _, isList := f.Before.Value.([]any); isList {
		remedy = `add the entry "{$patch: merge}" to keep them, or "{$patch: replace}" to drop them`
	}
	return p.errorAt(f.Path.String(), problem.Invalid, "the server treats %s as one value, so setting it would drop %s; %s",
		f.Path, strings.Join(dropped, ", "), remedy)
}
