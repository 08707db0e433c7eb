package undo_test

import (
	"errors"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"kpatch.io/kpatch/internal/apply/undo"
	"kpatch.io/kpatch/internal/kube/fields"
)

func kustomize(text string) action {
	return writing(func(p *patcher) error { return p.Apply("kustomize-controller", spec(text), true) })
}

// needingImage makes the server refuse a spec with no image, from this action on.
func needingImage(next action) action {
	return func(p *patcher) ([]undo.KeptField, error) {
		p.Admit = func(obj *unstructured.Unstructured) error {
			if !fields.ValueAt(obj.Object, fields.At("spec", "image")).Present {
				return errors.New("spec.image is required")
			}
			return nil
		}
		return next(p)
	}
}

func TestFieldThatFluxStopsSendingGoesBackToIt(t *testing.T) {
	const flux = "kustomize-controller: "
	created := turn{kustomize(`image: v1, replicas: 4`), `image: v1, replicas: 4`, flux + "image replicas"}
	scaled := turn{patch("a", `replicas: 6`), `image: v1, replicas: 6`, "a: replicas; " + flux + "image"}
	ignored := turn{kustomize(`image: v2`).later(), `image: v2, replicas: 6`, scaled.owners}
	restored := turn{revert("a"), `image: v2, replicas: 4`, created.owners}
	play(t, map[string][]turn{
		"and its next apply decides": {created, scaled, ignored, restored, {ignored.action, `image: v2`, flux + "image"}},
		"in a rollback":              {created, scaled, ignored, restored.after(rollBack)},
		"after an edit of the patch": {created, scaled, ignored, {patch("a", `replicas: 7`), `image: v2, replicas: 7`, scaled.owners}, restored},
		"from beneath a later patch": {
			created, scaled, {patch("b", `replicas: 8`), `image: v1, replicas: 8`, "b: replicas; " + flux + "image"},
			{ignored.action, `image: v2, replicas: 8`, "b: replicas; " + flux + "image"},
			{revert("a").keeping("replicas by b, was 4"), `image: v2, replicas: 8`, "b: replicas; " + flux + "image"}, restored.after(revert("b")),
		},
		"a value that the patch only shared": {
			created, {patch("a", `replicas: 4`), created.spec, "a: replicas; " + created.owners}, {ignored.action, restored.spec, scaled.owners}, restored,
		},
		"a list that the patch merged into": {
			{kustomize(`args: [a], image: v1`), `args: [a], image: v1`, flux + "args image"},
			{patch("a", `args: [{$patch: merge}, b]`), `args: [a, b], image: v1`, "a: args; " + flux + "image"},
			{ignored.action, `args: [a, b], image: v2`, "a: args; " + flux + "image"},
			{revert("a"), `args: [a], image: v2`, flux + "args image"},
		},
		"but an entry that it has dropped goes": {
			{kustomize(entries.spec), entries.spec, flux + "containers[app] containers[app].image containers[side] containers[side].image"},
			{patchedSide.action, patchedSide.spec, "a: containers[side] containers[side].image; " + flux + "containers[app] containers[app].image containers[side]"},
			{kustomize(appOnly.spec).later(), patchedSide.spec, "a: containers[side] containers[side].image; " + flux + "containers[app] containers[app].image"},
			{revert("a").keeping("containers[side] dropped by kustomize-controller"), appOnly.spec, flux + "containers[app] containers[app].image"},
		},
	})
}

func TestFieldThatTheServerNeedsGoesBackToAnyOwner(t *testing.T) {
	scaled := turn{patch("a", `replicas: 6`), `image: v1, replicas: 6`, "a: replicas; helm: image"}
	unsent := turn{helm(`image: v2`).later(), `image: v2, replicas: 6`, scaled.owners}
	restored := turn{revert("a"), `image: v2, replicas: 2`, scalars.owners}
	play(t, map[string][]turn{
		"one with a default": {scalars.after(defaultingReplicas(scalars.action)), scaled, unsent, restored, {unsent.action, `image: v2, replicas: 1`, "helm: image"}},
		"also after an edit of the patch": {
			scalars.after(defaultingReplicas(scalars.action)), scaled, unsent, {patch("a", `replicas: 7`), `image: v2, replicas: 7`, scaled.owners}, restored,
		},
		"one that is required": {
			scalars.after(needingImage(scalars.action)), {patch("a", `image: v2`), `image: v2, replicas: 2`, "a: image; helm: replicas"},
			{helm(`replicas: 3`).later(), `image: v2, replicas: 3`, "a: image; helm: replicas"}, {revert("a"), `image: v1, replicas: 3`, scalars.owners},
		},
		"any other goes": {scalars, scaled, unsent, {revert("a").keeping("replicas dropped by helm, was 2"), `image: v2`, "helm: image"}},
	})
}
