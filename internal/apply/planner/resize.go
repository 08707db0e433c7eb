package planner

import (
	"kpatch.io/kpatch/internal/apply/undo"
	"kpatch.io/kpatch/internal/kinds"
	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/patch/manifest"
	"kpatch.io/kpatch/internal/problem"
)

// A resize is planned and recorded like any other patch to a Pod. Only the write differs: the first of its two
// JSON patches holds the new sizes back, and notes them for a request to the subresource.

// checkResize makes sure that an expanded patch changes a Pod's sizes if it says so, and nothing else, and otherwise leaves them alone.
func checkResize(t trial) error {
	isPod, isResize := kinds.IsPod(t.Ref.GroupKind()), t.patch.Subresource == manifest.Resize
	if !isPod && isResize {
		return t.errorAt("", problem.Invalid, "only a Pod has the resize subresource; leave it out, and patch the resources in the pod template")
	}
	if !isPod {
		return nil
	}
	before := kinds.SizesOf(t.unpatched.Content)
	if isResize && !fields.Equal(before.On(t.sent), t.unpatched.Content) {
		return t.errorAt("", problem.Invalid, "the resize subresource changes only the resources and resizePolicy of the containers that a Pod has; "+
			"check their names, and put the rest in a patch of its own")
	}
	if !isResize && kinds.Resizes(t.unpatched.Content, t.sent) {
		return t.errorAt(fields.At("spec", "containers"), problem.Invalid, "a Pod's resources change only through its resize subresource; pass --subresource resize")
	}
	return nil
}

// ResizeOf returns the resize that some content asks of the snapshot's object, if any.
func (s Snapshot) ResizeOf(content map[string]any) (undo.Resize, bool) {
	if !kinds.IsPod(s.Ref.GroupKind()) || !kinds.Resizes(s.Live.Object, content) {
		return undo.Resize{}, false
	}
	return undo.Resize{From: kinds.SizesOf(s.Live.Object), To: kinds.SizesOf(content)}, true
}
