package builtin

import (
	"cmp"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"

	"kpatch.io/kpatch/internal/kinds/view"
	"kpatch.io/kpatch/internal/wait/readiness/verdict"
)

func needsOwnPods(s verdict.Subject) verdict.Needs {
	return verdict.Needs{PodsOf: string(s.Object.GetUID())}
}

// PodSelector reads spec.selector, which is a plain map of labels in the core group. An unreadable one selects everything.
func PodSelector(s verdict.Subject) string {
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
	pods := s.Related.Pods.Where(func(pod view.Map) bool { return !isTerminating(pod) })
	slices.SortFunc(pods, func(a, b view.Map) int {
		return cmp.Or(
			cmp.Compare(b.Text("metadata", "creationTimestamp"), a.Text("metadata", "creationTimestamp")),
			cmp.Compare(a.Text("metadata", "name"), b.Text("metadata", "name")))
	})
	return pods
}

// activePods is livePods without those that have finished.
func activePods(s verdict.Subject) []view.Map { return slices.DeleteFunc(livePods(s), hasFinished) }

// IsActive reports whether a pod has neither finished nor begun to be deleted.
func IsActive(pod view.Map) bool { return !hasFinished(pod) && !isTerminating(pod) }

func isTerminating(pod view.Map) bool { return pod.Has("metadata", "deletionTimestamp") }

func hasFinished(pod view.Map) bool {
	phase := pod.Text("status", "phase")
	return phase == "Succeeded" || phase == "Failed"
}

func everyPod(verdict.Subject) func(view.Map) bool { return func(view.Map) bool { return true } }

// revisionProblems lists the problems of a workload's pods. Those of earlier revisions explain a stall, but never fail the wait.
func revisionProblems(s verdict.Subject, isCurrent func(pod view.Map) bool) []verdict.PodProblem {
	var current, earlier []verdict.PodProblem
	for _, pod := range activePods(s) {
		if isCurrent(pod) {
			current = append(current, podProblems(pod)...)
			continue
		}
		for _, p := range podProblems(pod) {
			p.Message = view.Join(" ", p.Message, "(earlier revision)")
			earlier = append(earlier, mitigated(p))
		}
	}
	// A StatefulSet deletes such a pod at once, so those that are terminating count too.
	for _, pod := range s.Related.Pods.Where(wasTurnedAway) {
		if isCurrent(pod) {
			current = append(current, turnedAwayProblem(pod))
		}
	}
	return append(current, earlier...)
}

func replicaProblems(s verdict.Subject) []verdict.PodProblem { return revisionProblems(s, everyPod(s)) }
