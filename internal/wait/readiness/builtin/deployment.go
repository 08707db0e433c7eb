package builtin

import (
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"kpatch.io/kpatch/internal/kinds/view"
	"kpatch.io/kpatch/internal/wait/readiness/verdict"
)

func judgeDeployment(s verdict.Subject) verdict.Verdict {
	v, paused := rolloutOf(s).verdict(), s.Spec().Flag("paused")
	progress := s.Status().Condition("Progressing")
	switch {
	case v.State == verdict.Ready && paused:
		return v.WithNote("the Deployment is paused")
	case v.State == verdict.Ready:
		return v
	case paused:
		return heldBecause(v, "the rollout is paused")
	case progress.Reason == "ProgressDeadlineExceeded":
		return judgeMissedDeadline(s, v, progress)
	case progress.IsFalse() && progress.Reason == "ReplicaSetCreateError":
		return blockedBy(v, progress)
	}
	return withReplicaFailure(v, s.Status())
}

// judgeMissedDeadline believes the condition at once only if it arose during the wait. The controller copies it
// into later generations and never renews it, so a changed spec gets its own progress deadline from kpatch.
func judgeMissedDeadline(s verdict.Subject, v verdict.Verdict, missed view.Condition) verdict.Verdict {
	blocked := blockedBy(withReplicaFailure(v, s.Status()), missed)
	switch {
	case !s.Inherited(missed):
		blocked.State, blocked.Obstacle = verdict.Failed, ""
	case s.Changed("spec"):
		deadline := time.Duration(s.Spec().Count("progressDeadlineSeconds")) * time.Second
		return s.Settle(deadline, v.Message, blocked).WithProgress(v.Done, v.Total)
	}
	return blocked
}

const templateHashLabel = "pod-template-hash"

// DeploymentKey returns the Needs.PodsOf under which a Deployment finds a pod, or "" if its ReplicaSet is not named after one.
func DeploymentKey(pod *unstructured.Unstructured) string {
	owners := view.Of(pod).Children("metadata", "ownerReferences")
	i := slices.IndexFunc(owners, func(owner view.Map) bool { return owner.Flag("controller") && owner.Text("kind") == "ReplicaSet" })
	if i < 0 {
		return ""
	}
	return keyOfReplicaSet(owners[i].Text("name"), view.Of(pod).Text("metadata", "labels", templateHashLabel))
}

func keyOfReplicaSet(name, hash string) string {
	if deployment, found := strings.CutSuffix(name, "-"+hash); found {
		return keyOfDeployment(deployment)
	}
	return ""
}

func keyOfDeployment(name string) string { return "deployment/" + name }

// deploymentNeeds finds the pods of all revisions by their ReplicaSets' names. That spares a complete Deployment,
// whose pods are all current, from reading ReplicaSets, unless its pods do not add up to its status.
func deploymentNeeds(s verdict.Subject) verdict.Needs {
	needs, key := verdict.Needs{ReplicaSets: true}, keyOfDeployment(s.Object.GetName())
	_, isStale := s.Unobserved()
	switch current := newReplicaSet(s); {
	case current != nil && keyOfReplicaSet(current.GetName(), current.GetLabels()[templateHashLabel]) != key:
		needs.PodsOf = string(current.GetUID())
	case s.Related.ReplicaSets.Known:
		needs.PodsOf = key
	case !isStale && rolloutOf(s).isComplete():
		needs.PodsOf = key
		needs.ReplicaSets = s.Related.Pods.Known && int64(len(s.Related.Pods.Where(IsActive))) != wantedReplicas(s)
	}
	return needs
}

// ofNewReplicaSet takes every pod for current if the ReplicaSets were not read: pods are then asked for only once the rollout is complete.
func ofNewReplicaSet(s verdict.Subject) func(view.Map) bool {
	if !s.Related.ReplicaSets.Known {
		return everyPod(s)
	}
	current := newReplicaSet(s)
	return func(pod view.Map) bool {
		return current != nil && slices.ContainsFunc(pod.Children("metadata", "ownerReferences"), func(owner view.Map) bool {
			return owner.Text("uid") == string(current.GetUID())
		})
	}
}

// deploymentProblems leaves out earlier revisions: the controller removes their broken pods first, so they explain nothing.
func deploymentProblems(s verdict.Subject) []verdict.PodProblem {
	isCurrent := ofNewReplicaSet(s)
	s.Related.Pods.Items = slices.DeleteFunc(slices.Clone(s.Related.Pods.Items), func(pod *unstructured.Unstructured) bool { return !isCurrent(view.Of(pod)) })
	return replicaProblems(s)
}

// newReplicaSet picks, as the controller does, the oldest ReplicaSet with the Deployment's template.
// The revision annotation would name the old one for as long as a Recreate rollout stops pods.
func newReplicaSet(s verdict.Subject) *unstructured.Unstructured {
	var oldest *unstructured.Unstructured
	for _, set := range s.Related.ReplicaSets.Items {
		if sameTemplate(s.Spec().Child("template"), view.Of(set).Child("spec", "template")) &&
			(oldest == nil || set.GetCreationTimestamp().Time.Before(oldest.GetCreationTimestamp().Time)) {
			oldest = set
		}
	}
	return oldest
}

func sameTemplate(a, b view.Map) bool {
	return reflect.DeepEqual(a.Value("spec"), b.Value("spec")) &&
		reflect.DeepEqual(metadataWithoutHash(a), metadataWithoutHash(b))
}

func metadataWithoutHash(template view.Map) view.Map {
	labels := maps.Clone(template.Child("metadata", "labels"))
	delete(labels, templateHashLabel)
	metadata := view.Map{}
	maps.Copy(metadata, template.Child("metadata"))
	metadata["labels"] = labels
	return metadata
}
