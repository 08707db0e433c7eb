package builtin

import (
	"strconv"
	"strings"

	"kpatch.io/kpatch/internal/readiness/verdict"
	"kpatch.io/kpatch/internal/view"
)

func judgeStatefulSet(s verdict.Subject) verdict.Verdict {
	if v, isStale := s.Unobserved(); isStale {
		return v
	}
	r := replicaRollout(s)
	partition := s.Spec().Count("updateStrategy", "rollingUpdate", "partition")
	switch {
	case updatesOnDelete(s):
		return r.onDeleteVerdict()
	case partition > 0 && r.isAvailable() && r.updated < r.wanted:
		return judgePartition(s, r, partition)
	case r.isComplete():
		return r.verdict()
	}
	return withBlockingPod(r.verdict(), s)
}

func judgePartition(s verdict.Subject, r rollout, partition int64) verdict.Verdict {
	v := r.verdict()
	switch {
	case partition >= r.wanted:
		return heldBecause(v, "partition %d holds back every pod", partition)
	case r.updated < r.wanted-partition || s.Awaiting(s.Related.Pods):
		return v
	case s.Related.Pods.Known && updatedFrom(s, partition) < r.wanted-partition:
		return v
	}
	v.State = verdict.Ready
	return v.WithNote("partition %d keeps %s on an earlier revision", partition, counted(r.wanted-r.updated, "pod"))
}

// updatedFrom counts the updated, ready pods from the partition up. status.updatedReplicas counts those below it too.
func updatedFrom(s verdict.Subject, partition int64) int64 {
	var updated int64
	for _, pod := range livePods(s) {
		name := pod.Text("metadata", "name")
		ordinal, err := strconv.ParseInt(name[strings.LastIndex(name, "-")+1:], 10, 64)
		if err == nil && ordinal-s.Spec().Count("ordinals", "start") >= partition && hasUpdateRevision(s, pod) && isPodReady(pod) {
			updated++
		}
	}
	return updated
}

// withBlockingPod points out the pod that an ordered rollout waits for in vain.
func withBlockingPod(v verdict.Verdict, s verdict.Subject) verdict.Verdict {
	if s.Spec().Text("podManagementPolicy") == "Parallel" {
		return v
	}
	for _, pod := range livePods(s) {
		for _, p := range podProblems(pod) {
			if p.Severity > verdict.Starting && !hasUpdateRevision(s, pod) {
				return v.WithNote("pod %s is of an earlier revision, and blocks the rollout until it is ready or you delete it", p.Pod)
			}
		}
	}
	return v
}

func hasUpdateRevision(s verdict.Subject, pod view.Map) bool {
	return pod.Text("metadata", "labels", "controller-revision-hash") == s.Status().Text("updateRevision")
}

func statefulSetProblems(s verdict.Subject) []verdict.PodProblem {
	return revisionProblems(s, func(pod view.Map) bool { return hasUpdateRevision(s, pod) })
}
