package undo_test

import (
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"kpatch.io/kpatch/internal/apply/undo"
	"kpatch.io/kpatch/internal/kube/fields"
)

var (
	appOnly     = turn{helm(`containers: [{name: app, image: v1}]`), `containers: [{name: app, image: v1}]`, "helm: containers[app] containers[app].image"}
	patchedSide = turn{
		patch("a", `containers: [{name: side, image: v2}]`), `containers: [{name: app, image: v1}, {name: side, image: v2}]`,
		"a: containers[side] containers[side].image; helm: containers[app] containers[app].image containers[side]",
	}
	droppedSide = turn{appOnly.action, patchedSide.spec, "a: containers[side] containers[side].image; " + appOnly.owners}
	mergedArg   = turn{patch("a", `args: [{$patch: merge}, c]`), `args: [a, b, c], replicas: 2`, "a: args; helm: replicas"}
	removedArg  = turn{patch("a", `args: [{$patch: delete, $value: b}]`), `args: [a], replicas: 2`, "a: args; helm: replicas"}
	removedKey  = turn{patch("a", `data: {k: null}`), `data: {j: v1}`, "helm: data.j"}
)

// defaultingReplicas makes the server put 1 for missing replicas, from this action on.
func defaultingReplicas(next action) action {
	return func(p *patcher) ([]undo.KeptField, error) {
		p.Admit = func(obj *unstructured.Unstructured) error {
			if !fields.ValueAt(obj.Object, fields.At("spec", "replicas")).Present {
				fields.Put(obj.Object, fields.At("spec", "replicas"), int64(1))
			}
			return nil
		}
		return next(p)
	}
}

func TestWhatTheOwnerHasGivenUpGoes(t *testing.T) {
	play(t, map[string][]turn{
		"an entry with a patched field": {entries, patchedSide, droppedSide, appOnly.after(revert("a").keeping("containers[side] dropped by helm"))},
		"an entry to which the patch added a field": {
			entries,
			{
				patch("a", `containers: [{name: side, args: [x]}]`), `containers: [{name: app, image: v1}, {name: side, image: v1, args: [x]}]`,
				"a: containers[side] containers[side].args; " + entries.owners,
			},
			{appOnly.action, `containers: [{name: app, image: v1}, {name: side, args: [x]}]`, "a: containers[side] containers[side].args; " + appOnly.owners},
			appOnly.after(revert("a").keeping("containers[side] dropped by helm")),
		},
		"an entry that two patches keep alive": {
			entries, patchedSide, droppedSide,
			{
				patch("b", `containers: [{name: side, args: [x]}]`), `containers: [{name: app, image: v1}, {name: side, image: v2, args: [x]}]`,
				"a: containers[side] containers[side].image; b: containers[side] containers[side].args; " + appOnly.owners,
			},
			{
				revert("a").keeping("containers[side] dropped by helm"), `containers: [{name: app, image: v1}, {name: side, image: v2, args: [x]}]`,
				"b: containers[side] containers[side].args; " + appOnly.owners,
			},
			appOnly.after(revert("b").keeping("containers[side] dropped by helm")),
		},
		"an entry that was dropped before a patch is no evidence against that patch's other fields": {
			entries, patchedSide, droppedSide,
			{
				patch("b", `containers: [{name: app, image: v3}, {name: side, args: [x]}]`), `containers: [{name: app, image: v3}, {name: side, image: v2, args: [x]}]`,
				"a: containers[side] containers[side].image; b: containers[app] containers[app].image containers[side] containers[side].args; helm: containers[app]",
			},
			{
				revert("a").keeping("containers[side] dropped by helm"), `containers: [{name: app, image: v3}, {name: side, image: v2, args: [x]}]`,
				"b: containers[app] containers[app].image containers[side] containers[side].args; helm: containers[app]",
			},
			appOnly.after(revert("b").keeping("containers[side] dropped by helm")),
		},
		"a field that the owner took back and dropped, and whose default is the patch's value": {
			{defaultingReplicas(helm(`image: v1, replicas: 3`)), `image: v1, replicas: 3`, "helm: image replicas"},
			{patch("a", `replicas: 1`), `image: v1, replicas: 1`, "a: replicas; helm: image"},
			{helmForces(`image: v1, replicas: 3`), `image: v1, replicas: 3`, "helm: image replicas"},
			{helm(`image: v1`), `image: v1, replicas: 1`, "helm: image"},
			{revert("a").keeping("replicas dropped by helm, was 3"), `image: v1, replicas: 1`, "helm: image"},
		},
		"a map that two patches removed": {
			{helm(`image: v1, probe: {port: 1}, replicas: 1`), `image: v1, probe: {port: 1}, replicas: 1`, "helm: image probe.port replicas"},
			{patch("a", `probe: null`), `image: v1, replicas: 1`, "helm: image replicas"},
			{helm(`image: v1, replicas: 2`).later(), `image: v1, replicas: 2`, "helm: image replicas"},
			{patch("b", `image: v2, probe: null`).later(), `image: v2, replicas: 2`, "b: image; helm: replicas"},
			{revert("a").keeping("probe.port dropped by helm, was 1"), `image: v2, replicas: 2`, "b: image; helm: replicas"},
			{revert("b"), `image: v1, replicas: 2`, "helm: image replicas"},
		},
		"a key that the patch only shared": {
			keys,
			{patch("a", `data: {k: v1}`), keys.spec, "a: data.k; " + keys.owners},
			{helm(`data: {j: v1}`), keys.spec, "a: data.k; helm: data.j"},
			removedKey.after(revert("a").keeping("data.k dropped by helm, was v1")),
		},
		"a removed key, when the owner's time shows an apply": {
			keys, removedKey,
			{helm(`data: {j: v2}`).later(), `data: {j: v2}`, "helm: data.j"},
			{revert("a").keeping("data.k dropped by helm, was v1"), `data: {j: v2}`, "helm: data.j"},
		},
		"a removed key, when the owner has taken another field back": {
			keys,
			{patch("a", `data: {j: v2, k: null}`), `data: {j: v2}`, "a: data.j"},
			removedKey.after(helmForces(`data: {j: v1}`)),
			removedKey.after(revert("a").keeping("data.k dropped by helm, was v1")),
		},
		"with no evidence it returns, and the next apply prunes it": {
			keys, removedKey, removedKey.after(helm(`data: {j: v1}`).later()), keys.after(revert("a")), removedKey.after(helm(`data: {j: v1}`)),
		},
		"an apply before the patch is no evidence": {
			scalars, keys.after(keys.action.later()), removedKey.after(removedKey.action.later()), keys.after(revert("a").later()),
		},
		"nor is an entry of managedFields that a revert made": {
			keys, removedKey,
			{patch("b", `data: {j: v2}`), `data: {j: v2}`, "b: data.j"},
			removedKey.after(revert("b").later()),
			keys.after(revert("a")),
		},
		"a parent that only the patch kept alive": {
			{helm(`image: v1, probe: {port: 1}`), `image: v1, probe: {port: 1}`, "helm: image probe.port"},
			{patch("a", `probe: {period: 2}`), `image: v1, probe: {port: 1, period: 2}`, "a: probe.period; helm: image probe.port"},
			{helm(`image: v1`), `image: v1, probe: {period: 2}`, "a: probe.period; helm: image"},
			{revert("a"), `image: v1`, "helm: image"},
		},
		"a field that a second owner still has": {
			scalars,
			{flux(`image: v1`), scalars.spec, "flux: image; helm: image replicas"},
			{patch("a", `image: v2`), `image: v2, replicas: 2`, "a: image; helm: replicas"},
			{helm(`replicas: 3`).later(), `image: v2, replicas: 3`, "a: image; helm: replicas"},
			{revert("a"), `image: v1, replicas: 3`, "flux: image; helm: replicas"},
		},
		"in a rollback too": {entries, patchedSide, droppedSide, appOnly.after(rollBack.keeping("containers[side] dropped by helm"))},
		"between the two writes of a revert": {
			entries, patchedSide,
			{revert("a").killed(), entries.spec, "a: containers[side]; helm: containers[app] containers[app].image containers[side]; kpatch-pending: containers[side].image"},
			{appOnly.action, entries.spec, "a: containers[side]; " + appOnly.owners + "; kpatch-pending: containers[side].image"},
			entries.after(finish),
			appOnly,
		},
	})
}

func TestMergedListGetsBackWhatARemovalTook(t *testing.T) {
	const app = "helm: containers[app] containers[app].image"
	withSide := func(side string) string { return `containers: [{name: app, image: v1}, {name: side, ` + side + `}]` }
	merger, imager := "b: containers[side] containers[side].args", "c: containers[side] containers[side].image"
	original := turn{helm(withSide(`args: [x]`)), withSide(`args: [x]`), app + " containers[side] containers[side].args"}
	play(t, map[string][]turn{
		"though a third patch has the entry too": {
			original, appOnly.after(patch("a", `containers: [{name: side, $patch: delete}]`)),
			{patch("b", `containers: [{name: side, args: [{$patch: merge}, z]}]`), withSide(`args: [z]`), merger + "; " + app},
			{patch("c", `containers: [{name: side, image: v2}]`), withSide(`args: [z], image: v2`), merger + "; " + imager + "; " + app},
			{revert("a"), withSide(`args: [x, z], image: v2`), merger + "; " + imager + "; " + app},
			{revert("c"), withSide(`args: [x, z]`), merger + "; " + app},
			original.after(revert("b")),
		},
	})
}

// The owner has brought back what patch a removed, before patch b was written. That apply says nothing about b's fields.
func TestApplyBeforeAPatchIsNoEvidenceAgainstIt(t *testing.T) {
	play(t, map[string][]turn{
		"a key": {
			keys, removedKey, keys,
			{patch("b", `data: {j: v2, k: v1}`), `data: {j: v2, k: v1}`, "b: data.j data.k; helm: data.k"},
			{revert("a"), `data: {j: v2, k: v1}`, "b: data.j data.k; helm: data.k"},
			keys.after(revert("b")),
		},
		"an entry": {
			entries, appOnly.after(patch("a", `containers: [{name: side, $patch: delete}]`)), entries,
			{patch("b", `containers: [{name: side, image: v2}]`), patchedSide.spec, "b" + patchedSide.owners[1:]},
			{revert("a").keeping("containers[side] by helm, was {image:v1,name:side}"), patchedSide.spec, "b" + patchedSide.owners[1:]},
			entries.after(revert("b")),
		},
	})
}

func TestListThatWasAppliedSinceStaysWhole(t *testing.T) {
	shipped := turn{helmForces(`args: [d, c], replicas: 2`), `args: [d, c], replicas: 2`, "helm: args replicas"}
	play(t, map[string][]turn{
		"a removed entry does not return": {args, removedArg, shipped, shipped.after(revert("a").keeping("args by helm, was [a,b]"))},
		"a merged entry does not go":      {args, mergedArg, shipped, shipped.after(revert("a").keeping("args by helm, was [a,b]"))},
		"in a rollback too":               {args, mergedArg, shipped, shipped.after(rollBack.keeping("args by helm, was [a,b]"))},
		"behind a later patch": {
			args, removedArg,
			{patch("b", `args: [{$patch: merge}, c]`), `args: [a, c], replicas: 2`, "b: args; helm: replicas"},
			shipped, shipped.after(revert("a").keeping("args by helm, was [a,b]")), shipped.after(revert("b").keeping("args by helm, was [a,b]")),
		},
		"before a later patch": {
			args, removedArg, shipped,
			{patch("b", `args: [{$patch: merge}, e]`), `args: [d, c, e], replicas: 2`, "b: args; helm: replicas"},
			{revert("a").keeping("args by helm, was [a,b]"), `args: [d, c, e], replicas: 2`, "b: args; helm: replicas"},
			shipped.after(revert("b")),
		},
		"and edited afterwards": {
			args, removedArg, shipped.after(shipped.action.later()),
			{controller(`args: [d, c, e]`).later(), `args: [d, c, e], replicas: 2`, "controller: args; helm: replicas"},
			{revert("a").keeping("args by controller, was [a,b]"), `args: [d, c, e], replicas: 2`, "controller: args; helm: replicas"},
		},
	})
}

func TestEditedListIsRevertedEntryByEntry(t *testing.T) {
	replaced := turn{patch("a", `args: [{$patch: replace}, a, c]`), `args: [a, c], replicas: 2`, "a: args; helm: replicas"}
	play(t, map[string][]turn{
		"one that the patch replaced": {
			args, replaced,
			{controller(`args: [a, c, d]`), `args: [a, c, d], replicas: 2`, "controller: args; helm: replicas"},
			{revert("a"), `args: [a, b, d], replicas: 2`, "controller: args; helm: replicas"},
		},
		"one that its owner has dropped after the edit": {
			args, mergedArg,
			{controller(`args: [a, b, c, d]`), `args: [a, b, c, d], replicas: 2`, "controller: args; helm: replicas"},
			{helm(`replicas: 3`).later(), `args: [a, b, c, d], replicas: 3`, "controller: args; helm: replicas"},
			{revert("a"), `args: [a, b, d], replicas: 3`, "controller: args; helm: replicas"},
		},
		"unless the edit replaced the patch's part": {
			args, replaced,
			{controller(`args: [a, d]`), `args: [a, d], replicas: 2`, "controller: args; helm: replicas"},
			{revert("a").keeping("args by controller, was [a,b]"), `args: [a, d], replicas: 2`, "controller: args; helm: replicas"},
		},
		"a merged entry that somebody changed stays, and is named": {
			scalars,
			{patch("a", `rules: [{$patch: merge}, {verbs: [get]}]`), `image: v1, replicas: 2, rules: [{verbs: [get]}]`, "a: rules; " + scalars.owners},
			{controller(`rules: [{verbs: [get, list]}]`), `image: v1, replicas: 2, rules: [{verbs: [get, list]}]`, "controller: rules; " + scalars.owners},
			{revert("a").keeping("rules edited by controller"), `image: v1, replicas: 2, rules: [{verbs: [get, list]}]`, "controller: rules; " + scalars.owners},
		},
	})
}

func TestEntryThatTheOwnerAdoptsLosesOnlyThePatchsFields(t *testing.T) {
	play(t, map[string][]turn{"a container": {
		appOnly,
		{
			patch("a", `containers: [{name: side, image: v1, args: [x]}]`), `containers: [{name: app, image: v1}, {name: side, image: v1, args: [x]}]`,
			"a: containers[side] containers[side].args containers[side].image; " + appOnly.owners,
		},
		{entries.action, `containers: [{name: app, image: v1}, {name: side, image: v1, args: [x]}]`, "a: containers[side] containers[side].args containers[side].image; " + entries.owners},
		entries.after(revert("a").keeping("containers[side] by helm")),
	}})
}

func TestClientSideOwnerIsKnownByItsAnnotation(t *testing.T) {
	created := turn{kubectl(`data: {j: v1, k: v1}`), `data: {j: v1, k: v1}`, "kubectl: data data.j data.k"}
	withoutK := turn{kubectl(`data: {j: v1}`), `data: {j: v1}`, "kubectl: data data.j"}
	changed := turn{patch("a", `data: {k: v2}`), `data: {j: v1, k: v2}`, "a: data.k; kubectl: data data.j"}
	play(t, map[string][]turn{
		"it drops what the patch removed": {created, withoutK.after(removedKey.action), withoutK, withoutK.after(revert("a").keeping("data.k dropped by kubectl, was v1"))},
		"it adopts the patched value": {
			created, changed, changed.after(kubectl(changed.spec)),
			{revert("a").keeping("data.k by kubectl, was v1"), changed.spec, created.owners},
		},
		"in a rollback too": {created, changed, changed.after(kubectl(changed.spec)), {rollBack.keeping("data.k by kubectl, was v1"), changed.spec, created.owners}},
		"it never had the field": {
			withoutK,
			{controller(`data: {j: v1, k: v9}`), `data: {j: v1, k: v9}`, "controller: data.k; kubectl: data data.j"},
			withoutK.after(removedKey.action),
			{kubectl(`data: {j: v2}`), `data: {j: v2}`, withoutK.owners},
			{revert("a"), `data: {j: v2, k: v9}`, "controller: data.k; kubectl: data data.j"},
		},
		"it drops the map around somebody else's field": {
			withoutK,
			{controller(`data: {j: v1, k: v9}`), `data: {j: v1, k: v9}`, "controller: data.k; kubectl: data data.j"},
			withoutK.after(removedKey.action),
			{kubectl(`image: v1`), `image: v1`, "kubectl: image"},
			{revert("a").keeping("data.k dropped by kubectl, was v9"), `image: v1`, "kubectl: image"},
		},
		"it had the patched value all along": {
			created,
			{controller(`data: {j: v1, k: v9}`), `data: {j: v1, k: v9}`, "controller: data.k; kubectl: data data.j"},
			{patch("a", `data: {k: v1}`), created.spec, changed.owners},
			{revert("a"), `data: {j: v1, k: v9}`, "controller: data.k; kubectl: data data.j"},
		},
		"it applies a list": {
			{kubectl(`args: [a, b]`), `args: [a, b]`, "kubectl: args"},
			{removedArg.action, `args: [a]`, "a: args"},
			{kubectl(`args: [a, c]`), `args: [a, c]`, "kubectl: args"},
			{revert("a").keeping("args by kubectl, was [a,b]"), `args: [a, c]`, "kubectl: args"},
		},
		"it applies an atomic map key by key": {
			{kubectl(`selector: {j: v1, k: v1}`), `selector: {j: v1, k: v1}`, "kubectl: selector"},
			{patch("a", `selector: {k: null, l: v2, m: v2}`), `selector: {j: v1, l: v2, m: v2}`, "a: selector"},
			{kubectl(`selector: {j: v3, m: v2}`), `selector: {j: v3, l: v2, m: v2}`, "kubectl: selector"},
			{revert("a"), `selector: {j: v3, m: v2}`, "kubectl: selector"},
		},
	})
}

func TestOverwriteRestoresWhatWouldStay(t *testing.T) {
	overwrite := revertWith("a", undo.RevertOptions{Overwrite: true})
	patched := turn{patch("a", `image: v2`), `image: v2, replicas: 2`, "a: image; helm: replicas"}
	play(t, map[string][]turn{
		"an edited value": {scalars, patched, {controller(`image: v9`), `image: v9, replicas: 2`, "controller: image; helm: replicas"}, scalars.after(overwrite)},
		"a removed value": {scalars, patched, {controller(`image: null`), `replicas: 2`, "helm: replicas"}, scalars.after(overwrite)},
		"an applied list": {args, removedArg, {helmForces(`args: [d], replicas: 2`), `args: [d], replicas: 2`, args.owners}, args.after(overwrite)},
		"a dropped key":   {keys, removedKey, {helm(`data: {j: v1}, image: v1`).later(), `data: {j: v1}, image: v1`, "helm: data.j image"}, {overwrite, keys.spec + `, image: v1`, keys.owners + " image"}},
		"a later patch's value": {
			scalars, patched, {patch("b", `image: v3`), `image: v3, replicas: 2`, "b: image; helm: replicas"}, scalars.after(overwrite), scalars.after(revert("b")),
		},
		"an entry that the owner has adopted": {
			appOnly,
			{patch("a", `containers: [{name: side, image: v1}]`), entries.spec, "a: containers[side] containers[side].image; " + appOnly.owners},
			{entries.action, entries.spec, "a: containers[side] containers[side].image; " + entries.owners},
			appOnly.after(overwrite),
		},
		"an entry that has come back otherwise": {
			entries, appOnly.after(patch("a", `containers: [{name: side, $patch: delete}]`)),
			{helm(`containers: [{name: app, image: v1}, {name: side, args: [x]}]`), `containers: [{name: app, image: v1}, {name: side, args: [x]}]`, appOnly.owners + " containers[side] containers[side].args"},
			entries.after(overwrite),
		},
		"but not a field of an entry that is gone": {
			entries, patchedSide, appOnly.after(controller(appOnly.spec)), appOnly.after(overwrite.keeping("containers[side].image, was v1")),
		},
	})
}

func TestEditedPatchRestoresTheOrder(t *testing.T) {
	play(t, map[string][]turn{
		"of a keyed list": {
			members,
			{patch("a", `finalizers: [c, a]`), `finalizers: [b, c, a]`, "a: finalizers[=a] finalizers[=c]; " + members.owners},
			{patch("a", `image: v1`), `finalizers: [a, b, c], image: v1`, "a: image; " + members.owners},
		},
		"of an atomic list": {
			args,
			{patch("a", `args: [b, a]`), `args: [b, a], replicas: 2`, "a: args; helm: replicas"},
			mergedArg,
		},
	})
}

// restore creates the object anew from what kubectl get prints of it.
var restore = writing(func(p *patcher) error {
	backup := p.Get()
	for _, key := range []string{"managedFields", "resourceVersion"} {
		unstructured.RemoveNestedField(backup.Object, "metadata", key)
	}
	*p = *newPatcher()
	return p.Update("restorer", backup.Object)
})

func TestRestoredObjectRevertsToTheOriginals(t *testing.T) {
	mixed := turn{patch("a", `data: {j: v2, k: null, l: v2}`), `data: {j: v2, l: v2}`, "a: data.j data.l"}
	play(t, map[string][]turn{"after the patch is applied again": {
		keys, mixed,
		{restore, mixed.spec, "restorer: data data.j data.l"},
		{mixed.action, mixed.spec, "a: data.j data.l; restorer: data"},
		{revert("a"), keys.spec, "restorer: data data.j data.k"},
	}})
}

func TestCopiedValuesNeverPassForOriginals(t *testing.T) {
	for name, actions := range map[string][]action{
		"the copy has no values":        {keys.action, patchWithNoUndo("a", `data: {k: v2}`), restore, patch("a", `data: {k: v2}`)},
		"another patch is on top of it": {keys.action, patch("a", `data: {k: v2}`), patch("b", `data: {k: v3}`), restore, patch("a", `data: {k: v2}`)},
	} {
		p := newPatcher()
		for _, act := range actions {
			if _, err := act(p); err != nil {
				t.Fatalf("%s: %v", name, err)
			}
		}
		if got := p.after.Record(managerOf("a")).Irreversible(); len(got) != 1 || got[0].String() != "spec.data.k" {
			t.Errorf("%s: the fields with unknown originals are %s", name, got)
		}
	}
}

func TestCopyOfAnEarlierNoteDoesNotHideAnUnfinishedWrite(t *testing.T) {
	note, noteKey := "{}", func(p *patcher) string { state, _ := undo.Load(p.Get()); return state.Home.NoteKey() }
	keepNote := writing(func(p *patcher) error {
		note = p.Get().GetAnnotations()[noteKey(p)]
		return p.finish()
	})
	bringBack := writing(func(p *patcher) error {
		live := p.Get()
		live.SetAnnotations(map[string]string{noteKey(p): note})
		return p.Update("kubectl", live.Object)
	})
	patched := turn{patch("a", `image: v2`), `image: v2, replicas: 2`, "a: image; helm: replicas"}
	play(t, map[string][]turn{"the same patch again": {
		// With some note there from the start, both writes of the patch find the same object.
		scalars, scalars.after(bringBack),
		{patched.action.killed(), patched.spec, "helm: replicas; kpatch-pending: image"},
		patched.after(keepNote), scalars.after(revert("a")), scalars.after(bringBack), patched, scalars.after(revert("a")),
	}})
}
