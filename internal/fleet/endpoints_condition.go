package fleet

import (
	"slices"

	"kpatch.io/kpatch/internal/problem"
	"kpatch.io/kpatch/internal/wait/readiness/predicate"
)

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
