package wait

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"kpatch.io/kpatch/internal/wait/readiness/verdict"
)

// second returns a moment of a test's timeline.
func second(n float64) time.Time {
	return time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC).Add(time.Duration(n * float64(time.Second)))
}

func readyOn(running verdict.Running) verdict.Verdict {
	v := verdict.Readyf("complete")
	v.Running = &running
	return v
}

func up(runs ...verdict.Run) verdict.Verdict { return readyOn(verdict.Running{Runs: runs}) }

func restartedAt(start float64, previous time.Duration) verdict.Run {
	crash := &verdict.PodProblem{Reason: "Restarted", Severity: verdict.Passing, Cause: verdict.CauseCrash}
	return verdict.Run{Container: "app", Started: second(start), Previous: previous, Crash: crash}
}

func probeEvent(t *testing.T, container, message string, at float64) *unstructured.Unstructured {
	return parse(t, fmt.Sprintf("involvedObject: {fieldPath: 'spec.containers{%s}'}, message: %q, lastTimestamp: %q", container, message, second(at).Format(time.RFC3339)))
}

func TestMargin(t *testing.T) {
	type look struct {
		at      float64
		verdict verdict.Verdict
		// want is the state, and then a part of the message, the notes or the problems.
		want string
	}
	var (
		fresh    = up(verdict.Run{Started: second(0)})
		probed   = up(verdict.Run{Container: "app", Started: second(0), Liveness: &verdict.Probe{Interval: 11 * time.Second, Threshold: 3}})
		rolling  = verdict.Verdict{State: verdict.Progressing, Running: &verdict.Running{Rolling: true}}
		unread   = readyOn(verdict.Running{Unread: []string{"pods"}})
		reacting = verdict.Verdict{State: verdict.Ready, MustHold: 5 * time.Second}
		failure  = probeEvent(t, "app", "Liveness probe failed: 503", 8)
		kill     = probeEvent(t, "app", "Container app failed liveness probe, will be restarted", 9)
	)
	for name, c := range map[string]struct {
		rechecks []look
		events   []*unstructured.Unstructured
		// timesOut makes the last look the one at the deadline.
		timesOut, off, awaitsOldPods bool
	}{
		"new":                       {rechecks: []look{{1, fresh, "progressing: stay up for 10s"}, {10.9, fresh, "progressing"}, {11, fresh, "ready"}}},
		"long up":                   {rechecks: []look{{500, fresh, "ready"}}},
		"turned off":                {rechecks: []look{{1, up(restartedAt(0, time.Second)), "ready"}}, off: true},
		"the youngest decides":      {rechecks: []look{{25, up(verdict.Run{Started: second(0)}, verdict.Run{Container: "b", Started: second(20)}), "progressing"}}},
		"the node's clock is ahead": {rechecks: []look{{-300, fresh, "progressing"}, {-289, fresh, "ready"}}},

		"its start is reported soon":     {rechecks: []look{{-1, rolling, "progressing"}, {3, fresh, "progressing"}, {11, fresh, "ready"}}},
		"its start is reported after 5s": {rechecks: []look{{-1, rolling, "progressing"}, {5, fresh, "progressing"}, {14, fresh, "progressing"}, {15, fresh, "ready"}}},
		"its start is reported late":     {rechecks: []look{{-1, rolling, "progressing"}, {13, fresh, "progressing"}, {22, fresh, "progressing"}, {23, fresh, "ready"}}},

		"outlasts a short run":    {rechecks: []look{{23, up(restartedAt(0, 13*time.Second)), "progressing: Restarted"}, {24, up(restartedAt(0, 13*time.Second)), "ready"}}},
		"need not outlast a long": {rechecks: []look{{11, up(restartedAt(0, time.Hour)), "ready"}}},

		"only time is lacking":      {rechecks: []look{{3, fresh, "unverified: the timeout came before"}}, timesOut: true},
		"out of time after a crash": {rechecks: []look{{3, up(restartedAt(0, time.Hour)), "progressing"}}, timesOut: true},

		"a liveness probe fails":     {rechecks: []look{{11, probed, "progressing: Liveness probe failed: 503"}, {32, probed, "progressing"}, {33, probed, "ready"}}, events: []*unstructured.Unstructured{failure}},
		"and time runs out":          {rechecks: []look{{11, probed, "progressing"}}, events: []*unstructured.Unstructured{failure}, timesOut: true},
		"and the container is going": {rechecks: []look{{11, probed, "progressing"}, {900, probed, "progressing: being restarted"}}, events: []*unstructured.Unstructured{failure, kill}},
		"events of others": {rechecks: []look{{11, probed, "ready"}}, events: []*unstructured.Unstructured{
			probeEvent(t, "my-app", "Liveness probe failed", 8), probeEvent(t, "app", "Readiness probe failed", 8),
			probeEvent(t, "app", "Liveness probe failed", -1), probeEvent(t, "app", "Container app failed liveness probe", 0),
		}},
		"an old container's probe": {rechecks: []look{{900, probed, "ready"}}, events: []*unstructured.Unstructured{probeEvent(t, "app", "Liveness probe failed", 899)}},

		"pods still to be read":      {rechecks: []look{{500, readyOn(verdict.Running{Pending: true}), "progressing"}}, timesOut: true},
		"pods behind the status":     {rechecks: []look{{500, readyOn(verdict.Running{Missing: 1}), "progressing"}}, timesOut: true},
		"no access, and no rollout":  {rechecks: []look{{0, unread, "ready: its pods could not be read"}}},
		"no access, after a rollout": {rechecks: []look{{0, rolling, "progressing"}, {2, unread, "progressing"}, {11, unread, "progressing"}, {12, unread, "ready"}}},
		"no access, with a relapse": {timesOut: true, rechecks: []look{
			{0, rolling, "progressing"}, {1, unread, "progressing"}, {5, rolling, "progressing"}, {6, unread, "progressing"}, {12, unread, "progressing"},
		}},

		"a rule's own hold": {off: true, rechecks: []look{
			{0, reacting, "progressing"}, {3, rolling, "progressing"}, {4, reacting, "progressing"}, {8, reacting, "progressing"}, {9, reacting, "ready"},
		}},
		"old pods get a note":     {rechecks: []look{{0, readyOn(verdict.Running{Stopping: 2}), "ready: 2 old pods still terminating"}}},
		"old pods are waited for": {rechecks: []look{{0, readyOn(verdict.Running{Stopping: 1}), "progressing: 1 old pod to stop"}}, awaitsOldPods: true, timesOut: true},
	} {
		m := margin{stableFor: 10 * time.Second, awaitOldPods: c.awaitsOldPods}
		if c.off {
			m.stableFor = 0
		}
		for i, l := range c.rechecks {
			at := moment{now: second(l.at), atDeadline: c.timesOut && i == len(c.rechecks)-1}
			got := m.apply(l.verdict, at, func(verdict.Run) verdict.Listing { return verdict.Listing{Known: true, Items: c.events} })
			state, says, _ := strings.Cut(l.want, ": ")
			if text := fmt.Sprint(got.Message, got.Notes, got.Pods); string(got.State) != state || !strings.Contains(text, says) {
				t.Errorf("%s, at %vs: got %s: %s, want %s", name, l.at, got.State, text, l.want)
			}
		}
	}
}

// Whenever the wait begins, and however long the grace, a container that keeps crashing at one age fails it and never passes.
func TestCrashLoopNeverPasses(t *testing.T) {
	for _, life := range []int{1, 4, 13, 45, 119} {
		for _, backOff := range []int{0, 10, 300} {
			period := life + backOff
			for begin := period; begin < 2*period; begin += 3 {
				m, p := margin{stableFor: 10 * time.Second}, graceTimers{grace: time.Minute, podsCanFail: true}
				failed := false
				for now := begin; now < begin+4*period+120 && !failed; now++ {
					run := restartedAt(float64(now-now%period), time.Duration(life)*time.Second)
					run.PodUID, run.Crash.PodUID, run.Crash.Occurrence = "a", "a", fmt.Sprint(now/period)
					v := up(run)
					if now%period >= life {
						waiting := verdict.PodProblem{PodUID: "a", Cause: verdict.CauseCrash, Severity: verdict.Lasting, Occurrence: fmt.Sprint(now/period + 1)}
						v = verdict.Verdict{State: verdict.Progressing, Pods: []verdict.PodProblem{waiting}}
					}
					v = m.apply(v, moment{now: second(float64(now))}, nil)
					if v.Passes() {
						t.Fatalf("a life of %ds with a back-off of %ds passed at %ds", life, backOff, now)
					}
					v.Pods = p.observe(v, second(float64(now)))
					_, failed = p.overdue(v, second(float64(now)))
				}
				if !failed {
					t.Errorf("a life of %ds with a back-off of %ds never failed a wait that began at %ds", life, backOff, begin)
				}
			}
		}
	}
}
