package wait

import (
	"cmp"
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"

	"kpatch.io/kpatch/internal/object"
)

const recentEvents = 4

// Event is a warning that the cluster recorded.
type Event struct {
	Reason  string `json:"reason"`
	Message string `json:"message"`
}

// warnings returns the latest distinct warnings about an object, oldest first.
func (w *waiter) warnings(ctx context.Context, uid string) []Event {
	selector := fields.Set{"involvedObject.uid": uid, "type": "Warning"}.String()
	all := queryFor(object.Ref{APIVersion: "v1", Kind: "Event", Namespace: cmp.Or(w.target.Ref.Namespace, metav1.NamespaceDefault)}, "", together)
	list, err := w.client.List(ctx, all.resource, all.namespace, metav1.ListOptions{FieldSelector: selector})
	if err != nil {
		return nil
	}
	slices.SortStableFunc(list.Items, func(a, b *unstructured.Unstructured) int { return cmp.Compare(lastSeen(a), lastSeen(b)) })
	var events []Event
	for _, item := range slices.Backward(list.Items) {
		event := Event{Reason: textAt(item, "reason"), Message: textAt(item, "message")}
		if len(events) < recentEvents && !slices.Contains(events, event) {
			events = append(events, event)
		}
	}
	slices.Reverse(events)
	return events
}

// lastSeen is a UTC timestamp, which sorts as text. Where it is depends on the API that the event was written with.
func lastSeen(event *unstructured.Unstructured) string {
	return cmp.Or(textAt(event, "series", "lastObservedTime"), textAt(event, "lastTimestamp"), textAt(event, "eventTime"))
}

func textAt(obj *unstructured.Unstructured, path ...string) string {
	text, _, _ := unstructured.NestedString(obj.Object, path...)
	return text
}
