package twins

import (
	"slices"
	"strings"
)

// This file holds all that histories leave out, besides a controller's edit that would change only one of the twins.
// In each class, two histories give the same object and different twins, so no revert could be right for both.
// docs/reference/guarantees.md lists them.

// hidesTakeover reports whether the owner would wipe out the only evidence that it has overruled the controller in a
// patched field. It would do so by dropping a field that it has applied over the controller's value, or by bringing back
// what it had dropped with the controller's value in it. The patch has kept both from reaching the object.
func (h *history) hidesTakeover(config map[string]any) bool {
	next := h.leavesOf(config)
	for _, path := range differing(h.leavesOf(h.applied), next) {
		if next[path] == "" && h.takenOver[h.unitOf(path)] {
			return true
		}
		if next[path] != "" && slices.ContainsFunc(h.controlled, func(edited string) bool {
			return h.isUnseenWithin(edited) && (within(edited, parentOf(path)) || within(path, parentOf(edited)))
		}) {
			return true
		}
	}
	return false
}

// removesAgain reports whether the controller would remove a field of its own that a patch has removed, and that somebody
// has put back since. The object would then be as the patch left it, with no trace of either write.
func (h *history) removesAgain(e edit) bool {
	return e.verb == "remove" && h.removedByPatch[h.place(e)] && slices.Contains(h.controlled, h.place(e))
}

// buildsOnUnseenWrite reports whether the controller would write after the owner has dropped an atomic list or map that
// a patch has reached. The object cannot show whether the drop came before or after the controller's edit of it.
func (h *history) buildsOnUnseenWrite(e edit) bool {
	unit := h.unitOf(h.place(e))
	if unit != h.place(e) && (h.isUnseenWithin(unit) || h.isAppliedWithin(unit) && !hasWithin(h.leavesOf(h.applied), unit)) {
		return true
	}
	return len(h.patches) > 0 && slices.ContainsFunc(h.controlled, func(edited string) bool {
		return h.unitOf(edited) != edited && h.dropped[h.unitOf(edited)]
	})
}

// editsWhatPatchPutBack reports whether the controller would edit a key or entry that one patch has removed and another
// has added again. On the object that is an edit of the patch's own, and on the twin one of the original.
func (h *history) editsWhatPatchPutBack(e edit) bool {
	isPutBack := func(path string) bool { return h.removedByPatch[path] && h.addedByPatch[path] }
	entry := parentOf(e.path)
	return len(h.patches) > 1 && (isPutBack(h.place(e)) || isPutBack(step(entry, h.Keys[lastStep(parentOf(entry))])))
}

// isLeftEmptyByController allows an empty list or map on the twin for none on the object. The controller has made and
// emptied it there, while on the object it found one that a patch had made.
func (h *history) isLeftEmptyByController(path string, twin, object leaves) bool {
	return isEmpty(twin[path]) && object[path] == "" && slices.ContainsFunc(h.controlled, func(edited string) bool { return within(edited, path) })
}

func (h *history) isUnseenWithin(root string) bool { return hasWithin(h.unseen, root) }

// unitOf returns the field that a leaf is owned as: the leaf, or the atomic list or map around it.
func (s *Subject) unitOf(path string) string {
	if s.isAtomicList(path) || slices.Contains(s.AtomicMaps, lastStep(parentOf(path))) {
		return parentOf(path)
	}
	return path
}

func (s *Subject) isAtomicList(entry string) bool {
	_, isKeyed := s.Keys[lastStep(parentOf(entry))]
	return !isKeyed && (strings.HasPrefix(lastStep(entry), "[") || lastStep(entry) == orderStep)
}

// isUnsettledOrder allows another place for others' entries among the owner's. The server places an entry by the
// neighbours that it finds, and keeps no record of which were there when it came.
func (h *history) isUnsettledOrder(path string, twin, object leaves) bool {
	if _, isKeyed := h.Keys[lastStep(parentOf(path))]; lastStep(path) != orderStep || !isKeyed {
		return false
	}
	owners := h.leavesOf(h.applied)[path]
	ownersOnly := func(order string) []string {
		return slices.DeleteFunc(strings.SplitAfter(order, "]"), func(entry string) bool { return !strings.Contains(owners, entry) })
	}
	return h.othersWrote && slices.Equal(ownersOnly(twin[path]), ownersOnly(object[path]))
}
