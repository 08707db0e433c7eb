package builtin

import (
	"cmp"
	"slices"

	"kpatch.io/kpatch/internal/kinds/view"
	"kpatch.io/kpatch/internal/wait/readiness/verdict"
)

func judgeService(s verdict.Subject) verdict.Verdict {
	v := verdict.NothingToWaitFor()
	switch s.Spec().Text("type") {
	case "ExternalName":
		return v
	case "LoadBalancer":
		v = judgeLoadBalancer(s)
	}
	switch {
	case len(s.Spec().Child("selector")) == 0:
		return v.WithNote("the Service has no selector, so its endpoints are managed elsewhere")
	case v.State != verdict.Ready || !s.Changed("spec", "selector"):
		return v
	case s.Awaiting(s.Related.Pods):
		v.Reading = "the pods that match the new selector"
	case s.Related.Pods.Known && !slices.ContainsFunc(livePods(s), isPodReady):
		return v.WithNote("no ready pod matches the new selector %s", PodSelector(s))
	}
	return v
}

func serviceNeeds(s verdict.Subject) verdict.Needs {
	return verdict.Needs{AnyPods: s.Changed("spec", "selector") && PodSelector(s) != ""}
}

func judgeLoadBalancer(s verdict.Subject) verdict.Verdict {
	if c := s.Status().Condition("LoadBalancerPortsError"); c.IsTrue() {
		return blockedBy(verdict.Progressingf("the load balancer has a port error"), c)
	}
	for _, entry := range s.Status().Children("loadBalancer", "ingress") {
		for _, port := range entry.Children("ports") {
			if port.Text("error") != "" {
				return verdict.Failingf("port error", "the load balancer reports %s on port %d", port.Text("error"), port.Count("port"))
			}
		}
	}
	return judgeAddress(s, "waiting for the load balancer's address")
}

// judgeAddress serves Services and Ingresses. Neither says which spec its status describes.
func judgeAddress(s verdict.Subject, waiting string) verdict.Verdict {
	entries := s.Status().Children("loadBalancer", "ingress")
	if len(entries) == 0 {
		return verdict.Progressingf("%s", waiting)
	}
	v := verdict.Readyf("has the address %s", cmp.Or(entries[0].Text("ip"), entries[0].Text("hostname"), "of its controller"))
	if s.Changed("spec") && view.Of(s.Before).Has("status", "loadBalancer", "ingress") {
		return v.WithNote("the address is from before the patch, and does not prove that the change is in effect")
	}
	return v
}
