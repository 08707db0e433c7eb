package kinds

import (
	"cmp"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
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

// NeedsOf returns what to read for Subject.Related.
func NeedsOf(s Subject) Needs {
	if rule := builtinRules[s.groupKind()]; rule.needs != nil {
		return rule.needs(s)
	}
	return Needs{}
}

func (l Listing) isEmpty() bool { return l.Known && len(l.Items) == 0 }

// awaiting reports whether a listing is still to come.
func (s Subject) awaiting(l Listing) bool { return !s.Local && !l.Known && !l.Unreadable }

func needsOwnPods(s Subject) Needs {
	return Needs{Selector: s.podSelector(), PodsOf: s.Object.GetUID()}
}

// podSelector reads spec.selector, which is a plain map of labels in the core group. An unreadable one selects everything.
func (s Subject) podSelector() string {
	if s.groupKind().Group == "" {
		set, _, _ := unstructured.NestedStringMap(s.spec(), "selector")
		return labels.Set(set).String()
	}
	var selector metav1.LabelSelector
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(s.spec().child("selector"), &selector); err != nil {
		return ""
	}
	parsed, err := metav1.LabelSelectorAsSelector(&selector)
	if err != nil {
		return ""
	}
	return parsed.String()
}

// livePods returns the related pods that are not being deleted, newest first.
func (s Subject) livePods() []fields {
	var pods []fields
	for _, pod := range s.Related.Pods.Items {
		if pod := fieldsOf(pod); !pod.has("metadata", "deletionTimestamp") {
			pods = append(pods, pod)
		}
	}
	slices.SortFunc(pods, func(a, b fields) int {
		return cmp.Or(
			cmp.Compare(b.text("metadata", "creationTimestamp"), a.text("metadata", "creationTimestamp")),
			cmp.Compare(a.text("metadata", "name"), b.text("metadata", "name")))
	})
	return pods
}
