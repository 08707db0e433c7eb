package wait

import (
	"fmt"
	"time"

	"kpatch.io/kpatch/internal/wait/readiness/verdict"
)

// probeCap is how long the default margin waits for a liveness probe that the patch has left alone.
const probeCap = 2 * time.Minute

// runTimes is what the margin knows of when a run began.
type runTimes struct {
	// started is the latest that it can have begun, and seen is when this wait first saw it.
	started, seen time.Time
	// reportedLate is how long the kubelet took to report the start. It is 0 for a run from before the wait.
	reportedLate time.Duration
}

// lateness is how much longer a busy kubelet may take over its next report, given how late it was with the start.
func (m *margin) lateness(times runTimes) time.Duration {
	return min(2*times.reportedLate, m.stableFor)
}

// answersDue is when kpatch will have heard of a run's first liveness answers, if they were failures.
// No event tells of a probe that passes, so that silence is the only proof.
func (m *margin) answersDue(run verdict.Run, times runTimes, answers int64) time.Time {
	probedFrom := times.started.Add(max(run.Liveness.Delay, run.StartupTook))
	if times.reportedLate > 0 {
		// The kubelet probes a container only once it has noticed that it runs.
		probedFrom = latest(probedFrom, times.seen)
	}
	return probedFrom.Add(run.Liveness.AnswersTake(answers) + eventDelay + m.lateness(times))
}

// isProbeNews reports whether a run is young enough for its probes to say something about the change. stable is the end of its margin.
func (m *margin) isProbeNews(run verdict.Run, times runTimes, stable time.Time) bool {
	if run.Liveness == nil {
		return run.Startup != nil
	}
	return run.Startup != nil || times.seen.Before(latest(stable.Add(shortRun), m.answersDue(run, times, run.Liveness.Threshold).Add(killedRecheck)))
}

// awaitFirstAnswer returns how long the default margin lasts for the sake of a run's liveness probe.
// If the cap ends it too soon, unseen says what is then still unknown.
func (m *margin) awaitFirstAnswer(run verdict.Run, times runTimes, events verdict.Listing, now time.Time) (until time.Time, unseen string) {
	if !m.awaitProbes || run.Liveness == nil {
		return time.Time{}, ""
	}
	answers := int64(1)
	if events.Unreadable || isMuted(events) {
		// With no events, the first sign of a failing probe is the restart that it causes.
		answers = run.Liveness.Threshold
	}
	due, limit := m.answersDue(run, times, answers), times.started.Add(run.StartupTook+probeCap)
	if !due.After(limit) || !now.Before(due) || m.patchChangesProbes(run.Container) {
		return due, ""
	}
	return limit, fmt.Sprintf("the liveness probe of container %s may not answer until %s after its start; --stable-for sets a longer wait",
		run.Container, due.Sub(times.started).Round(time.Second))
}
