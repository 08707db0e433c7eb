// Package endpoints says whether a Service has ready endpoints, and which changes could take them away.
package endpoints

import (
	"cmp"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"kpatch.io/kpatch/internal/kinds/view"
	"kpatch.io/kpatch/internal/wait/readiness/verdict"
)

// Service is the part of a Service that decides its endpoints.
type Service struct {
	Name string
	// selector is empty if the endpoints are managed elsewhere, or if the Service is only a DNS alias.
	selector labels.Set
	ports    []port
	// publishesUnready says that a pod counts as ready as soon as it has an address.
	publishesUnready bool
}

// port is one port of a Service. A headless Service may list none, and then has the zero port, which every pod serves.
type port struct {
	name, protocol string
	number         int64
	// The target is a container's port, by its name or else by its number.
	targetName   string
	targetNumber int64
}

// IsService reports whether an object, which may be nil, is a Service.
func IsService(obj *unstructured.Unstructured) bool {
	return obj != nil && obj.GetAPIVersion() == "v1" && obj.GetKind() == "Service"
}

// ServiceOf reads a Service.
func ServiceOf(obj *unstructured.Unstructured) Service {
	spec := view.Of(obj).Child("spec")
	s := Service{Name: obj.GetName(), publishesUnready: spec.Flag("publishNotReadyAddresses")}
	if spec.Text("type") != "ExternalName" {
		s.selector, _, _ = unstructured.NestedStringMap(spec, "selector")
	}
	for _, entry := range spec.Children("ports") {
		p := port{name: entry.Text("name"), protocol: protocolOf(entry), number: entry.Count("port"), targetName: entry.Text("targetPort")}
		if p.targetName == "" {
			p.targetNumber = cmp.Or(entry.Count("targetPort"), p.number)
		}
		s.ports = append(s.ports, p)
	}
	if len(s.ports) == 0 {
		s.ports = []port{{}}
	}
	return s
}

func protocolOf(entry view.Map) string { return cmp.Or(entry.Text("protocol"), "TCP") }

// String is how a record spells the port.
func (p port) String() string {
	if p.number == 0 {
		return "*"
	}
	return fmt.Sprintf("%d/%s", p.number, p.protocol)
}

// among returns those of the Service's ports that a record lists.
func (s Service) among(spelt []string) []port {
	return slices.DeleteFunc(slices.Clone(s.ports), func(p port) bool { return !slices.Contains(spelt, p.String()) })
}

// selects takes a pod or a pod template, as the other functions do.
func (s Service) selects(pod view.Map) bool {
	for key, value := range s.selector {
		if pod.Value("metadata", "labels", key) != value {
			return false
		}
	}
	return len(s.selector) > 0
}

// targetIn returns the number that the port has in a pod. A name must be declared, and a number need not be.
func (p port) targetIn(pod view.Map) (number int64, found bool) {
	if p.targetName == "" {
		return p.targetNumber, true
	}
	return p.declaredIn(pod)
}

func (p port) declaredIn(pod view.Map) (number int64, found bool) {
	for _, declared := range containerPorts(pod) {
		isTarget := p.targetName != "" && declared.name == p.targetName || declared.number == p.targetNumber
		if isTarget && declared.protocol == p.protocol {
			return declared.number, true
		}
	}
	return 0, false
}

func containerPorts(pod view.Map) []port {
	var ports []port
	for _, container := range slices.Concat(pod.Children("spec", "containers"), pod.Children("spec", "initContainers")) {
		for _, entry := range container.Children("ports") {
			ports = append(ports, port{name: entry.Text("name"), protocol: protocolOf(entry), number: entry.Count("containerPort")})
		}
	}
	return ports
}

// reaches reports whether a pod becomes an endpoint on a port, once it is ready.
func (s Service) reaches(pod view.Map, p port) bool {
	_, found := p.targetIn(pod)
	return found && s.selects(pod)
}

// Reaches reports whether a workload's pods become endpoints on all those of the ports that the Service has.
func (s Service) Reaches(workload *unstructured.Unstructured, ports []string) bool {
	template := servingTemplate(workload)
	return s.selects(template) && !slices.ContainsFunc(s.among(ports), func(p port) bool { return !s.reaches(template, p) })
}

// servingTemplate is nil for an object with no pods, or with pods that run to their end.
func servingTemplate(obj *unstructured.Unstructured) view.Map {
	if obj.GroupVersionKind().Group == "batch" {
		return nil
	}
	return verdict.PodTemplateOf(obj)
}

// Slices is the set of the Service's EndpointSlices.
func (s Service) Slices() verdict.Set { return slicesOf(s.Name) }

func slicesOf(service string) verdict.Set {
	return verdict.Set{APIVersion: "discovery.k8s.io/v1", Kind: "EndpointSlice", Service: service}
}

// Pods is the set of the pods that the Service selects.
func (s Service) Pods() verdict.Set {
	return verdict.Set{APIVersion: "v1", Kind: "Pod", Selector: s.selector.String()}
}

// HasSelector reports whether the Service's endpoints follow from its pods.
func (s Service) HasSelector() bool { return len(s.selector) > 0 }
