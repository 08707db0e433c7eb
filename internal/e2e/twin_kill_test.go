package e2e

import (
	"fmt"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"kpatch.io/kpatch/internal/cluster"
	"kpatch.io/kpatch/internal/run"
	"kpatch.io/kpatch/internal/simulate"
	"kpatch.io/kpatch/internal/twins"
)

// An interruption is a patch, and what the owner applies before it and after the run is killed.
type interruption struct {
	kind                 *twinKind
	first, patch, second string
	clientSide, force    bool
}

func interruptions() map[string]interruption {
	pod := func(containers string) string { return "template: {spec: {containers: [" + containers + "]}}" }
	const app, debugging, side = `{name: app, image: "web:1"}`, `{name: app, image: "web:1", env: [{name: DEBUG, value: "1"}]}`, `, {name: side, image: "side:1"}`
	const noDebug = `{name: app, env: [{name: DEBUG, $patch: delete}]}`
	pods, secrets := containerTwins(), secretTwins()
	return map[string]interruption{
		"drops-an-entry":     {kind: pods, first: pod(debugging + side), patch: pod(noDebug + `, {name: side, image: "side:2"}`), second: pod(debugging)},
		"brings-back":        {kind: pods, first: pod(debugging), patch: pod(noDebug), second: pod(debugging)},
		"drops-a-shared-key": {kind: configMapTwins(), first: "data: {a: v1, b: v1, c: v1}", patch: "data: {a: v1, b: null}", second: "data: {c: v1}"},
		"ships-a-list": {
			kind: pods, force: true, first: pod(`{name: app, image: "web:1", args: [-a]}`),
			patch: pod("{name: app, args: [{$patch: merge}, -tls]}"), second: pod(`{name: app, image: "web:1", args: [-b, -tls]}`),
		},
		"client-side": {
			kind: pods, clientSide: true, first: pod(debugging + side),
			patch: pod(noDebug + `, {name: side, image: "side:2"}`), second: pod(app + `, {name: side, image: "side:2"}`),
		},
		"secret": {kind: secrets, force: true, first: "data: {a: AAA1, b: AAA1, c: AAA1}", patch: "data: {a: AAA2, b: null}", second: "data: {a: AAA3, c: AAA1}"},
	}
}

func TestOwnerWritesBetweenAKillAndTheRerun(t *testing.T) {
	t.Parallel()
	for name, i := range interruptions() {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s, elsewhere := newSandbox(t), newSandbox(t)
			client, err := cluster.New(shared.Config)
			check(t, err)
			for _, command := range []string{"apply", "revert"} {
				for n, killed := 1, true; killed; n++ {
					t.Logf("%s is killed after request %d", command, n)
					name := fmt.Sprint(command, "-", n)
					target := []string{i.kind.resource.Resource, name}
					kpatch := inProcess{t.Context(), run.Connection{Client: client, Namespace: s.namespace}, target}
					i.play(t, i.kind.in(s, name), i.kind.in(elsewhere, name), kpatch, command, func(args ...string) {
						killed = signalledAt(s, n, anyRequest, (*child).kill, append(args, target...)...).code == -1
					})
					if !killed && n < 3 {
						t.Fatal("too little was killed")
					}
				}
			}
		})
	}
}

func (i interruption) play(t *testing.T, object, twin served, kpatch inProcess, command string, runKilled func(args ...string)) {
	t.Helper()
	apply := func() { check(t, kpatch.Apply("mine", twins.Patch{Text: i.patch}, true)) }
	for _, o := range []served{object, twin} {
		i.ownerApplies(t, o, i.first, false)
	}
	if command == "apply" {
		runKilled("apply", "--name=mine", "--force", "--wait=false", "-p", i.patch)
	} else {
		apply()
		runKilled("revert", "--name=mine", "--wait=false")
	}
	i.ownerApplies(t, object, i.second, i.force)
	if command == "apply" {
		apply()
	}
	check(t, kpatch.Revert("mine"))
	// Going back to the first manifest and on again shows that the owner can also change and prune each of its fields.
	for _, manifest := range []string{i.second, i.first, i.second} {
		expectSame(t, contentOf(t, i.ownerApplies(t, twin, manifest, false)), contentOf(t, i.ownerApplies(t, object, manifest, false)))
	}
}

func (i interruption) ownerApplies(t *testing.T, o served, manifest string, force bool) *unstructured.Unstructured {
	t.Helper()
	if !i.clientSide {
		applied, err := o.Apply("helm", simulate.Parse(manifest), force)
		check(t, err)
		return applied
	}
	live, err := o.Get()
	if !apierrors.IsNotFound(err) {
		check(t, err)
	}
	applied, err := o.ClientApply("kubectl-client-side-apply", live, simulate.Parse(manifest))
	check(t, err)
	return applied
}

func contentOf(t *testing.T, obj *unstructured.Unstructured) string {
	t.Helper()
	obj.SetNamespace("")
	text, err := yaml.Marshal(snapshotContent(obj))
	check(t, err)
	return string(text)
}
