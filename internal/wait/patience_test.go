package wait

import (
	"strings"
	"testing"
	"time"

	"kpatch.io/kpatch/internal/kinds"
)

func TestPatience(t *testing.T) {
	inPod := func(uid, cause, reason string, severity kinds.Severity) kinds.Verdict {
		problem := kinds.PodProblem{PodUID: uid, Cause: cause, Reason: reason, Severity: severity, Vague: reason == "BackOff"}
		return kinds.Verdict{Pods: []kinds.PodProblem{problem}}
	}
	var (
		fine      = kinds.Verdict{}
		quota     = kinds.Verdict{Obstacle: "quota"}
		invalid   = inPod("a", "name", "Invalid", kinds.Fatal)
		notFound  = inPod("a", "pull", "NotFound", kinds.Lasting)
		otherPod  = inPod("b", "pull", "NotFound", kinds.Lasting)
		limited   = inPod("a", "pull", "Limited", kinds.Passing)
		backOff   = inPod("a", "pull", "BackOff", kinds.Lasting)
		crashed   = inPod("a", "crash", "Crashed", kinds.Lasting)
		restarted = inPod("a", "crash", "Restarted", kinds.Passing)
	)
	// The steps are 25 seconds apart, so the fourth is past the grace. Only the last may fail.
	for name, c := range map[string]struct {
		steps      []kinds.Verdict
		want       string
		ignorePods bool
	}{
		"fatal at once":              {steps: []kinds.Verdict{invalid}, want: "Invalid"},
		"alternating states":         {steps: []kinds.Verdict{notFound, backOff, notFound, backOff}, want: "NotFound (did not recover"},
		"a back-off keeps its cause": {steps: []kinds.Verdict{limited, backOff, backOff, backOff, backOff}},
		"recovers in time":           {steps: []kinds.Verdict{notFound, backOff, notFound, fine}},
		"each pod has its own grace": {steps: []kinds.Verdict{notFound, notFound, otherPod, otherPod}},
		"briefly up between crashes": {steps: []kinds.Verdict{crashed, fine, restarted, crashed}, want: "Crashed"},
		"the last restart may work":  {steps: []kinds.Verdict{crashed, restarted, restarted, restarted}},
		"a crash long ago":           {steps: []kinds.Verdict{crashed, fine, fine, fine, fine, crashed}},
		"an obstacle":                {steps: []kinds.Verdict{quota, quota, quota, quota}, want: "grace of 1m0s"},
		"an obstacle with a break":   {steps: []kinds.Verdict{quota, fine, quota, quota}},
		"without fail-fast":          {steps: []kinds.Verdict{invalid, crashed, crashed, crashed, crashed}, ignorePods: true},
	} {
		p, now := patience{grace: time.Minute, podsCount: !c.ignorePods}, time.Unix(1, 0)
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
