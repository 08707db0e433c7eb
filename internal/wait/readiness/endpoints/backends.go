package endpoints

import (
	"fmt"
	"slices"

	discoveryv1 "k8s.io/api/discovery/v1"

	"kpatch.io/kpatch/internal/kinds/view"
	"kpatch.io/kpatch/internal/wait/readiness/builtin"
	"kpatch.io/kpatch/internal/wait/readiness/verdict"
)

// mirroringController copies hand-written Endpoints into slices, for as long as their Service has no selector.
const mirroringController = "endpointslicemirroring-controller.k8s.io"

// backends is a Service with what could be read of its EndpointSlices and of the pods that it selects.
//
// The slices say where traffic goes, but not which version of the Service or of a pod they describe.
// So an endpoint counts only if its pod bears it out. Where just one of the two can be read, that one decides.
type backends struct {
	Service
	Slices, Pods verdict.Listing
}

// isServed reports whether a port has a ready endpoint.
func (b backends) isServed(p port) bool {
	serving := b.servingPods(p)
	if !b.Slices.Known {
		return len(serving) > 0
	}
	for _, item := range b.Slices.Items {
		slice := view.Of(item)
		number, listed := p.numberIn(slice)
		if !listed || b.HasSelector() && slice.Text("metadata", "labels", discoveryv1.LabelManagedBy) == mirroringController {
			continue
		}
		for _, endpoint := range slice.Children("endpoints") {
			target, isServing := serving[endpoint.Text("targetRef", "name")]
			isOutdated := b.Pods.Known && endpoint.Text("targetRef", "kind") == "Pod" && (!isServing || target != number)
			// The API asks that an endpoint which does not say be taken for ready.
			if endpoint.Value("conditions", "ready") != false && !isOutdated {
				return true
			}
		}
	}
	return false
}

// numberIn returns the number that a slice's endpoints have for the port, if they have it at all.
func (p port) numberIn(slice view.Map) (number int64, listed bool) {
	if p.number == 0 {
		return 0, true
	}
	for _, entry := range slice.Children("ports") {
		if entry.Text("name") == p.name && protocolOf(entry) == p.protocol {
			return entry.Count("port"), true
		}
	}
	return 0, false
}

// servingPods gives, by its name, the number on which each ready pod takes a port's traffic.
func (b backends) servingPods(p port) map[string]int64 {
	serving := map[string]int64{}
	for _, pod := range b.activePods() {
		isReady := pod.Child("status").Condition("Ready").IsTrue() || b.publishesUnready && pod.Has("status", "podIP")
		if number, found := p.targetIn(pod); found && isReady {
			serving[pod.Text("metadata", "name")] = number
		}
	}
	return serving
}

// activePods leaves out those that have ended or are on their way out.
func (b backends) activePods() []view.Map {
	return b.Pods.Where(func(pod view.Map) bool { return b.selects(pod) && builtin.IsActive(pod) })
}

// unserved returns those of the ports that have no ready endpoint.
func (b backends) unserved(ports []port) []port {
	return slices.DeleteFunc(slices.Clone(ports), b.isServed)
}

// isLagging reports whether a port lacks an endpoint only because the slices have yet to list a pod that is ready.
func (b backends) isLagging(p port) bool { return len(b.servingPods(p)) > 0 }

// explain says why a port has no ready endpoint. It is empty if the pods could not be read.
func (b backends) explain(p port) string {
	pods := b.activePods()
	switch {
	case !b.HasSelector():
		return "it has no selector, so its endpoints are managed elsewhere"
	case !b.Pods.Known:
		return ""
	case len(pods) == 0:
		return fmt.Sprintf("no pod matches its selector %s", b.selector)
	case !slices.ContainsFunc(pods, func(pod view.Map) bool { return b.reaches(pod, p) }):
		return fmt.Sprintf("no pod that it selects has a %s port named %s%s", p.protocol, p.targetName, portNames(pods[0]))
	case b.isLagging(p):
		return "a pod is ready, and its EndpointSlices do not list it yet"
	}
	return fmt.Sprintf("no pod that matches its selector %s is ready", b.selector)
}

func portNames(pod view.Map) string {
	var names []string
	for _, declared := range containerPorts(pod) {
		names = append(names, declared.name)
	}
	if listed := view.Join(", ", names...); listed != "" {
		return " (there is " + listed + ")"
	}
	return ""
}
