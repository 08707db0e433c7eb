package builtin

import (
	"cmp"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"

	"kpatch.io/kpatch/internal/readiness/verdict"
	"kpatch.io/kpatch/internal/view"
)

func needsOwnPods(s verdict.Subject) verdict.Needs {
	return verdict.Needs{Selector: podSelector(s), PodsOf: s.Object.GetUID()}
}

// podSelector reads spec.selector, which is a plain map of labels in the core group. An unreadable one selects everything.
func podSelector(s verdict.Subject) string {
	if s.GroupKind().Group == "" {
		set, _, _ := unstructured.NestedStringMap(s.Spec(), "selector")
		return labels.Set(set).String()
	}
	var selector metav1.LabelSelector
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(s.Spec().Child("selector"), &selector); err != nil {
		return ""
	}
	parsed, err := metav1.LabelSelectorAsSelector(&selector)
	if err != nil {
		return ""
	}
	return parsed.String()
}

// livePods returns the related pods that are not being deleted, newest first.
func livePods(s verdict.Subject) []view.Map {
	var pods []view.Map
	for _, pod := range s.Related.Pods.Items {
		if pod := view.Of(pod); !pod.Has("metadata", "deletionTimestamp") {
			pods = append(pods, pod)
		}
	}
	slices.SortFunc(pods, func(a, b view.Map) int {
		return cmp.Or(
			cmp.Compare(b.Text("metadata", "creationTimestamp"), a.Text("metadata", "creationTimestamp")),
			cmp.Compare(a.Text("metadata", "name"), b.Text("metadata", "name")))
	})
	return pods
}
