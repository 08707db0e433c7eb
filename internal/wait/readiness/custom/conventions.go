package custom

import (
	"slices"

	"kpatch.io/kpatch/internal/kinds/view"
	"kpatch.io/kpatch/internal/wait/readiness/verdict"
)

// summaryConditions speak for the whole object. The first that is present decides.
var summaryConditions = []string{"Ready", "Available", "Succeeded", "Healthy", "Programmed", "Established", "Reconciled"}

// convention gives a verdict if the status has the kind of signal that it reads.
type convention func(verdict.Subject) (verdict.Verdict, bool)

// judgeByConventions judges a custom resource that no rule knows.
func judgeByConventions(s verdict.Subject) verdict.Verdict {
	if pause := pauseInSpec(s); pause != "" {
		return verdict.Heldf("%s", pause)
	}
	if !hasCustomStatus(s) {
		return withoutStatus(s)
	}
	if old, isOld := behind(s, s.Status()); isOld {
		return judgeOldStatus(s, old)
	}
	v := firstConvention(s, byAlarm, bySummary, byPolicyAncestors, byHealthOfParts, byPhase, byFlag, byOtherConditions, byErrorField, byReplicas, byColumns)
	v.Message = view.Clip(v.Message)
	return v
}

// judgeOldStatus trusts the well-known conditions that name this generation, and nothing else in the status.
func judgeOldStatus(s verdict.Subject, old verdict.Verdict) verdict.Verdict {
	if namesGeneration(s) {
		for _, read := range []convention{byAlarm, bySummary} {
			if v, ok := read(withCurrentConditions(s)); ok && !v.Stale {
				v.Message = view.Clip(v.Message)
				return v
			}
		}
	}
	return withNewRemarks(s, old)
}

func firstConvention(s verdict.Subject, conventions ...convention) verdict.Verdict {
	for _, read := range conventions {
		if v, ok := read(s); ok {
			return v
		}
	}
	v := verdict.Unverifiedf("its status has no signal that kpatch knows").Because(describeSignals(s.Status())).
		WithNote("say what ready means with --for or --rules")
	if s.Applying && !s.RaisedGeneration() {
		return v
	}
	return s.Settle(reactionWait, "waiting for a signal in its status", v)
}

func pauseInSpec(s verdict.Subject) string {
	for _, key := range []string{"suspend", "suspended", "paused", "pause"} {
		if s.Spec().Flag(key) {
			return "spec." + key + " is true"
		}
	}
	return ""
}

func withoutStatus(s verdict.Subject) verdict.Verdict {
	switch {
	case !s.HasStatus:
		return verdict.NothingToWaitFor()
	case s.Local:
		// Only time can show that no status is coming, and a file has none.
		return verdict.Progressingf(noStatusYet)
	}
	return s.Settle(firstStatusWait, noStatusYet, verdict.Unverifiedf("no controller wrote a status in %s", firstStatusWait))
}

// byAlarm reads the well-known conditions that overrule a good summary.
func byAlarm(s verdict.Subject) (verdict.Verdict, bool) {
	status := s.Status()
	if c := status.Condition("Stalled"); c.IsTrue() {
		return ifFresh(s, c, verdict.Failedf("%s", c)), true
	}
	if c := status.Condition("Reconciling"); c.IsTrue() {
		// A controller that retries after an error is still reconciling, and the summary has the error.
		if v, ok := bySummary(s); ok && v.Obstacle != "" {
			return v, true
		}
		return verdict.Progressingf("%s", c), true
	}
	for _, name := range []string{"Failed", "Degraded", "Error", "Invalid"} {
		if c := status.Condition(name); c.IsTrue() {
			return obstacleOf(s, c), true
		}
	}
	if c := status.Condition("NotReady"); c.IsTrue() {
		return notYet(s, c), true
	}
	for _, name := range []string{"Synced", "Reconciled"} {
		if c := status.Condition(name); c.IsFalse() {
			return notYet(s, c), true
		}
	}
	if c := status.Condition("Progressing"); c.IsFalse() && c.Reason == "ProgressDeadlineExceeded" {
		return obstacleOf(s, c), true
	}
	return verdict.Verdict{}, false
}

func bySummary(s verdict.Subject) (verdict.Verdict, bool) {
	for _, name := range summaryConditions {
		switch c := s.Status().Condition(name); {
		case !c.Exists():
		case c.IsTrue():
			return ifFresh(s, c, unlessContradicted(s, c)), true
		case c.IsFalse() && name == "Succeeded":
			return ifFresh(s, c, verdict.Failedf("%s", c)), true
		default:
			return notYet(s, c), true
		}
	}
	return verdict.Verdict{}, false
}

// unlessContradicted checks a true summary against the phase. Any but Ready can stay true during a rollout, so it is checked for that too.
func unlessContradicted(s verdict.Subject, summary view.Condition) verdict.Verdict {
	if v, ok := byPhase(s); ok && v.State == verdict.Progressing {
		return verdict.Progressingf("%s=True, but %s", summary.Type, v.Message)
	}
	if summary.Type == "Ready" {
		return verdict.Readyf("Ready=True")
	}
	if c := s.Status().Condition("Progressing"); c.IsTrue() && !finishedWords.in(c.Reason) {
		return verdict.Progressingf("%s", c)
	}
	if v, ok := byReplicas(s); ok && v.State == verdict.Progressing {
		return v
	}
	return verdict.Readyf("%s=True", summary.Type)
}

// byHealthOfParts comes before the phase, which tends to stay at Running while a part is down.
func byHealthOfParts(s verdict.Subject) (verdict.Verdict, bool) {
	// The parts of something that has run to its end are down for good.
	if slices.ContainsFunc(phasesOf(s.Status()), func(p phase) bool { return endedWords.in(p.value) }) {
		return verdict.Verdict{}, false
	}
	if !slices.ContainsFunc(s.Status().Conditions(), func(c view.Condition) bool {
		return isBadCondition(c) && (errorWords.in(c.Type) || healthWords.in(c.Type))
	}) {
		return verdict.Verdict{}, false
	}
	return worstBadCondition(s), true
}

func worstBadCondition(s verdict.Subject) verdict.Verdict {
	var faults []verdict.Verdict
	for _, c := range s.Status().Conditions() {
		if isBadCondition(c) {
			faults = append(faults, notYet(s, c))
		}
	}
	return worstOf(verdict.Verdict{}, faults)
}

func byOtherConditions(s verdict.Subject) (verdict.Verdict, bool) {
	conditions := s.Status().Conditions()
	for _, c := range conditions {
		if c.IsTrue() && (c.Type == "Complete" || c.Type == "Completed") {
			return ifFresh(s, c, verdict.Readyf("%s=True", c.Type)), true
		}
	}
	if slices.ContainsFunc(conditions, isBadCondition) {
		return worstBadCondition(s), true
	}
	// One old condition among new ones may be a record of something that happened once.
	if len(conditions) > 0 && !namesGeneration(s) {
		return behind(s, conditions[0].Fields)
	}
	return verdict.Verdict{}, false
}

// ifFresh returns v, or the stale verdict if the condition is about an earlier generation.
func ifFresh(s verdict.Subject, c view.Condition, v verdict.Verdict) verdict.Verdict {
	if old, isOld := behind(s, c.Fields); isOld {
		return old
	}
	return v
}

// notYet is the verdict on a condition that stands in the way. Only an error in its reason can fail the wait: its type is a guess.
func notYet(s verdict.Subject, c view.Condition) verdict.Verdict {
	if errorWords.in(c.Reason) || c.Fields.Text("severity") == "Error" {
		return obstacleOf(s, c)
	}
	return ifFresh(s, c, verdict.Progressingf("%s", c))
}

// obstacleOf is the verdict on a condition that fails the wait if it lasts.
func obstacleOf(s verdict.Subject, c view.Condition) verdict.Verdict {
	return ifFresh(s, c, verdict.Failingf(c.Type+"="+c.Status, "%s", c))
}
