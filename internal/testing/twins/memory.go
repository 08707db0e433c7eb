package twins

import (
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// memory is what a history knows of its past, beyond what the objects show.
type memory struct {
	// applied is the owner's last successful apply.
	applied map[string]any
	// touched holds the paths that any patch has reached so far.
	touched                      []string
	addedByPatch, removedByPatch map[string]bool
	// resetByPatch holds the defaults that have taken the place of what a patch removed.
	resetByPatch leaves
	// decided holds the leaves that others have written since a patch last reached them, and wholeLists the
	// atomic lists that the owner has.
	decided    map[string]bool
	wholeLists map[string]bool
	// controlled holds the paths that the controller has edited.
	controlled []string
	// unseen holds the leaves in which the owner has changed the twin but not the object.
	unseen map[string]bool
	// dropped holds the patched fields that the owner has dropped.
	dropped map[string]bool
	// appliedOverPatch holds the leaves that the owner has applied while a patch was on the object.
	appliedOverPatch []string
	// takenOver holds the patched fields that both the owner and the controller have written.
	takenOver map[string]bool
	// emptied holds the patched atomic lists from which the controller has removed the last entry, and with it its own trace.
	emptied map[string]bool
	// lost holds, by the patch's name, the fields that it still had when a replace deleted its record.
	lost map[string][]string
	// othersWrote is set once somebody has written while a patch was on the object.
	othersWrote bool
}

func newMemory() memory {
	return memory{
		addedByPatch: map[string]bool{}, removedByPatch: map[string]bool{}, resetByPatch: leaves{}, decided: map[string]bool{},
		wholeLists: map[string]bool{}, unseen: map[string]bool{}, takenOver: map[string]bool{}, dropped: map[string]bool{},
		lost: map[string][]string{}, emptied: map[string]bool{},
	}
}

func (m *memory) isDecided(path string) bool { return m.decided[path] || m.wholeLists[parentOf(path)] }

func (m *memory) mayBeRestored(path string) bool {
	return withinAny(path, m.touched)
}

func (m *memory) forget(roots ...string) {
	maps.DeleteFunc(m.decided, func(path string, _ bool) bool { return withinAny(path, roots) })
	maps.DeleteFunc(m.wholeLists, func(path string, _ bool) bool { return withinAny(path, roots) })
}

func (h *history) notePatch(name string, patch Patch, before *unstructured.Unstructured) {
	was, is := h.leavesOf(before.Object), h.leavesOf(h.object.Object)
	for _, path := range differing(was, is) {
		h.removedByPatch[path] = h.removedByPatch[path] || is[path] == ""
		h.addedByPatch[path] = h.addedByPatch[path] || was[path] == ""
		if slices.Contains(patch.removed, path) {
			h.resetByPatch[path] = is[path]
		}
	}
	reach := h.reach(patch)
	h.patches[name] = livePatch{Patch: patch, reach: reach, ownerHad: jsonOf(h.applied)}
	h.touched = append(h.touched, reach...)
	h.forget(reach...)
}

func (h *history) noteChanges(object *unstructured.Unstructured) {
	h.othersWrote = h.othersWrote || len(h.patches) > 0
	is := h.leavesOf(object.Object)
	for _, path := range differing(h.leavesOf(h.object.Object), is) {
		// Nobody owns an absence or a default, so removing again what a patch has removed leaves no trace.
		isRemovedAgain := is[path] == "" && h.removedByPatch[path] || is[path] != "" && is[path] == h.resetByPatch[path]
		h.decided[path] = lastStep(path) != orderStep && !isRemovedAgain
	}
}

func (h *history) noteEdit(e edit, object *unstructured.Unstructured) {
	// An edit takes an atomic list from its owner, and with it the evidence that the owner had applied it.
	unit := h.unitOf(h.place(e))
	if unit != h.place(e) && len(h.patches) > 0 && h.isAppliedWithin(unit) {
		h.takenOver[unit] = true
	}
	// On the object this edits a patch's entry, and on the twin the owner's.
	if entry := parentOf(e.path); strings.HasPrefix(lastStep(entry), "[") && h.addedByPatch[step(entry, h.Keys[lastStep(parentOf(entry))])] {
		h.takenOver[unit] = true
	}
	if unit != h.place(e) && len(h.patches) > 0 && !hasWithin(h.leavesOf(object.Object), unit) {
		h.emptied[unit] = true
	}
	h.forget(unit)
	h.controlled = append(h.controlled, h.place(e))
	h.noteChanges(object)
}

// isAppliedWithin reports whether the owner has applied a patched list or map since the patch.
func (h *history) isAppliedWithin(unit string) bool {
	isInside := func(path string) bool { return within(path, unit) }
	return slices.ContainsFunc(h.touched, isInside) && slices.ContainsFunc(h.appliedOverPatch, isInside)
}

func (h *history) noteApply(config map[string]any, object, twin *unstructured.Unstructured) {
	h.forget(differing(h.leavesOf(h.applied), h.leavesOf(config))...)
	clear(h.wholeLists)
	h.noteChanges(object)
	for path := range h.leavesOf(h.applied) {
		h.dropped[h.unitOf(path)] = !hasWithin(h.leavesOf(config), h.unitOf(path)) && slices.ContainsFunc(h.touched, func(root string) bool { return within(root, h.unitOf(path)) })
	}
	h.applied = config
	was, is := h.leavesOf(h.object.Object), h.leavesOf(object.Object)
	twinIs := h.leavesOf(twin.Object)
	for _, path := range differing(h.leavesOf(h.twin.Object), twinIs) {
		if was[path] == is[path] && is[path] != twinIs[path] || is[path] == "" && was[path] == "" {
			h.unseen[path] = true
		}
	}
	maps.DeleteFunc(h.unseen, func(path string, _ bool) bool { return is[path] != "" && is[path] == twinIs[path] })
	for path := range h.leavesOf(config) {
		h.appliedOverPatch = append(h.appliedOverPatch, path)
		unit := h.unitOf(path)
		if h.mayBeRestored(path) && slices.ContainsFunc(h.controlled, func(edited string) bool { return h.unitOf(edited) == unit || within(path, edited) }) {
			h.takenOver[unit] = true
		}
	}
	// A client-side apply of what the annotation held at a patch leaves no trace where it changes nothing,
	// and wipes out the trace of the applies in between.
	for _, patch := range h.patches {
		if h.clientSide && patch.ownerHad == jsonOf(config) {
			maps.DeleteFunc(h.decided, func(path string, _ bool) bool { return was[path] == is[path] && withinAny(path, patch.reach) })
			return
		}
	}
	for path := range h.leavesOf(config) {
		switch {
		case h.isAtomicList(path):
			h.wholeLists[parentOf(path)] = true
		case lastStep(path) != orderStep:
			h.decided[path] = true
		}
	}
}
