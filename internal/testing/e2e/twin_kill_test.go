package e2e

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"kpatch.io/kpatch/internal/fleet"
	"kpatch.io/kpatch/internal/kube/cluster"
	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/testing/simulate"
	"kpatch.io/kpatch/internal/testing/twins"
)

// An interruption is a patch, and what the owner applies before it and after the run is killed.
type interruption struct {
	kind                 *twinKind
	first, patch, second string
	// patchType is the value of --type.
	patchType string
	// rerunGives is part of the object's JSON after the rerun of a killed apply. It shows that the patch has acted once.
	rerunGives        string
	clientSide, force bool
}

func withContainers(containers string) string {
	return "template: {spec: {containers: [" + containers + "]}}"
}

func interruptions() map[string]interruption {
	const app, debugging, side = `{name: app, image: "web:1"}`, `{name: app, image: "web:1", env: [{name: DEBUG, value: "1"}]}`, `, {name: side, image: "side:1"}`
	const noDebug = `{name: app, env: [{name: DEBUG, $patch: delete}]}`
	pods, secrets := containerTwins(), secretTwins()
	all := map[string]interruption{
		"drops-an-entry":     {kind: pods, first: withContainers(debugging + side), patch: withContainers(noDebug + `, {name: side, image: "side:2"}`), second: withContainers(debugging)},
		"brings-back":        {kind: pods, first: withContainers(debugging), patch: withContainers(noDebug), second: withContainers(debugging)},
		"drops-a-shared-key": {kind: configMapTwins(), first: "data: {a: v1, b: v1, c: v1}", patch: "data: {a: v1, b: null}", second: "data: {c: v1}"},
		"ships-a-list": {
			kind: pods, force: true, first: withContainers(`{name: app, image: "web:1", args: [-a]}`),
			patch: withContainers("{name: app, args: [{$patch: merge}, -tls]}"), second: withContainers(`{name: app, image: "web:1", args: [-b, -tls]}`),
		},
		"client-side": {
			kind: pods, clientSide: true, first: withContainers(debugging + side),
			patch: withContainers(noDebug + `, {name: side, image: "side:2"}`), second: withContainers(app + `, {name: side, image: "side:2"}`),
		},
		"secret": {kind: secrets, force: true, first: "data: {a: AAA1, b: AAA1, c: AAA1}", patch: "data: {a: AAA2, b: null}", second: "data: {a: AAA3, c: AAA1}"},
	}
	maps.Copy(all, interruptionsThatReadTheObject())
	return all
}

func interruptionsThatReadTheObject() map[string]interruption {
	const debug, side = `env: [{name: DEBUG, value: "1"}]}`, `, {name: side, image: "side:1"}`
	const first = `{name: app, image: "web:1", args: [--level=info, -z], ` + debug
	pods := containerTwins()
	return map[string]interruption{
		"json": {
			kind: pods, force: true, patchType: "json", first: withContainers(first), second: withContainers(`{name: app, image: "web:1", args: [-b], ` + debug),
			patch:      "[{op: add, path: /template/spec/containers/0/args/-, value: -v}, {op: remove, path: /template/spec/containers/0/env/0}]",
			rerunGives: `"args":["-b","-v"],"image"`,
		},
		"strategic": {
			kind: pods, patchType: "strategic", first: withContainers(first + side), second: withContainers(first),
			patch:      withContainers("{name: app, env: [{name: LOG, value: all}, {name: DEBUG, $patch: delete}]}"),
			rerunGives: `"env":[{"name":"LOG","value":"all"}]`,
		},
		"merge": {
			kind: pods, force: true, patchType: "merge", first: withContainers(first + side), second: withContainers(`{name: app, image: "web:3"}` + side),
			patch:      withContainers(`{name: app, image: "web:2"}`),
			rerunGives: `"containers":[{"image":"web:2"`,
		},
		"directives": {
			kind: pods, force: true, first: withContainers(first), second: withContainers(`{name: app, image: "web:2", args: [-b, --level=warn]}` + side),
			patch: withContainers(`{name: "*", image: {$regex: ["^", m/]}, workingDir: {$default: /w}}, ` +
				`{name: app, args: [{$patch: merge, $key: "="}, --level=debug]}`),
			rerunGives: `"args":["-b","--level=debug"],"image":"m/web:2"`,
		},
		"strings": {
			kind: configMapTwins(), force: true,
			first:      `data: {json: '{"a": 1}', lines: "a\nz\n", yaml: "a: 1\n"}`,
			second:     `data: {lines: "b\nz\n", yaml: "a: 1\n"}`,
			patch:      "data: {json: {$json: {p: 2}}, lines: {$lines: [p]}, yaml: {$yaml: {a: 2}}}",
			rerunGives: `"lines":"b\nz\np\n","yaml":"a: 2\n"`,
		},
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
					kpatch := inProcess{t.Context(), fleet.Connection{Client: client, Namespace: s.namespace}, target}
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
	apply := func() { check(t, kpatch.Apply("mine", twins.Patch{Text: i.patch, Type: i.patchType}, true)) }
	for _, o := range []served{object, twin} {
		i.ownerApplies(t, o, i.first, false)
	}
	if command == "apply" {
		args := []string{"apply", "--name=mine", "--force", "--wait=false", "-p", i.patch}
		if i.patchType != "" {
			args = append(args, "--type="+i.patchType)
		}
		runKilled(args...)
	} else {
		apply()
		runKilled("revert", "--name=mine", "--wait=false")
	}
	i.ownerApplies(t, object, i.second, i.force)
	if command == "apply" {
		apply()
		live, err := object.Get()
		check(t, err)
		if got := fields.JSON(live); !strings.Contains(got, i.rerunGives) {
			t.Fatalf("the rerun gives %s, which lacks %s", got, i.rerunGives)
		}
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
