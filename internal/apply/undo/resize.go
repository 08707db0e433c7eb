package undo

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"kpatch.io/kpatch/internal/kinds"
)

// Resize is the part of a change to a Pod that takes a request of its own, between the two writes.
// The pending note holds it, so that whoever finishes the write makes that request too.
type Resize struct {
	From kinds.Sizes `json:"from"`
	To   kinds.Sizes `json:"to"`
}

// WithResize adds a resize to a pending note.
func WithResize(note string, resize Resize) (string, error) {
	var stored storedPending
	err := decodeVersioned(note, &stored)
	stored.Resize = &resize
	return encode(stored), err
}

// DueResize returns the sizes that a Pod's pending note asks for, unless the Pod has been resized since the note was written.
func DueResize(pod *unstructured.Unstructured) (kinds.Sizes, bool) {
	var stored storedPending
	if note, _ := NoteOn(pod); decodeVersioned(note, &stored) != nil || stored.Resize == nil {
		return nil, false
	}
	return stored.Resize.To, stored.Resize.From.Same(kinds.SizesOf(pod.Object))
}
