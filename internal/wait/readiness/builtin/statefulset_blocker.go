package builtin

import (
	"fmt"
	"reflect"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"kpatch.io/kpatch/internal/kinds/view"
	"kpatch.io/kpatch/internal/wait/readiness/verdict"
)

// blockerDelay comes before the grace, so that a short grace leaves the controller time to replace the pod after all.
const blockerDelay = 5 * time.Second

// blockingPod finds the outdated pod that a rollout waits for in vain, even if the template has been mended since that pod was made.
func blockingPod(s verdict.Subject) view.Map {
	r := rolloutOf(s)
	if r.onDelete {
		return nil
	}
	pods := map[int64]view.Map{}
	for _, pod := range livePods(s) {
		pods[positionOf(s, pod)] = pod
	}
	var blocker view.Map
	for position := range r.wanted {
		pod := pods[position]
		if isPodReady(pod) {
			continue
		}
		if pod == nil || hasFinished(pod) || hasUpdateRevision(s, pod) {
			return nil
		}
		if position >= partitionOf(s) {
			blocker = pod
		}
		// An ordered controller does nothing until the lowest pod that is not ready has become so.
		if !isParallel(s) {
			return blocker
		}
	}
	// Some parallel controllers count an outdated pod against maxUnavailable, and so never get to replace it.
	// Others replace it at once. Nothing says which a cluster has, so a pod blocks only if nothing else is left to wait for.
	if r.available < s.Status().Count("readyReplicas") {
		return nil
	}
	return blocker
}

func isParallel(s verdict.Subject) bool { return s.Spec().Text("podManagementPolicy") == "Parallel" }

func withBlockingPod(v verdict.Verdict, s verdict.Subject) verdict.Verdict {
	pod := blockingPod(s)
	if pod == nil {
		return v
	}
	if isParallel(s) && s.Elapsed < blockerDelay {
		v.SettlesAt = blockerDelay
		return v
	}
	v.Blocker = &verdict.Blocker{
		Pod: pod.Text("metadata", "name"), UID: types.UID(pod.Text("metadata", "uid")), ResourceVersion: pod.Text("metadata", "resourceVersion"),
		Stuck: isStuck(pod), MadeByUndone: madeByUndoneWrite(s, pod),
	}
	if !v.Blocker.Stuck {
		return v
	}
	if s.Elapsed < blockerDelay {
		v.SettlesAt = blockerDelay
	}
	return v.WithNote("pod %s is of an earlier revision, and blocks the rollout until it is ready or you delete it", v.Blocker.Pod)
}

// blockerProblem gives the command that frees the rollout.
func blockerProblem(s verdict.Subject, pod view.Map) verdict.PodProblem {
	p := inPod(pod, verdict.PodProblem{Reason: "BlocksRollout", Severity: verdict.Passing})
	p.Message = fmt.Sprintf("the StatefulSet does not replace a pod that is not ready; run kubectl delete pod %s -n %s", p.Pod, s.Object.GetNamespace())
	if s.Applying {
		p.Message += ", or pass --replace-unready"
	}
	if s.Elapsed >= blockerDelay {
		p.Severity = verdict.Lasting
	}
	return p
}

// isStuck is false for a pod that has served, and whose readiness probe alone is failing at present.
func isStuck(pod view.Map) bool {
	if slices.ContainsFunc(podProblems(pod), func(p verdict.PodProblem) bool { return p.Severity > verdict.Starting }) {
		return true
	}
	unreadySince, runs := timeAt(pod.Child("status").Condition("Ready").Fields, "lastTransitionTime"), runsOf(pod)
	return len(runs) == 0 || slices.ContainsFunc(runs, func(run verdict.Run) bool { return !run.Started.Add(time.Second).Before(unreadySince) })
}

// madeByUndoneWrite reports whether the pod is of the revision that the write which is being rolled back made, and younger than that write.
func madeByUndoneWrite(s verdict.Subject, pod view.Map) bool {
	if s.Undone == nil || !s.Changed("spec", "template") || timeAt(pod, "metadata", "creationTimestamp").Before(s.UndoneSince) {
		return false
	}
	before := view.Of(s.Before)
	if !reflect.DeepEqual(before.Value("spec", "template"), view.Of(s.Undone).Value("spec", "template")) {
		return false
	}
	revision, status := revisionOf(pod), before.Child("status")
	if status.Count("observedGeneration") >= s.Undone.GetGeneration() {
		return revision == status.Text("updateRevision")
	}
	// The rollback came before the controller had named the new revision, so it is the one that the status did not know.
	return revision != status.Text("updateRevision") && revision != status.Text("currentRevision")
}
