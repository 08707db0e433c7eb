package twins

import (
	"maps"
	"slices"
	"strings"
)

// This file holds all that histories leave out, besides a controller's edit that would change only one of the twins.
// In each class, two histories give the same object and different twins, so no revert could be right for both.
// docs/undo.md lists them.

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

// buildsOnUnseenWrite reports whether the controller would edit a one-value list or map that its owner has changed on
// the twin alone, as it does when it drops one that a patch holds. The object cannot show which of the two came first.
func (h *history) buildsOnUnseenWrite(e edit) bool {
	unit := h.unitOf(h.place(e))
	if unit == h.place(e) {
		return false
	}
	isDropped := !slices.ContainsFunc(slices.Collect(maps.Keys(h.leavesOf(h.applied))), func(path string) bool { return within(path, unit) })
	return h.isUnseenWithin(unit) || isDropped && h.isAppliedWithin(unit)
}

func (h *history) isUnseenWithin(root string) bool {
	for path := range h.unseen {
		if within(path, root) {
			return true
		}
	}
	return false
}

// unitOf returns the field that a leaf is owned as: the leaf, or the one-value list or map around it.
func (s *Subject) unitOf(path string) string {
	if s.isOneValueList(path) || slices.Contains(s.OneValueMaps, lastStep(parentOf(path))) {
		return parentOf(path)
	}
	return path
}

func (s *Subject) isOneValueList(entry string) bool {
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
