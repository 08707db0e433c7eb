package undo_test

import (
	"testing"

	"kpatch.io/kpatch/internal/kube/fields"
)

// An ending is a run of actions, and the spec and owners that it must end with. Only the last action's notes are checked.
type ending struct {
	actions      []action
	spec, owners string
}

func playToTheEnd(t *testing.T, endings map[string]ending) {
	t.Helper()
	for name, e := range endings {
		t.Run(name, func(t *testing.T) {
			p := newPatcher()
			for i, act := range e.actions {
				if kept, err := act(p); err != nil || i == len(e.actions)-1 && len(kept) > 0 {
					t.Fatalf("action %d: error %v, kept %s", i+1, err, describeKept(kept))
				}
			}
			if got, want := fields.JSON(p.Get().Object["spec"]), fields.JSON(spec(e.spec)["spec"]); got != want {
				t.Fatalf("got %s, want %s", got, want)
			}
			if got := describeOwners(t, p); got != e.owners {
				t.Fatalf("got the owners %q, want %q", got, e.owners)
			}
		})
	}
}

func byHand(text string) action { return editor("kubectl-edit", text) }

func TestCorrectedHandEditIsNotTheEarlierValue(t *testing.T) {
	const flagged, app = `args: [{$patch: merge}, c]`, `{name: app, image: v1}`
	image, noKey, noSide := patch("a", `image: v2`), patch("a", `data: {k: null}`), patch("a", `containers: [{name: side, $patch: delete}]`)
	newSide, onlyJ := patch("a", `containers: [{name: side, image: v2, args: [x]}]`), patch("a", `data: {$patch: replace, j: v2}`)
	endings := map[string]ending{
		"by an edited patch":       {[]action{scalars.action, image, byHand(`image: v9`), patch("a", `image: v3`), revert("a")}, scalars.spec, scalars.owners},
		"by one that now says so":  {[]action{scalars.action, image, byHand(`image: v9`), patch("a", `image: v9`), revert("a")}, scalars.spec, scalars.owners},
		"a removal":                {[]action{scalars.action, image, byHand(`image: null`), image, revert("a")}, scalars.spec, scalars.owners},
		"a removed entry":          {[]action{entries.action, patchedSide.action, byHand(appOnly.spec), patchedSide.action, revert("a")}, entries.spec, entries.owners},
		"a key that has come back": {[]action{keys.action, noKey, byHand(`data: {j: v1, k: v9}`), noKey, revert("a")}, keys.spec, keys.owners},
		"an entry that has come back": {
			[]action{entries.action, noSide, byHand(`containers: [{name: side, args: [z]}, ` + app + `]`), noSide, revert("a")}, entries.spec, entries.owners,
		},
		"in an entry that the patch added": {
			[]action{appOnly.action, newSide, byHand(`containers: [` + app + `, {name: side, image: v9, args: [x]}]`), newSide, revert("a")}, appOnly.spec, appOnly.owners,
		},
		"a new key in a replaced map": {[]action{keys.action, onlyJ, byHand(`data: {j: v2, h: v9}`), onlyJ, revert("a")}, keys.spec, keys.owners},
		"a merged entry":              {[]action{args.action, patch("a", flagged), byHand(`args: [a, b]`), patch("a", flagged), revert("a")}, args.spec, args.owners},
		"beneath a later patch": {
			[]action{scalars.action, image, patch("b", `image: v3`), byHand(`image: v9`), image, revert("a"), revert("b")}, scalars.spec, scalars.owners,
		},
		"after a client-side apply": {
			[]action{kubectl(`image: v1`), image, kubectl(`image: v5`), byHand(`image: v9`), image, revert("a")}, `image: v5`, "kubectl: image",
		},
		"after a server-side apply, whose value is not known": {
			[]action{scalars.action, image, helmForces(`image: v5, replicas: 2`).later(), byHand(`image: v9`), image, revert("a")}, scalars.spec, scalars.owners,
		},
		"what the apply leaves of it stays": {
			[]action{args.action, patch("a", flagged), byHand(`args: [a, b, h]`), patch("a", flagged), revert("a")}, `args: [a, b, h], replicas: 2`, "helm: replicas; kubectl-edit: args",
		},
		"so does one from before the patch": {
			[]action{scalars.action, byHand(`image: v9`), image, image, revert("a")}, `image: v9, replicas: 2`, "helm: replicas; kubectl-edit: image",
		},
		"and a controller's edit": {
			[]action{scalars.action, image, controller(`image: v9`), image, revert("a")}, `image: v9, replicas: 2`, "controller: image; helm: replicas",
		},
	}
	for _, manager := range []string{"kubectl-edit", "kubectl-patch", "kubectl-set", "kubectl-label", "kubectl-annotate"} {
		endings[manager] = ending{[]action{scalars.action, image, editor(manager, `image: v9`), image, revert("a")}, scalars.spec, scalars.owners}
	}
	playToTheEnd(t, endings)
}

func TestAdoptedHandEditGoesBackToLastApplied(t *testing.T) {
	const applied, owners = `args: [a], containers: [{name: app}], image: v1`, "kubectl: args containers containers[app] image"
	adopting := func(edit, text string) []action {
		return []action{kubectl(applied), byHand(edit), patch("a", text), revert("a")}
	}
	const side = `containers: [{name: app}, {name: side, image: v1, args: [x]}]`
	playToTheEnd(t, map[string]ending{
		"a value":      {adopting(`image: v9`, `image: v9`), applied, owners},
		"a new value":  {adopting(`replicas: 9`, `replicas: 9`), applied, owners},
		"a new map":    {adopting(`data: {h: v9}`, `data: {h: v9}`), applied, owners},
		"a flag":       {adopting(`args: [a, h]`, `args: [{$patch: merge}, h]`), applied, owners},
		"a whole list": {adopting(`args: [a, h]`, `args: [a, h]`), applied, owners},
		"a new entry":  {adopting(side, `containers: [{name: side, image: v1, args: [x]}]`), applied, owners},
		"one flag of two": {
			adopting(`args: [a, h, i]`, `args: [{$patch: merge}, h]`), `args: [a, i], containers: [{name: app}], image: v1`,
			"kubectl: containers containers[app] image; kubectl-edit: args",
		},
		"one key of two": {adopting(`data: {h: v9, i: v9}`, `data: {h: v9}`), applied + `, data: {i: v9}`, owners + "; kubectl-edit: data data.i"},
		"an entry of which the patch has only a part stays whole": {
			adopting(side, `containers: [{name: side, image: v1}]`), `args: [a], image: v1, ` + side,
			owners + "; kubectl-edit: containers[side] containers[side].args containers[side].image",
		},
		"with no last-applied, it stays": {
			[]action{scalars.action, byHand(`image: v9`), patch("a", `image: v9`), revert("a")}, `image: v9, replicas: 2`, "helm: replicas; kubectl-edit: image",
		},
	})
}
