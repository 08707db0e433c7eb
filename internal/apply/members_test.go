package apply_test

import (
	"testing"

	"kpatch.io/kpatch/internal/apply"
	"kpatch.io/kpatch/internal/apply/planner"
	"kpatch.io/kpatch/internal/problem"
)

// pruning applies some patches as the whole of the set s.
func pruning(texts ...string) action {
	return func(w *world) *apply.Result {
		request := planner.Request{Revert: []planner.Subject{&planner.SetMembers{Set: "s"}}}
		for _, text := range texts {
			patch := w.patchOf(text)
			patch.PatchSet, request.Apply = "s", append(request.Apply, patch)
		}
		w.committed = w.engine.Commit(w.t.Context(), w.engine.Plan(w.t.Context(), w.resource, w.Get(), request))
		return w.committed
	}
}

func TestMembersOfASet(t *testing.T) {
	const patched, taken = "image: v2, replicas: 1", "a: image; helm: replicas"
	member := turn{do: pruning("a.yaml --force: image: v2"), spec: patched, owners: taken, conflicts: "image from helm"}
	two := turn{
		do: pruning("a.yaml --force: image: v2", "b.yaml --force: replicas: 2"), spec: "image: v2, replicas: 2",
		owners: "a: image; b: replicas", conflicts: "image from helm, replicas from helm",
	}
	gone := turn{do: pruning(), spec: scalars, owners: scalarOwners}
	play(t, map[string][]turn{
		"a member that is not given is reverted, and a rollback brings it back": {
			withScalars(), two,
			{do: pruning("a.yaml: image: v2"), spec: patched, owners: taken},
			{do: rollBack, spec: two.spec, owners: two.owners},
			gone,
		},
		"a renamed file keeps its first values, with no force": {
			withScalars(), member,
			{do: pruning("b.yaml: image: v2"), owners: "b: image; helm: replicas", says: "continues the patch a.yaml", requests: "try write write"},
			{do: pruning("b.yaml: image: v2"), requests: "none"},
			gone,
		},
		"it needs no pruning, and can be rolled back": {
			withScalars(), member,
			{do: patch("b.yaml --patch-set=s: image: v2"), owners: "b: image; helm: replicas", says: "continues"},
			{do: rollBack, owners: taken},
			gone,
		},
		"a file is renamed and edited": {
			withScalars(), member,
			{do: pruning("b.yaml: image: v3"), spec: "image: v3, replicas: 1", owners: "b: image; helm: replicas", says: "continues"},
			gone,
		},
		"two files swap their names": {
			withScalars(), two,
			{do: pruning("a.yaml: replicas: 2", "b.yaml: image: v2"), owners: "a: replicas; b: image", says: "continues"},
			gone,
		},
		"a document takes the number of the deleted one before it": {
			withScalars(), two,
			{do: pruning("a.yaml: replicas: 2"), spec: "image: v1, replicas: 2", owners: "a: replicas; helm: image", says: "continues the patch b.yaml"},
			gone,
		},
		"a new document takes the number of one that only removes": {
			withScalars(),
			{do: pruning("a.yaml --force: image: null"), spec: "replicas: 1", owners: "helm: replicas", conflicts: "image from helm"},
			{do: pruning("a.yaml: args: [x]", "b.yaml: image: null"), spec: "args: [x], replicas: 1", owners: "a: args; helm: replicas", says: "continues the patch a.yaml"},
			gone,
		},
		"a later patch gives back to the record that has moved": {
			withScalars(),
			{do: pruning("a.yaml: data: {k: v, l: v}"), spec: scalars + ", data: {k: v, l: v}", owners: "a: data.k data.l; " + scalarOwners},
			{do: patch("c --force: data: {k: w}"), spec: scalars + ", data: {k: w, l: v}", owners: "a: data.l; c: data.k; " + scalarOwners, conflicts: "data.k from a"},
			{do: pruning("b.yaml: data: {l: v}"), owners: "b: data.l; c: data.k; " + scalarOwners, says: "spec.data.k stays"},
			{do: revert("b.yaml", "c"), spec: scalars, owners: scalarOwners},
		},
		"an edit that shares no field is no conflict": {
			withScalars(), member,
			{do: patch("a.yaml --patch-set=s: args: [x]"), spec: scalars + ", args: [x]", owners: "a: args; " + scalarOwners, says: "no longer sets: spec.image"},
		},
		"a live patch joins, and a run with no set leaves it in": {
			withScalars(),
			{do: patch("a.yaml --force: image: v2"), spec: patched, owners: taken, conflicts: "image from helm"},
			{do: pruning(), requests: "none"},
			{do: pruning("a.yaml: image: v2"), says: "joins the patch set s"},
			{do: patch("a.yaml: image: v3"), spec: "image: v3, replicas: 1"},
			gone,
		},
		"sets leave each other alone": {
			withScalars(),
			{do: patch("a.yaml --force --patch-set=other: image: v2"), spec: patched, owners: taken, conflicts: "image from helm"},
			{do: pruning("a.yaml --force: image: v2"), exit: problem.Conflict, says: "member of the set other"},
			{do: pruning("b.yaml: image: v2"), owners: "a: image; b: image; helm: replicas"},
			{do: pruning(), owners: taken},
		},
		"a new reason is written once, and stays": {
			withScalars(), member,
			{do: patch("a.yaml --reason=urgent: image: v2"), says: "records the reason"},
			{do: patch("a.yaml: image: v2"), requests: "none"},
			{do: patch("a.yaml --reason=urgent: image: v2"), requests: "none"},
		},
	})
}
