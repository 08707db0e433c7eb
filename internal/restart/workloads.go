package restart

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"kpatch.io/kpatch/internal/kinds"
	"kpatch.io/kpatch/internal/object"
	"kpatch.io/kpatch/internal/view"
)

// NameOf spells an object as records do: deployment.apps/web.
func NameOf(obj *unstructured.Unstructured) string { return object.RefOf(obj).String() }

// Rolls reports whether a change to an object's pod template makes its controller replace the pods.
func Rolls(obj *unstructured.Unstructured) bool {
	return kinds.RollsOut(obj.GetKind()) && view.Of(obj).Text("spec", "updateStrategy", "type") != "OnDelete"
}

// LeftAlone names the readers that no restart can reach, each with the reason. A pod goes by its controller, if it has one.
func LeftAlone(readers []*unstructured.Unstructured) []string {
	var names []string
	for _, obj := range readers {
		owner, phase := metav1.GetControllerOfNoCopy(obj), view.Of(obj).Text("status", "phase")
		switch kind := obj.GetKind(); {
		case Rolls(obj):
		case kinds.RollsOut(kind):
			names = append(names, NameOf(obj)+" (its update strategy is OnDelete)")
		case kind == "Job" && owner != nil && view.Of(obj).Count("status", "active") == 0:
			// The past runs of a CronJob are of no interest, and its next one reads the new data.
		case kind == "Job":
			names = append(names, NameOf(obj)+" (a Job)")
		case phase == "Succeeded" || phase == "Failed":
		case owner == nil:
			names = append(names, NameOf(obj)+" (a bare Pod)")
		case !isOfKnownWorkload(obj, owner):
			names = append(names, strings.ToLower(owner.Kind)+"/"+owner.Name+" (kpatch cannot roll its pods)")
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// isOfKnownWorkload reports whether a pod's workload is among the readers in its own right.
func isOfKnownWorkload(pod *unstructured.Unstructured, owner *metav1.OwnerReference) bool {
	isBuiltin := owner.APIVersion == "apps/v1" || owner.APIVersion == "batch/v1"
	return isBuiltin && (owner.Kind != "ReplicaSet" || pod.GetLabels()["pod-template-hash"] != "")
}
