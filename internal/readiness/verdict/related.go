package verdict

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"kpatch.io/kpatch/internal/object"
)

// Needs says which related objects a subject's rule can use, as the subject stands.
type Needs struct {
	// Selector is the label selector of the pods and ReplicaSets.
	Selector string
	// ReplicaSets asks for those that the subject controls. Ask again once they are in: they decide PodsOf.
	ReplicaSets bool
	// PodsOf asks for the pods that this uid controls, and AnyPods for all that match Selector.
	PodsOf  types.UID
	AnyPods bool
	// Named asks for single objects of built-in kinds.
	Named []object.Ref
}

// Related holds the answers to Needs.
type Related struct {
	ReplicaSets, Pods Listing
	Named             map[object.Ref]Listing
}

// Listing is the result of one optional read. The zero value is one that has no answer yet.
type Listing struct {
	Items []*unstructured.Unstructured
	// Known is true once Items is complete, and Unreadable once the read has failed.
	Known, Unreadable bool
}

func (l Listing) IsEmpty() bool { return l.Known && len(l.Items) == 0 }

// Awaiting reports whether a listing is still to come.
func (s Subject) Awaiting(l Listing) bool { return !s.Local && !l.Known && !l.Unreadable }
