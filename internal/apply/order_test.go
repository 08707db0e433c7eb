package apply_test

import (
	"slices"
	"testing"

	"kpatch.io/kpatch/internal/apply"
	"kpatch.io/kpatch/internal/problem"
)

// withSteps requires an action's steps to be for the named patches, in this order.
func withSteps(do action, want ...string) action {
	return func(w *world) *apply.Result {
		result := do(w)
		var got []string
		for _, step := range result.Steps {
			got = append(got, step.Identity.Name)
		}
		if !slices.Equal(got, want) {
			w.t.Errorf("got steps for %v, want %v", got, want)
		}
		return result
	}
}

func TestEarlierAndLaterPatches(t *testing.T) {
	first := turn{do: patch("a: data: {k: x}"), spec: scalars + ", data: {k: x}", owners: "a: data.k; " + scalarOwners}
	later := turn{do: patch("b --force: data: {k: z}"), spec: scalars + ", data: {k: z}", owners: "b: data.k; " + scalarOwners, conflicts: "data.k from a"}
	play(t, map[string][]turn{
		"a rerun does not undo a later patch, even with force": {
			withScalars(), first, later,
			{do: patch("a --force: data: {k: x}"), exit: problem.Conflict, conflicts: "data.k from b", says: "the later patch b has changed spec.data.k"},
			{do: patch("a --take-over: data: {k: x}"), spec: first.spec, owners: first.owners, conflicts: "data.k from b"},
		},
		"reverts are reported in the order that they were given": {
			withScalars(), first, later,
			{do: withSteps(revert("a", "b"), "a", "b"), spec: scalars, owners: scalarOwners},
		},
		"a patch may not undo one further back in its run": {
			withScalars(),
			{
				do:   patch("a: data: {k: x}", "b: args: [x]", "c --force: data: {k: z}", "d: data: {l: v}"),
				exit: problem.Conflict, conflicts: "data.k from a", says: "spec.data.k is also changed by the patch at",
			},
		},
	})
}

func TestARerunFindsWhatItsRecordCannotShow(t *testing.T) {
	const only = "data: {$patch: replace, k: v}"
	play(t, map[string][]turn{
		"a key that has come into a map that the patch replaces": {
			withScalars(),
			{do: patch("a: " + only), spec: scalars + ", data: {k: v}", owners: "a: data.k; " + scalarOwners},
			{do: edit("/spec/data/l", "w"), spec: scalars + ", data: {k: v, l: w}", owners: "a: data.k; controller: data.l; " + scalarOwners},
			{do: patch("a --force: " + only), spec: scalars + ", data: {k: v}", owners: "a: data.k; " + scalarOwners, conflicts: "data.l from controller"},
		},
		"a field that the patch removes, and that was absent at first": {
			withScalars(),
			{do: patch("a: data: {k: v}, args: null"), spec: scalars + ", data: {k: v}", owners: "a: data.k; " + scalarOwners},
			{do: edit("/spec/args", []string{"x"}), spec: scalars + ", args: [x], data: {k: v}", owners: "a: data.k; controller: args; " + scalarOwners},
			{do: patch("a: data: {k: v}, args: null"), exit: problem.Conflict, conflicts: "args from controller"},
		},
	})
}
