package undo_test

import (
	"testing"

	"kpatch.io/kpatch/internal/apply/undo"
)

// Most scenarios begin with one of these, and end with the same values and owners.
var (
	scalars = turn{helm(`image: v1, replicas: 2`), `image: v1, replicas: 2`, "helm: image replicas"}
	keys    = turn{helm(`data: {j: v1, k: v1}`), `data: {j: v1, k: v1}`, "helm: data.j data.k"}
	args    = turn{helm(`args: [a, b], replicas: 2`), `args: [a, b], replicas: 2`, "helm: args replicas"}
	entries = turn{
		helm(`containers: [{name: app, image: v1}, {name: side, image: v1}]`), `containers: [{name: app, image: v1}, {name: side, image: v1}]`,
		"helm: containers[app] containers[app].image containers[side] containers[side].image",
	}
	members = turn{helm(`finalizers: [a, b, c]`), `finalizers: [a, b, c]`, "helm: finalizers[=a] finalizers[=b] finalizers[=c]"}
)

// after expects an action to leave what this turn left.
func (t turn) after(a action) turn { return turn{a, t.spec, t.owners} }

func TestOnePatchRevertsExactly(t *testing.T) {
	play(t, map[string][]turn{
		"a changed value": {
			scalars,
			{patch("a", `image: v2`), `image: v2, replicas: 2`, "a: image; helm: replicas"},
			scalars.after(revert("a")),
			scalars.after(revert("a")),
			{helm(`replicas: 3`), `replicas: 3`, "helm: replicas"},
		},
		"the same value": {
			scalars,
			{patch("a", `image: v1`), `image: v1, replicas: 2`, "a: image; helm: image replicas"},
			scalars.after(revert("a")),
		},
		"a value with two owners": {
			scalars,
			{flux(`image: v1`), `image: v1, replicas: 2`, "flux: image; helm: image replicas"},
			{patch("a", `image: v2`), `image: v2, replicas: 2`, "a: image; helm: replicas"},
			{revert("a"), `image: v1, replicas: 2`, "flux: image; helm: image replicas"},
		},
		"an owner that loses all its fields": {
			keys,
			{patch("a", `data: {j: v2, k: null}`), `data: {j: v2}`, "a: data.j"},
			keys.after(revert("a")),
		},
		"new parents": {
			scalars,
			{patch("a", `free: {deep: {k: 1}}`), `image: v1, replicas: 2, free: {deep: {k: 1}}`, "a: free.deep free.deep.k; helm: image replicas"},
			scalars.after(revert("a")),
		},
		"a replaced map": {
			keys,
			{patch("a", `data: {$patch: replace, l: v2}`), `data: {l: v2}`, "a: data.l"},
			keys.after(revert("a")),
		},
		"a value that becomes a map": {
			{helm(`free: {k: 1}`), `free: {k: 1}`, "helm: free.k"},
			{patch("a", `free: {k: {deep: 2}}`), `free: {k: {deep: 2}}`, "a: free.k free.k.deep"},
			{revert("a"), `free: {k: 1}`, "helm: free.k"},
		},
		"a new entry": {
			entries,
			{
				patch("a", `containers: [{name: new, image: v1}]`), `containers: [{name: app, image: v1}, {name: side, image: v1}, {name: new, image: v1}]`,
				"a: containers[new] containers[new].image; " + entries.owners,
			},
			entries.after(revert("a")),
		},
		"a removed entry returns to its place": {
			entries,
			{patch("a", `containers: [{name: app, $patch: delete}]`), `containers: [{name: side, image: v1}]`, "helm: containers[side] containers[side].image"},
			entries.after(revert("a")),
		},
		"a new order": {
			members,
			{patch("a", `finalizers: [c, a]`), `finalizers: [b, c, a]`, "a: finalizers[=a] finalizers[=c]; " + members.owners},
			members.after(revert("a")),
		},
		"entries of an atomic list": {
			args,
			{patch("a", `args: [{$patch: merge}, {$patch: delete, $value: a}, c]`), `args: [b, c], replicas: 2`, "a: args; helm: replicas"},
			args.after(revert("a")),
		},
		"a client-side owner": {
			{kubectl(`data: {j: v1, k: v1}`), `data: {j: v1, k: v1}`, "kubectl: data data.j data.k"},
			{patch("a", `data: {j: v2, k: null}`), `data: {j: v2}`, "a: data.j; kubectl: data"},
			{revert("a"), `data: {j: v1, k: v1}`, "kubectl: data data.j data.k"},
		},
	})
}

func TestEditedPatchRevertsToBeforeItsFirstVersion(t *testing.T) {
	play(t, map[string][]turn{
		"another value": {
			scalars,
			{patch("a", `image: v2`), `image: v2, replicas: 2`, "a: image; helm: replicas"},
			{patch("a", `image: v3`), `image: v3, replicas: 2`, "a: image; helm: replicas"},
			scalars.after(revert("a")),
		},
		"another field": {
			scalars,
			{patch("a", `image: v2`), `image: v2, replicas: 2`, "a: image; helm: replicas"},
			{patch("a", `replicas: null`), `image: v1`, "helm: image"},
			scalars.after(revert("a")),
		},
		"another merged entry": {
			args,
			{patch("a", `args: [{$patch: merge}, c]`), `args: [a, b, c], replicas: 2`, "a: args; helm: replicas"},
			{patch("a", `args: [{$patch: merge}, d]`), `args: [a, b, d], replicas: 2`, "a: args; helm: replicas"},
			args.after(revert("a")),
		},
		"after drift, the drifted value is the earlier one": {
			scalars,
			{patch("a", `replicas: 3`), `image: v1, replicas: 3`, "a: replicas; helm: image"},
			{controller(`replicas: 9`), `image: v1, replicas: 9`, "controller: replicas; helm: image"},
			{patch("a", `replicas: 3`), `image: v1, replicas: 3`, "a: replicas; helm: image"},
			{revert("a"), `image: v1, replicas: 9`, "controller: replicas; helm: image"},
		},
	})
}

func TestStackedPatchesRevertInAnyOrder(t *testing.T) {
	first := turn{patch("a", `image: v2`), `image: v2, replicas: 2`, "a: image; helm: replicas"}
	second := turn{patch("b", `image: v3`), `image: v3, replicas: 2`, "b: image; helm: replicas"}
	play(t, map[string][]turn{
		"last first":  {scalars, first, second, first.after(revert("b")), scalars.after(revert("a"))},
		"first first": {scalars, first, second, second.after(revert("a").keeping("image by b, was v1")), scalars.after(revert("b"))},
		"the same value twice": {
			scalars, first,
			{patch("b", `image: v2`), `image: v2, replicas: 2`, "a: image; b: image; helm: replicas"},
			{revert("a").keeping("image by b, was v1"), `image: v2, replicas: 2`, "b: image; helm: replicas"},
			scalars.after(revert("b")),
		},
		"merges into one list": {
			args,
			{patch("a", `args: [{$patch: merge}, c]`), `args: [a, b, c], replicas: 2`, "a: args; helm: replicas"},
			{patch("b", `args: [{$patch: merge}, d]`), `args: [a, b, c, d], replicas: 2`, "b: args; helm: replicas"},
			{revert("a"), `args: [a, b, d], replicas: 2`, "b: args; helm: replicas"},
			args.after(revert("b")),
		},
		"a later patch needs the entry": {
			scalars,
			{patch("a", `containers: [{name: new, image: v1}]`), `image: v1, replicas: 2, containers: [{name: new, image: v1}]`, "a: containers[new] containers[new].image; helm: image replicas"},
			{
				patch("b", `containers: [{name: new, args: [x]}]`), `image: v1, replicas: 2, containers: [{name: new, image: v1, args: [x]}]`,
				"a: containers[new] containers[new].image; b: containers[new] containers[new].args; helm: image replicas",
			},
			{
				revert("a").keeping("containers[new] by b"), `image: v1, replicas: 2, containers: [{name: new, image: v1, args: [x]}]`,
				"b: containers[new] containers[new].args; helm: image replicas",
			},
			scalars.after(revert("b")),
		},
		"a later patch has removed the parent": {
			keys,
			{patch("a", `data: {j: null}`), `data: {k: v1}`, "helm: data.k"},
			{patch("b", `data: null`), ``, ""},
			{revert("a").keeping("data.j by b, was v1"), ``, ""},
			keys.after(revert("b")),
		},
	})
}

func TestWhatOthersHaveChangedStays(t *testing.T) {
	patched := turn{patch("a", `image: v2`), `image: v2, replicas: 2`, "a: image; helm: replicas"}
	play(t, map[string][]turn{
		"an edit": {
			scalars, patched,
			{controller(`image: v9`), `image: v9, replicas: 2`, "controller: image; helm: replicas"},
			{revert("a").keeping("image by controller, was v1"), `image: v9, replicas: 2`, "controller: image; helm: replicas"},
		},
		"a removal": {
			scalars, patched,
			{controller(`image: null`), `replicas: 2`, "helm: replicas"},
			{revert("a").keeping("image, was v1"), `replicas: 2`, "helm: replicas"},
		},
		"the owner adopts the value": {
			scalars, patched,
			{helm(`image: v2, replicas: 2`), `image: v2, replicas: 2`, "a: image; helm: image replicas"},
			{revert("a").keeping("image by helm, was v1"), `image: v2, replicas: 2`, "helm: image replicas"},
		},
		"an edited list is reverted entry by entry": {
			args,
			{patch("a", `args: [{$patch: merge}, {$patch: delete, $value: a}, c]`), `args: [b, c], replicas: 2`, "a: args; helm: replicas"},
			{controller(`args: [b, c, d]`), `args: [b, c, d], replicas: 2`, "controller: args; helm: replicas"},
			{revert("a"), `args: [a, b, d], replicas: 2`, "controller: args; helm: replicas"},
		},
		"a field in an entry that the patch added": {
			scalars,
			{patch("a", `containers: [{name: new, image: v1}]`), `image: v1, replicas: 2, containers: [{name: new, image: v1}]`, "a: containers[new] containers[new].image; helm: image replicas"},
			{
				controller(`containers: [{name: new, image: v1, args: [x]}]`), `image: v1, replicas: 2, containers: [{name: new, image: v1, args: [x]}]`,
				"a: containers[new] containers[new].image; controller: containers[new].args; helm: image replicas",
			},
			{
				revert("a").keeping("containers[new] by controller"), `image: v1, replicas: 2, containers: [{name: new, image: v1, args: [x]}]`,
				"controller: containers[new].args; helm: image replicas",
			},
		},
	})
}

func TestOnlyOwnershipGoesBack(t *testing.T) {
	keepValues := undo.RevertOptions{KeepValues: true}
	play(t, map[string][]turn{
		"on request": {
			scalars,
			{patch("a", `image: v2`), `image: v2, replicas: 2`, "a: image; helm: replicas"},
			{revertWith("a", keepValues), `image: v2, replicas: 2`, "helm: image replicas"},
		},
		"when the values were not kept": {
			scalars,
			{patchWithNoUndo("a", `image: v2`), `image: v2, replicas: 2`, "a: image; helm: replicas"},
			{patch("a", `image: v3`), `image: v3, replicas: 2`, "a: image; helm: replicas"},
			{revert("a"), `image: v3, replicas: 2`, "helm: image replicas"},
		},
	})
}

func TestRollbackTakesBackOneWrite(t *testing.T) {
	first := turn{patch("a", `image: v2`), `image: v2, replicas: 2`, "a: image; helm: replicas"}
	play(t, map[string][]turn{
		"with no stored values": {scalars, first.after(patchWithNoUndo("a", `image: v2`)), scalars.after(rollBack)},
		"to the patch's earlier version": {
			scalars, first,
			{patch("a", `replicas: 3`), `image: v1, replicas: 3`, "a: replicas; helm: image"},
			first.after(rollBack),
			scalars.after(revert("a")),
		},
		"a revert": {scalars, first, scalars.after(revert("a")), first.after(rollBack), scalars.after(revert("a"))},
		"not what somebody has changed since": {
			scalars,
			{patch("a", `image: v2, replicas: 3`), `image: v2, replicas: 3`, "a: image replicas"},
			{controller(`replicas: 9`), `image: v2, replicas: 9`, "a: image; controller: replicas"},
			{rollBack.keeping("replicas by controller, was 2"), `image: v1, replicas: 9`, "controller: replicas; helm: image"},
		},
	})
}

func TestUnfinishedWriteIsFinishedLater(t *testing.T) {
	halfPatched := turn{patch("a", `image: v2`).killed(), `image: v2, replicas: 2`, "helm: replicas; kpatch-pending: image"}
	patched := turn{finish, `image: v2, replicas: 2`, "a: image; helm: replicas"}
	play(t, map[string][]turn{
		"a patch":              {scalars, halfPatched, patched, scalars.after(revert("a"))},
		"a patch, by a revert": {scalars, halfPatched, scalars.after(revert("a"))},
		"a revert": {
			scalars, halfPatched, patched,
			{revert("a").killed(), `image: v1, replicas: 2`, "helm: replicas; kpatch-pending: image"},
			scalars.after(finish),
		},
		"whoever writes in between keeps the field": {
			scalars, halfPatched,
			{controller(`image: v9`), `image: v9, replicas: 2`, "controller: image; helm: replicas"},
			{finish, `image: v9, replicas: 2`, "controller: image; helm: replicas"},
		},
	})
}
