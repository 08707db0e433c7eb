package undo_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"kpatch.io/kpatch/internal/apply/undo"
	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/testing/simulate"
)

// A turn is one writer's action, and all that a Widget's spec must then be.
type turn struct {
	action action
	// spec is YAML without its outer braces. owners lists each manager's fields beneath spec: "a: image; helm: data.k replicas".
	spec, owners string
}

// An action returns the fields that it reports as kept.
type action func(*patcher) ([]undo.KeptField, error)

func play(t *testing.T, scenarios map[string][]turn) {
	t.Helper()
	for name, turns := range scenarios {
		t.Run(name, func(t *testing.T) {
			p := newPatcher()
			for i, turn := range turns {
				kept, err := turn.action(p)
				if err != nil || len(kept) > 0 {
					t.Fatalf("turn %d: error %v, kept %s", i+1, err, describeKept(kept))
				}
				if got, want := fields.JSON(p.Get().Object["spec"]), fields.JSON(spec(turn.spec)["spec"]); got != want {
					t.Fatalf("turn %d: got %s, want %s", i+1, got, want)
				}
				if got := describeOwners(t, p); got != turn.owners {
					t.Fatalf("turn %d: got the owners %q, want %q", i+1, got, turn.owners)
				}
			}
		})
	}
}

func spec(text string) map[string]any { return simulate.Parse("spec: {" + text + "}") }

// describeOwners names a patch by its name. It leaves out the key of a list entry, which goes with the entry.
func describeOwners(t *testing.T, p *patcher) string {
	t.Helper()
	owners, err := fields.ReadOwners(p.Get().GetManagedFields())
	if err != nil {
		t.Fatal(err)
	}
	held := map[string][]string{}
	for _, path := range slices.Sorted(maps.Keys(owners)) {
		text, inSpec := strings.CutPrefix(strings.ReplaceAll(path.String(), "name=", ""), "spec.")
		if path.IsKey() && !owners[path].Equal(owners[path.Parent()]) || !path.IsKey() && inSpec {
			for _, manager := range owners[path].Managers() {
				held[shortName(manager)] = append(held[shortName(manager)], text)
			}
		}
	}
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(held)) {
		parts = append(parts, name+": "+strings.Join(held[name], " "))
	}
	return strings.Join(parts, "; ")
}

func shortName(manager string) string {
	if parts := strings.Split(manager, "-"); len(parts) == 3 && manager == managerOf(parts[1]) {
		return parts[1]
	}
	return manager
}

// describeKept spells each field as "image by helm, was 1".
func describeKept(kept []undo.KeptField) string {
	var parts []string
	for _, field := range kept {
		text := strings.TrimPrefix(strings.ReplaceAll(field.Path.String(), "name=", ""), "spec.")
		text += map[undo.KeptReason]string{undo.PartlyEdited: " edited", undo.GivenUp: " dropped"}[field.Why]
		for _, manager := range field.Managers {
			text += " by " + shortName(manager)
		}
		if field.Before.Present {
			text += ", was " + strings.ReplaceAll(fields.JSON(field.Before.Value), `"`, "")
		}
		parts = append(parts, text)
	}
	return strings.Join(parts, "; ")
}

func writing(write func(*patcher) error) action {
	return func(p *patcher) ([]undo.KeptField, error) { return nil, write(p) }
}

// helm applies on the server, and fails the test on a conflict.
func helm(text string) action {
	return writing(func(p *patcher) error { return p.Apply("helm", spec(text), false) })
}

func helmForces(text string) action {
	return writing(func(p *patcher) error { return p.Apply("helm", spec(text), true) })
}

func flux(text string) action {
	return writing(func(p *patcher) error { return p.Apply("flux", spec(text), false) })
}

// kubectl applies on the client.
func kubectl(text string) action {
	return writing(func(p *patcher) error { return p.ClientApply("kubectl", spec(text)) })
}

func controller(text string) action { return editor("controller", text) }

// editor sets top-level fields of the spec by an update, and removes those that are null.
func editor(manager, text string) action {
	return writing(func(p *patcher) error {
		live := p.Get()
		changed, _ := spec(text)["spec"].(map[string]any)
		for key, v := range changed {
			if v == nil {
				fields.Delete(live.Object, fields.At("spec", key))
			} else {
				fields.Put(live.Object, fields.At("spec", key), v)
			}
		}
		return p.Update(manager, live.Object)
	})
}

func patch(name, text string) action {
	return writing(func(p *patcher) error { return p.apply(name, spec(text), false) })
}

func patchWithNoUndo(name, text string) action {
	return writing(func(p *patcher) error { return p.apply(name, spec(text), true) })
}

func revert(name string) action { return revertWith(name, undo.RevertOptions{}) }

func revertWith(name string, options undo.RevertOptions) action {
	return func(p *patcher) ([]undo.KeptField, error) { return p.revert(name, options) }
}

var (
	rollBack action = (*patcher).rollBack
	finish          = writing((*patcher).finish)
)

// keeping expects an action to report these fields as kept.
func (a action) keeping(want string) action {
	return writing(func(p *patcher) error {
		kept, err := a(p)
		if got := describeKept(kept); err == nil && got != want {
			return fmt.Errorf("kept %q, want %q", got, want)
		}
		return err
	})
}

// killed stops an action between its two writes.
func (a action) killed() action {
	return func(p *patcher) ([]undo.KeptField, error) {
		p.interrupted = true
		return a(p)
	}
}

// later moves the clock first. Otherwise all turns fall in one second, and the times in managedFields tell nothing.
func (a action) later() action {
	return func(p *patcher) ([]undo.KeptField, error) {
		p.Now = p.Now.Add(time.Minute)
		return a(p)
	}
}
