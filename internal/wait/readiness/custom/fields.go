package custom

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"kpatch.io/kpatch/internal/kinds/view"
	"kpatch.io/kpatch/internal/wait/readiness/verdict"
)

// phase is a word in a status that sums it up, such as status.phase.
type phase struct{ key, value string }

// phasesOf returns the usual keys, or if there are none, those that are named like them.
func phasesOf(status view.Map) []phase {
	if usual := phasesAt(status, []string{"phase", "state", "status", "health"}); len(usual) > 0 {
		return usual
	}
	return phasesAt(status, slices.DeleteFunc(slices.Sorted(maps.Keys(status)), func(key string) bool {
		return !phaseKeyWords.ends(key) || pastWords.in(key)
	}))
}

func phasesAt(status view.Map, keys []string) []phase {
	var phases []phase
	for _, key := range keys {
		if value := status.Text(key); value != "" {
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
func byPhase(s verdict.Subject) (verdict.Verdict, bool) {
	phases := phasesOf(s.Status())
	some := func(test func(string) bool) bool {
		return slices.ContainsFunc(phases, func(p phase) bool { return test(p.value) })
	}
	seen := describePhases(phases)
	detailed := view.Join(": ", seen, s.Status().Text("message"))
	switch {
	case some(errorWords.in):
		return verdict.Failingf("phase reports an error", "%s", detailed), true
	case some(busyWords.in) || some(unwellWords.in):
		return verdict.Progressingf("%s", detailed), true
	case some(restingWords.is):
		return verdict.Heldf("%s", seen), true
	case len(phases) == 0 || some(func(value string) bool { return !goodWords.is(value) }):
		return verdict.Verdict{}, false
	}
	if v, ok := byReplicas(s); ok && v.State == verdict.Progressing && !some(endedWords.in) {
		return v, true
	}
	return verdict.Readyf("%s", seen), true
}

// byFlag reads booleans in the status. Any achievement that is false holds the object back, but only a summary makes it ready.
func byFlag(s verdict.Subject) (verdict.Verdict, bool) {
	status := s.Status()
	for _, key := range []string{"ready", "healthy"} {
		if status.Flag(key) {
			return verdict.Readyf("status.%s is true", key), true
		} else if status.Value(key) == false {
			return notAchieved(s, key), true
		}
	}
	for _, key := range slices.Sorted(maps.Keys(status)) {
		if status.Value(key) == false && achievedWords.is(key) {
			return notAchieved(s, key), true
		}
	}
	return verdict.Verdict{}, false
}

func notAchieved(s verdict.Subject, flag string) verdict.Verdict {
	if v, ok := byErrorField(s); ok {
		return v
	}
	return verdict.Progressingf("status.%s is false", flag).Because(s.Status().Text("message"))
}

func byErrorField(s verdict.Subject) (verdict.Verdict, bool) {
	key, message := errorField(s.Status())
	return verdict.Failingf("status."+key+" is set", "status.%s: %s", key, message), message != ""
}

func errorField(status view.Map) (key, message string) {
	for _, key := range []string{"error", "errorMessage", "failureMessage", "failureReason"} {
		if message := cmp.Or(status.Text(key), status.Text(key, "message")); message != "" {
			return key, message
		}
	}
	return "", ""
}

// byReplicas reads the counters that custom workloads borrow from Deployments. An absent one may not be part of the API.
func byReplicas(s verdict.Subject) (verdict.Verdict, bool) {
	status := s.Status()
	want, known := s.Spec().Number("replicas")
	if !known {
		want, known = status.Number("replicas")
	}
	if !known || !status.Has("readyReplicas") && !status.Has("availableReplicas") {
		return verdict.Verdict{}, false
	}
	for _, adjective := range []string{"updated", "ready", "available"} {
		if have, counted := status.Number(adjective + "Replicas"); counted && have < want {
			return verdict.Progressingf("%d of %d replicas %s", have, want, adjective).WithProgress(have, want), true
		}
	}
	return verdict.Readyf("%d of %d replicas ready", want, want).WithProgress(want, want), true
}
