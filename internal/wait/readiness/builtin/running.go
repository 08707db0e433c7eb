package builtin

import (
	"time"

	"kpatch.io/kpatch/internal/kinds/view"
	"kpatch.io/kpatch/internal/wait/readiness/verdict"
)

// workloadRunning describes the pods of a workload whose own rule has said v.
func workloadRunning(s verdict.Subject, v verdict.Verdict, isCurrent func(pod view.Map) bool) *verdict.Running {
	// A StatefulSet with a partition is also progressing while its pods are still to be read, which is no sign of a rollout.
	isUnderWay := v.State == verdict.Progressing && (partitionOf(s) == 0 || !rolloutOf(s).isAvailable())
	running := &verdict.Running{
		Pending: s.Awaiting(s.Related.Pods),
		Rolling: isUnderWay || s.Changed("spec", "template") || s.Changed("spec", "replicas"),
	}
	if s.Related.Pods.Unreadable || s.Related.ReplicaSets.Unreadable && len(s.Related.Pods.Items) == 0 {
		running.Pending, running.Unread = false, []string{"pods"}
		running.Stopping = s.Status().Count("terminatingReplicas")
		if ended := rolloutEnd(s.Status()); !ended.IsZero() && wantedReplicas(s) > 0 {
			running.Runs = []verdict.Run{{Created: ended, Started: ended}}
		}
		return running
	}
	if !s.Related.Pods.Known {
		return running
	}
	running.Stopping = int64(len(s.Related.Pods.Where(isTerminating)))
	running.Missing = rolloutOf(s).available
	for _, pod := range activePods(s) {
		if isPodReady(pod) {
			running.Missing--
		}
		if isCurrent(pod) {
			running.Runs = append(running.Runs, runsOf(pod)...)
		}
	}
	running.Missing = max(running.Missing, 0)
	return running
}

// rolloutEnd is when a Deployment last became complete or available. The other workloads do not say.
func rolloutEnd(status view.Map) time.Time {
	return later(timeAt(status.Condition("Progressing").Fields, "lastUpdateTime"), timeAt(status.Condition("Available").Fields, "lastTransitionTime"))
}

// podRunning describes a bare Pod, unless it is meant to finish.
func podRunning(s verdict.Subject) *verdict.Running {
	pod := view.Of(s.Object)
	if !restartsAlways(pod) || hasFinished(pod) {
		return nil
	}
	runs := runsOf(pod)
	for i, run := range runs {
		// A new image or size ends the run that was under way, and that is no crash.
		before := entryNamed(containerStatuses(view.Of(s.Before)), run.Container)
		if s.Changed("spec") && before != nil && run.Restarts == before.Count("restartCount")+1 {
			runs[i].Crash, runs[i].Previous = nil, 0
		}
	}
	return &verdict.Running{Runs: runs}
}

// runsOf returns the running containers and sidecars of a pod.
func runsOf(pod view.Map) []verdict.Run {
	var runs []verdict.Run
	created, statuses := timeAt(pod, "metadata", "creationTimestamp"), containerStatuses(pod)
	for _, container := range lastingContainers(pod) {
		status := entryNamed(statuses, container.Text("name"))
		if !status.Has("state", "running") {
			continue
		}
		run := verdict.Run{
			Namespace: pod.Text("metadata", "namespace"), Pod: pod.Text("metadata", "name"), PodUID: pod.Text("metadata", "uid"),
			Node: pod.Text("spec", "nodeName"), Container: container.Text("name"), Restarts: status.Count("restartCount"), Created: created,
			// The node's clock may be behind the API server's, but no container is older than its pod.
			Started: later(timeAt(status, "state", "running", "startedAt"), created),
		}
		if previous := status.Child("lastState", "terminated"); previous != nil || run.Restarts > 0 {
			run.Crash, run.Previous = new(inContainer(pod, status, restartProblem(status))), lengthOf(previous, run)
		}
		runs = append(runs, withProbes(run, pod, container, status))
	}
	return runs
}

// lengthOf is how long the run before this one lasted. The kubelet gives no times for a container that it has removed,
// under RestartAllContainers or as garbage, so then the average time between its starts has to do.
func lengthOf(previous view.Map, run verdict.Run) time.Duration {
	if began := timeAt(previous, "startedAt"); !began.IsZero() {
		return max(timeAt(previous, "finishedAt").Sub(began), 0)
	}
	return run.Started.Sub(run.Created) / time.Duration(max(run.Restarts, 1))
}

// timeAt reads a missing timestamp as the zero time.
func timeAt(part view.Map, path ...string) time.Time {
	at, _ := time.Parse(time.RFC3339, part.Text(path...))
	return at
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
