package custom

import (
	"cmp"
	"slices"

	"kpatch.io/kpatch/internal/kinds/view"
	"kpatch.io/kpatch/internal/wait/readiness/verdict"
)

const gatewayGroup = "gateway.networking.k8s.io"

// judgeGatewayAPI judges the kinds of Gateway API, where only conditions name a generation and many are nested.
func judgeGatewayAPI(s verdict.Subject) (verdict.Verdict, bool) {
	kind := s.GroupKind()
	if kind.Group != gatewayGroup && kind.Group != "gateway.networking.x-k8s.io" {
		return verdict.Verdict{}, false
	}
	switch kind.Kind {
	case "GatewayClass":
		return worstOf(verdict.Readyf("accepted by its controller"), gatewayFaults(s, "", s.Status(), "Accepted")), true
	case "Gateway", "ListenerSet", "XListenerSet":
		return judgeListeners(s), true
	case "HTTPRoute", "GRPCRoute", "TLSRoute", "TCPRoute", "UDPRoute":
		return judgeRoute(s), true
	case "BackendTLSPolicy", "XBackendTrafficPolicy":
		if v, ok := byPolicyAncestors(s); ok {
			return v, true
		}
		return verdict.Progressingf("waiting for a Gateway to accept it"), true
	case "ReferenceGrant":
		return verdict.NothingToWaitFor(), true
	}
	return verdict.Verdict{}, false
}

func judgeListeners(s verdict.Subject) verdict.Verdict {
	faults := gatewayFaults(s, "", s.Status(), "Accepted", "Programmed")
	listeners, reports := s.Spec().Children("listeners"), s.Status().Children("listeners")
	for _, listener := range listeners {
		name := listener.Text("name")
		var report view.Map
		if i := slices.IndexFunc(reports, func(r view.Map) bool { return r.Text("name") == name }); i >= 0 {
			report = reports[i]
		}
		faults = append(faults, gatewayFaults(s, "listener "+name, report, "Accepted", "Programmed", "ResolvedRefs")...)
	}
	return worstOf(verdict.Readyf("accepted and programmed, with %d of %[1]d listeners", len(listeners)), faults)
}

// judgeRoute asks every parent in the spec, and so ignores what removed parents left in the status.
func judgeRoute(s verdict.Subject) verdict.Verdict {
	parents := s.Spec().Children("parentRefs")
	if len(parents) == 0 {
		return verdict.Readyf("it has no parent to wait for").WithNote("the route has no parentRefs, so it gets no traffic")
	}
	var faults []verdict.Verdict
	for _, entry := range parents {
		parent := parentOf(s, entry)
		// Each controller writes its own report on a parent.
		reports := slices.DeleteFunc(s.Status().Children("parents"), func(r view.Map) bool { return parentOf(s, r.Child("parentRef")) != parent })
		if len(reports) == 0 {
			faults = append(faults, verdict.Progressingf("waiting for %s to accept it", parent))
		}
		for _, report := range reports {
			faults = append(faults, gatewayFaults(s, parent.String(), report, "Accepted", "ResolvedRefs")...)
		}
	}
	return worstOf(verdict.Readyf("accepted by %d of %[1]d parents", len(parents)), faults)
}

// byPolicyAncestors reads the status that Gateway API lays down for policies, whichever project defines them.
func byPolicyAncestors(s verdict.Subject) (verdict.Verdict, bool) {
	reports := s.Status().Children("ancestors")
	var faults []verdict.Verdict
	for _, report := range reports {
		faults = append(faults, gatewayFaults(s, parentOf(s, report.Child("ancestorRef")).String(), report, "Accepted")...)
	}
	return worstOf(verdict.Readyf("accepted by %d of %[1]d ancestors", len(reports)), faults), len(reports) > 0
}

// gatewayParent is a ParentReference with its defaults filled in.
type gatewayParent struct {
	group, kind, namespace, name, section string
	port                                  int64
}

func parentOf(s verdict.Subject, reference view.Map) gatewayParent {
	group := gatewayGroup
	if reference.Has("group") {
		group = reference.Text("group")
	}
	return gatewayParent{
		group:     group,
		kind:      cmp.Or(reference.Text("kind"), "Gateway"),
		namespace: cmp.Or(reference.Text("namespace"), s.Object.GetNamespace()),
		name:      reference.Text("name"),
		section:   reference.Text("sectionName"),
		port:      reference.Count("port"),
	}
}

func (p gatewayParent) String() string {
	return p.kind + " " + view.Join(" section ", view.Join("/", p.namespace, p.name), p.section)
}

// gatewayFaults returns a verdict for each condition of a report that is missing, old or the wrong way round.
func gatewayFaults(s verdict.Subject, place string, report view.Map, required ...string) []verdict.Verdict {
	var faults []verdict.Verdict
	for _, name := range []string{"Accepted", "ResolvedRefs", "Programmed", "Conflicted", "PartiallyInvalid"} {
		c, needed := report.Condition(name), slices.Contains(required, name)
		old, isOld := s.Behind(c.Fields)
		wrong := !c.IsTrue()
		if name == "Conflicted" || name == "PartiallyInvalid" {
			wrong = c.IsTrue()
		}
		switch {
		case needed && !c.Exists():
			faults = append(faults, verdict.Progressingf("%s", view.Join(": ", place, "waiting for the condition "+name)))
		case needed && isOld:
			faults = append(faults, old)
		case c.Exists() && !isOld && wrong:
			faults = append(faults, gatewayFault(place, c))
		}
	}
	return faults
}

// gatewayFault fails at once where only a change to this object can help. Other objects may still be on their way.
func gatewayFault(place string, c view.Condition) verdict.Verdict {
	message := view.Clip(view.Join(": ", place, c.String()))
	switch {
	case c.Type == "PartiallyInvalid" || slices.Contains([]string{"UnsupportedValue", "IncompatibleFilters", "InvalidKind"}, c.Reason):
		return verdict.Failedf("%s", message)
	case c.Status == "Unknown" || c.Reason == "Pending" || c.Type == "Programmed" && !errorWords.in(c.Reason):
		return verdict.Progressingf("%s", message)
	}
	return verdict.Failingf(view.Join(": ", place, c.Type+"="+c.Status), "%s", message)
}

// worstOf returns the first of the gravest faults, or fine if there is none.
func worstOf(fine verdict.Verdict, faults []verdict.Verdict) verdict.Verdict {
	for _, grave := range []func(verdict.Verdict) bool{
		func(v verdict.Verdict) bool { return v.State == verdict.Failed },
		func(v verdict.Verdict) bool { return v.Obstacle != "" },
		func(verdict.Verdict) bool { return true },
	} {
		if i := slices.IndexFunc(faults, grave); i >= 0 {
			return faults[i]
		}
	}
	return fine
}
