package kinds

import (
	"maps"
	"slices"
	"strings"
)

// phase is a word in a status that sums it up, such as status.phase.
type phase struct{ key, value string }

// phasesOf returns the usual keys, or if there are none, those that are named like them.
func phasesOf(status fields) []phase {
	if usual := phasesAt(status, []string{"phase", "state", "status", "health", "currentState", "currentStatus", "overallStatus"}); len(usual) > 0 {
		return usual
	}
	return phasesAt(status, slices.DeleteFunc(slices.Sorted(maps.Keys(status)), func(key string) bool {
		return !phaseKeyWords.ends(key) || pastWords.in(key)
	}))
}

func phasesAt(status fields, keys []string) []phase {
	var phases []phase
	for _, key := range keys {
		if value := status.text(key); value != "" {
			phases = append(phases, phase{key, value})
		}
	}
	return phases
}

func describePhases(phases []phase) string {
	texts := make([]string, len(phases))
	for i, p := range phases {
		texts[i] = p.key + " is " + p.value
	}
	return strings.Join(texts, ", ")
}

// byPhase goes by the worst phase. It is ready only if every one is a known good word.
func byPhase(s Subject) (Verdict, bool) {
	phases := phasesOf(s.status())
	some := func(test func(string) bool) bool {
		return slices.ContainsFunc(phases, func(p phase) bool { return test(p.value) })
	}
	seen := describePhases(phases)
	detailed := joinText(": ", seen, s.status().text("message"))
	switch {
	case some(errorWords.in):
		return failing("phase reports an error", "%s", detailed), true
	case some(busyWords.in) || some(unwellWords.in):
		return progressing("%s", detailed), true
	case some(restingWords.is):
		return held("%s", seen), true
	case len(phases) == 0 || some(func(value string) bool { return !goodWords.is(value) }):
		return Verdict{}, false
	}
	if v, ok := byReplicas(s); ok && v.State == Progressing && !some(endedWords.in) {
		return v, true
	}
	return ready("%s", seen), true
}

func byFlag(s Subject) (Verdict, bool) {
	for _, key := range []string{"ready", "readyToUse", "healthy"} {
		flag, ok := s.status().value(key).(bool)
		if !ok {
			continue
		}
		if flag {
			return ready("status.%s is true", key), true
		}
		if v, ok := byErrorField(s); ok {
			return v, true
		}
		return progressing("status.%s is false", key), true
	}
	return Verdict{}, false
}

func byErrorField(s Subject) (Verdict, bool) {
	status := s.status()
	for _, key := range []string{"error", "errorMessage", "errMsg", "failureMessage", "failureReason"} {
		if message := joinText("", status.text(key), status.text(key, "message")); message != "" {
			return failing("status."+key+" is set", "status.%s: %s", key, message), true
		}
	}
	return Verdict{}, false
}

// byReplicas reads the counters that custom workloads borrow from Deployments. An absent one may not be part of the API.
func byReplicas(s Subject) (Verdict, bool) {
	status := s.status()
	want, known := s.spec().number("replicas")
	if !known {
		want, known = status.number("replicas")
	}
	if !known || !status.has("readyReplicas") && !status.has("availableReplicas") {
		return Verdict{}, false
	}
	for _, adjective := range []string{"updated", "ready", "available"} {
		if have, counted := status.number(adjective + "Replicas"); counted && have < want {
			return progressing("%d of %d replicas %s", have, want, adjective).withProgress(have, want), true
		}
	}
	return ready("%d of %d replicas ready", want, want).withProgress(want, want), true
}
