package fleet

import (
	"slices"

	"kpatch.io/kpatch/internal/apply/undo"
	"kpatch.io/kpatch/internal/problem"
	"kpatch.io/kpatch/internal/wait/readiness/builtin"
	"kpatch.io/kpatch/internal/wait/readiness/endpoints"
	"kpatch.io/kpatch/internal/wait/readiness/predicate"
)

// assignEndpoints hands the ports that some targets have put at risk to the waits that answer for them, which may come in a later batch.
func assignEndpoints(awaited []*target) {
	for _, t := range where(awaited, func(t *target) bool { return t.terms.Applying && t.wantsEndpointsKept() }) {
		for _, record := range appliedRecords(t.plan) {
			for service, ports := range record.Endpoints {
				goal := &t.answererFor(service, ports).terms.Endpoints
				goal.Keep = undo.Endpoints{service: ports}.With(goal.Keep)
			}
		}
	}
}

func (t *target) wantsEndpointsKept() bool { return t.wantsWait() && t.answersForEndpoints() }

// answererFor returns the target whose wait checks the ports that this one has put at risk. When a Service and a workload
// move together, the Service may have no endpoints until the last of them is done, however long that takes. So the last one checks.
func (t *target) answererFor(name string, ports []string) *target {
	service := t.serviceTarget(name)
	if service == nil {
		return t
	}
	final := endpoints.ServiceOf(service.planned())
	backends := where(t.neighbours(), func(other *target) bool {
		return other.batch >= t.batch && other.wantsEndpointsKept() && final.Reaches(other.planned(), ports)
	})
	if running := where(backends, func(other *target) bool { return !builtin.WantsNoPods(other.planned()) }); len(running) > 0 {
		backends = running
	}
	switch {
	case len(backends) == 0:
		return t
	case service.batch > backends[0].batch && service.wantsEndpointsKept():
		return service
	}
	return backends[0]
}

// conditionsOn returns the conditions that hold for a target. In a run of several kinds, endpoints is about the Services alone.
func conditionsOn(t *target, conditions []predicate.Predicate) []predicate.Predicate {
	return where(conditions, func(p predicate.Predicate) bool { return !p.IsEndpoints() || t.isService() })
}

func (t *target) isService() bool { return t.ref.APIVersion == "v1" && t.ref.Kind == "Service" }

// checkEndpointsCondition refuses the condition endpoints where it would be about nothing, and so could only mislead.
func checkEndpointsCondition(c *Cluster) {
	asks := func(conditions []predicate.Predicate) bool {
		return slices.ContainsFunc(conditions, predicate.Predicate.IsEndpoints)
	}
	isForOthers := asks(c.run.job.Flags.For) && slices.ContainsFunc(c.targets, (*target).isService)
	for _, e := range c.entries {
		switch {
		case e.target == nil:
		case asks(e.settings.FailOn):
			e.err = problem.At(e.source.At, problem.Invalid, "endpoints is a condition to wait for, not one to fail on; pass --for endpoints")
		case asks(e.settings.For) && !e.target.isService() && !isForOthers:
			e.err = problem.At(e.source.At, problem.Invalid, "only a Service has endpoints to wait for; name the Service, as in svc/web, or leave the condition out")
		}
	}
}
