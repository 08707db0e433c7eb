package kinds

// judgeDisruptionBudget looks for SyncFailed first, because a failed sync does not advance observedGeneration.
func judgeDisruptionBudget(s Subject) Verdict {
	status := s.status()
	if c := status.condition("DisruptionAllowed"); c.isFalse() && c.Reason == "SyncFailed" {
		return progressing("the budget cannot be computed").blockedBy(c)
	}
	if v, isStale := s.unobserved(); isStale {
		return v
	}
	v := ready("%d of %s healthy", status.count("currentHealthy"), counted(status.count("expectedPods"), "pod"))
	if status.count("disruptionsAllowed") == 0 {
		return v.withNote("the budget allows no disruption now")
	}
	return v
}
