package undo_test

import (
	"flag"
	"fmt"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"kpatch.io/kpatch/internal/simulate"
	"kpatch.io/kpatch/internal/twins"
	"kpatch.io/kpatch/internal/undo"
)

var (
	historyCount = flag.Int("histories", 90, "how many twin histories to run")
	firstSeed    = flag.Int("first-seed", 1, "the seed of the first history")
)

func TestSimulatedHistoriesEndLikeTheirTwins(t *testing.T) {
	subjects := widgetSubjects()
	var total twins.Tally
	// These have each shown a fault that the first thousands do not.
	seeds := []int{5325, 5403, 14297, 15791, 19587, 19615, 19738}
	for i := range *historyCount {
		seeds = append(seeds, *firstSeed+i)
	}
	for _, seed := range seeds {
		p, twin := newPatcher(), newPatcher()
		tally, err := twins.Play(&subjects[seed%len(subjects)], twins.World{
			Object: simulated{p.Object}, Twin: simulated{twin.Object}, Patcher: forcing{p},
			Tick: func() { p.Now = p.Now.Add(time.Minute) },
		}, seed)
		if err != nil {
			t.Errorf("seed %d: %v", seed, err)
		}
		total.Add(tally)
	}
	t.Logf("%+v", total)
}

func inSpec(pieces ...string) []string { return twins.Wrap("spec: {", "}", pieces...) }

// widgetSubjects are small, so that the writers often meet.
func widgetSubjects() []twins.Subject {
	keys := map[string]string{"containers": "name", "env": "name", "finalizers": ""}
	inApp := func(pieces ...string) []string {
		return inSpec(twins.Wrap("containers: [{name: app, ", "}]", pieces...)...)
	}
	return []twins.Subject{
		{
			Keys: keys, Base: "spec: {image: v1}", CoOwned: "spec: {image: v1}",
			Options: [][]string{inSpec("replicas: #"), inSpec("data: {k1: v#}"), inSpec("data: {k2: v#}"), inSpec("probe: {port: #}", "probe: {port: 1, period: #}")},
			Edits:   []string{"set spec/replicas #", "set spec/data/k# v#", "remove spec/data/k#", "set spec/probe/period #"},
			Pieces: [][]string{
				inSpec("replicas: #", "replicas: null", "image: v#"),
				inSpec("data: {k#: v#}", "data: {k#: null}", "data: {$patch: replace, k#: v#}", "data: null"),
				inSpec("probe: {period: #}", "probe: {port: #}", "probe: null"),
			},
		},
		{
			Keys: keys, Base: "spec: {image: v1}", OneValueMaps: []string{"selector"},
			Options: [][]string{inSpec("args: [a#, z]", "args: [a1, a2]"), inSpec("selector: {k#: v#}", "selector: {k1: v#, k2: v1}"), inSpec("finalizers: [f#, z]")},
			Edits:   []string{"add spec/args c#", "remove spec/args/[c#]", "remove spec/args/[z]", "set spec/selector/c# v#", "add spec/finalizers c#", "remove spec/finalizers/[c#]"},
			Pieces: [][]string{
				inSpec("args: [{$patch: merge}, a#]", "args: [{$patch: delete, $value: a#}]", "args: [{$patch: delete, $value: c#}]", "args: [{$patch: replace}, a#]", "args: null"),
				inSpec("selector: {$patch: merge, k#: v#}", "selector: {k#: null}", "selector: {$patch: replace, k#: v#}"),
				inSpec("finalizers: [f#]", "finalizers: [{$patch: delete, $value: f#}]", "finalizers: [{$patch: replace}, f#]"),
			},
		},
		{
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
	}
}

type forcing struct{ *patcher }

func (p forcing) Apply(name string, patch twins.Patch, _ bool) error {
	return p.apply(name, simulate.Parse(patch.Text), false)
}

func (p forcing) Revert(name string) error {
	_, err := p.revert(name, undo.RevertOptions{})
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

func (s simulated) Edit(manager string, _, edited *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	return s.answer(s.object.Update(manager, edited.Object))
}

func (s simulated) answer(err error) (*unstructured.Unstructured, error) {
	if apierrors.IsConflict(err) {
		err = fmt.Errorf("%w: %w", twins.ErrRefused, err)
	}
	return s.object.Get(), err
}
