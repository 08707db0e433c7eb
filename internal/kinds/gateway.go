package kinds

import (
	"cmp"
	"slices"
)

const gatewayGroup = "gateway.networking.k8s.io"

// judgeGatewayAPI judges the kinds of Gateway API, where only conditions name a generation and many are nested.
func judgeGatewayAPI(s Subject) (Verdict, bool) {
	kind := s.groupKind()
	if kind.Group != gatewayGroup && kind.Group != "gateway.networking.x-k8s.io" {
		return Verdict{}, false
	}
	switch kind.Kind {
	case "GatewayClass":
		return worstOf(ready("accepted by its controller"), gatewayFaults(s, "", s.status(), "Accepted")), true
	case "Gateway", "ListenerSet", "XListenerSet":
		return judgeListeners(s), true
	case "HTTPRoute", "GRPCRoute", "TLSRoute", "TCPRoute", "UDPRoute":
		return judgeRoute(s), true
	case "BackendTLSPolicy", "XBackendTrafficPolicy":
		if v, ok := byPolicyAncestors(s); ok {
			return v, true
		}
		return progressing("waiting for a Gateway to accept it"), true
	case "ReferenceGrant":
		return nothingToWaitFor(), true
	}
	return Verdict{}, false
}

func judgeListeners(s Subject) Verdict {
	faults := gatewayFaults(s, "", s.status(), "Accepted", "Programmed")
	listeners, reports := s.spec().children("listeners"), s.status().children("listeners")
	for _, listener := range listeners {
		name := listener.text("name")
		var report fields
		if i := slices.IndexFunc(reports, func(r fields) bool { return r.text("name") == name }); i >= 0 {
			report = reports[i]
		}
		faults = append(faults, gatewayFaults(s, "listener "+name, report, "Accepted", "Programmed", "ResolvedRefs")...)
	}
	return worstOf(ready("accepted and programmed, with %d of %[1]d listeners", len(listeners)), faults)
}

// judgeRoute asks every parent in the spec, and so ignores what removed parents left in the status.
func judgeRoute(s Subject) Verdict {
	parents := s.spec().children("parentRefs")
	if len(parents) == 0 {
		return ready("it has no parent to wait for").withNote("the route has no parentRefs, so it gets no traffic")
	}
	var faults []Verdict
	for _, entry := range parents {
		parent := parentOf(s, entry)
		// Each controller writes its own report on a parent.
		reports := slices.DeleteFunc(s.status().children("parents"), func(r fields) bool { return parentOf(s, r.child("parentRef")) != parent })
		if len(reports) == 0 {
			faults = append(faults, progressing("waiting for %s to accept it", parent))
		}
		for _, report := range reports {
			faults = append(faults, gatewayFaults(s, parent.String(), report, "Accepted", "ResolvedRefs")...)
		}
	}
	return worstOf(ready("accepted by %d of %[1]d parents", len(parents)), faults)
}

// byPolicyAncestors reads the status that Gateway API lays down for policies, whichever project defines them.
func byPolicyAncestors(s Subject) (Verdict, bool) {
	reports := s.status().children("ancestors")
	var faults []Verdict
	for _, report := range reports {
		faults = append(faults, gatewayFaults(s, parentOf(s, report.child("ancestorRef")).String(), report, "Accepted")...)
	}
	return worstOf(ready("accepted by %d of %[1]d ancestors", len(reports)), faults), len(reports) > 0
}

// gatewayParent is a ParentReference with its defaults filled in.
type gatewayParent struct {
	group, kind, namespace, name, section string
	port                                  int64
}

func parentOf(s Subject, reference fields) gatewayParent {
	group := gatewayGroup
	if reference.has("group") {
		group = reference.text("group")
	}
	return gatewayParent{
		group:     group,
		kind:      cmp.Or(reference.text("kind"), "Gateway"),
		namespace: cmp.Or(reference.text("namespace"), s.Object.GetNamespace()),
		name:      reference.text("name"),
		section:   reference.text("sectionName"),
		port:      reference.count("port"),
	}
}

func (p gatewayParent) String() string {
	return p.kind + " " + joinText(" section ", joinText("/", p.namespace, p.name), p.section)
}

// gatewayFaults returns a verdict for each condition of a report that is missing, old or the wrong way round.
func gatewayFaults(s Subject, place string, report fields, required ...string) []Verdict {
	var faults []Verdict
	for _, name := range []string{"Accepted", "ResolvedRefs", "Programmed", "Conflicted", "PartiallyInvalid"} {
		c, needed := report.condition(name), slices.Contains(required, name)
		old, isOld := s.behind(c.fields)
		wrong := !c.isTrue()
		if name == "Conflicted" || name == "PartiallyInvalid" {
			wrong = c.isTrue()
		}
		switch {
		case needed && !c.exists():
			faults = append(faults, progressing("%s", joinText(": ", place, "waiting for the condition "+name)))
		case needed && isOld:
			faults = append(faults, old)
		case c.exists() && !isOld && wrong:
			faults = append(faults, gatewayFault(place, c))
		}
	}
	return faults
}

// gatewayFault fails at once where only a change to this object can help. Other objects may still be on their way.
func gatewayFault(place string, c condition) Verdict {
	message := clipSeen(joinText(": ", place, c.String()))
	switch {
	case c.Type == "PartiallyInvalid" || slices.Contains([]string{"UnsupportedValue", "IncompatibleFilters", "InvalidKind"}, c.Reason):
		return failed("%s", message)
	case c.Status == "Unknown" || c.Reason == "Pending" || c.Type == "Programmed" && !errorWords.in(c.Reason):
		return progressing("%s", message)
	}
	return failing(joinText(": ", place, c.Type+"="+c.Status), "%s", message)
}

// worstOf returns the first of the gravest faults, or fine if there is none.
func worstOf(fine Verdict, faults []Verdict) Verdict {
	for _, grave := range []func(Verdict) bool{
		func(v Verdict) bool { return v.State == Failed },
		func(v Verdict) bool { return v.Obstacle != "" },
		func(Verdict) bool { return true },
	} {
		if i := slices.IndexFunc(faults, grave); i >= 0 {
			return faults[i]
		}
	}
	return fine
}
