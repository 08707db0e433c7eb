package fleet

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"kpatch.io/kpatch/internal/apply/marks"
	"kpatch.io/kpatch/internal/apply/undo"
	"kpatch.io/kpatch/internal/kinds/view"
	"kpatch.io/kpatch/internal/kube/object"
	"kpatch.io/kpatch/internal/wait"
	"kpatch.io/kpatch/internal/wait/readiness/endpoints"
	"kpatch.io/kpatch/internal/wait/readiness/verdict"
)

// allServices is the Services of one namespace.
var allServices = verdict.Set{APIVersion: "v1", Kind: "Service"}

// An endpointSurvey finds out, before anything is written, which Services a run could leave with no endpoints.
type endpointSurvey struct {
	cluster *Cluster
	targets []*target
	read    wait.SetReader
	guesses sync.WaitGroup
}

// surveyEndpoints begins the reads that the patches will probably call for, so that they go side by side with the dry runs.
func surveyEndpoints(ctx context.Context, c *Cluster) *endpointSurvey {
	s := &endpointSurvey{cluster: c, targets: where(c.targets, func(t *target) bool { return t.ref.Namespace != "" && t.answersForEndpoints() })}
	s.read = wait.NewSetReader(ctx, c.connection.Client, len(where(s.targets, func(t *target) bool { return endpoints.IsService(t.live) })))
	var guessed []endpoints.Change
	for _, t := range s.targets {
		var outlines []map[string]any
		for _, e := range where(t.entries, (*entry).appliesPatch) {
			outlines = append(outlines, e.patch().Outline())
		}
		change := endpoints.GuessChange(t.live, outlines...)
		// A patch that is there already is most likely unchanged, and must then cost no request.
		isNew := func(e *entry) bool { return e.appliesPatch() && !marks.Carries(t.live, *e.identity()) }
		if len(firstSetsFor(change)) > 0 && slices.ContainsFunc(t.entries, isNew) {
			guessed = append(guessed, change)
		}
	}
	s.guesses.Go(func() {
		c.connection.Client.Each(len(guessed), func(i int) { s.read(guessed[i].Before.GetNamespace(), firstSetsFor(guessed[i])...) })
	})
	return s
}

// answersForEndpoints is false for a revert, and where the user's own conditions say what success is.
func (t *target) answersForEndpoints() bool {
	return slices.ContainsFunc(t.entries, (*entry).appliesPatch) &&
		!slices.ContainsFunc(t.entries, func(e *entry) bool { return len(e.settings.For) > 0 })
}

// firstSetsFor returns what has to be read about a change. That is nothing for most.
func firstSetsFor(change endpoints.Change) []verdict.Set {
	var sets []verdict.Set
	if change.ConcernsServices() {
		sets = append(sets, allServices)
	}
	for _, risk := range change.Risks(nil) {
		sets = append(sets, risk.Service.Slices())
	}
	if change.HasNewNumbers() {
		sets = append(sets, endpoints.ServiceOf(change.After).Pods())
	}
	return sets
}

// finish puts in each plan's records the ports that have an endpoint now and could lose it, and warns of doubtful port numbers.
func (s *endpointSurvey) finish() {
	defer s.guesses.Wait()
	changed := where(s.targets, func(t *target) bool {
		return !t.plan.Blocked() && t.plan.Changes() && len(firstSetsFor(t.change())) > 0
	})
	served := make([]undo.Endpoints, len(changed))
	s.cluster.connection.Client.Each(len(changed), func(i int) {
		s.read(changed[i].ref.Namespace, firstSetsFor(changed[i].change())...)
		served[i] = s.servedAtRisk(changed[i])
		s.warnOfNumbers(changed[i])
	})
	for i, t := range changed {
		for _, e := range where(t.entries, (*entry).appliesPatch) {
			e.patch().Endpoints = served[i]
		}
		t.plan.Plan = t.plan.WithEndpoints()
	}
}

// change is what the target's plan does to its object.
func (t *target) change() endpoints.Change {
	return endpoints.Change{Before: t.plan.Live, After: t.planned()}
}

// planned returns the object as its plan leaves it.
func (t *target) planned() *unstructured.Unstructured {
	content := map[string]any{"metadata": map[string]any{}}
	maps.Copy(content, t.pinnedContent())
	metadata := map[string]any{}
	maps.Copy(metadata, view.Map(content).Child("metadata"))
	metadata["name"], metadata["namespace"] = t.ref.Name, t.ref.Namespace
	content["apiVersion"], content["kind"], content["metadata"] = t.ref.APIVersion, t.ref.Kind, metadata
	return &unstructured.Unstructured{Object: content}
}

// servicesAround returns the Services in a workload's namespace, if its change concerns them.
func (s *endpointSurvey) servicesAround(t *target) verdict.Listing {
	if !t.change().ConcernsServices() {
		return verdict.Listing{}
	}
	return s.read(t.ref.Namespace, allServices)[0]
}

func (s *endpointSurvey) servedAtRisk(t *target) undo.Endpoints {
	note := func(text string) { t.mainEntry().notes = append(t.mainEntry().notes, text) }
	services := s.servicesAround(t)
	if services.Unreadable {
		note("its pods lose a label or a port, and Services could not be listed, so their endpoints are not checked; " +
			"allow list and watch on services and endpointslices")
	}
	served := undo.Endpoints{}
	for _, risk := range t.change().Risks(services.Items) {
		var pods verdict.Listing
		endpointSlices := s.read(t.ref.Namespace, risk.Service.Slices())[0]
		if endpointSlices.Unreadable && risk.Service.HasSelector() {
			pods = s.read(t.ref.Namespace, risk.Service.Pods())[0]
		}
		if !endpointSlices.Known && !pods.Known {
			note(fmt.Sprintf("the EndpointSlices of Service %s could not be read, so its endpoints are not checked; allow list and watch on endpointslices", risk.Service.Name))
		}
		if ports := risk.Served(endpointSlices, pods); len(ports) > 0 {
			served[risk.Service.Name] = ports
		}
	}
	return served
}

// warnOfNumbers takes the other objects as the run will leave them, so that a port which moves in both gets no warning.
func (s *endpointSurvey) warnOfNumbers(t *target) {
	var warnings []string
	change := t.change()
	if change.HasNewNumbers() {
		backends := slices.Clone(s.read(t.ref.Namespace, endpoints.ServiceOf(change.After).Pods())[0].Items)
		for _, other := range t.neighbours() {
			backends = append(backends, other.planned())
		}
		warnings = change.UndeclaredNumbers(backends)
	}
	for _, service := range s.servicesAround(t).Items {
		if patched := t.serviceTarget(service.GetName()); patched != nil {
			service = patched.planned()
		}
		warnings = append(warnings, change.DroppedNumbers(endpoints.ServiceOf(service))...)
	}
	for _, text := range warnings {
		s.cluster.warn(t.ref, text)
	}
}

// neighbours returns the run's targets in the same namespace, the target itself included.
func (t *target) neighbours() []*target {
	return where(t.cluster.targets, func(other *target) bool { return other.ref.Namespace == t.ref.Namespace })
}

// serviceTarget returns the run's target for a Service of the same namespace, or nil.
func (t *target) serviceTarget(name string) *target {
	return t.cluster.target(object.Ref{APIVersion: "v1", Kind: "Service", Namespace: t.ref.Namespace, Name: name})
}
