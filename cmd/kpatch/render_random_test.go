package main

import (
	"errors"
	"fmt"
	"math/rand"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/kyaml/filesys"
	"sigs.k8s.io/yaml"

	"kpatch.io/kpatch/internal/problem"
)

// overlayTarget is an object of a base, and the patches that an overlay may have for it.
type overlayTarget struct {
	apiVersion, kind, content string
	strategic, operations     []string
}

func inPodSpec(spec string) string { return "spec: {template: {spec: {" + spec + "}}}" }

var overlayTargets = []overlayTarget{{
	"apps/v1", "Deployment", inPodSpec("nodeSelector: {a: b}, tolerations: [{key: a}], containers: [{name: app, image: a, args: [--a], env: [{name: A, value: a}, {name: B}]}, {name: proxy, image: b}]"),
	[]string{
		"spec: {replicas: 3}", inPodSpec("nodeSelector: {c: d}, tolerations: [{key: b}]"), inPodSpec("nodeSelector: null"), inPodSpec("containers: [{name: proxy, $patch: delete}]"),
		inPodSpec("containers: [{name: app, image: c, args: [--b], env: [{name: C, value: c}]}]"), inPodSpec("containers: [{name: app, env: [{name: A, $patch: delete}]}]"),
		inPodSpec("containers: [{name: logger, image: d}]"), inPodSpec("nodeSelector: {$patch: replace, c: d}"),
	},
	[]string{"{op: add, path: /spec/template/spec/containers/0/args/-, value: --b}", "{op: remove, path: /spec/template/spec/containers/1}", "{op: add, path: /spec/replicas, value: 2}"},
}, {
	"v1", "ConfigMap", "data: {a: b, c: d}",
	[]string{"data: {a: null, e: f}", "data: {$patch: replace, e: f}"},
	[]string{"{op: move, from: /data/a, path: /data/z}", "{op: replace, path: /data/c, value: e}"},
}, {
	"x.io/v1", "Thing", "spec: {size: 1, limits: {a: 1, b: 2}, rules: [{name: a, x: 1}, {name: b}]}",
	[]string{"spec: {size: 2, limits: {a: null, c: 3}}", "spec: {rules: [{name: a, z: 2}]}", "spec: {limits: {$patch: delete}}", "spec: {limits: {$patch: replace, c: 3}}"},
	[]string{"{op: replace, path: /apiVersion, value: x.io/v2}", "{op: remove, path: /spec/rules/0}", "{op: copy, from: /spec/size, path: /spec/limits/size}"},
}}

// randomOverlay returns a stream, and a patch for each of its objects: as a file for render, and as the entries of a kustomization.
func randomOverlay(random *rand.Rand) (stream, patches string, entries []any) {
	for i := range 1 + random.Intn(4) {
		target, name := overlayTargets[random.Intn(len(overlayTargets))], fmt.Sprint("object", i)
		header := fmt.Sprintf("---\napiVersion: %s\nkind: %s\nmetadata: {name: %s, namespace: shop}\n", target.apiVersion, target.kind, name)
		stream += header + target.content + "\n"
		if random.Intn(2) == 0 {
			choices := append([]string{"$patch: delete"}, target.strategic...)
			patch := header + choices[random.Intn(len(choices))] + "\n"
			patches, entries = patches+patch, append(entries, map[string]any{"patch": patch})
			continue
		}
		choices := append([]string{"{op: remove, path: /metadata/namespace}", "{op: replace, path: /metadata/name, value: new-" + name + "}"}, target.operations...)
		order := random.Perm(len(choices))
		operations := "- " + choices[order[0]] + "\n- " + choices[order[1]] + "\n"
		patches, entries = patches+header+"$jsonPatch:\n"+operations, append(entries, map[string]any{"patch": operations, "target": map[string]any{"name": name}})
	}
	return stream, patches, entries
}

func objectsIn(t *testing.T, stream string) []any {
	var objects []any
	for document := range strings.SplitSeq(stream, "---\n") {
		var object any
		if err := yaml.Unmarshal([]byte(document), &object); err != nil {
			t.Fatal(err)
		}
		if object != nil {
			objects = append(objects, object)
		}
	}
	return objects
}

func TestRandomOverlaysRenderAsInKustomize(t *testing.T) {
	t.Chdir(t.TempDir())
	for seed := range int64(100) {
		stream, patches, entries := randomOverlay(rand.New(rand.NewSource(seed)))
		kustomization, err := yaml.Marshal(map[string]any{"resources": []string{"base.yaml"}, "patches": entries})
		files := filesys.MakeFsInMemory()
		if err := errors.Join(err, files.WriteFile("base.yaml", []byte(stream)), files.WriteFile("kustomization.yaml", kustomization), os.WriteFile("p.yaml", []byte(patches), 0o600)); err != nil {
			t.Fatal(err)
		}
		built, err := krusty.MakeKustomizer(krusty.MakeDefaultOptions()).Run(files, ".")
		if err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
		want, err := built.AsYaml()
		streams, stdin, stdout, stderr := genericiooptions.NewTestIOStreams()
		stdin.WriteString(stream)
		if code := execute(t.Context(), words("kpatch render --type strategic -f p.yaml"), streams); code != problem.None || err != nil {
			t.Fatalf("seed %d: exit %d, %s, %v", seed, code, stderr, err)
		}
		if diff := cmp.Diff(objectsIn(t, string(want)), objectsIn(t, stdout.String())); diff != "" {
			t.Fatalf("seed %d (-kustomize +render):\n%s\n%s", seed, diff, patches)
		}
	}
}
