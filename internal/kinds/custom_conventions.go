package kinds

import (
	"slices"
)

// summaryConditions speak for the whole object. The first that is present decides.
var summaryConditions = []string{"Ready", "Available", "Succeeded", "Healthy", "Programmed", "Established", "Reconciled"}

// convention gives a verdict if the status has the kind of signal that it reads.
type convention func(Subject) (Verdict, bool)

// judgeByConventions judges a custom resource that no rule knows.
func judgeByConventions(s Subject) Verdict {
	if pause := pauseInSpec(s); pause != "" {
		return held("%s", pause)
	}
	if !hasCustomStatus(s) {
		return withoutStatus(s)
	}
	if old, isOld := s.customBehind(s.status()); isOld {
		return old
	}
	v := firstConvention(s, byAlarm, bySummary, byPolicyAncestors, byHealthOfParts, byPhase, byFlag, byOtherConditions, byErrorField, byReplicas)
	v.Message = clipSeen(v.Message)
	return v
}

func firstConvention(s Subject, conventions ...convention) Verdict {
	for _, read := range conventions {
		if v, ok := read(s); ok {
			return v
		}
	}
	v := unverified("%s", joinText(": ", "its status has no signal that kpatch knows", describeSignals(s.status()))).
		withNote("say what ready means with --for or --rules")
	if s.Applying && !s.raisedGeneration() {
		return v
	}
	return s.settle(reactionWait, "waiting for a signal in its status", v)
}

func pauseInSpec(s Subject) string {
	for _, key := range []string{"suspend", "suspended", "paused", "pause"} {
		if s.spec().flag(key) {
			return "spec." + key + " is true"
		}
	}
	return ""
}

func withoutStatus(s Subject) Verdict {
	switch {
	case !s.HasStatus:
		return nothingToWaitFor()
	case s.Local:
		// Only time can show that no status is coming, and a file has none.
		return progressing(noStatusYet)
	}
	return s.settle(firstStatusWait, noStatusYet, unverified("no controller wrote a status in %s", firstStatusWait))
}

// byAlarm reads the well-known conditions that overrule a good summary.
func byAlarm(s Subject) (Verdict, bool) {
	status := s.status()
	if c := status.condition("Stalled"); c.isTrue() {
		return s.ifFresh(c, failed("%s", c)), true
	}
	if c := status.condition("Reconciling"); c.isTrue() {
		return progressing("%s", c), true
	}
	for _, name := range []string{"Failed", "Degraded", "Error", "Invalid"} {
		if c := status.condition(name); c.isTrue() {
			return s.ifFresh(c, obstacleOf(c)), true
		}
	}
	if c := status.condition("NotReady"); c.isTrue() {
		return s.notYet(c), true
	}
	for _, name := range []string{"Synced", "Reconciled"} {
		if c := status.condition(name); c.isFalse() {
			return s.notYet(c), true
		}
	}
	if c := status.condition("Progressing"); c.isFalse() && c.Reason == "ProgressDeadlineExceeded" {
		return s.ifFresh(c, obstacleOf(c)), true
	}
	return Verdict{}, false
}

func bySummary(s Subject) (Verdict, bool) {
	for _, name := range summaryConditions {
		switch c := s.status().condition(name); {
		case !c.exists():
		case c.isTrue():
			return s.ifFresh(c, s.unlessContradicted(c)), true
		case c.isFalse() && name == "Succeeded":
			return s.ifFresh(c, failed("%s", c)), true
		default:
			return s.notYet(c), true
		}
	}
	return Verdict{}, false
}

// unlessContradicted checks a true summary against the phase. Any but Ready can stay true during a rollout, so it is checked for that too.
func (s Subject) unlessContradicted(summary condition) Verdict {
	if v, ok := byPhase(s); ok && v.State == Progressing {
		return progressing("%s=True, but %s", summary.Type, v.Message)
	}
	if summary.Type == "Ready" {
		return ready("Ready=True")
	}
	if c := s.status().condition("Progressing"); c.isTrue() && !finishedWords.in(c.Reason) {
		return progressing("%s", c)
	}
	if v, ok := byReplicas(s); ok && v.State == Progressing {
		return v
	}
	return ready("%s=True", summary.Type)
}

// byHealthOfParts comes before the phase, which tends to stay at Running while a part is down.
func byHealthOfParts(s Subject) (Verdict, bool) {
	// The parts of something that has run to its end are down for good.
	if slices.ContainsFunc(phasesOf(s.status()), func(p phase) bool { return endedWords.in(p.value) }) {
		return Verdict{}, false
	}
	if !slices.ContainsFunc(s.status().conditions(), func(c condition) bool {
		return isBadNews(c) && (errorWords.in(c.Type) || healthWords.in(c.Type))
	}) {
		return Verdict{}, false
	}
	return worstNews(s), true
}

func worstNews(s Subject) Verdict {
	var faults []Verdict
	for _, c := range s.status().conditions() {
		if isBadNews(c) {
			faults = append(faults, s.notYet(c))
		}
	}
	return worstOf(Verdict{}, faults)
}

func byOtherConditions(s Subject) (Verdict, bool) {
	conditions := s.status().conditions()
	for _, c := range conditions {
		if c.isTrue() && (c.Type == "Complete" || c.Type == "Completed") {
			return s.ifFresh(c, ready("%s=True", c.Type)), true
		}
	}
	if slices.ContainsFunc(conditions, isBadNews) {
		return worstNews(s), true
	}
	// One old condition among new ones may be a record of something that happened once.
	if len(conditions) > 0 && !namesGeneration(s) {
		return s.customBehind(conditions[0].fields)
	}
	return Verdict{}, false
}

func (s Subject) ifFresh(c condition, v Verdict) Verdict {
	if old, isOld := s.customBehind(c.fields); isOld {
		return old
	}
	return v
}

// notYet is the verdict on a condition that stands in the way. Only an error in its reason can fail the wait: its type is a guess.
func (s Subject) notYet(c condition) Verdict {
	if errorWords.in(c.Reason) || c.fields.text("severity") == "Error" {
		return s.ifFresh(c, obstacleOf(c))
	}
	return s.ifFresh(c, progressing("%s", c))
}

func obstacleOf(c condition) Verdict { return failing(c.Type+"="+c.Status, "%s", c) }
