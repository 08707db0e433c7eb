package planner

import (
	"errors"
	"slices"

	"kpatch.io/kpatch/internal/kinds"
	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/problem"
)

// checkFutile refuses a patch that the server takes, and that cannot have the effect which its author is after.
// Such a patch may change no field at all, so this comes before the question of whether there is anything to write.
func checkFutile(p proposal) error {
	var errs []error
	refuse := func(path fields.Path, fault string) {
		errs = append(errs, p.errorAt(path, problem.Invalid, "%s: %s", path, fault))
	}
	sent := p.sent
	if p.applied != nil {
		// After a server-side apply, sent is the server's answer, and only the patch shows what it asked for.
		sent = p.asked
	}
	if names, remedy := kinds.Managed(p.Ref.GroupKind(), p.Ref.Name, p.next.Content); names != nil {
		path := fields.At(names...)
		asked, live := valueAt(sent, path), valueAt(p.current.Content, path)
		bothEmpty := fields.IsEmpty(asked.Value) && fields.IsEmpty(live.Value)
		if (asked.Present || p.applied == nil) && !asked.Equal(live) && !bothEmpty {
			refuse(path, remedy)
			return errors.Join(errs...)
		}
	}
	for _, path := range p.effect.Set {
		switch given, stored := valueAt(sent, path).Value, valueAt(p.next.Content, path); {
		case given == "" && !stored.Present && keepsItsSource(p, path):
			refuse(path, "the server drops an empty value, so the variable would still be read from its valueFrom; add valueFrom: null to the entry")
		case isEmptyList(given) && len(stored.Entries()) > 0 && stored.Equal(valueAt(p.current.Content, path)):
			refuse(path, "the server ignores an empty list here, and keeps "+show(p.display().masked(path, stored))+"; give the entries that it is to have")
		}
	}
	return errors.Join(errs...)
}

// keepsItsSource reports whether a path is the value of an environment variable that has a valueFrom, which the patch does not give.
func keepsItsSource(p proposal, value fields.Path) bool {
	source := value.Parent().Field("valueFrom")
	return value.Name() == "value" && valueAt(p.next.Content, source).Present &&
		!slices.ContainsFunc(p.effect.Set, func(path fields.Path) bool { return path.Within(source) })
}

func isEmptyList(v any) bool {
	list, isList := v.([]any)
	return isList && len(list) == 0
}
