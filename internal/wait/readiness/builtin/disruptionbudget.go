package builtin

import (
	"kpatch.io/kpatch/internal/kinds/view"
	"kpatch.io/kpatch/internal/wait/readiness/verdict"
)

// judgeDisruptionBudget looks for SyncFailed first, because a failed sync does not advance observedGeneration.
func judgeDisruptionBudget(s verdict.Subject) verdict.Verdict {
	status := s.Status()
	if c := status.Condition("DisruptionAllowed"); c.IsFalse() && c.Reason == "SyncFailed" {
		return blockedBy(verdict.Progressingf("the budget cannot be computed"), c)
	}
	if v, isStale := s.Unobserved(); isStale {
		return v
	}
	v := verdict.Readyf("%d of %s healthy", status.Count("currentHealthy"), view.Counted(status.Count("expectedPods"), "pod"))
	if status.Count("disruptionsAllowed") == 0 {
		return v.WithNote("the budget allows no disruption now")
	}
	return v
}
