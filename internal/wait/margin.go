package wait

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"kpatch.io/kpatch/internal/kinds/view"
	"kpatch.io/kpatch/internal/wait/readiness/verdict"
)

const (
	// shortRun is the longest run whose end is taken for a crash that may come again at the same age.
	// It is also for how long, beyond its margin, a container counts as new.
	shortRun = 2 * time.Minute
	// stampError is what a timestamp may lack, since it holds whole seconds.
	stampError = time.Second
	// lagTime is how long a controller may take to publish what the pods already show.
	lagTime = 10 * time.Second
)

// margin keeps a verdict from passing until its containers have stayed up.
// A kubelet calls a container ready as soon as it starts, even one that dies a second later. All times are by the cluster's clock.
type margin struct {
	stableFor    time.Duration
	awaitOldPods bool
	// awaitProbes is set for the default margin, which lasts until a liveness probe has had its first answer.
	awaitProbes        bool
	patchChangesProbes func(container string) bool

	// lacksListing says that the latest verdict could not pass because something is still to be read.
	lacksListing bool
	firstLook    time.Time
	firstSeen    map[runKey]time.Time
	// passingSince is zero while the rule does not pass. rolled says that a rollout was seen, and relapsed that the rule has stopped passing.
	passingSince     time.Time
	rolled, relapsed bool
	// laggingSince is zero unless the verdict is lagging.
	laggingSince time.Time
}

type runKey struct {
	podUID, container string
	started           int64
}

// moment is when a verdict is given.
type moment struct {
	now time.Time
	// elapsed is Subject.Elapsed, and atDeadline says that the deadline has come.
	elapsed    time.Duration
	atDeadline bool
}

// uptime is what a verdict's containers have shown so far.
type uptime struct {
	// until is when the last of them will have been up for long enough.
	until time.Time
	// awaitsProbe says that a liveness probe keeps one of them waiting for longer than the margin alone would.
	awaitsProbe bool
	// unseen says what will still be unknown then, if anything.
	unseen   string
	problems []verdict.PodProblem
	pending  bool
	unread   []string
}

// apply returns the verdict as it counts at this moment. probes reads the events about a pod's liveness probes.
func (m *margin) apply(v verdict.Verdict, at moment, probes func(verdict.Run) verdict.Listing) verdict.Verdict {
	m.track(v, at.now)
	var running verdict.Running
	if v.Running != nil {
		running = *v.Running
	}
	shown := m.examine(running, at.now, probes)
	v.Pods = mergeProblems(v.Pods, shown.problems)
	looksAtPods := m.stableFor > 0 || m.awaitOldPods || running.Owned
	m.lacksListing = v.Passes() && (running.Pending && looksAtPods || shown.pending || v.Reading != "")
	switch {
	case !v.Passes():
		return v
	case m.lacksListing:
		return delayed(v, "looking at %s", cmp.Or(v.Reading, "its pods"))
	case running.Missing > 0 && looksAtPods:
		return delayed(v, "but its pods do not show that")
	case running.Stopping > 0 && m.awaitOldPods:
		return delayed(v, "waiting for %s to stop", view.Counted(running.Stopping, "old pod"))
	}
	if looksAtPods {
		v = withUnread(v, slices.Concat(running.Unread, shown.unread))
	}
	if running.Stopping > 0 {
		v = v.WithNote("%s still terminating; --wait-for-old-pods waits for that", view.Counted(running.Stopping, "old pod"))
	}
	return m.holdBack(v, running, shown, at)
}

// holdBack delays a verdict that lacks nothing but time.
func (m *margin) holdBack(v verdict.Verdict, running verdict.Running, shown uptime, at moment) verdict.Verdict {
	until, what := shown.until, fmt.Sprintf("its containers stay up for %s", m.stableFor)
	if shown.awaitsProbe {
		what = "its containers stay up and pass their liveness probes"
	}
	hold, troubled := v.MustHold, len(shown.problems) > 0
	if slices.Contains(running.Unread, "pods") && m.rolled {
		hold, troubled = max(hold, m.stableFor), m.relapsed
	}
	if end := m.passingSince.Add(hold); end.After(until) && hold > 0 {
		until, what = end, fmt.Sprintf("it stays so for %s", hold)
	}
	switch {
	case !at.now.Before(until) && shown.unseen != "":
		return v.Doubted("%s", shown.unseen)
	case !at.now.Before(until):
		return v
	case at.atDeadline && !troubled:
		return v.Doubted("the timeout came before kpatch could see that %s", what)
	}
	v = delayed(v, "checking that %s", what)
	v.SettlesAt = at.elapsed + until.Sub(at.now)
	return v
}

// allowForLag keeps a verdict from counting against an object while it may only mean that a controller is a moment behind.
// That holds however short the grace is.
func (m *margin) allowForLag(v verdict.Verdict, at moment) verdict.Verdict {
	if !v.Lagging {
		m.laggingSince = time.Time{}
		return v
	}
	m.laggingSince = cmp.Or(m.laggingSince, at.now)
	if left := m.laggingSince.Add(lagTime).Sub(at.now); left > 0 && !at.atDeadline {
		v.State, v.Obstacle, v.SettlesAt = verdict.Progressing, "", at.elapsed+left
	}
	return v
}

func (m *margin) track(v verdict.Verdict, now time.Time) {
	if m.firstLook.IsZero() {
		m.firstLook = now
	}
	m.rolled = m.rolled || v.Running != nil && v.Running.Rolling
	switch {
	case v.Passes() && m.passingSince.IsZero():
		m.passingSince = now
	case !v.Passes() && !m.passingSince.IsZero():
		m.passingSince, m.relapsed = time.Time{}, true
	}
}

func (m *margin) examine(running verdict.Running, now time.Time, probes func(verdict.Run) verdict.Listing) uptime {
	var shown uptime
	if m.stableFor == 0 {
		return shown
	}
	for _, run := range running.Runs {
		times := m.timesOf(run, now)
		until, trouble := m.stableAt(run, times), run.Crash
		if m.isProbeNews(run, times, until) {
			events := probes(run)
			shown.pending = shown.pending || !events.Known && !events.Unreadable
			if events.Unreadable {
				shown.unread = []string{"events"}
			}
			answered, unseen := m.awaitFirstAnswer(run, times, events, now)
			shown.awaitsProbe, shown.unseen = shown.awaitsProbe || answered.After(latest(until, now)), cmp.Or(shown.unseen, unseen)
			until = latest(until, answered)
			failure, clears := probeFailure(run, events, now)
			switch {
			case failure == nil:
			case failure.Cause == causeProbeError && run.Startup == nil && !m.patchChangesProbes(run.Container):
				// A liveness probe that cannot be run restarts nothing, so it fails only the patch that broke it.
				shown.unseen = failure.String()
			default:
				trouble, until = failure, latest(until, clears)
			}
		}
		if now.Before(until) && trouble != nil {
			shown.problems = append(shown.problems, *trouble)
		}
		shown.until = latest(shown.until, until)
	}
	return shown
}

// stableAt is when a run will have been up for long enough, if its probes are left aside.
func (m *margin) stableAt(run verdict.Run, times runTimes) time.Time {
	until := times.started.Add(m.stableFor)
	if run.Previous < shortRun {
		until = until.Add(run.Previous)
	}
	// A busy kubelet that was late to report the start may be later still to report a crash.
	// A report that takes the usual second or two adds nothing.
	if times.reportedLate > 0 {
		until = latest(until, times.seen.Add(m.lateness(times)))
	}
	return until
}

func (m *margin) timesOf(run verdict.Run, now time.Time) runTimes {
	seen := m.firstSeenAt(run, now)
	// The node's clock may be ahead, but a container that was seen running had started by then.
	times := runTimes{started: earliest(run.Started, seen).Add(stampError), seen: seen}
	if !run.Started.Before(m.firstLook.Truncate(time.Second)) {
		times.reportedLate = max(seen.Sub(run.Started), 0)
	}
	return times
}

// firstSeenAt returns when this wait first saw a run.
func (m *margin) firstSeenAt(run verdict.Run, now time.Time) time.Time {
	key := runKey{run.PodUID, run.Container, run.Started.Unix()}
	if _, known := m.firstSeen[key]; !known {
		if m.firstSeen == nil {
			m.firstSeen = map[runKey]time.Time{}
		}
		m.firstSeen[key] = now
	}
	return m.firstSeen[key]
}

// mergeProblems adds problems, each in the place of a milder one of the same container.
func mergeProblems(problems, more []verdict.PodProblem) []verdict.PodProblem {
	for _, p := range more {
		i := slices.IndexFunc(problems, func(known verdict.PodProblem) bool { return known.PodUID == p.PodUID && known.Container == p.Container })
		switch {
		case i < 0:
			problems = append(problems, p)
		case p.Severity >= problems[i].Severity:
			problems[i] = p
		}
	}
	verdict.WorstFirst(problems)
	return problems
}

func withUnread(v verdict.Verdict, resources []string) verdict.Verdict {
	if len(resources) == 0 {
		return v
	}
	return v.WithNote("its %s could not be read, so what they show was not checked; allow list and watch on them", strings.Join(resources, ", "))
}

func delayed(v verdict.Verdict, format string, args ...any) verdict.Verdict {
	v.State, v.Message = verdict.Progressing, v.Message+"; "+fmt.Sprintf(format, args...)
	return v
}

func earliest(times ...time.Time) time.Time { return slices.MinFunc(times, time.Time.Compare) }
func latest(times ...time.Time) time.Time   { return slices.MaxFunc(times, time.Time.Compare) }
