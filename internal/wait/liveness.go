package wait

import (
	"strings"
	"time"

	"kpatch.io/kpatch/internal/object"
	"kpatch.io/kpatch/internal/readiness/verdict"
	"kpatch.io/kpatch/internal/view"
)

const (
	// eventDelay is how long an event may take from the kubelet to kpatch.
	eventDelay = 2 * time.Second
	// killedRecheck is how long a container that is being killed counts as failing, each time that it is judged.
	killedRecheck = time.Minute
)

// probeEvents reads what the kubelet has said of a pod's probes. A pod's status does not show a liveness probe that fails.
func probeEvents(read reader, namespace, podUID string) verdict.Listing {
	var wanted []interest
	for _, reason := range []string{"Unhealthy", "Killing"} {
		events := queryFor(object.Ref{APIVersion: "v1", Kind: "Event", Namespace: namespace}, "", bySubject)
		events.fields = "involvedObject.kind=Pod,reason=" + reason
		wanted = append(wanted, interest{events, podUID})
	}
	all := verdict.Listing{Known: true}
	for _, listing := range read(wanted...) {
		all.Items = append(all.Items, listing.Items...)
		all.Known, all.Unreadable = all.Known && listing.Known, all.Unreadable || listing.Unreadable
	}
	return all
}

// livenessFailure returns the problem of a run whose liveness probe is failing, and when that can be taken to be over.
// No event tells of a probe that passes, so a failure stands until two more answers are overdue.
// One would not do, because a busy kubelet sends its events late.
func livenessFailure(run verdict.Run, events verdict.Listing, now time.Time) (failure *verdict.PodProblem, clears time.Time) {
	p := verdict.PodProblem{
		Pod: run.Pod, PodUID: run.PodUID, Node: run.Node, Container: run.Container, Restarts: run.Restarts, Created: run.Created,
		Reason: "Unhealthy", Cause: verdict.CauseCrash, Severity: verdict.Passing, HasLog: true,
	}
	if run.Crash != nil {
		p.Occurrence = run.Crash.Occurrence
	}
	for _, item := range events.Items {
		event := view.Of(item)
		message := event.Text("message")
		at, _ := time.Parse(time.RFC3339, lastSeen(item))
		switch {
		case !strings.HasSuffix(event.Text("involvedObject", "fieldPath"), "{"+run.Container+"}") || at.Before(run.Started):
		case strings.Contains(message, "Liveness probe failed"):
			if end := at.Add(stampError + 2*run.ProbeInterval + eventDelay); end.After(clears) {
				p.Message, clears = strings.TrimRight(message, ": \n"), end
			}
		// The kill that ended the previous run can bear the second in which this one started.
		case strings.Contains(message, "failed liveness probe") && at.After(run.Started):
			// The container stays ready, and is no longer probed, for as long as it takes to stop.
			p.Severity, p.Message = verdict.Lasting, "Liveness probe failed, so the container is being restarted"
			return &p, now.Add(killedRecheck)
		}
	}
	if !now.Before(clears) {
		return nil, time.Time{}
	}
	return &p, clears
}
