package wait

import (
	"strings"
	"time"

	"kpatch.io/kpatch/internal/kinds/view"
	"kpatch.io/kpatch/internal/wait/readiness/verdict"
)

const (
	// eventDelay is how long an event may take from the kubelet to kpatch.
	eventDelay = 2 * time.Second
	// killedRecheck is how long a container that is being killed counts as failing, each time that it is judged.
	killedRecheck = time.Minute
	// mutedAfter is how many warnings the kubelet sends about a pod before it slows down to one in five minutes.
	mutedAfter = 25

	// causeProbeError is a probe that the kubelet cannot run at all, as when it names a port or a program that is not there.
	causeProbeError = "probe error"
)

// probeEvents reads what the kubelet has said of a pod's probes. A pod's status does not show a liveness probe that fails.
func (read reader) probeEvents(run verdict.Run) verdict.Listing {
	var wanted []subset
	for _, selector := range []string{"type=Warning", "reason=Killing"} {
		wanted = append(wanted, eventsIn(run.Namespace, "involvedObject.kind=Pod,"+selector).under(bySubject, run.PodUID))
	}
	all := verdict.Listing{Known: true}
	for _, listing := range read(wanted...) {
		all.Items = append(all.Items, listing.Items...)
		all.Known, all.Unreadable = all.Known && listing.Known, all.Unreadable || listing.Unreadable
	}
	return all
}

// isMuted reports whether the kubelet has stopped sending a pod's warnings.
func isMuted(events verdict.Listing) bool {
	var sent int64
	for _, item := range events.Items {
		if event := view.Of(item); event.Text("type") == "Warning" {
			sent += max(event.Count("count"), 1)
		}
	}
	return sent >= mutedAfter
}

// probeFailure returns the problem of a run whose probe is failing, and when that can be taken to be over.
// No event tells of a probe that passes, so a failure stands until two more answers are overdue.
// One would not do, because a busy kubelet sends its events late.
func probeFailure(run verdict.Run, events verdict.Listing, now time.Time) (failure *verdict.PodProblem, clears time.Time) {
	p := verdict.PodProblem{
		Namespace: run.Namespace, Pod: run.Pod, PodUID: run.PodUID, Node: run.Node, Container: run.Container, Restarts: run.Restarts, Created: run.Created,
		Reason: "Unhealthy", Cause: verdict.CauseCrash, Severity: verdict.Passing, HasLog: true,
	}
	if run.Crash != nil {
		p.Occurrence = run.Crash.Occurrence
	}
	name, probe := "Liveness", run.Liveness
	if run.Startup != nil {
		name, probe = "Startup", run.Startup
	}
	wasKilledBefore := false
	for _, item := range events.Items {
		event := view.Of(item)
		message := strings.TrimRight(event.Text("message"), ": \n")
		at, _ := time.Parse(time.RFC3339, lastSeen(item))
		end := at.Add(stampError + probe.AnswersTake(2) + eventDelay)
		isKill := strings.Contains(message, "failed "+strings.ToLower(name)+" probe")
		switch {
		case !strings.HasSuffix(event.Text("involvedObject", "fieldPath"), "{"+run.Container+"}"):
		// The kill that ended the previous run can bear the second in which this one started.
		case isKill && !at.After(run.Started):
			wasKilledBefore = true
		case at.Before(run.Started):
		case strings.Contains(message, "Liveness probe failed") && end.After(clears):
			p.Message, clears = message, end
		case isKill:
			// The container stays as it is, and is no longer probed, for as long as it takes to stop.
			p.Severity, p.Message = verdict.Lasting, name+" probe failed, so the container is being restarted"
			return &p, now.Add(killedRecheck)
		// No restart follows such an error, so the silence of a muted kubelet is no sign that a repeated one is over.
		case strings.Contains(message, name+" probe errored") && (now.Before(end) || isMuted(events) && event.Count("count") >= probe.Threshold):
			p.Cause, p.Severity, p.Message, p.Occurrence = causeProbeError, verdict.Lasting, message, ""
			return &p, latest(end, now.Add(probe.Interval))
		}
	}
	if !now.Before(clears) {
		return nil, time.Time{}
	}
	if wasKilledBefore {
		// A restart has not cured it. With a long delay, waiting for further restarts would outlast the timeout.
		p.Severity = verdict.Lasting
	}
	return &p, clears
}
