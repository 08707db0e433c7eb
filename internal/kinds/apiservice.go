package kinds

import "time"

// availabilityCheck is how long the aggregator gets to probe a changed APIService, whose status names no generation.
const availabilityCheck = 3 * time.Second

func judgeAPIService(s Subject) Verdict {
	c := s.status().condition("Available")
	switch {
	case !c.isTrue():
		return progressing("%s", joinText(": ", "not available yet", c.cause()))
	case s.changed("spec") && s.inherited(c):
		return s.settle(availabilityCheck, "waiting for the changed service to be probed", ready("available"))
	}
	return ready("available")
}
