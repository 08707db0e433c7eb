package planner

import (
	"errors"

	"kpatch.io/kpatch/internal/apply/undo"
	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/problem"
)

// checkLosses refuses a patch under which something disappears that it did not ask to remove.
// What the server removes as a consequence of the patch, such as the node ports of a Service that becomes ClusterIP, is no loss:
// it is recorded, and a revert restores it.
func checkLosses(server Server, p proposal) error {
	var errs []error
	if vanished := vanishedFields(p); len(vanished) > 0 {
		// A field that goes whatever is written has nothing to do with the patch, and no revert could bring it back.
		untouched, err := server.DryRunContent(p.current.Content)
		if err != nil {
			return err
		}
		for _, path := range vanished {
			if !valueAt(p.sent, path).Present || !valueAt(untouched.Object, path).Present {
				errs = append(errs, p.errorAt(path, problem.Invalid,
					"the server would remove %s, which the patch does not name; if that is meant, remove it in the patch with null or $patch: delete", path))
			}
		}
	}
	return errors.Join(append(errs, p.review().CheckAtomicValues(""))...)
}

// vanishedFields lists what the object has and would lose although the patch does not name it, without the fields beneath.
func vanishedFields(p proposal) []fields.Path {
	var vanished []fields.Path
	for _, f := range p.record.Fields {
		isListed := len(vanished) > 0 && f.Path.Within(vanished[len(vanished)-1])
		if !isListed && f.Intent == undo.Implied && vanishes(p, &f) {
			vanished = append(vanished, f.Path)
		}
	}
	return vanished
}

func vanishes(p proposal, f *undo.Field) bool {
	if f.After.Present || !f.Before.Present || f.Form != fields.Leaf && !f.Path.IsEntry() {
		return false
	}
	now, found := fields.Lookup(p.current.Content, f.Path)
	return found && !fields.IsEmpty(now)
}
