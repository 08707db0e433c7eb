package wait

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"kpatch.io/kpatch/internal/wait/readiness/verdict"
)

func TestMarginAwaitsProbes(t *testing.T) {
	delayedBy := func(delay time.Duration) verdict.Run {
		return verdict.Run{Container: "app", Started: second(0), Liveness: &verdict.Probe{Delay: delay * time.Second, Interval: 11 * time.Second, Threshold: 3}}
	}
	warning := func(message string, at float64, count int64) verdict.Listing {
		event := probeEvent(t, "app", message, at)
		event.Object["type"], event.Object["count"] = "Warning", count
		return verdict.Listing{Known: true, Items: []*unstructured.Unstructured{event}}
	}
	slowToStart, starting := delayedBy(0), verdict.Run{Container: "app", Started: second(0), Startup: delayedBy(0).Liveness}
	slowToStart.StartupTook = 200 * time.Second
	silence := verdict.Listing{Known: true}
	for name, c := range map[string]struct {
		run    verdict.Run
		events verdict.Listing
		// seenAt is when the wait, which began earlier, first saw the run. With 0 the run is older than the wait.
		seenAt                      float64
		explicit, changed, timesOut bool
		// The verdict is progressing a second before endsAt, and then is as want says.
		endsAt float64
		want   string
	}{
		"no delay":                  {run: delayedBy(0), events: silence, endsAt: 14, want: "ready"},
		"a delay":                   {run: delayedBy(30), events: silence, endsAt: 44, want: "ready"},
		"an explicit margin":        {run: delayedBy(30), events: silence, explicit: true, endsAt: 11, want: "ready"},
		"a busy kubelet":            {run: delayedBy(0), events: silence, seenAt: 8, endsAt: 31, want: "ready"},
		"after a startup probe":     {run: slowToStart, events: silence, endsAt: 214, want: "ready"},
		"beyond the cap":            {run: delayedBy(300), events: silence, endsAt: 121, want: "unverified: container app may not answer until 5m13s"},
		"the patch lifts the cap":   {run: delayedBy(300), events: silence, changed: true, endsAt: 314, want: "ready"},
		"the deadline comes first":  {run: delayedBy(30), events: silence, timesOut: true, endsAt: 20, want: "unverified: the timeout came before"},
		"no access to events":       {run: delayedBy(30), events: verdict.Listing{Unreadable: true}, endsAt: 66, want: "ready: its events could not be read"},
		"the kubelet is muted":      {run: delayedBy(30), events: warning("Readiness probe failed", 5, 25), endsAt: 66, want: "ready"},
		"the first answer is bad":   {run: delayedBy(30), events: warning("Liveness probe failed: 404", 39, 1), endsAt: 45, want: "progressing: 404"},
		"it never could be run":     {run: delayedBy(0), events: warning("Liveness probe errored: no port", 9, 1), endsAt: 14, want: "unverified: no port"},
		"it can no longer be run":   {run: delayedBy(0), events: warning("Liveness probe errored: no port", 9, 25), changed: true, endsAt: 90, want: "progressing: no port"},
		"one error is soon over":    {run: delayedBy(0), events: warning("Liveness probe errored: busy", 9, 1), changed: true, endsAt: 34, want: "ready"},
		"a startup probe's error":   {run: starting, events: warning("Startup probe errored: no port", 19, 1), endsAt: 20, want: "progressing: no port"},
		"a startup probe has ended": {run: starting, events: warning("Container app failed startup probe", 19, 1), endsAt: 20, want: "progressing: Startup probe failed"},
	} {
		m := margin{stableFor: 10 * time.Second, awaitProbes: !c.explicit, patchChangesProbes: func(string) bool { return c.changed }}
		events := func(verdict.Run) verdict.Listing { return c.events }
		if c.seenAt > 0 {
			m.apply(verdict.Progressingf("rolling"), moment{now: second(-1)}, events)
		}
		m.apply(up(c.run), moment{now: second(max(c.seenAt, 1))}, events)
		if got := m.apply(up(c.run), moment{now: second(c.endsAt - 1)}, events); got.Passes() {
			t.Errorf("%s: passed too soon: %s", name, got.Message)
		}
		got := m.apply(up(c.run), moment{now: second(c.endsAt), atDeadline: c.timesOut}, events)
		state, says, _ := strings.Cut(c.want, ": ")
		if text := fmt.Sprint(got.Message, got.Notes, got.Pods); string(got.State) != state || !strings.Contains(text, says) {
			t.Errorf("%s: got %s: %s, want %s", name, got.State, text, c.want)
		}
	}
}

func TestProbeThatFailsAgainAfterItsRestartIsLasting(t *testing.T) {
	run := verdict.Run{Container: "app", Started: second(60), Liveness: &verdict.Probe{Interval: 11 * time.Second, Threshold: 3}}
	events := verdict.Listing{Known: true, Items: []*unstructured.Unstructured{probeEvent(t, "app", "Liveness probe failed: 404", 95)}}
	if failure, _ := probeFailure(run, events, second(96)); failure.Severity != verdict.Passing {
		t.Errorf("a first failure: got %+v", failure)
	}
	events.Items = append(events.Items, probeEvent(t, "app", "Container app failed liveness probe, will be restarted", 59))
	if failure, _ := probeFailure(run, events, second(96)); failure.Severity != verdict.Lasting {
		t.Errorf("a failure after a restart: got %+v", failure)
	}
}
