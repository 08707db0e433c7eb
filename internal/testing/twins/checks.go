package twins

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

var (
	overTime    = [2]string{"was", "is"}
	besideTwins = [2]string{"the twin has", "the object"}
)

func (h *history) checkSame(complaint string, a, b *unstructured.Unstructured) error {
	from, to := h.leavesOf(a.Object), h.leavesOf(b.Object)
	maps.Copy(from, ownersOf(a))
	maps.Copy(to, ownersOf(b))
	if paths := differing(from, to); len(paths) > 0 {
		return fmt.Errorf("%s:%s", complaint, describe(paths, [2]string{"want", "got"}, from, to))
	}
	return nil
}

// checkPatched wants the patch's values on the object, and no other field changed or lost.
// The fields of its earlier version are restored, so they are judged as after a revert.
func (h *history) checkPatched(name string, patch Patch, before *unstructured.Unstructured) error {
	was, is := h.leavesOf(before.Object), h.leavesOf(h.object.Object)
	for path, value := range patch.values {
		if is[path] != value && is[path] != "present" {
			return fmt.Errorf("%s is %q, and the patch sets %q", path, is[path], value)
		}
	}
	if h.Beside {
		if err := h.checkNoRecordAnnotations(); err != nil {
			return err
		}
	}
	reach := h.reach(patch)
	// What appears in a map or entry that the patch makes is a default.
	isDefault := func(path string) bool {
		return slices.ContainsFunc(reach, func(other string) bool { return within(other, parentOf(path)) }) && !hasWithin(was, parentOf(path))
	}
	changed := slices.DeleteFunc(differing(was, is), func(path string) bool { return withinAny(path, reach) || isDefault(path) })
	if _, isEdit := h.patches[name]; isEdit {
		return h.checkRestored(changed, was, is)
	}
	if changed = slices.DeleteFunc(changed, func(path string) bool { return isEmpty(was[path]) || isEmpty(is[path]) }); len(changed) > 0 {
		return fmt.Errorf("the patch has changed what it does not name:%s", describe(changed, overTime, was, is))
	}
	return nil
}

func isEmpty(leaf string) bool { return leaf == "{}" || leaf == "[]" || leaf == "null" }

// checkRestored lets a field move away from the twin only if a patch has touched it, and nobody has decided it since.
func (h *history) checkRestored(changed []string, was, is leaves) error {
	twin := h.leavesOf(h.twin.Object)
	wrong := slices.DeleteFunc(changed, func(path string) bool {
		isShell := isEmpty(was[path]) || isEmpty(is[path])
		return was[path] != twin[path] || isShell || h.isAgreed(path) || !h.isDecided(path) && h.mayBeRestored(path)
	})
	if len(wrong) > 0 {
		return fmt.Errorf("kpatch has undone what another writer decided:%s", describe(wrong, overTime, was, is))
	}
	return nil
}

func (h *history) checkReverted(before *unstructured.Unstructured) error {
	was, is := h.leavesOf(before.Object), h.leavesOf(h.object.Object)
	if err := h.checkRestored(differing(was, is), was, is); err != nil {
		return err
	}
	if len(h.patches) > 0 {
		return nil
	}
	owners, twinOwners := ownersOf(h.object), ownersOf(h.twin)
	for path := range owners {
		if strings.Contains(path, "kpatch") && twinOwners[path] == "" {
			return fmt.Errorf("managedFields has a trace of kpatch: %s", path)
		}
		if entry := parentOf(path); strings.Contains(path, " Apply/") && strings.HasPrefix(lastStep(entry), "k:") && owners[entry] == "" {
			return fmt.Errorf("an applier has a field without the entry that holds it: %s", path)
		}
	}
	if err := h.checkNoRecordAnnotations(); err != nil {
		return err
	}
	if !h.othersWrote {
		return h.checkSame("nobody else has written, and yet the object is not as it was", h.twin, h.object)
	}
	return nil
}

// checkNoRecordAnnotations allows only the copies of the parent's records, and wants those untouched.
func (h *history) checkNoRecordAnnotations() error {
	twin, object := leaves(h.twin.GetAnnotations()), leaves(h.object.GetAnnotations())
	for _, annotations := range []leaves{twin, object} {
		for key := range annotations {
			if strings.Contains(key, "kpatch") && twin[key] != object[key] {
				return fmt.Errorf("the annotation %s is %q, want %q", key, object[key], twin[key])
			}
		}
	}
	return nil
}

// checkTwins compares all content, except in the fields that are excused.
func (h *history) checkTwins(isExcused func(path string) bool) error {
	twin, object := h.leavesOf(h.twin.Object), h.leavesOf(h.object.Object)
	paths := slices.DeleteFunc(differing(twin, object), func(path string) bool {
		return h.isUnsettledOrder(path, twin, object) || h.isLeftEmptyByController(path, twin, object) || isExcused(path)
	})
	if len(paths) > 0 {
		return fmt.Errorf("the object differs from its twin:%s", describe(paths, besideTwins, twin, object))
	}
	return nil
}
