package custom

import (
	"cmp"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/resourceversion"

	"kpatch.io/kpatch/internal/kinds/view"
	"kpatch.io/kpatch/internal/wait/readiness/verdict"
)

// NeedsEvents reports whether an event is the only way in which a controller can object to this run's write.
func NeedsEvents(s verdict.Subject) bool {
	return !s.Local && !s.IsBuiltin() && !hasCustomStatus(s) && givesControllerWork(s)
}

// withWarnings makes a problem of a Warning event that has come since the write, and gives such an event time to come.
func withWarnings(s verdict.Subject, v verdict.Verdict) verdict.Verdict {
	if !NeedsEvents(s) || v.State == verdict.Held || v.State == verdict.Failed {
		return v
	}
	switch warning := standingWarning(s); {
	case s.Related.Events.Unreadable:
		return v.WithNote("its events could not be read, so a controller's objection would not be seen; allow list and watch on events")
	case !s.Related.Events.Known:
		v.Reading = "its events"
	case warning != nil:
		said := view.Clip(view.Join(": ", warning.Text("reason"), warning.Text("message")))
		return verdict.Failingf("a Warning event", "has no status, and a Warning event says: %s", said)
	case v.State == verdict.Ready:
		v.MustHold = reactionWait
	}
	return v
}

// standingWarning returns the last new warning that its reporter has not followed with better news, or nil.
func standingWarning(s verdict.Subject) view.Map {
	events := s.Related.Events.Where(func(event view.Map) bool { return isAbout(s, event) && isSinceWrite(s, event) })
	slices.SortFunc(events, func(a, b view.Map) int {
		return cmp.Or(timeOf(a).Compare(timeOf(b)), compareVersions(a.Text("metadata", "resourceVersion"), b.Text("metadata", "resourceVersion")))
	})
	hasSpoken := map[string]bool{}
	for _, event := range slices.Backward(events) {
		reporter := cmp.Or(event.Text("reportingComponent"), event.Text("source", "component"))
		if event.Text("type") == "Warning" && !hasSpoken[reporter] {
			return event
		}
		hasSpoken[reporter] = true
	}
	return nil
}

// isAbout allows for a writer that gives no uid.
func isAbout(s verdict.Subject, event view.Map) bool {
	uid := event.Text("involvedObject", "uid")
	return uid == string(s.Object.GetUID()) || uid == "" && event.Text("involvedObject", "name") == s.Object.GetName()
}

// isSinceWrite goes by versions where whole seconds cannot tell. An event names the version of the object that it was first about.
// The event's own version comes second, because a cluster may keep events in an etcd of their own.
func isSinceWrite(s verdict.Subject, event view.Map) bool {
	if at := timeOf(event); !at.Equal(s.Since) {
		return at.After(s.Since)
	}
	isRepeat := max(event.Count("count"), event.Count("series", "count")) > 1
	if about := event.Text("involvedObject", "resourceVersion"); about != "" && !isRepeat {
		return compareVersions(about, s.Before.GetResourceVersion()) > 0
	}
	return compareVersions(event.Text("metadata", "resourceVersion"), s.Written.GetResourceVersion()) > 0
}

// timeOf returns the second in which an event last happened. Where that is depends on the API that it was written with.
func timeOf(event view.Map) time.Time {
	var last time.Time
	for _, path := range [][]string{{"series", "lastObservedTime"}, {"lastTimestamp"}, {"eventTime"}, {"metadata", "creationTimestamp"}} {
		if at, _ := time.Parse(time.RFC3339, event.Text(path...)); at.After(last) {
			last = at
		}
	}
	return last.Truncate(time.Second)
}

// compareVersions takes two that cannot be compared for equal.
func compareVersions(a, b string) int {
	order, _ := resourceversion.CompareResourceVersion(a, b)
	return order
}
