package builtin

import (
	"maps"
	"reflect"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"kpatch.io/kpatch/internal/readiness/verdict"
	"kpatch.io/kpatch/internal/view"
)

func judgeDeployment(s verdict.Subject) verdict.Verdict {
	if v, isStale := s.Unobserved(); isStale {
		return v
	}
	v, paused := replicaRollout(s).verdict(), s.Spec().Flag("paused")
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

func deploymentNeeds(s verdict.Subject) verdict.Needs {
	needs := verdict.Needs{Selector: podSelector(s), ReplicaSets: true}
	if current := newReplicaSet(s); current != nil {
		needs.PodsOf = current.GetUID()
	}
	return needs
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
	delete(labels, "pod-template-hash")
	metadata := view.Map{}
	maps.Copy(metadata, template.Child("metadata"))
	metadata["labels"] = labels
	return metadata
}
