package undo

import (
	"slices"
	"testing"

	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/kube/object"
)

func TestGoldenPendingNoteIsReadWhole(t *testing.T) {
	pending, err := decodePending(golden(t, "pending-v1.json"))
	if err != nil {
		t.Fatal(err)
	}
	if want := []object.Identity{{Name: "settings", Manager: "kpatch-settings-40f53061"}}; !slices.Equal(pending.Removes, want) {
		t.Errorf("it removes %v, want %v", pending.Removes, want)
	}
	if !pending.give[fields.At("data", "b")].Has(fields.Applier("helm", "v1")) {
		t.Errorf("it gives %v", pending.give)
	}
}

func TestOnlyANoteWithoutRemovesIsAnonymous(t *testing.T) {
	for note, want := range map[string]bool{`{"version":1}`: true, `{"version":1,"removes":{}}`: false} {
		// A resize writes the note a second time.
		rewritten, err := WithResize(note, Resize{})
		if err != nil {
			t.Fatal(err)
		}
		for _, text := range []string{note, rewritten} {
			if pending, err := decodePending(text); err != nil || pending.IsAnonymous != want {
				t.Errorf("%s: got %+v, %v; want anonymous: %t", text, pending, err, want)
			}
		}
	}
}
