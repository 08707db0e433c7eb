package kinds

import (
	"strconv"
	"strings"
)

func judgeStatefulSet(s Subject) Verdict {
	if v, isStale := s.unobserved(); isStale {
		return v
	}
	r := replicaRollout(s)
	partition := s.spec().count("updateStrategy", "rollingUpdate", "partition")
	switch {
	case s.updatesOnDelete():
		return r.onDeleteVerdict()
	case partition > 0 && r.isAvailable() && r.updated < r.wanted:
		return judgePartition(s, r, partition)
	case r.isComplete():
		return r.verdict()
	}
	return r.verdict().withBlockingPod(s)
}

func judgePartition(s Subject, r rollout, partition int64) Verdict {
	v := r.verdict()
	switch {
	case partition >= r.wanted:
		return v.heldBecause("partition %d holds back every pod", partition)
	case r.updated < r.wanted-partition || s.awaiting(s.Related.Pods):
		return v
	case s.Related.Pods.Known && updatedFrom(s, partition) < r.wanted-partition:
		return v
	}
	v.State = Ready
	return v.withNote("partition %d keeps %s on an earlier revision", partition, counted(r.wanted-r.updated, "pod"))
}

// updatedFrom counts the updated, ready pods from the partition up. status.updatedReplicas counts those below it too.
func updatedFrom(s Subject, partition int64) int64 {
	var updated int64
	for _, pod := range s.livePods() {
		name := pod.text("metadata", "name")
		ordinal, err := strconv.ParseInt(name[strings.LastIndex(name, "-")+1:], 10, 64)
		if err == nil && ordinal-s.spec().count("ordinals", "start") >= partition && s.hasUpdateRevision(pod) && isPodReady(pod) {
			updated++
		}
	}
	return updated
}

// withBlockingPod points out the pod that an ordered rollout waits for in vain.
func (v Verdict) withBlockingPod(s Subject) Verdict {
	if s.spec().text("podManagementPolicy") == "Parallel" {
		return v
	}
	for _, pod := range s.livePods() {
		for _, p := range podProblems(pod) {
			if p.Severity > Starting && !s.hasUpdateRevision(pod) {
				return v.withNote("pod %s is of an earlier revision, and blocks the rollout until it is ready or you delete it", p.Pod)
			}
		}
	}
	return v
}

func (s Subject) hasUpdateRevision(pod fields) bool {
	return pod.text("metadata", "labels", "controller-revision-hash") == s.status().text("updateRevision")
}

func statefulSetProblems(s Subject) []PodProblem { return revisionProblems(s, s.hasUpdateRevision) }
