package undo_test

import (
	"cmp"
	"flag"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"kpatch.io/kpatch/internal/apply/undo"
	"kpatch.io/kpatch/internal/testing/simulate"
	"kpatch.io/kpatch/internal/testing/twins"
)

var (
	historyCount = flag.Int("histories", 150, "how many twin histories to run")
	firstSeed    = flag.Int("first-seed", 1, "the seed of the first history")
	onlySubjects = flag.String("twin-subject", "", "run only the twin histories of these subjects, separated by commas")
)

// rareHistories each reach a case that the first thousands of seeds do not.
var rareHistories = []twins.Case{
	{Subject: "beside", Seed: 35172, Mix: twins.Mix{HandEdits: true}},
	{Subject: "beside", Seed: 68346, Mix: twins.Mix{HandEdits: true}},
	{Subject: "beside", Seed: 76590},
	{Subject: "containers", Seed: 12838, Mix: twins.Mix{Owner: twins.Flux}},
	{Subject: "containers", Seed: 14297},
	{Subject: "containers", Seed: 15791},
	{Subject: "containers", Seed: 19659, Mix: twins.Mix{Owner: twins.Flux}},
	{Subject: "containers", Seed: 21962, Mix: twins.Mix{Owner: twins.Flux}},
	{Subject: "containers", Seed: 34723, Mix: twins.Mix{Owner: twins.Replaces}},
	{Subject: "containers", Seed: 4333},
	{Subject: "containers", Seed: 6811, Mix: twins.Mix{HandEdits: true}},
	{Subject: "containers", Seed: 77932, Mix: twins.Mix{HandEdits: true}},
	{Subject: "large", Seed: 1037},
	{Subject: "large", Seed: 51932, Mix: twins.Mix{HandEdits: true}},
	{Subject: "maps", Seed: 1793, Mix: twins.Mix{Owner: twins.Flux}},
	{Subject: "maps", Seed: 19587},
	{Subject: "maps", Seed: 28992, Mix: twins.Mix{Owner: twins.Replaces, HandEdits: true}},
	{Subject: "maps", Seed: 5325},
	{Subject: "maps", Seed: 5403},
	{Subject: "one-map", Seed: 21242},
	{Subject: "one-map", Seed: 31819},
	{Subject: "one-map", Seed: 33987, Mix: twins.Mix{Owner: twins.Flux}},
	{Subject: "one-map", Seed: 814, Mix: twins.Mix{HandEdits: true}},
	{Subject: "one-nest", Seed: 3236, Mix: twins.Mix{HandEdits: true}},
	{Subject: "one-nest", Seed: 89888},
	{Subject: "one-scalar", Seed: 18483, Mix: twins.Mix{HandEdits: true}},
	{Subject: "one-shape", Seed: 113},
	{Subject: "one-shape", Seed: 12850, Mix: twins.Mix{Owner: twins.Replaces}},
	{Subject: "one-shape", Seed: 13452},
	{Subject: "one-shape", Seed: 49426},
	{Subject: "one-shape", Seed: 61927, Mix: twins.Mix{Owner: twins.Flux, HandEdits: true}},
	{Subject: "one-shape", Seed: 901, Mix: twins.Mix{Owner: twins.Flux}},
	{Subject: "one-value", Seed: 19615},
	{Subject: "one-value", Seed: 19738},
	{Subject: "one-value", Seed: 37376, Mix: twins.Mix{Owner: twins.Flux, HandEdits: true}},
}

func TestSimulatedHistoriesEndLikeTheirTwins(t *testing.T) {
	subjects := widgetSubjects()
	names := slices.Sorted(maps.Keys(subjects))
	if *onlySubjects != "" {
		names = strings.Split(*onlySubjects, ",")
	}
	gateway := simulate.WidgetCalled(schema.GroupVersionKind{Group: "gateway.networking.k8s.io", Version: "v1", Kind: "Gateway"})
	var total twins.Tally
	histories := slices.Clone(rareHistories)
	for seed := *firstSeed; seed < *firstSeed+*historyCount; seed++ {
		histories = append(histories, twins.CaseOf(seed, names))
	}
	for _, h := range histories {
		kind := simulate.Widget()
		if subjects[h.Subject].Beside {
			kind = gateway
		}
		p, twin, parent := &patcher{Object: simulate.New(kind, "subject")}, simulate.New(kind, "subject"), &patcher{Object: simulate.New(kind, "parent")}
		parent.UID = "00000000-0000-0000-0000-000000000002"
		tally, err := twins.Play(subjects[h.Subject], twins.World{
			Object: simulated{p.Object}, Twin: simulated{twin}, Patcher: forcing{p}, Mix: h.Mix, Parent: simulated{parent.Object}, ParentPatcher: forcing{parent},
			Tick: func() { p.Now = p.Now.Add(time.Minute) },
		}, h.Seed)
		if err != nil {
			t.Errorf("%s, seed %d: %v", h.Subject, h.Seed, err)
		}
		total.Add(tally)
	}
	t.Logf("%d histories: %+v", *historyCount, total)
}

func inSpec(pieces ...string) []string { return twins.Wrap("spec: {", "}", pieces...) }

func inFree(pieces ...string) []string { return twins.Wrap("spec: {free: {", "}}", pieces...) }

// widgetSubjects are small, so that the writers often meet.
func widgetSubjects() map[string]*twins.Subject {
	keys := map[string]string{"containers": "name", "env": "name", "finalizers": ""}
	inApp := func(pieces ...string) []string {
		return inSpec(twins.Wrap("containers: [{name: app, ", "}]", pieces...)...)
	}
	subjects := map[string]*twins.Subject{
		"maps": {
			Keys: keys, Base: "spec: {image: v1}", CoOwned: "spec: {image: v1}",
			Options: [][]string{inSpec("replicas: #"), inSpec("data: {k1: v#}"), inSpec("data: {k2: v#}"), inSpec("probe: {port: #}", "probe: {port: 1, period: #}")},
			Edits:   []string{"set spec/replicas #", "set spec/data/k# v#", "remove spec/data/k#", "set spec/probe/period #"},
			Pieces: [][]string{
				inSpec("replicas: #", "replicas: null", "image: v#"),
				inSpec("data: {k#: v#}", "data: {k#: null}", "data: {$patch: replace, k#: v#}", "data: null"),
				inSpec("probe: {period: #}", "probe: {port: #}", "probe: null"),
			},
		},
		"one-value": {
			Keys: keys, Base: "spec: {image: v1}", AtomicMaps: []string{"selector"},
			Options: [][]string{inSpec("args: [a#, z]", "args: [a1, a2]"), inSpec("selector: {k#: v#}", "selector: {k1: v#, k2: v1}"), inSpec("finalizers: [f#, z]")},
			Edits:   []string{"add spec/args c#", "remove spec/args/[c#]", "remove spec/args/[z]", "set spec/selector/c# v#", "add spec/finalizers c#", "remove spec/finalizers/[c#]"},
			Pieces: [][]string{
				inSpec("args: [{$patch: merge}, a#]", "args: [{$patch: delete, $value: a#}]", "args: [{$patch: delete, $value: c#}]", "args: [{$patch: replace}, a#]", "args: null"),
				inSpec("selector: {$patch: merge, k#: v#}", "selector: {k#: null}", "selector: {$patch: replace, k#: v#}"),
				inSpec("finalizers: [f#]", "finalizers: [{$patch: delete, $value: f#}]", "finalizers: [{$patch: replace}, f#]"),
			},
		},
		"containers": {
			Keys: keys, Base: "spec: {containers: [{name: app, image: v1}]}", CoOwned: "spec: {containers: [{name: app}]}",
			Options: [][]string{
				inApp("env: [{name: E1, value: v#}]"), inApp("env: [{name: E2, value: v#}]"),
				inSpec("containers: [{name: side1, image: v#}]", "containers: [{name: side1, image: v#, args: [a#]}]"),
			},
			Edits: []string{
				"add spec/containers/[app]/env {name: C#, value: c}", "remove spec/containers/[app]/env/[C#]", "set spec/containers/[app]/env/[E#]/value v#",
				"set spec/containers/[side1]/image v#", "remove spec/containers/[app]/env/[E#]",
			},
			Pieces: [][]string{
				inApp("env: [{name: E#, value: v#}]", "env: [{name: E#, $patch: delete}]", "env: [{name: C#, $patch: delete}]", "env: [{name: E2}, {name: E1}]", "env: null"),
				inSpec("containers: [{name: side1, image: v#}]", "containers: [{name: side1, args: [{$patch: merge}, a#]}]", "containers: [{name: side1, args: null}]",
					"containers: [{name: side1, $patch: delete}]", "containers: [{name: side1, env: [{name: E#, value: v#}]}]"),
			},
		},
		// In the subjects from here on, all patches meet in one field.
		"one-scalar": {
			Base: "spec: {image: v1}", Options: [][]string{inSpec("replicas: #")}, Edits: []string{"set spec/replicas #"},
			Pieces: [][]string{inSpec("replicas: #", "replicas: 1#", "replicas: null")},
		},
		"one-map": {
			Base: "spec: {image: v1}", AtomicMaps: []string{"selector"},
			Options: [][]string{inSpec("selector: {k#: v#}", "selector: {k1: v#, k2: v1}")}, Edits: []string{"set spec/selector/c# v#"},
			Pieces: [][]string{inSpec("selector: null", "selector: {$patch: merge, k#: v#}", "selector: {k#: null}", "selector: {$patch: replace, k#: v#}")},
		},
		"one-nest": {
			Base: "spec: {free: {kept: 1}}", Options: [][]string{inFree("deep: {opts: {o#: #}}", "deep: {opts: {o1: #}, other: #}", "deep: {other: #}")},
			Edits:  []string{"set spec/free/kept #"},
			Pieces: [][]string{inFree("deep: null", "deep: {opts: null}", "deep: {opts: {o#: #}}", "deep: {opts: {o#: null}}")},
		},
		"one-shape": {
			Base: "spec: {free: {kept: 1}}", Linked: []string{"spec/free/shape"}, Edits: []string{"set spec/free/kept #"},
			Options: [][]string{inFree("shape: {c#: v#}", "shape: {c1: {d#: v#}}", "shape: v#", "shape: [v#]")},
			Pieces:  [][]string{inFree("shape: null", "shape: v#", "shape: [v#]", "shape: {c#: v#}", "shape: {c1: {d#: v#}}", "shape: {c1: [v#]}", "shape: {$patch: replace, c#: v#}")},
		},
	}
	beside, large := *subjects["maps"], *subjects["one-value"]
	beside.Beside = true
	// A record has only the change to a list of this size.
	large.Base = "spec: {image: v1, args: [" + strings.Repeat("x", 2100) + "]}"
	subjects["beside"], subjects["large"] = &beside, &large
	return subjects
}

type forcing struct{ *patcher }

func (p forcing) Apply(name string, patch twins.Patch, _ bool) error {
	return p.apply(name, simulate.Parse(patch.Text), false)
}

func (p forcing) Revert(name string) error {
	now, err := undo.Load(p.Get())
	if err != nil {
		return err
	}
	if record := now.Recover(managerOf(name), p.Get().GetAPIVersion()); record != nil && len(record.Irreversible()) > 0 {
		known := now.RevertKnown(record, undo.RevertOptions{}).State
		return cmp.Or(p.write(now, known.Revert(known.Recover(record.Manager, record.APIVersion), undo.RevertOptions{KeepValues: true}).State), twins.ErrLost)
	}
	_, err = p.revert(name, undo.RevertOptions{})
	return err
}

type simulated struct{ object *simulate.Object }

func (s simulated) Get() (*unstructured.Unstructured, error) { return s.object.Get(), nil }

func (s simulated) Apply(manager string, config map[string]any, force bool) (*unstructured.Unstructured, error) {
	return s.answer(s.object.Apply(manager, config, force))
}

func (s simulated) ClientApply(manager string, _ *unstructured.Unstructured, config map[string]any) (*unstructured.Unstructured, error) {
	return s.answer(s.object.ClientApply(manager, config))
}

func (s simulated) Replace(manager string, _ *unstructured.Unstructured, config map[string]any) (*unstructured.Unstructured, error) {
	return s.answer(s.object.Update(manager, config))
}

func (s simulated) Edit(manager string, _, edited *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	return s.answer(s.object.Update(manager, edited.Object))
}

func (s simulated) answer(err error) (*unstructured.Unstructured, error) {
	if apierrors.IsConflict(err) {
		err = fmt.Errorf("%w: %w", twins.ErrRefused, err)
	}
	return s.object.Get(), err
}
