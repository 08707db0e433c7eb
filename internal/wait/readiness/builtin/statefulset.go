package builtin

import (
	"strconv"
	"strings"

	"kpatch.io/kpatch/internal/kinds/view"
	"kpatch.io/kpatch/internal/wait/readiness/verdict"
)

func judgeStatefulSet(s verdict.Subject) verdict.Verdict {
	r, partition := rolloutOf(s), partitionOf(s)
	switch {
	case r.onDelete || r.isComplete():
		return r.verdict()
	case partition > 0 && r.isAvailable() && r.updated < r.wanted:
		return judgePartition(s, r, partition)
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
	return v.WithNote("partition %d keeps %s on an earlier revision", partition, view.Counted(r.wanted-r.updated, "pod"))
}

// updatedFrom counts the updated, ready pods from the partition up. status.updatedReplicas counts those below it too.
func updatedFrom(s verdict.Subject, partition int64) int64 {
	var updated int64
	for _, pod := range livePods(s) {
		if positionOf(s, pod) >= partition && hasUpdateRevision(s, pod) && isPodReady(pod) {
			updated++
		}
	}
	return updated
}

func partitionOf(s verdict.Subject) int64 {
	return s.Spec().Count("updateStrategy", "rollingUpdate", "partition")
}

// positionOf counts from the StatefulSet's first ordinal, as the partition does. It is -1 for a name with no ordinal.
func positionOf(s verdict.Subject, pod view.Map) int64 {
	name := pod.Text("metadata", "name")
	ordinal, err := strconv.ParseInt(name[strings.LastIndex(name, "-")+1:], 10, 64)
	if err != nil {
		return -1
	}
	return ordinal - s.Spec().Count("ordinals", "start")
}

func revisionOf(pod view.Map) string {
	return pod.Text("metadata", "labels", "controller-revision-hash")
}

func hasUpdateRevision(s verdict.Subject, pod view.Map) bool {
	return revisionOf(pod) == s.Status().Text("updateRevision")
}

func ofUpdateRevision(s verdict.Subject) func(view.Map) bool {
	return func(pod view.Map) bool { return hasUpdateRevision(s, pod) }
}

func statefulSetProblems(s verdict.Subject) []verdict.PodProblem {
	problems := revisionProblems(s, ofUpdateRevision(s))
	if pod := blockingPod(s); pod != nil && isStuck(pod) && (!isParallel(s) || s.Elapsed >= blockerDelay) {
		return append(problems, blockerProblem(s, pod))
	}
	return problems
}
