package endpoints

import (
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"kpatch.io/kpatch/internal/kinds/view"
	"kpatch.io/kpatch/internal/wait/readiness/verdict"
)

// Change is an object before and after a write. Only that of a Service, a workload or a Pod can matter to endpoints.
type Change struct{ Before, After *unstructured.Unstructured }

// ConcernsServices reports whether the change takes a label or a port from a workload's pods.
// Any other change leaves a Service the new pods for the old, and the workload's own wait sees to those.
func (c Change) ConcernsServices() bool {
	before, after := servingTemplate(c.Before), servingTemplate(c.After)
	for key := range before.Child("metadata", "labels") {
		if after.Text("metadata", "labels", key) != before.Text("metadata", "labels", key) || !after.Has("metadata", "labels", key) {
			return true
		}
	}
	kept := containerPorts(after)
	return slices.ContainsFunc(containerPorts(before), func(old port) bool {
		return !slices.ContainsFunc(kept, func(p port) bool {
			return p.number == old.number && p.protocol == old.protocol && (p.name == old.name || old.name == "")
		})
	})
}

// Risk is the ports of one Service that a change could leave with no endpoint.
type Risk struct {
	// Service is as it is before the change.
	Service Service
	// ports gives each of them under its spelling after the change.
	ports map[string]port
}

// Risks returns what the change puts at risk. For a workload, that is among the given Services.
func (c Change) Risks(services []*unstructured.Unstructured) []Risk {
	var risks []Risk
	if IsService(c.Before) {
		risks = append(risks, riskOfEdit(ServiceOf(c.Before), ServiceOf(c.After)))
	}
	before, after := servingTemplate(c.Before), servingTemplate(c.After)
	for _, obj := range services {
		risk := Risk{Service: ServiceOf(obj), ports: map[string]port{}}
		for _, p := range risk.Service.ports {
			if risk.Service.reaches(before, p) && !risk.Service.reaches(after, p) {
				risk.ports[p.String()] = p
			}
		}
		risks = append(risks, risk)
	}
	return slices.DeleteFunc(risks, func(risk Risk) bool { return len(risk.ports) == 0 })
}

// riskOfEdit leaves out the ports that are removed, and all of them if the selector is.
func riskOfEdit(before, after Service) Risk {
	risk := Risk{Service: before, ports: map[string]port{}}
	if !after.HasSelector() {
		return risk
	}
	losesPods := !before.HasSelector() || !after.selector.AsSelectorPreValidated().Matches(before.selector) || before.publishesUnready && !after.publishesUnready
	for _, p := range after.ports {
		if old, found := before.predecessorOf(p); found && (losesPods || p.targetName != "" && !p.hasTargetOf(old)) {
			risk.ports[p.String()] = old
		}
	}
	return risk
}

// predecessorOf finds the port that an edit has made into p: the one with its number, or else with its name.
func (s Service) predecessorOf(p port) (port, bool) {
	i := slices.IndexFunc(s.ports, func(old port) bool { return old.String() == p.String() })
	if i < 0 {
		i = slices.IndexFunc(s.ports, func(old port) bool { return old.name == p.name })
	}
	if i < 0 {
		return port{}, false
	}
	return s.ports[i], true
}

func (p port) hasTargetOf(other port) bool {
	return p.targetName == other.targetName && p.targetNumber == other.targetNumber && p.protocol == other.protocol
}

// Served returns those of the ports at risk that have a ready endpoint now, as a record spells them.
func (r Risk) Served(endpointSlices, pods verdict.Listing) []string {
	b := backends{Service: r.Service, Slices: endpointSlices, Pods: pods}
	return slices.DeleteFunc(slices.Sorted(maps.Keys(r.ports)), func(spelt string) bool { return !b.isServed(r.ports[spelt]) })
}

// HasNewNumbers reports whether the change makes a Service send traffic to a port number that it did not use before.
func (c Change) HasNewNumbers() bool { return len(c.newNumbers()) > 0 }

func (c Change) newNumbers() []port {
	if !IsService(c.Before) || !ServiceOf(c.After).HasSelector() {
		return nil
	}
	before := ServiceOf(c.Before)
	return slices.DeleteFunc(ServiceOf(c.After).ports, func(p port) bool {
		return p.targetNumber == 0 || slices.ContainsFunc(before.ports, p.hasTargetOf)
	})
}

// UndeclaredNumbers warns of the new target numbers of a Service that none of its pods and workloads declares.
// That is no failure, since a container may listen on any port, and Kubernetes lists the endpoints either way.
func (c Change) UndeclaredNumbers(podsAndWorkloads []*unstructured.Unstructured) []string {
	service := ServiceOf(c.After)
	var selected []view.Map
	for _, obj := range podsAndWorkloads {
		if template := servingTemplate(obj); service.selects(template) {
			selected = append(selected, template)
		}
	}
	var warnings []string
	for _, p := range c.newNumbers() {
		if len(selected) > 0 && !slices.ContainsFunc(selected, p.isDeclaredIn) {
			warnings = append(warnings, fmt.Sprintf("port %s goes to targetPort %d, which no container of its pods declares; check that one listens there", p, p.targetNumber))
		}
	}
	return warnings
}

// DroppedNumbers warns of the port numbers that a workload stops declaring while a Service still sends traffic to them.
func (c Change) DroppedNumbers(service Service) []string {
	before, after := servingTemplate(c.Before), servingTemplate(c.After)
	var warnings []string
	for _, p := range service.ports {
		if p.targetNumber != 0 && service.selects(after) && p.isDeclaredIn(before) && !p.isDeclaredIn(after) {
			warnings = append(warnings, fmt.Sprintf("Service %s has the targetPort %d, which no container declares any more; check that one listens there",
				service.Name, p.targetNumber))
		}
	}
	return warnings
}

func (p port) isDeclaredIn(pod view.Map) bool {
	_, found := p.declaredIn(pod)
	return found
}
