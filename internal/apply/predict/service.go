package predict

import (
	"slices"

	"kpatch.io/kpatch/internal/kinds/view"
	"kpatch.io/kpatch/internal/kube/fields"
)

// typeDependent has the fields of a Service's spec that only some Services need.
var typeDependent = []struct {
	names    []string
	isNeeded func(spec view.Map) bool
	// defaults is empty for what the server allocates, and then keeps for as long as it is needed.
	defaults string
}{
	{[]string{"clusterIP", "clusterIPs", "ipFamilies", "ipFamilyPolicy"}, hasClusterIP, ""},
	{[]string{"internalTrafficPolicy"}, hasClusterIP, `{"internalTrafficPolicy": "Cluster"}`},
	{[]string{"externalTrafficPolicy"}, isExternal, `{"externalTrafficPolicy": "Cluster"}`},
	{[]string{"allocateLoadBalancerNodePorts", "loadBalancerClass"}, isLoadBalancer, `{"allocateLoadBalancerNodePorts": true}`},
	{[]string{"healthCheckNodePort"}, func(spec view.Map) bool { return isLoadBalancer(spec) && spec.Text("externalTrafficPolicy") == "Local" }, ""},
}

func hasClusterIP(spec view.Map) bool   { return spec.Text("type") != "ExternalName" }
func isLoadBalancer(spec view.Map) bool { return spec.Text("type") == "LoadBalancer" }
func hasNodePorts(spec view.Map) bool   { return spec.Text("type") == "NodePort" || isLoadBalancer(spec) }
func isExternal(spec view.Map) bool {
	return hasNodePorts(spec) || hasClusterIP(spec) && spec.Has("externalIPs")
}

// completeService adds to a Service's spec what its type needs, and drops what only its earlier type needed.
func completeService(spec, live view.Map) {
	if spec.Text("sessionAffinity") == "None" {
		delete(spec, "sessionAffinityConfig")
	} else {
		fill(spec, `{"sessionAffinityConfig": {}}`)
	}
	for _, group := range typeDependent {
		isNeeded := group.isNeeded(spec)
		if isNeeded && group.defaults != "" {
			fill(spec, group.defaults)
			continue
		}
		for _, name := range group.names {
			keepWhileNeeded(spec, live, name, isNeeded)
		}
	}
	ports := spec.Children("ports")
	for _, earlier := range live.Children("ports") {
		isTaken := slices.ContainsFunc(ports, func(port view.Map) bool { return port.Count("nodePort") == earlier.Count("nodePort") })
		for _, port := range ports {
			if !hasNodePorts(spec) || !isTaken && port.Text("name") == earlier.Text("name") {
				keepWhileNeeded(port, earlier, "nodePort", hasNodePorts(spec))
			}
		}
	}
}

// keepWhileNeeded leaves alone a value that the write itself gives, as the server does.
func keepWhileNeeded(content, live view.Map, name string, isNeeded bool) {
	switch {
	case isNeeded && !content.Has(name) && live.Has(name):
		content[name] = live[name]
	case !isNeeded && fields.Equal(content[name], live[name]):
		delete(content, name)
	}
}
