package twins

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// A Mix says who takes part in a history. The zero value is an owner that applies, on the server or the client side, and a controller.
type Mix struct {
	Owner Owner
	// HandEdits lets somebody change a patched value by hand, which the patch's next apply corrects. The twin never gets such an edit.
	HandEdits bool
	// Copies lets a controller copy the annotations of World.Parent, which has patches of the same names, to both twins.
	Copies bool
	// Pins has most patches pinned.
	Pins bool
}

// Owner says how the object's owner writes.
type Owner int

// The owners.
const (
	// Applies is Helm or kubectl apply.
	Applies Owner = iota
	// Flux applies on the server, always with force, and as FluxManager.
	Flux
	// Replaces sends the whole object, as kubectl replace does. That deletes the records on it.
	Replaces
)

// MixOf returns the mix of a seed.
func MixOf(seed int) Mix {
	random := rand.New(rand.NewPCG(uint64(seed), 2))
	return Mix{Owner: pick(random, []Owner{Applies, Applies, Applies, Applies, Flux, Replaces}), HandEdits: random.IntN(3) == 0, Copies: random.IntN(5) == 0}
}

// ErrLost marks a revert which has said that it does not know some earlier values, and has left those as they are.
var ErrLost = errors.New("the earlier values are lost")

// withCommit adds a label that differs at each turn, since Flux skips an apply that would change no value.
func (h *history) withCommit(config map[string]any) map[string]any {
	return join(jsonOf(config), fmt.Sprintf("metadata: {labels: {commit: c%d}}", h.commit))
}

// slipsByHand makes one of the controller's edits by hand, if that changes a value which a patch has set, and applies that patch again.
func (h *history) slipsByHand(name string) (err error) {
	patch, is := h.patches[name].Patch, h.leavesOf(h.object.Object)
	for range 30 {
		text := roll(h.random, pick(h.random, h.Edits))
		e, edited := parseEdit(text), h.object.DeepCopy()
		// The hand edit would wipe out the trace of another writer's, which the twin has.
		if e.verb != "set" || is[e.path] == "" || patch.values[e.path] != is[e.path] || slices.Contains(h.controlled, e.path) {
			continue
		}
		if _, changes := h.edited(edited.Object, "", strings.Split(e.path, "/"), e); !changes {
			continue
		}
		// Nothing records an editor that only shares a value with a patch, so the owners need not end as they began.
		h.othersWrote = h.othersWrote || h.Mix.Owner == Replaces
		h.say("by hand: %s", text)
		if h.object, err = h.Object.Edit(handEditor, h.object, edited); err != nil {
			return err
		}
		h.tally.Corrected++
		refused := h.tally.Refused
		if err := h.applyPatch(name, patch, true); err != nil || h.tally.Refused == refused {
			return err
		}
		// The patch no longer fits the object, so the hand edit is never corrected, and the history cannot be judged.
		h.tally.Corrected--
		return errCutShort
	}
	return nil
}

// copiesAnnotations patches the parent, and hands its annotations down, as an operator does from its resource to a workload.
func (h *history) copiesAnnotations(name string) error {
	if h.parentPatches == nil {
		if _, err := h.Parent.Apply(serverSideOwner, h.config(), true); err != nil {
			return fmt.Errorf("the parent: %w", err)
		}
		h.parentPatches = map[string]bool{}
	}
	patch := h.randomPatch(h.random)
	h.parentPatches[name] = true
	if err := h.ParentPatcher.Apply(name, patch, true); err != nil && !errors.Is(err, ErrRefused) {
		return fmt.Errorf("the parent: %w", err)
	}
	parent, err := h.Parent.Get()
	if err != nil {
		return err
	}
	h.say("the parent gets patch %s: %s, and a controller copies its records", name, patch.Text)
	copyTo := func(to Object, live *unstructured.Unstructured) (*unstructured.Unstructured, error) {
		edited := live.DeepCopy()
		for key, text := range parent.GetAnnotations() {
			if strings.Contains(key, "kpatch.io/") {
				if err := unstructured.SetNestedField(edited.Object, text, "metadata", "annotations", key); err != nil {
					return nil, err
				}
			}
		}
		return to.Edit(copier, live, edited)
	}
	if h.object, err = copyTo(h.Object, h.object); err != nil {
		return err
	}
	h.tally.Copied++
	h.othersWrote = h.othersWrote || len(h.patches) > 0
	h.twin, err = copyTo(h.Twin, h.twin)
	return err
}

// revertParent leaves nothing of the parent's patches but their copies.
func (h *history) revertParent() error {
	for _, name := range slices.Sorted(maps.Keys(h.parentPatches)) {
		if err := h.ParentPatcher.Revert(name); err != nil {
			return fmt.Errorf("the parent: %w", err)
		}
	}
	return nil
}

var errCutShort = errors.New("cut short")

// noteReplace starts the memory afresh, since the twins are alike again. A value that the owner sends as a patch had
// set it stays the patch's, with no record of what was there before. A revert must then say so.
func (h *history) noteReplace(config map[string]any, was, is leaves) {
	lost := h.lost
	h.memory = newMemory()
	h.applied, h.lost, h.othersWrote = config, lost, true
	for name, patch := range h.patches {
		h.touched = append(h.touched, patch.reach...)
		if patch.Pinned {
			continue
		}
		patch.hasNoRecord = true
		h.patches[name] = patch
		for path := range is {
			isKey := lastStep(path) == h.Keys[lastStep(parentOf(parentOf(path)))]
			isReached := slices.ContainsFunc(patch.reach, func(root string) bool { return within(path, root) || within(root, h.unitOf(path)) })
			if was[path] == is[path] && !isKey && lastStep(path) != orderStep && isReached {
				h.lost[name] = append(h.lost[name], h.unitOf(path))
			}
		}
	}
}

// isLost reports whether a replace has deleted the earlier value of a field, or of one inside it.
func (h *history) isLost(path string) bool {
	if lastStep(path) == orderStep {
		path = parentOf(path)
	}
	return slices.ContainsFunc(slices.Concat(slices.Collect(maps.Values(h.lost))...), func(lost string) bool { return within(path, lost) || within(lost, path) })
}

// A Case names one history, so that a test can list those that few seeds reach.
type Case struct {
	Subject string
	Seed    int
	Mix     Mix
}

// CaseOf returns the history of a seed, which takes the subjects in turn.
func CaseOf(seed int, subjects []string) Case {
	return Case{subjects[seed%len(subjects)], seed, MixOf(seed)}
}
