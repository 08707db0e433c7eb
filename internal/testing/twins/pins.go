package twins

import (
	"errors"
	"fmt"
	"maps"
	"slices"
)

// This file has what a history asks of a pinned patch, beyond what it asks of any.

// pinMemory is what a history knows of its pins. Unlike its memory, it outlasts a replace.
type pinMemory struct {
	// plainReach holds the paths that any plain patch has reached so far.
	plainReach []string
	// agreed holds the fields in which a writer has come to want the pin's own value, in a write that does not show it.
	// Only a server-side apply tells such a write from one that carries the pin's value along.
	agreed map[string]bool
}

// pinned lists the names of the patches that are pinned now.
func (h *history) pinned() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(h.patches)), func(name string) bool { return !h.patches[name].Pinned })
}

// checkOwnerRefused blames the pins for an owner's write that fails, unless something else can have caused that.
func (h *history) checkOwnerRefused(config map[string]any, force bool) error {
	if len(h.pinned()) == 0 || len(h.plainReach) > 0 || h.tally.Corrected > 0 {
		return nil
	}
	if _, err := h.ownerApplies(h.Twin, h.twin, config, force); !errors.Is(err, ErrRefused) {
		return errors.Join(errors.New("a pin has made the owner's write fail"), err)
	}
	return nil
}

// twinRefused ends a history in which a pin has overridden the very value that makes a write invalid. The twins can no longer be compared.
func (h *history) twinRefused(err error) error {
	if len(h.pinned()) == 0 || !errors.Is(err, ErrRefused) {
		return fmt.Errorf("the twin: %w", err)
	}
	for _, name := range h.pinned() {
		if err := h.Abandon(name); err != nil {
			return err
		}
	}
	return errCutShort
}

// checkPinsHold follows another writer's turn, and takes the twin from before it. Each pin must have all its values in place, or say that it has lapsed.
func (h *history) checkPinsHold(earlierTwin leaves, isServerSide bool) error {
	is, twin := h.leavesOf(h.object.Object), h.leavesOf(h.twin.Object)
	for _, name := range h.pinned() {
		pin := h.patches[name]
		for _, path := range differing(earlierTwin, twin) {
			if withinAny(path, pin.reach) && twin[path] == is[path] && (twin[path] != "" || h.unitOf(path) != path) && lastStep(path) != orderStep && !isServerSide {
				h.agreed[h.unitOf(path)] = true
			}
		}
		lapsed, err := h.HasLapsed(name)
		if err != nil {
			return err
		} else if lapsed {
			h.tally.Lapsed++
			continue
		}
		for path, value := range pin.values {
			if is[path] != value && is[path] != "present" {
				return fmt.Errorf("%s is %q, and the pin %s sets %q", path, is[path], name, value)
			}
		}
	}
	return nil
}

// checkPinLifted wants what others have written under a pin to be there at once, with no further write of theirs.
func (h *history) checkPinLifted(pin livePatch) error {
	object, twin := h.leavesOf(h.object.Object), h.leavesOf(h.twin.Object)
	others := slices.Clone(h.plainReach)
	for _, patch := range h.patches {
		others = append(others, patch.reach...)
	}
	paths := slices.DeleteFunc(differing(twin, object), func(path string) bool {
		isShared := slices.ContainsFunc(others, func(other string) bool { return within(other, h.unitOf(path)) || within(path, other) })
		// The server places an entry by the neighbours that it finds, which are others under a pin.
		_, isKeyed := h.Keys[lastStep(parentOf(path))]
		isMoved := lastStep(path) == orderStep && isKeyed && h.othersWrote
		return !withinAny(path, pin.reach) || isShared || isMoved || h.isAgreed(path) || isEmpty(twin[path]) || isEmpty(object[path])
	})
	if len(paths) > 0 {
		return fmt.Errorf("the pin is gone, and the object differs from its twin:%s", describe(paths, besideTwins, twin, object))
	}
	return nil
}

// isAgreed also holds for the order of a list with such a field.
func (h *history) isAgreed(path string) bool {
	if lastStep(path) == orderStep {
		path = parentOf(path)
	}
	return hasWithin(h.agreed, h.unitOf(path))
}
