package builtin

import (
	"time"

	"kpatch.io/kpatch/internal/wait/readiness/verdict"
)

// availabilityCheck is how long the aggregator gets to probe a changed APIService, whose status names no generation.
const availabilityCheck = 3 * time.Second

func judgeAPIService(s verdict.Subject) verdict.Verdict {
	c := s.Status().Condition("Available")
	switch {
	case !c.IsTrue():
		return verdict.Progressingf("not available yet").Because(c.Cause())
	case s.Changed("spec") && s.Inherited(c):
		return s.Settle(availabilityCheck, "waiting for the changed service to be probed", verdict.Readyf("available"))
	}
	return verdict.Readyf("available")
}
