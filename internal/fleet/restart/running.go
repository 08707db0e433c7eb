package restart

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"kpatch.io/kpatch/internal/kinds"
	"kpatch.io/kpatch/internal/kinds/view"
	"kpatch.io/kpatch/internal/kube/object"
)

// NameOf spells an object as records do: deployment.apps/web.
func NameOf(obj *unstructured.Unstructured) string { return object.RefOf(obj).String() }

// Rolls reports whether a change to an object's pod template makes its controller replace the pods.
func Rolls(obj *unstructured.Unstructured) bool {
	return (kinds.RollsOut(obj.GetKind()) || IsRollout(obj)) && view.Of(obj).Text("spec", "updateStrategy", "type") != "OnDelete"
}

// IsRollout reports whether an object is an Argo Rollout.
func IsRollout(obj *unstructured.Unstructured) bool {
	return obj.GroupVersionKind().GroupKind() == kinds.ArgoRollout.GroupKind()
}

// Reader is a workload, or a bare Pod, that is running and reads a key.
type Reader struct {
	Name string
	// Exception says why --restart leaves it alone, or is empty.
	Exception string
}

// Running returns the readers of some keys that have pods now, by name. A pod goes by its workload, so the pods alone
// are enough for a user who may list nothing else. The workloads tell more, and so come first.
func Running(ref object.Ref, keys []string, sources ...Readers) []Reader {
	found := map[string]Reader{}
	for _, byDriver := range []bool{false, true} {
		for _, source := range sources {
			for _, use := range source.byConfig[config{ref.Kind, ref.Name}] {
				if use.byDriver != byDriver || !use.isOf(keys) || !isRunning(use.reader) {
					continue
				}
				reader := readerOf(use.reader)
				if byDriver {
					reader.Exception = "a volume's driver reads the Secret when it mounts"
				}
				found[reader.Name] = cmp.Or(found[reader.Name], reader)
			}
		}
	}
	return slices.SortedFunc(maps.Values(found), func(a, b Reader) int { return cmp.Compare(a.Name, b.Name) })
}

func isRunning(obj *unstructured.Unstructured) bool {
	switch status := view.Of(obj).Child("status"); obj.GetKind() {
	case "Pod":
		return status.Text("phase") != "Succeeded" && status.Text("phase") != "Failed"
	case "DaemonSet":
		return status.Count("desiredNumberScheduled") > 0 || !status.Has("observedGeneration")
	}
	replicas, given := view.Of(obj).Number("spec", "replicas")
	return replicas > 0 || !given
}

func readerOf(obj *unstructured.Unstructured) Reader {
	switch {
	case obj.GetKind() == "Pod":
		return workloadOf(obj)
	case !Rolls(obj):
		return Reader{NameOf(obj), "its update strategy is OnDelete"}
	}
	return Reader{Name: NameOf(obj)}
}

// workloadOf needs no ReplicaSet, since that is named after its workload and a hash which is in the pod's labels.
func workloadOf(pod *unstructured.Unstructured) Reader {
	owner := metav1.GetControllerOfNoCopy(pod)
	if owner == nil {
		return Reader{NameOf(pod), "a bare Pod"}
	}
	name := object.Ref{APIVersion: owner.APIVersion, Kind: owner.Kind, Name: owner.Name}.String()
	switch owner.APIVersion + " " + owner.Kind {
	case "apps/v1 StatefulSet", "apps/v1 DaemonSet":
		return Reader{Name: name}
	case "batch/v1 Job":
		return Reader{name, "a Job"}
	case "apps/v1 ReplicaSet":
		for _, maker := range [][2]string{{"rollouts-pod-template-hash", "rollout.argoproj.io/"}, {"pod-template-hash", "deployment.apps/"}} {
			if workload, isMade := strings.CutSuffix(owner.Name, "-"+pod.GetLabels()[maker[0]]); isMade {
				return Reader{Name: maker[1] + workload}
			}
		}
	}
	return Reader{name, "kpatch cannot roll its pods"}
}
