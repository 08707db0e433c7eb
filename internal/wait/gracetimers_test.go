package wait

import (
	"strings"
	"testing"
	"time"

	"kpatch.io/kpatch/internal/wait/readiness/verdict"
)

func TestGraceTimers(t *testing.T) {
	inPod := func(uid, cause, reason string, severity verdict.Severity) verdict.Verdict {
		problem := verdict.PodProblem{PodUID: uid, Cause: cause, Reason: reason, Severity: severity, Vague: reason == "BackOff"}
		return verdict.Verdict{Pods: []verdict.PodProblem{problem}}
	}
	var (
		fine      = verdict.Verdict{}
		quota     = verdict.Verdict{Obstacle: "quota"}
		invalid   = inPod("a", "name", "Invalid", verdict.Fatal)
		notFound  = inPod("a", "pull", "NotFound", verdict.Lasting)
		otherPod  = inPod("b", "pull", "NotFound", verdict.Lasting)
		limited   = inPod("a", "pull", "Limited", verdict.Passing)
		backOff   = inPod("a", "pull", "BackOff", verdict.Lasting)
		crashed   = inPod("a", "crash", "Crashed", verdict.Lasting)
		restarted = inPod("a", "crash", "Restarted", verdict.Passing)
	)
	// The steps are 25 seconds apart, so the fourth is past the grace. Only the last may fail.
	for name, c := range map[string]struct {
		steps      []verdict.Verdict
		want       string
		ignorePods bool
	}{
		"fatal at once":              {steps: []verdict.Verdict{invalid}, want: "Invalid"},
		"alternating states":         {steps: []verdict.Verdict{notFound, backOff, notFound, backOff}, want: "NotFound (did not recover"},
		"a back-off keeps its cause": {steps: []verdict.Verdict{limited, backOff, backOff, backOff, backOff}},
		"recovers in time":           {steps: []verdict.Verdict{notFound, backOff, notFound, fine}},
		"each pod has its own grace": {steps: []verdict.Verdict{notFound, notFound, otherPod, otherPod}},
		"briefly up between crashes": {steps: []verdict.Verdict{crashed, fine, restarted, crashed}, want: "Crashed"},
		"the last restart may work":  {steps: []verdict.Verdict{crashed, restarted, restarted, restarted}},
		"a crash long ago":           {steps: []verdict.Verdict{crashed, fine, fine, fine, fine, crashed}},
		"an obstacle":                {steps: []verdict.Verdict{quota, quota, quota, quota}, want: "grace of 1m0s"},
		"an obstacle with a break":   {steps: []verdict.Verdict{quota, fine, quota, quota}},
		"without fail-fast":          {steps: []verdict.Verdict{invalid, crashed, crashed, crashed, crashed}, ignorePods: true},
	} {
		p, now := graceTimers{grace: time.Minute, podsCanFail: !c.ignorePods}, time.Unix(1, 0)
		for i, v := range c.steps {
			v.Pods = p.observe(v, now)
			got, overdue := p.overdue(v, now)
			if want := c.want != "" && i == len(c.steps)-1; overdue != want || want && !strings.Contains(got.Message, c.want) {
				t.Errorf("%s, step %d: overdue is %t, with %q", name, i, overdue, got.Message)
			}
			now = now.Add(25 * time.Second)
		}
	}
}

func TestPodsThatAreTurnedAwayAgainAndAgain(t *testing.T) {
	// lost is a rollout that has come so far, and whose node has turned away the pods that the letters name.
	lost := func(done int64, pods string) verdict.Verdict {
		v := verdict.Verdict{State: verdict.Progressing, Done: done}
		for _, uid := range strings.Split(pods, "") {
			v.Pods = append(v.Pods, verdict.PodProblem{Pod: uid, PodUID: uid, Occurrence: uid, Cause: "Evicted", Reason: "Evicted", Replaced: true})
		}
		return v
	}
	// The steps are 40 seconds apart. Only the last may fail.
	for name, c := range map[string]struct {
		steps []verdict.Verdict
		want  string
	}{
		"they pile up":           {[]verdict.Verdict{lost(0, "a"), lost(0, "ab"), lost(0, "abc"), lost(0, "abcd")}, "pod d: Evicted (did not recover"},
		"each is soon deleted":   {[]verdict.Verdict{lost(0, "a"), lost(0, "b"), lost(0, ""), lost(0, "c")}, "pod c: Evicted"},
		"they were there before": {steps: []verdict.Verdict{lost(0, "abc"), lost(0, "abc"), lost(0, "abc"), lost(0, "abc")}},
		"one drain":              {steps: []verdict.Verdict{lost(0, "a"), lost(0, "a"), lost(0, "a"), lost(0, "abcd"), lost(0, "abcd"), lost(0, "abcd")}},
		"the rollout gets ahead": {steps: []verdict.Verdict{lost(0, "a"), lost(1, "ab"), lost(2, "abc"), lost(3, "abcd"), lost(4, "abcde")}},
	} {
		p := graceTimers{grace: time.Minute, podsCanFail: true}
		for i, v := range c.steps {
			now := second(float64(40 * i))
			v.Pods = p.observe(v, now)
			got, overdue := p.overdue(v, now)
			if want := c.want != "" && i == len(c.steps)-1; overdue != want || want && !strings.Contains(got.Message, c.want) {
				t.Errorf("%s, step %d: overdue is %t, with %q", name, i, overdue, got.Message)
			}
		}
	}
}
