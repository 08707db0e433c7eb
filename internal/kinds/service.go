package kinds

import (
	"cmp"
	"slices"
)

func judgeService(s Subject) Verdict {
	v := nothingToWaitFor()
	switch s.spec().text("type") {
	case "ExternalName":
		return v
	case "LoadBalancer":
		v = judgeLoadBalancer(s)
	}
	switch {
	case len(s.spec().child("selector")) == 0:
		return v.withNote("the Service has no selector, so its endpoints are managed elsewhere")
	case v.State != Ready || !s.changed("spec", "selector"):
		return v
	case s.awaiting(s.Related.Pods):
		return progressing("looking for pods that match the new selector")
	case s.Related.Pods.Known && !slices.ContainsFunc(s.livePods(), isPodReady):
		return v.withNote("no ready pod matches the new selector %s", s.podSelector())
	}
	return v
}

func serviceNeeds(s Subject) Needs {
	return Needs{Selector: s.podSelector(), AnyPods: s.changed("spec", "selector") && s.podSelector() != ""}
}

func judgeLoadBalancer(s Subject) Verdict {
	if c := s.status().condition("LoadBalancerPortsError"); c.isTrue() {
		return progressing("the load balancer has a port error").blockedBy(c)
	}
	for _, entry := range s.status().children("loadBalancer", "ingress") {
		for _, port := range entry.children("ports") {
			if port.text("error") != "" {
				return failing("port error", "the load balancer reports %s on port %d", port.text("error"), port.count("port"))
			}
		}
	}
	return judgeAddress(s, "waiting for the load balancer's address")
}

// judgeAddress serves Services and Ingresses. Neither says which spec its status describes.
func judgeAddress(s Subject, waiting string) Verdict {
	entries := s.status().children("loadBalancer", "ingress")
	if len(entries) == 0 {
		return progressing("%s", waiting)
	}
	v := ready("has the address %s", cmp.Or(entries[0].text("ip"), entries[0].text("hostname"), "of its controller"))
	if s.changed("spec") && fieldsOf(s.Before).has("status", "loadBalancer", "ingress") {
		return v.withNote("the address is from before the patch, and does not prove that the change is in effect")
	}
	return v
}
