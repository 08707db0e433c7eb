package e2e

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"sigs.k8s.io/yaml"

	"kpatch.io/kpatch/internal/command"
	"kpatch.io/kpatch/internal/fleet"
	"kpatch.io/kpatch/internal/kube/cluster"
	"kpatch.io/kpatch/internal/patch/manifest"
	"kpatch.io/kpatch/internal/problem"
	"kpatch.io/kpatch/internal/testing/randompatch"
	"kpatch.io/kpatch/internal/testing/simulate"
)

var (
	comparisonCount = flag.Int("patches", 45, "how many random patches to compare with kubectl")
	firstPatch      = flag.Int("first-patch", 1, "the seed of the first of them")
)

func TestRandomPatchesGiveWhatKubectlGives(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.create("test", randompatch.GizmoDefinition)
	s.eventually(`"Gizmo"`, "get", "--raw", "/openapi/v3/apis/language.test/v1")
	client, err := cluster.New(shared.Config)
	check(t, err)
	client.Concurrency = 3
	var mutex sync.Mutex
	tally := map[string]int{}
	client.Each(*comparisonCount, func(i int) {
		seed := *firstPatch + i
		t.Run(fmt.Sprint("seed-", seed), func(t *testing.T) {
			own := *s
			own.t = t
			outcome := newComparison(&own, client, seed).play()
			mutex.Lock()
			defer mutex.Unlock()
			tally[outcome]++
		})
	})
	t.Log(tally)
	if tally[sameChange] < *comparisonCount/3 {
		t.Error("so few patches changed anything that the comparison proves little")
	}
}

// The outcomes of a comparison that pass. The manual lists the two in which the programs differ.
const (
	sameChange    = "same change"
	sameNoChange  = "same, with no change"
	bothRefuse    = "both refuse"
	removesAbsent = "only kpatch takes the removal of an absent key"
	isUntrackable = "only kubectl takes an entry whose key is repeated or missing"
)

// A comparison gives one patch to kubectl's dry run and to kpatch. It calls package command directly, which halves the processes.
type comparison struct {
	*sandbox
	client    *cluster.Client
	kind      randompatch.Kind
	objects   dynamic.ResourceInterface
	name      string
	patchType manifest.Type
	patch     string
}

func newComparison(s *sandbox, client *cluster.Client, seed int) comparison {
	// Deployments have the most fields, so they get the most patches.
	kinds, random := append(randompatch.Kinds(), randompatch.Kinds()[0], randompatch.Kinds()[0]), rand.New(rand.NewPCG(uint64(seed), 0))
	c := comparison{sandbox: s, client: client, kind: kinds[seed%len(kinds)], name: fmt.Sprint("c-", seed)}
	c.patchType = []manifest.Type{manifest.StrategicPatch, manifest.MergePatch, manifest.JSONPatch}[seed%3]
	if c.patchType == manifest.StrategicPatch && c.kind.Resource.Resource == "gizmos" && random.IntN(10) > 0 {
		c.patchType = manifest.MergePatch
	}
	original, other := simulate.Parse(c.kind.Original), simulate.Parse(c.kind.Other)
	maker := randompatch.Maker{Rand: random, Strategic: c.patchType == manifest.StrategicPatch}
	var patch any = maker.Fields(original, other)
	if c.patchType == manifest.JSONPatch {
		patch = maker.Operations(original, other)
	}
	text, err := []func(any) ([]byte, error){json.Marshal, yaml.Marshal}[random.IntN(2)](patch)
	check(s.t, err)
	c.patch = string(text)
	c.createObject(random.IntN(2) == 0)
	return c
}

func (c *comparison) createObject(serverSide bool) {
	s, obj := c.sandbox, &unstructured.Unstructured{Object: simulate.Parse(c.kind.Original)}
	obj.SetName(c.name)
	c.objects = s.dynamic.Resource(c.kind.Resource).Namespace(s.namespace)
	var err error
	if serverSide {
		_, err = c.objects.Apply(s.t.Context(), c.name, obj, metav1.ApplyOptions{FieldManager: "helm"})
	} else {
		_, err = c.objects.Create(s.t.Context(), obj, metav1.CreateOptions{FieldManager: "installer"})
	}
	check(s.t, err)
	s.t.Cleanup(func() {
		// A failure may leave a finalizer behind.
		_, _ = c.objects.Patch(context.Background(), c.name, types.MergePatchType, []byte(`{"metadata": {"finalizers": null}}`), metav1.PatchOptions{})
		check(s.t, c.objects.Delete(context.Background(), c.name, metav1.DeleteOptions{}))
	})
}

func (c comparison) play() string {
	t, target := c.t, c.kind.Resource.GroupResource().String()+"/"+c.name
	t.Logf("%s --type %s -p %s", target, c.patchType, c.patch)
	original := c.live()
	byKubectl := c.start("", "kubectl", "patch", target, "--type", string(c.patchType), "-p", c.patch, "--dry-run=server", "-o", "json").wait()
	action, err := c.applyTo(target)
	switch class := problem.ClassOf(err); {
	case err != nil && (byKubectl.code != 0 && class <= problem.Conflict || strings.Contains(err.Error(), "the server cannot track")):
		expectSame(t, c.describe(original), c.describe(c.live()))
		return map[bool]string{true: isUntrackable, false: bothRefuse}[byKubectl.code == 0]
	case err != nil:
		t.Fatalf("kpatch: %v\nkubectl: exit %d %s", err, byKubectl.code, byKubectl.stderr)
	case byKubectl.code != 0 && (c.patchType != manifest.JSONPatch || !strings.Contains(c.patch, "remove")):
		t.Fatalf("kpatch takes what kubectl refuses: %s", byKubectl.stderr)
	}
	outcome := removesAbsent
	if byKubectl.code == 0 {
		var wanted unstructured.Unstructured
		check(t, wanted.UnmarshalJSON([]byte(byKubectl.stdout)))
		expectSame(t, c.content(&wanted), c.content(c.live()))
		outcome = map[bool]string{true: sameNoChange, false: sameChange}[c.content(&wanted) == c.content(original)]
	}
	if again, err := c.applyTo(target); again != fleet.Unchanged || err != nil {
		t.Fatalf("after %s, a rerun gave %s, %v", action, again, err)
	}
	_, err = c.revertOn(target)
	check(t, err)
	expectSame(t, c.describe(original), c.describe(c.live()))
	return outcome
}

func (c comparison) live() *unstructured.Unstructured {
	live, err := c.objects.Get(c.t.Context(), c.name, metav1.GetOptions{})
	check(c.t, err)
	return live
}

// describe gives values and owners.
func (c comparison) describe(obj *unstructured.Unstructured) string {
	text, err := snapshotOf(*obj)
	check(c.t, err)
	return text
}

// content gives the values alone, without the undo record.
func (c comparison) content(obj *unstructured.Unstructured) string {
	obj = obj.DeepCopy()
	annotations := obj.GetAnnotations()
	maps.DeleteFunc(annotations, func(key, _ string) bool { return strings.HasPrefix(key, "undo.kpatch.io/") })
	obj.SetAnnotations(annotations)
	obj.SetManagedFields(nil)
	return c.describe(obj)
}

func (c comparison) applyTo(target string) (fleet.Action, error) {
	return c.actionOf(command.Apply(c.t.Context(), c.env(), command.ApplyOptions{Input: c.input(target)}))
}

func (c comparison) revertOn(target string) (fleet.Action, error) {
	in := c.input(target)
	in.Flags.Force = nil
	return c.actionOf(command.Revert(c.t.Context(), c.env(), command.RevertOptions{Input: in}))
}

func (c comparison) input(target string) command.Input {
	in := command.Input{Patches: manifest.Input{Inline: []string{c.patch}, Type: c.patchType}, Flags: manifest.Settings{Force: new(true), Wait: new(false)}}
	in.Targets = []string{target}
	return in
}

func (c comparison) env() fleet.Env {
	connection := fleet.Connection{Client: c.client, Namespace: c.namespace}
	return fleet.Env{Connect: func(string) (fleet.Connection, error) { return connection, nil }, Observer: unobserved{}, Began: time.Now()}
}

func (comparison) actionOf(outcome fleet.Outcome) (fleet.Action, error) {
	if outcome.Err != nil {
		return "", outcome.Err
	}
	return outcome.Results[0].Action, outcome.Results[0].Err
}
