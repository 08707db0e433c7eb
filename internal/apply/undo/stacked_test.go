package undo_test

import (
	"testing"

	"kpatch.io/kpatch/internal/apply/undo"
)

// replace sends the whole object, with no annotations.
func replace(text string) action {
	return writing(func(p *patcher) error { return p.Update("replacer", spec(text)) })
}

func TestKeyThatTheClientDroppedStaysGoneUnderTwoRemovals(t *testing.T) {
	noSelector := `selector: null`
	written := []action{kubectl(`image: v1, selector: {a: "1"}`), patch("p", noSelector), kubectl(`image: v1, selector: {c: "2"}`), patch("q", noSelector)}
	playToTheEnd(t, inBothOrders(written, `image: v1, selector: {c: "2"}`, "kubectl: image selector", kubectl(`image: v1, selector: {c: "2"}`)))
}

// inBothOrders ends some actions with the reverts of the patches p and q, and then with others.
func inBothOrders(written []action, spec, owners string, then ...action) map[string]ending {
	endings := map[string]ending{}
	for _, order := range [][]string{{"p", "q"}, {"q", "p"}} {
		actions := append([]action{}, written...)
		endings[order[0]+" first"] = ending{append(append(actions, revert(order[0]), revert(order[1]), finish), then...), spec, owners}
	}
	return endings
}

func TestFreeFormFieldGetsItsTypeBack(t *testing.T) {
	shapes := map[string]string{"absent": "null", "a string": `"1"`, "a list": `["1"]`, "a map": `{c: "1"}`, "nested maps": `{c: {d: "1"}}`, "a list in a map": `{c: ["1"]}`}
	set := func(name, shape string) action { return patch(name, `free: {shape: `+shape+`}`) }
	for name, original := range shapes {
		t.Run(name, func(t *testing.T) {
			created := `free: {kept: 1, shape: ` + original + `}`
			if original == "null" {
				created = `free: {kept: 1}`
			}
			twin := newPatcher()
			if _, err := helm(created)(twin); err != nil {
				t.Fatal(err)
			}
			for _, first := range []string{"null", `["3"]`, `{c: "3"}`} {
				for _, second := range []string{`"2"`, `["2"]`, `{c: "2"}`} {
					playToTheEnd(t, inBothOrders([]action{helm(created), set("p", first), set("q", second)}, created, describeOwners(t, twin)))
				}
			}
			playToTheEnd(t, inBothOrders([]action{helm(created), set("p", `{e: "1"}`), set("p", `["1"]`), set("q", `{f: "1"}`)}, created, describeOwners(t, twin)))
		})
	}
}

func TestEntryOfALostRecordComesBack(t *testing.T) {
	addEnv, noSide := `containers: [{name: side, env: [{name: E, value: v1}]}]`, `containers: [{name: side, $patch: delete}]`
	playToTheEnd(t, map[string]ending{
		"after the patch is edited to delete it": {
			[]action{entries.action, patch("q", addEnv), replace(entries.spec), patch("q", noSide), revert("q")}, entries.spec, entries.owners,
		},
		"without the patch that lost it": {
			[]action{entries.action, patch("p", addEnv), replace(entries.spec), patch("q", noSide), revert("p"), revert("q")}, entries.spec, entries.owners,
		},
	})
}

func TestRemovedEntryWithNoKnownPastIsIrreversible(t *testing.T) {
	p := newPatcher()
	for _, act := range []action{helm(`containers: [{name: app}, {name: side}]`), patchWithNoUndo("q", `containers: [{name: side, $patch: delete}]`)} {
		if _, err := act(p); err != nil {
			t.Fatal(err)
		}
	}
	state, err := undo.Load(p.Get())
	if err != nil {
		t.Fatal(err)
	}
	if got := state.Record(managerOf("q")).Irreversible(); len(got) != 1 || got[0].String() != "spec.containers[name=side]" {
		t.Errorf("the fields with unknown originals are %s", got)
	}
}

func TestMapThatTheOwnerDroppedUnnoticedGoesWithItsNextApply(t *testing.T) {
	created, without := helm(`free: {kept: 1, deep: {opts: {o: 1}}}`), helm(`free: {kept: 1}`)
	playToTheEnd(t, map[string]ending{
		"a removed map":   {[]action{created, patch("p", `free: {deep: {opts: null}}`), without, revert("p"), without}, `free: {kept: 1}`, "helm: free.kept"},
		"a removed value": {[]action{created, patch("p", `free: {deep: {opts: {o: null}}}`), without, revert("p"), without}, `free: {kept: 1}`, "helm: free.kept"},
		"a changed value": {[]action{created, patch("p", `free: {deep: {opts: {o: 2}}}`), without, revert("p"), without}, `free: {kept: 1}`, "helm: free.kept"},
	})
}

func TestListComesBackFromUnderAMergeAndAPatchThatSharesIt(t *testing.T) {
	stacked := []action{args.action, patch("a", `args: null`), patch("p", `args: [{$patch: merge}, c]`), patch("q", `args: [{$patch: replace}, c]`), revert("a")}
	playToTheEnd(t, inBothOrders(stacked, args.spec, args.owners))
}

func TestCorrectedHandEditDoesNotBecomeALaterPatchsValue(t *testing.T) {
	playToTheEnd(t, map[string]ending{"both set one value": {
		[]action{helm(`image: v1`), patch("a", `image: v2`), patch("b", `image: v2`), editor("kubectl-edit", `image: v3`), patch("a", `image: v2`), revert("a")},
		`image: v2`, "b: image",
	}})
}
