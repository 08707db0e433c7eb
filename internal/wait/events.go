package wait

import (
	"cmp"
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"

	"kpatch.io/kpatch/internal/kinds/view"
	"kpatch.io/kpatch/internal/kube/cluster"
	"kpatch.io/kpatch/internal/kube/object"
)

const recentEvents = 4

// Event is a warning that the cluster recorded.
type Event struct {
	Reason  string `json:"reason"`
	Message string `json:"message"`
}

// warnings returns the latest distinct warnings about an object, oldest first.
func warnings(ctx context.Context, client *cluster.Client, about object.Ref, uid string) []Event {
	selector := fields.Set{"involvedObject.kind": about.Kind, "involvedObject.name": about.Name, "type": "Warning"}.AsSelector()
	list, err := eventsIn(about.Namespace, selector.String()).list(ctx, client)
	if err != nil {
		return nil
	}
	// Another uid is that of a namesake. But the kubelet gives its node's name for the uid, and other writers give none.
	list.Items = slices.DeleteFunc(list.Items, func(event *unstructured.Unstructured) bool {
		return !slices.Contains([]string{uid, about.Name, ""}, view.Of(event).Text("involvedObject", "uid"))
	})
	slices.SortStableFunc(list.Items, func(a, b *unstructured.Unstructured) int { return cmp.Compare(lastSeen(a), lastSeen(b)) })
	var events []Event
	for _, item := range slices.Backward(list.Items) {
		event := Event{Reason: view.Of(item).Text("reason"), Message: view.Of(item).Text("message")}
		if len(events) < recentEvents && !slices.Contains(events, event) {
			events = append(events, event)
		}
	}
	slices.Reverse(events)
	return events
}

// lastSeen is a UTC timestamp, which sorts as text. Where it is depends on the API that the event was written with.
func lastSeen(event *unstructured.Unstructured) string {
	e := view.Of(event)
	return cmp.Or(e.Text("series", "lastObservedTime"), e.Text("lastTimestamp"), e.Text("eventTime"))
}
