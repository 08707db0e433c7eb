package planner

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"kpatch.io/kpatch/internal/apply/undo"
	"kpatch.io/kpatch/internal/kinds"
	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/problem"
)

// This file checks what the server makes of a patch that it accepts: it may drop, change or ignore a value, or remove another.

// checkMangling refuses a patch that the server takes without complaint, but does not store as it is meant.
func checkMangling(t *trial) error {
	var errs []error
	sent := givenIn(t)
	for _, f := range t.record.Fields {
		if fault := manglingOf(t, &f, sent); fault != "" {
			errs = append(errs, t.errorAt(f.Path, problem.Invalid, "%s: %s", f.Path, fault))
		}
	}
	return errors.Join(errs...)
}

func manglingOf(t *trial, f *undo.Field, sent *fields.Finder) string {
	if f.Intent == undo.Merge && !f.HoldsIn(t.next.Content) {
		return "the server does not keep this change; leave it out"
	}
	if f.Intent != undo.Set || f.Form != fields.Leaf {
		return ""
	}
	given := sent.Find(f.Path).Value
	const why = "; check that this cluster's version and feature gates support it, and that no webhook objects, or leave it out"
	n, isWhole := given.(int64)
	switch part, dropped := droppedPart(given, f.After.Value); {
	case isWhole && n != int64(int32(n)) && f.After.Value == any(int64(int32(n))):
		return fmt.Sprintf("is too large, and the server would store %d; write a number of up to 32 bits", int32(n))
	case dropped:
		return "the server drops " + cmp.Or(strings.TrimPrefix(part, "."), "this field") + why
	case !f.Changed() && !isZero(given) && !isRespelling(given, f.After.Value):
		return "the server ignores this value, and keeps " + show(t.masked(f.Path, f.After)) + why
	}
	return ""
}

// givenIn returns a Finder for what the server was given. After a server-side apply, sent is the answer, and only the patch shows that.
func givenIn(t *trial) *fields.Finder {
	if t.isApplied() {
		return fields.NewFinder(t.asked)
	}
	return fields.NewFinder(t.sent)
}

// droppedPart finds a part of a value that the server has left out. The path to it is empty if that is the whole value.
func droppedPart(given, stored any) (path string, dropped bool) {
	if stored == nil {
		return "", !isZero(given)
	}
	switch given := given.(type) {
	case map[string]any:
		kept, isMap := stored.(map[string]any)
		for _, key := range slices.Sorted(maps.Keys(given)) {
			if below, dropped := droppedPart(given[key], kept[key]); isMap && dropped {
				return "." + key + below, true
			}
		}
	case []any:
		// Entries can be paired by place only while the server adds and removes none.
		kept, _ := stored.([]any)
		if len(kept) != len(given) || kinds.Resembles(given, stored) {
			break
		}
		for i := range given {
			if below, dropped := droppedPart(given[i], kept[i]); dropped {
				return fmt.Sprintf("[%d]%s", i, below), true
			}
		}
	}
	return "", false
}

// isZero reports whether a value is one that the server leaves out of an object, or replaces by a default.
func isZero(v any) bool { return kinds.Resembles(v, nil) }

// isRespelling reports whether stored is the given value in the server's spelling. A webhook that puts a registry
// before an image, or a digest after it, keeps the value too, and so does the server when it joins the lines of base64.
func isRespelling(given, stored any) bool {
	text, isText := given.(string)
	storedText, _ := stored.(string)
	return kinds.Resembles(given, stored) || isText && strings.Contains(storedText, strings.Join(strings.Fields(text), ""))
}

// checkFutile refuses a patch that the server takes, and that cannot have the effect which its author is after.
// Such a patch may change no field at all, so this comes before the question of whether there is anything to write.
func checkFutile(t *trial) error {
	var errs []error
	refuse := func(path fields.Path, fault string) {
		errs = append(errs, t.errorAt(path, problem.Invalid, "%s: %s", path, fault))
	}
	sent, next := givenIn(t), fields.NewFinder(t.next.Content)
	if names, remedy := kinds.Managed(t.Ref.GroupKind(), t.Ref.Name, t.next.Content); names != nil {
		path := fields.At(names...)
		asked, live := sent.Find(path), fields.ValueAt(t.current.Content, path)
		bothEmpty := fields.IsEmpty(asked.Value) && fields.IsEmpty(live.Value)
		if (asked.Present || !t.isApplied()) && !asked.Equal(live) && !bothEmpty {
			refuse(path, remedy)
			return errors.Join(errs...)
		}
	}
	for _, path := range t.effect.Set {
		switch given, stored := sent.Find(path).Value, next.Find(path); {
		case given == "" && !stored.Present && keepsItsSource(t, path):
			refuse(path, "the server drops an empty value, so the variable would still be read from its valueFrom; add valueFrom: null to the entry")
		case isEmptyList(given) && len(stored.Entries()) > 0 && stored.Equal(fields.ValueAt(t.current.Content, path)):
			refuse(path, "the server ignores an empty list here, and keeps "+show(t.masked(path, stored))+"; give the entries that it is to have")
		}
	}
	return errors.Join(errs...)
}

// keepsItsSource reports whether a path is the value of an environment variable that has a valueFrom, which the patch does not give.
func keepsItsSource(t *trial, value fields.Path) bool {
	source := value.Parent().Field("valueFrom")
	return value.Name() == "value" && fields.ValueAt(t.next.Content, source).Present &&
		!slices.ContainsFunc(t.effect.Set, func(path fields.Path) bool { return path.Within(source) })
}

func isEmptyList(v any) bool {
	list, isList := v.([]any)
	return isList && len(list) == 0
}

// checkLosses refuses a patch under which something disappears that it did not ask to remove.
// What the server removes as a consequence of the patch, such as the node ports of a Service that becomes ClusterIP, is no loss:
// it is recorded, and a revert restores it.
func checkLosses(t *trial) error {
	var errs []error
	if vanished := vanishedFields(t); len(vanished) > 0 {
		// A field that goes whatever is written has nothing to do with the patch, and no revert could bring it back.
		untouched, err := t.server.DryRunContent(t.current.Content)
		if err != nil {
			return err
		}
		for _, path := range vanished {
			if !fields.ValueAt(t.sent, path).Present || !fields.ValueAt(untouched.Object, path).Present {
				errs = append(errs, t.errorAt(path, problem.Invalid,
					"the server would remove %s, which the patch does not name; if that is meant, remove it in the patch with null or $patch: delete", path))
			}
		}
	}
	return errors.Join(append(errs, t.review().CheckAtomicValues(""))...)
}

// vanishedFields lists what the object has and would lose although the patch does not name it, without the fields beneath.
func vanishedFields(t *trial) []fields.Path {
	var vanished []fields.Path
	for _, f := range t.record.Fields {
		isListed := len(vanished) > 0 && f.Path.Within(vanished[len(vanished)-1])
		if !isListed && f.Intent == undo.Implied && vanishes(t, &f) {
			vanished = append(vanished, f.Path)
		}
	}
	return vanished
}

func vanishes(t *trial, f *undo.Field) bool {
	if f.After.Present || !f.Before.Present || f.Form != fields.Leaf && !f.Path.IsEntry() {
		return false
	}
	return !fields.IsEmpty(fields.ValueAt(t.current.Content, f.Path).Value)
}
