package e2e

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic"
	"sigs.k8s.io/yaml"

	"kpatch.io/kpatch/internal/command"
	"kpatch.io/kpatch/internal/fleet"
	"kpatch.io/kpatch/internal/kube/cluster"
	"kpatch.io/kpatch/internal/patch/manifest"
	"kpatch.io/kpatch/internal/problem"
	"kpatch.io/kpatch/internal/wait/readiness/verdict"
)

var (
	historyCount = flag.Int("histories", 100, "how many random histories to run")
	firstSeed    = flag.Int("first-seed", 1, "the seed of the first history")
)

func TestRandomHistoriesEndAsTheyBegan(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.create("test", gadgetDefinition)
	s.eventually(`"Gadget"`, "get", "--raw", "/openapi/v3/apis/history.test/v1")
	client, err := cluster.New(shared.Config)
	check(t, err)
	client.Concurrency = 4
	subjects := []subject{deploymentSubject(), configMapSubject(), secretSubject(), customSubject()}
	// These have each shown a fault that the first hundred do not.
	seeds := []int{123, 188, 487, 551, 804, 1236, 2205}
	seeds = slices.DeleteFunc(seeds, func(seed int) bool { return *firstSeed > 1 || seed <= *historyCount })
	for i := range *historyCount {
		seeds = append(seeds, *firstSeed+i)
	}
	var tally historyTally
	client.Each(len(seeds), func(i int) {
		seed := seeds[i]
		t.Run(fmt.Sprint("seed-", seed), func(t *testing.T) {
			h := &history{
				t: t, subject: subjects[seed%len(subjects)], random: rand.New(rand.NewPCG(uint64(seed), 0)), name: fmt.Sprint("h-", seed),
				connection: fleet.Connection{Client: client, Namespace: s.namespace}, applied: map[string]bool{}, tally: &tally,
			}
			h.objects = s.dynamic.Resource(h.resource).Namespace(s.namespace)
			h.play()
		})
	})
	t.Logf("%d histories: %d patches written, %d refused, %d reverts", len(seeds), tally.written.Load(), tally.refused.Load(), tally.reverted.Load())
	if tally.written.Load() < 2*tally.refused.Load() {
		t.Error("so many patches were refused that the histories prove little")
	}
	s.expectNoCompanions()
}

type historyTally struct{ written, refused, reverted atomic.Int64 }

// A history is the life of one object. It calls package command directly, since thousands of processes would take too long.
type history struct {
	subject
	t          *testing.T
	random     *rand.Rand
	name       string
	objects    dynamic.ResourceInterface
	connection fleet.Connection
	applied    map[string]bool
	tally      *historyTally
}

func (h *history) play() {
	h.createOriginal()
	original := h.snapshot()
	for range 2 + h.random.IntN(7) {
		if name := string(rune('a' + h.random.IntN(4))); h.applied[name] && h.random.IntN(4) == 0 {
			h.revert(name)
		} else {
			h.apply(name)
		}
	}
	names := slices.Sorted(maps.Keys(h.applied))
	for _, i := range h.random.Perm(len(names)) {
		h.revert(names[i])
	}
	expectSame(h.t, original, h.snapshot())
}

func (h *history) createOriginal() {
	var original, part unstructured.Unstructured
	check(h.t, yaml.Unmarshal([]byte(strings.ReplaceAll(h.original, "\t", " ")), &original.Object))
	check(h.t, yaml.Unmarshal([]byte(h.coOwned), &part.Object))
	original.SetName(h.name)
	var err error
	byApply, coOwned := h.random.IntN(2) == 0, h.random.IntN(3) == 0
	h.t.Logf("%s, by apply: %t, co-owned: %t", original.GetKind(), byApply, coOwned)
	if byApply {
		_, err = h.objects.Apply(h.t.Context(), h.name, &original, metav1.ApplyOptions{FieldManager: "helm"})
	} else {
		_, err = h.objects.Create(h.t.Context(), &original, metav1.CreateOptions{FieldManager: "installer"})
	}
	if check(h.t, err); coOwned {
		part.SetGroupVersionKind(original.GroupVersionKind())
		part.SetName(h.name)
		_, err = h.objects.Apply(h.t.Context(), h.name, &part, metav1.ApplyOptions{FieldManager: "flux"})
		check(h.t, err)
	}
}

func (h *history) snapshot() string {
	live, err := h.objects.Get(h.t.Context(), h.name, metav1.GetOptions{})
	check(h.t, err)
	text, err := snapshotOf(*live)
	check(h.t, err)
	return text
}

func (h *history) apply(name string) {
	patch, err := h.randomPatch(h.random)
	check(h.t, err)
	force, before := h.random.IntN(5) > 0, h.snapshot()
	options := command.ApplyOptions{Input: h.input(name), TakeOver: force}
	options.Patches.Inline, options.Flags.Force = []string{patch}, &force
	result := h.resultOf(command.Apply(h.t.Context(), h.env(), options))
	h.t.Logf("apply %s, force=%t: %s → %s, exit %d", name, force, patch, result.Action, problem.ClassOf(result.Err))
	switch class := problem.ClassOf(result.Err); {
	case class == problem.Invalid, class == problem.Conflict && !force:
		h.tally.refused.Add(1)
		expectSame(h.t, before, h.snapshot())
	case class != problem.None:
		h.t.Fatal(result.Err)
	default:
		h.tally.written.Add(1)
		h.applied[name] = true
		if again := h.resultOf(command.Apply(h.t.Context(), h.env(), options)); again.Action != fleet.Unchanged || again.Err != nil {
			h.t.Fatalf("a rerun gave %s %v %v", again.Action, again.Changes, again.Err)
		}
	}
}

func (h *history) revert(name string) {
	result := h.resultOf(command.Revert(h.t.Context(), h.env(), command.RevertOptions{Input: h.input(name)}))
	h.t.Logf("revert %s → %s %s", name, result.Action, result.Notes)
	check(h.t, result.Err)
	h.tally.reverted.Add(1)
	delete(h.applied, name)
}

func (h *history) input(name string) command.Input {
	in := command.Input{Flags: manifest.Settings{Name: name, Wait: new(false)}}
	in.Targets = []string{h.resource.GroupResource().String(), h.name}
	return in
}

func (h *history) env() fleet.Env {
	return fleet.Env{Connect: func(string) (fleet.Connection, error) { return h.connection, nil }, Observer: unobserved{}, Began: time.Now()}
}

func (h *history) resultOf(outcome fleet.Outcome) *fleet.Result {
	if outcome.Err != nil || len(outcome.Results) != 1 {
		h.t.Fatalf("the run gave %+v", outcome)
	}
	return outcome.Results[0]
}

type unobserved struct{}

func (unobserved) Warn(fleet.Warning)            {}
func (unobserved) BatchBegan(fleet.Batch)        {}
func (unobserved) WaitBegan([]fleet.Awaited)     {}
func (unobserved) Progress(int, verdict.Verdict) {}
func (unobserved) Joined(fleet.Awaited) int      { return 0 }
func (unobserved) Left(int)                      {}
func (unobserved) WaitEnded()                    {}
func (unobserved) RollingBack([]*fleet.Result)   {}
