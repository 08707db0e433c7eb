package kinds

import (
	"maps"
	"reflect"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

func judgeDeployment(s Subject) Verdict {
	if v, isStale := s.unobserved(); isStale {
		return v
	}
	v, paused := replicaRollout(s).verdict(), s.spec().flag("paused")
	progress := s.status().condition("Progressing")
	switch {
	case v.State == Ready && paused:
		return v.withNote("the Deployment is paused")
	case v.State == Ready:
		return v
	case paused:
		return v.heldBecause("the rollout is paused")
	case progress.Reason == "ProgressDeadlineExceeded":
		return judgeMissedDeadline(s, v, progress)
	case progress.isFalse() && progress.Reason == "ReplicaSetCreateError":
		return v.blockedBy(progress)
	}
	return v.withReplicaFailure(s.status())
}

// judgeMissedDeadline believes the condition at once only if it arose during the wait. The controller copies it
// into later generations and never renews it, so a changed spec gets its own progress deadline from kpatch.
func judgeMissedDeadline(s Subject, v Verdict, missed condition) Verdict {
	blocked := v.withReplicaFailure(s.status()).blockedBy(missed)
	switch {
	case !s.inherited(missed):
		blocked.State, blocked.Obstacle = Failed, ""
	case s.changed("spec"):
		deadline := time.Duration(s.spec().count("progressDeadlineSeconds")) * time.Second
		return s.settle(deadline, v.Message, blocked).withProgress(v.Done, v.Total)
	}
	return blocked
}

func deploymentNeeds(s Subject) Needs {
	needs := Needs{Selector: s.podSelector(), ReplicaSets: true}
	if current := newReplicaSet(s); current != nil {
		needs.PodsOf = current.GetUID()
	}
	return needs
}

// newReplicaSet picks, as the controller does, the oldest ReplicaSet with the Deployment's template.
// The revision annotation would name the old one for as long as a Recreate rollout stops pods.
func newReplicaSet(s Subject) *unstructured.Unstructured {
	var oldest *unstructured.Unstructured
	for _, set := range s.Related.ReplicaSets.Items {
		if sameTemplate(s.spec().child("template"), fieldsOf(set).child("spec", "template")) &&
			(oldest == nil || set.GetCreationTimestamp().Time.Before(oldest.GetCreationTimestamp().Time)) {
			oldest = set
		}
	}
	return oldest
}

func sameTemplate(a, b fields) bool {
	return reflect.DeepEqual(a.value("spec"), b.value("spec")) &&
		reflect.DeepEqual(metadataWithoutHash(a), metadataWithoutHash(b))
}

func metadataWithoutHash(template fields) fields {
	labels := maps.Clone(template.child("metadata", "labels"))
	delete(labels, "pod-template-hash")
	metadata := fields{}
	maps.Copy(metadata, template.child("metadata"))
	metadata["labels"] = labels
	return metadata
}
