package main

import (
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/aymanbagabas/go-udiff"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/kyaml/filesys"
	"sigs.k8s.io/yaml"

	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/problem"
	"kpatch.io/kpatch/internal/testing/randompatch"
	"kpatch.io/kpatch/internal/testing/simulate"
)

var overlayCount = flag.Int("overlays", 60, "how many random overlays to compare with kustomize")

// An overlay is a stream with its patches: as a file for render, and as the entries of a kustomization.
type overlay struct {
	stream, patches string
	entries         []any
}

func (o overlay) with(other overlay) overlay {
	return overlay{o.stream + other.stream, o.patches + other.patches, slices.Concat(o.entries, other.entries)}
}

func document(t *testing.T, v any) string {
	text, err := yaml.Marshal(v)
	if err != nil {
		t.Fatal(err)
	}
	return "---\n" + string(text)
}

// randomOverlay returns one object with one patch, which may also drop or rename it.
func randomOverlay(t *testing.T, random *rand.Rand, name string) overlay {
	kinds := append(randompatch.Kinds(), randompatch.Kinds()[0])
	kind := kinds[random.IntN(len(kinds))]
	obj, other := &unstructured.Unstructured{Object: simulate.Parse(kind.Original)}, simulate.Parse(kind.Other)
	if ports := fields.Holding(obj.Object).Key("spec").Key("ports").Entries(); ports != nil {
		// Of two ports with one number, kustomize loses one under any strategic merge patch.
		fields.Put(obj.Object, fields.At("spec", "ports"), ports[:2])
	}
	maker, patch := randompatch.Maker{Rand: random, Strategic: true}, &unstructured.Unstructured{}
	switch choice := random.IntN(10); {
	case choice == 0:
		patch.Object = map[string]any{"$patch": "delete"}
	case choice < 6:
		patch.Object = maker.Fields(obj.Object, other)
	default:
		renames := []any{
			map[string]any{"op": "remove", "path": "/metadata/namespace"},
			map[string]any{"op": "replace", "path": "/metadata/namespace", "value": "other"},
			map[string]any{"op": "replace", "path": "/metadata/name", "value": "new-" + name},
			map[string]any{"op": "replace", "path": "/apiVersion", "value": obj.GetAPIVersion() + "beta9"},
		}
		patch.Object = map[string]any{"$jsonPatch": append(maker.Operations(obj.Object, other), renames[random.IntN(4):][:random.IntN(2)]...)}
	}
	for _, named := range []*unstructured.Unstructured{obj, patch} {
		named.SetGroupVersionKind(obj.GroupVersionKind())
		named.SetName(name)
		named.SetNamespace("shop")
	}
	o := overlay{stream: document(t, obj.Object), patches: document(t, patch.Object)}
	if random.IntN(4) == 0 {
		o.stream = document(t, map[string]any{"apiVersion": "v1", "kind": "List", "items": []any{obj.Object}})
	}
	o.entries = []any{map[string]any{"patch": o.patches}}
	if operations := patch.Object["$jsonPatch"]; operations != nil {
		o.entries = []any{map[string]any{"patch": fields.JSON(operations), "target": map[string]any{"name": name}}}
	}
	return o
}

func objectsIn(stream string) (objects []any) {
	for text := range strings.SplitSeq(stream, "---\n") {
		if strings.TrimSpace(text) == "" {
			continue
		}
		if obj := simulate.Parse(text); obj["kind"] == "List" {
			objects = append(objects, fields.Holding(obj["items"]).Entries()...)
		} else {
			objects = append(objects, obj)
		}
	}
	// kustomize puts the items of a List last.
	return slices.SortedFunc(slices.Values(objects), byJSON)
}

func (o overlay) kustomize(t *testing.T) ([]any, error) {
	files := filesys.MakeFsInMemory()
	kustomization := document(t, map[string]any{"resources": []string{"base.yaml"}, "patches": o.entries})
	if err := errors.Join(files.WriteFile("base.yaml", []byte(o.stream)), files.WriteFile("kustomization.yaml", []byte(kustomization))); err != nil {
		t.Fatal(err)
	}
	built, err := krusty.MakeKustomizer(krusty.MakeDefaultOptions()).Run(files, ".")
	if err != nil {
		return nil, err
	}
	text, err := built.AsYaml()
	return objectsIn(string(text)), err
}

func (o overlay) render(t *testing.T) ([]any, error) {
	stdout, stderr, code := renderFile(t, o.stream, o.patches, "--type", "strategic")
	if code != problem.None {
		return nil, errors.New(stderr)
	}
	return objectsIn(stdout), nil
}

// renderFile runs render with a patch in a file of the working directory.
func renderFile(t *testing.T, stream, patch string, args ...string) (stdout, stderr string, code problem.Class) {
	if err := os.WriteFile("p.yaml", []byte(patch), 0o600); err != nil {
		t.Fatal(err)
	}
	streams, in, out, errOut := genericiooptions.NewTestIOStreams()
	in.WriteString(stream)
	code = execute(t.Context(), words("kpatch render -f p.yaml", args...), streams)
	return out.String(), errOut.String(), code
}

const sameObjects = "the same objects"

// compare says how the two programs agree on an overlay, or which of the manual's differences it shows. Any other fails the test.
func (o overlay) compare(t *testing.T) string {
	want, theirs := o.kustomize(t)
	got, ours := o.render(t)
	switch {
	case theirs != nil && ours != nil:
		return "both refuse"
	case theirs == nil && ours == nil && fields.Equal(want, got):
		return sameObjects
	}
	patch := fields.JSON(objectsIn(o.patches))
	if difference := listedDifference(patch, want, got, errors.Join(theirs, ours)); difference != "" {
		return difference
	}
	t.Errorf("%s\nkustomize: %v\nrender: %v\n(-kustomize +render):\n%s", patch, theirs, ours, udiff.Unified("", "", document(t, unordered(want)), document(t, unordered(got))))
	return "another difference"
}

// Each patch is compared alone. Those that agree are then compared as one stream.
func TestRandomOverlaysRenderAsInKustomize(t *testing.T) {
	t.Chdir(t.TempDir())
	tally, parts := map[string]int{}, 0
	for seed := range *overlayCount {
		t.Run(fmt.Sprint("seed-", seed), func(t *testing.T) {
			random, whole := rand.New(rand.NewPCG(uint64(seed), 0)), overlay{}
			for i := range 1 + random.IntN(4) {
				part := randomOverlay(t, random, fmt.Sprint("object", i))
				outcome := part.compare(t)
				if tally[outcome]++; outcome == sameObjects {
					whole = whole.with(part)
				}
				parts++
			}
			if len(whole.entries) > 1 && whole.compare(t) != sameObjects {
				t.Errorf("patches that agree alone differ together:\n%s", whole.patches)
			}
		})
	}
	t.Log(tally)
	if tally[sameObjects] < parts/2 {
		t.Error("so few patches agree that the comparison proves little")
	}
}
