package verdict

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"kpatch.io/kpatch/internal/kinds/view"
)

// Needs says which related objects a subject's rule can use, as the subject stands.
type Needs struct {
	// ReplicaSets asks for those that the subject controls.
	ReplicaSets bool
	// PodsOf asks for the pods that this uid controls, or that have this DeploymentKey. AnyPods asks for all that the subject's selector matches.
	PodsOf  string
	AnyPods bool
	// Sets asks for other objects of built-in kinds.
	Sets []Set
	// Owned asks for the workloads and pods that a custom resource controls.
	Owned bool
}

// Set is the objects of a kind, in the subject's namespace if they have one. At most one of the last three fields narrows it.
type Set struct {
	APIVersion, Kind string
	ClusterScoped    bool
	// Selector is a label selector, and Service names the Service whose EndpointSlices are meant.
	Name, Selector, Service string
}

// Related holds the answers to Needs. Ask for the needs again once they are in, since one answer can lead to the next question.
type Related struct {
	ReplicaSets, Pods Listing
	Sets              map[Set]Listing
	Owned             Owned
	// Events are about objects of the subject's kind, and Columns are the subject as kubectl get shows it. Both are for custom resources.
	Events  Listing
	Columns []Column
}

// Column is one printer column of an object.
type Column struct{ Name, Cell string }

// Owned holds what a custom resource controls, directly or through other custom resources.
type Owned struct {
	// Subjects are Deployments, StatefulSets, DaemonSets, ReplicaSets and Pods, each with its own related objects.
	Subjects []Subject
	// Pending says that a listing is still to come, and Unread names the resources that could not be read.
	Pending bool
	Unread  []string
}

// Listing is the result of one optional read. The zero value is one that has no answer yet.
type Listing struct {
	Items []*unstructured.Unstructured
	// Known is true once Items is complete, and Unreadable once the read has failed.
	Known, Unreadable bool
	// Forbidden says that it failed for lack of permission.
	Forbidden bool
}

func (l Listing) IsEmpty() bool { return l.Known && len(l.Items) == 0 }

// Where returns the items that match.
func (l Listing) Where(matches func(view.Map) bool) []view.Map {
	var found []view.Map
	for _, item := range l.Items {
		if matches(item.Object) {
			found = append(found, item.Object)
		}
	}
	return found
}

// Awaiting reports whether a listing is still to come.
func (s Subject) Awaiting(l Listing) bool { return !s.Local && !l.Known && !l.Unreadable }
