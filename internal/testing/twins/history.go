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

// An Object is the way to one object on a server. Each write returns what the server stored. A write that the server
// turns down, as a conflict or as invalid, returns an error that wraps ErrRefused.
type Object interface {
	Get() (*unstructured.Unstructured, error)
	Apply(manager string, config map[string]any, force bool) (*unstructured.Unstructured, error)
	// ClientApply creates the object if live is nil.
	ClientApply(manager string, live *unstructured.Unstructured, config map[string]any) (*unstructured.Unstructured, error)
	// Replace creates the object if live is nil.
	Replace(manager string, live *unstructured.Unstructured, config map[string]any) (*unstructured.Unstructured, error)
	Edit(manager string, live, edited *unstructured.Unstructured) (*unstructured.Unstructured, error)
}

// A Patcher is what a history judges. A patch that it turns down returns an error that wraps ErrRefused.
type Patcher interface {
	Apply(name string, patch Patch, force bool) error
	// Revert takes the patch off even if it returns an error that wraps ErrLost.
	Revert(name string) error
}

// ErrRefused marks a write that was turned down for a reason that a history allows for.
var ErrRefused = errors.New("refused")

// World is where one history takes place. Object and Twin do not exist yet.
type World struct {
	Object, Twin Object
	Patcher      Patcher
	Mix          Mix
	// Parent, which does not exist yet either, and its patcher are for Mix.Copies.
	Parent        Object
	ParentPatcher Patcher
	// HasLapsed is for Mix.Pins. It returns an error for a pin that neither holds nor has given way.
	HasLapsed func(name string) (bool, error)
	// Abandon is for Mix.Pins too, and ends a pin without restoring its values.
	Abandon func(name string) error
	// Tick, if set, lets some seconds pass.
	Tick func()
}

// Tally counts the steps of histories.
type Tally struct {
	Patched, Refused, Reverted int
	// Applied counts the owner's applies while a patch was on the object, and Blocked those of them that the patch made fail.
	Applied, Blocked, Edited int
	// Corrected counts the hand edits, Copied the copies of annotations, and Lost the reverts that could not know an earlier value.
	Corrected, Copied, Lost int
	// Pinned counts the pins among the patches, and Lapsed the writes of others that a pin has given way to.
	Pinned, Lapsed int
}

// Add counts other's steps too.
func (t *Tally) Add(other Tally) {
	*t = Tally{
		t.Patched + other.Patched, t.Refused + other.Refused, t.Reverted + other.Reverted,
		t.Applied + other.Applied, t.Blocked + other.Blocked, t.Edited + other.Edited,
		t.Corrected + other.Corrected, t.Copied + other.Copied, t.Lost + other.Lost,
		t.Pinned + other.Pinned, t.Lapsed + other.Lapsed,
	}
}

// FluxManager is the field manager of Flux as an owner.
const FluxManager = "kustomize-controller"

// The other field managers.
const (
	serverSideOwner = "helm"
	clientSideOwner = "kubectl-client-side-apply"
	replacingOwner  = "kubectl-replace"
	coOwner         = "operator"
	handEditor      = "kubectl-edit"
	copier          = "copier"
	controller      = "controller"
)

type history struct {
	*Subject
	World
	random *rand.Rand
	log    []string
	tally  Tally

	// object and twin are as the server last showed them.
	object, twin *unstructured.Unstructured
	clientSide   bool
	// commit counts the owner's turns.
	commit int
	// parentPatches holds the names of the patches on the parent. It is nil until the parent exists.
	parentPatches map[string]bool
	// options holds the owner's piece of each group.
	options []string
	// patches holds the patches on the object, by name.
	patches map[string]livePatch
	memory
	pinMemory
}

type livePatch struct {
	Patch
	reach []string
	// ownerHad is what the owner had applied last when the patch was written.
	ownerHad string
	// hasNoRecord is set once a replace has deleted it.
	hasNoRecord bool
}

// Play runs the history of one seed. The error says what went wrong, after which steps.
func Play(subject *Subject, world World, seed int) (Tally, error) {
	h := &history{Subject: subject, World: world, random: rand.New(rand.NewPCG(uint64(seed), 1)), patches: map[string]livePatch{}, memory: newMemory()}
	h.agreed = map[string]bool{}
	if len(subject.Ignored) > 0 {
		h.Mix.Owner = Flux
	}
	// Such a record outlives a replace, which is then an edit that may change only one of the twins.
	if subject.Beside && h.Mix.Owner == Replaces {
		h.Mix.Owner = Applies
	}
	if err := h.play(); err != nil && !errors.Is(err, errCutShort) {
		return h.tally, fmt.Errorf("%w\nafter, with %+v:\n  %s", err, h.Mix, strings.Join(h.log, "\n  "))
	}
	return h.tally, nil
}

func (h *history) play() error {
	if err := h.create(); err != nil {
		return err
	}
	for range 3 + h.random.IntN(7) {
		if err := h.takeTurn(); err != nil {
			return err
		}
	}
	names := slices.Sorted(maps.Keys(h.patches))
	for _, i := range h.random.Perm(len(names)) {
		if err := h.revert(names[i]); err != nil {
			return err
		}
	}
	if err := h.revertParent(); err != nil {
		return err
	}
	return h.conclude()
}

func (h *history) takeTurn() error {
	if h.random.IntN(2) == 0 && h.Tick != nil {
		h.say("time passes")
		h.Tick()
	}
	name := pick(h.random, []string{"a", "b", "c"})
	_, isOn := h.patches[name]
	switch turn := h.random.IntN(20); {
	case turn >= 12 && turn < 18 && isOn && h.Mix.HandEdits && !h.patches[name].hasNoRecord:
		return h.slipsByHand(name)
	case (turn == 2 || turn == 3 || turn == 8) && h.Mix.Copies:
		return h.copiesAnnotations(name)
	case turn < 3:
		return h.controllerEdits()
	case turn < 9 && len(h.patches) > 0:
		return h.ownerCarriesOn()
	case turn < 14 && isOn:
		return h.revert(name)
	}
	return h.patch(name)
}

func (h *history) say(format string, args ...any) {
	h.log = append(h.log, fmt.Sprintf(format, args...))
}

func (h *history) create() (err error) {
	h.clientSide = h.random.IntN(3) == 0 && h.Mix.Owner == Applies
	h.options = make([]string, len(h.Options))
	for i := range h.options {
		h.chooseOption(i)
	}
	config := h.config()
	h.say("the owner creates %s, client-side: %t", jsonOf(config), h.clientSide)
	if h.object, err = h.ownerApplies(h.Object, nil, config, false); err != nil {
		return err
	}
	if h.twin, err = h.ownerApplies(h.Twin, nil, config, false); err != nil {
		return err
	}
	h.applied = config
	if h.CoOwned == "" || h.random.IntN(4) > 0 {
		return nil
	}
	h.say("a second manager applies %s", h.CoOwned)
	if h.object, err = h.Object.Apply(coOwner, join(h.CoOwned), false); err != nil {
		return err
	}
	h.twin, err = h.Twin.Apply(coOwner, join(h.CoOwned), false)
	return err
}

func (h *history) chooseOption(group int) {
	h.options[group] = ""
	if h.random.IntN(3) > 0 {
		h.options[group] = roll(h.random, pick(h.random, h.Options[group]))
	}
}

func (h *history) config() map[string]any { return join(append([]string{h.Base}, h.options...)...) }

func (h *history) ownerApplies(to Object, live *unstructured.Unstructured, config map[string]any, force bool) (*unstructured.Unstructured, error) {
	switch {
	case h.clientSide:
		return to.ClientApply(clientSideOwner, live, config)
	case h.Mix.Owner == Flux:
		return to.Apply(FluxManager, h.withCommit(config), true)
	case h.Mix.Owner == Replaces:
		return to.Replace(replacingOwner, live, config)
	}
	return to.Apply(serverSideOwner, config, force)
}

// ownerCarriesOn adds, changes or drops about half of the owner's options. An apply that fails has not happened, for the twin either.
func (h *history) ownerCarriesOn() error {
	earlier := slices.Clone(h.options)
	h.commit++
	for i := range h.options {
		if h.random.IntN(2) == 0 {
			h.chooseOption(i)
		}
		if h.hidesTakeover(h.config()) {
			h.options[i] = earlier[i]
		}
	}
	config, force := h.config(), h.random.IntN(2) == 0
	object, err := h.ownerApplies(h.Object, h.object, config, force)
	h.say("the owner applies %s, force: %t, error: %v", jsonOf(config), force, err)
	h.tally.Applied++
	if errors.Is(err, ErrRefused) {
		h.tally.Blocked++
		h.options = earlier
		return h.checkOwnerRefused(config, force)
	} else if err != nil {
		return err
	}
	// The twin may have a conflict that the object has not, where a patch has taken a field from the controller.
	twin, err := h.ownerApplies(h.Twin, h.twin, config, true)
	if err != nil {
		return h.twinRefused(err)
	}
	if h.Mix.Owner == Replaces {
		h.noteReplace(config, h.leavesOf(h.object.Object), h.leavesOf(object.Object))
	} else {
		h.noteApply(config, object, twin)
	}
	earlierTwin := h.leavesOf(h.twin.Object)
	h.object, h.twin = object, twin
	return h.checkPinsHold(earlierTwin, !h.clientSide && h.Mix.Owner != Replaces)
}

func (h *history) controllerEdits() (err error) {
	text := roll(h.random, pick(h.random, h.Edits))
	e, object, twin := parseEdit(text), h.object.DeepCopy(), h.twin.DeepCopy()
	_, changesObject := h.edited(object.Object, "", strings.Split(e.path, "/"), e)
	_, changesTwin := h.edited(twin.Object, "", strings.Split(e.path, "/"), e)
	if !changesObject || !changesTwin || h.buildsOnUnseenWrite(e) || h.removesAgain(e) || h.editsWhatPatchPutBack(e) {
		return nil
	}
	object, err = h.Object.Edit(controller, h.object, object)
	h.say("the controller does: %s, error: %v", text, err)
	if errors.Is(err, ErrRefused) {
		return nil
	} else if err != nil {
		return err
	}
	if twin, err = h.Twin.Edit(controller, h.twin, twin); err != nil {
		return h.twinRefused(err)
	}
	h.tally.Edited++
	h.noteEdit(e, object)
	earlierTwin := h.leavesOf(h.twin.Object)
	h.object, h.twin = object, twin
	return h.checkPinsHold(earlierTwin, false)
}

func (h *history) patch(name string) error {
	patch := h.randomPatch(h.random)
	patch.Pinned = h.Mix.Pins && h.random.IntN(4) > 0
	return h.applyPatch(name, patch, h.random.IntN(6) > 0)
}

func (h *history) applyPatch(name string, patch Patch, force bool) error {
	before := h.object
	outcome := h.Patcher.Apply(name, patch, force)
	h.say("patch %s: %s %s, force: %t, pinned: %t, error: %v", name, patch.Type, patch.Text, force, patch.Pinned, outcome)
	if outcome != nil && !errors.Is(outcome, ErrRefused) {
		return outcome
	}
	var err error
	if h.object, err = h.Object.Get(); err != nil {
		return err
	}
	if outcome != nil {
		h.tally.Refused++
		return h.checkSame("the refused patch has changed the object", before, h.object)
	}
	if h.tally.Patched++; patch.Pinned {
		h.tally.Pinned++
	} else {
		h.plainReach = append(h.plainReach, h.reach(patch)...)
	}
	if err := h.checkPatched(name, patch, before); err != nil {
		return err
	}
	h.notePatch(name, patch, before)
	return nil
}

func (h *history) revert(name string) (err error) {
	before := h.object
	h.say("revert %s", name)
	if err := h.Patcher.Revert(name); errors.Is(err, ErrLost) && len(h.lost) > 0 {
		h.tally.Lost++
	} else if err != nil {
		return err
	}
	if h.object, err = h.Object.Get(); err != nil {
		return err
	}
	h.tally.Reverted++
	reverted := h.patches[name]
	if delete(h.patches, name); reverted.Pinned {
		if err := h.checkPinLifted(reverted); err != nil {
			return err
		}
	}
	return h.checkReverted(before)
}

// conclude lets the owner apply again, which is when the twin rule must hold. The owner then drops all its options,
// which shows whether it has all its fields back.
func (h *history) conclude() error {
	if h.Mix.Owner == Replaces {
		// A replace would make any two objects alike, so they must be alike without one.
		return h.checkTwins(func(path string) bool { return h.isLost(path) || h.isAgreed(path) })
	}
	if err := h.applyToBoth(h.config()); err != nil {
		return err
	}
	if err := h.checkTwins(func(string) bool { return false }); err != nil {
		return err
	}
	if err := h.applyToBoth(join(h.Base)); err != nil {
		return err
	}
	return h.checkTwins(func(path string) bool { return h.takenOver[h.unitOf(path)] || h.emptied[h.unitOf(path)] })
}

// applyToBoth uses force only if the twin needs it too.
func (h *history) applyToBoth(config map[string]any) error {
	force := false
	h.commit++
	twin, err := h.ownerApplies(h.Twin, h.twin, config, force)
	if errors.Is(err, ErrRefused) {
		force = true
		twin, err = h.ownerApplies(h.Twin, h.twin, config, force)
	}
	if err != nil {
		return fmt.Errorf("the twin: %w", err)
	}
	h.say("the owner applies %s, force: %t", jsonOf(config), force)
	h.twin, h.applied = twin, config
	if h.object, err = h.ownerApplies(h.Object, h.object, config, force); err != nil {
		return fmt.Errorf("the owner can apply the twin, but not the object: %w", err)
	}
	return nil
}
