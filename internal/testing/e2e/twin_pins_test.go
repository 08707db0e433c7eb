package e2e

import (
	"flag"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"

	"kpatch.io/kpatch/internal/command"
	"kpatch.io/kpatch/internal/fleet"
	"kpatch.io/kpatch/internal/kube/cluster"
	"kpatch.io/kpatch/internal/testing/twins"
)

var pinTwinCount = flag.Int("pin-twins", 0, "how many twin histories with pins to run, from -first-seed on, besides those that always run")

// usualPinTwins are few, since the server compiles a policy for each pin.
var usualPinTwins = []twins.Case{
	{Subject: "service", Seed: 10, Mix: twins.Mix{HandEdits: true}},
	{Subject: "service", Seed: 127},
	{Subject: "shapes", Seed: 37},
	twins.CaseOf(117, []string{"binding"}),
	twins.CaseOf(257, []string{"service"}),
}

func TestPinnedHistoriesEndLikeTheirTwins(t *testing.T) {
	s, elsewhere := newPinBox(t), newSandbox(t)
	s.defineTwinKinds()
	client, err := cluster.New(shared.Config)
	check(t, err)
	// The server compiles one policy at a time, so more would only make each history wait longer.
	client.Concurrency = 3
	subjects := twinSubjects()
	maps.DeleteFunc(subjects, func(_ string, k *twinKind) bool { return k.Beside || k.kind == "Secret" || len(k.Ignored) > 0 })
	names := slices.Sorted(maps.Keys(subjects))
	if *twinSubject != "" {
		names = strings.Split(*twinSubject, ",")
	}
	histories := slices.Clone(usualPinTwins)
	for i := range *pinTwinCount {
		histories = append(histories, twins.CaseOf(*firstSeed+i, names))
	}
	var total twins.Tally
	var counting sync.Mutex
	client.Each(len(histories), func(i int) {
		h := histories[i]
		h.Mix.Pins, h.Mix.Copies = true, false
		subject, name := subjects[h.Subject], fmt.Sprint("twin-", i)
		connection := fleet.Connection{Client: client, Namespace: s.namespace}
		kpatch := pinningInProcess{inProcess{t.Context(), connection, []string{subject.resource.GroupResource().String(), name}}, "-" + name + "-own"}
		tally, err := twins.Play(&subject.Subject, twins.World{
			Object: subject.in(s.sandbox, name), Twin: subject.in(elsewhere, name), Mix: h.Mix, Patcher: kpatch, HasLapsed: kpatch.hasLapsed, Abandon: kpatch.abandon,
		}, h.Seed)
		if err != nil {
			t.Errorf("%s, seed %d: %v", h.Subject, h.Seed, err)
		}
		counting.Lock()
		defer counting.Unlock()
		total.Add(tally)
	})
	t.Logf("%d histories: %+v", len(histories), total)
	if total.Pinned < len(histories) {
		t.Error("so few patches were pinned that the histories prove little")
	}
	s.expectPolicies(0)
	if left := s.jsonpath("{.items[*].metadata.name}", "mutatingadmissionpolicybindings,validatingadmissionpolicybindings"); strings.Contains(left, "-twin-") {
		t.Errorf("bindings are left: %s", left)
	}
}

// pinningInProcess gives each history's patches names of their own, so that histories which run side by side share no policy.
type pinningInProcess struct {
	inProcess
	suffix string
}

func (k pinningInProcess) Apply(name string, patch twins.Patch, force bool) error {
	options := k.applyOptions(name+k.suffix, patch, force)
	options.Flags.Pin = &patch.Pinned
	// No force gets past a pin.
	return k.apply(options, true)
}

func (k pinningInProcess) Revert(name string) error { return k.inProcess.Revert(name + k.suffix) }

func (k pinningInProcess) abandon(name string) error {
	_, err := k.resultOf(command.Revert(k.ctx, k.env(), command.RevertOptions{Input: k.input(name + k.suffix), KeepValues: true}))
	return err
}

func (k pinningInProcess) hasLapsed(name string) (bool, error) {
	result, err := k.resultOf(command.Status(k.ctx, k.env(), command.StatusOptions{Input: k.input(name + k.suffix)}))
	if err != nil {
		return false, err
	}
	if !slices.Contains([]fleet.Standing{fleet.InPlace, fleet.Outdated, fleet.Lapsed}, result.Standing) {
		return false, fmt.Errorf("the pin %s is %s: %v", name, result.Standing, result.Notes)
	}
	return result.Standing == fleet.Lapsed, nil
}
