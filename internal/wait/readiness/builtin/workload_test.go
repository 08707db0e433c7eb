package builtin_test

import (
	"testing"
	"time"

	"kpatch.io/kpatch/internal/testing/sample"
	"kpatch.io/kpatch/internal/wait/readiness/builtin"
)

func TestDeploymentRule(t *testing.T) {
	const (
		three  = "spec: {replicas: 3, progressDeadlineSeconds: 600}, status: {observedGeneration: 2, "
		done   = "replicas: 3, updatedReplicas: 3, availableReplicas: 3"
		missed = three + "conditions: [Progressing=False/ProgressDeadlineExceeded]}"
	)
	repaired := sample.PatchedFrom("spec: {template: broken}")
	checkKind(t, "apps/v1 Deployment", map[string]sample.Case{
		"complete":            sample.On(three+done+"}", "ready: 3 of 3 replicas updated and available"),
		"one by default":      sample.On("status: {observedGeneration: 2}", "progressing: 0 of 1"),
		"scaled to zero":      sample.On("spec: {replicas: 0}, status: {observedGeneration: 2}", "ready"),
		"never observed":      sample.On("spec: {replicas: 0}", "stale"),
		"old generation":      sample.On("spec: {replicas: 3}, status: {observedGeneration: 1, "+done+"}", "stale"),
		"only old pods":       sample.On(three+"replicas: 3, availableReplicas: 3}", "progressing: 0 of 3 replicas updated"),
		"surplus":             sample.On(three+"replicas: 4, updatedReplicas: 3, availableReplicas: 3}", "progressing: 1 still to stop"),
		"ready, not for long": sample.On(three+"replicas: 3, updatedReplicas: 3, readyReplicas: 3}", "progressing: 0 available"),
		"paused":              sample.On("spec: {paused: true}, status: {observedGeneration: 2}", "held: paused"),
		"paused and complete": sample.On("spec: {paused: true, replicas: 0}, status: {observedGeneration: 2}", "ready").Noting("paused"),
		"over quota":          sample.On(three+"conditions: [ReplicaFailure=True/FailedCreate]}", "failing: FailedCreate"),
		"no ReplicaSet":       sample.On(three+"conditions: [Progressing=False/ReplicaSetCreateError]}", "failing"),

		"counts beat the deadline": sample.On(three+done+", conditions: [Progressing=False/ProgressDeadlineExceeded]}", "ready"),
		"deadline in the wait":     sample.On(missed, "failed: ProgressDeadlineExceeded", sample.BegunAs(three+"conditions: [Progressing=True]}")),
		"deadline before the wait": sample.On(missed, "failing"),
		"deadline before a repair": sample.On(missed, "progressing", repaired, sample.Elapsed(9*time.Minute)),
		"a repair that stalls":     sample.On(missed, "failing", repaired, sample.Elapsed(10*time.Minute)),
	})
}

func TestNewReplicaSetIsFoundByTemplate(t *testing.T) {
	s := sample.SubjectOf(t, "apps/v1 Deployment", `spec: {selector: {matchLabels: {app: a}, matchExpressions: [{key: b, operator: Exists}]},
		template: {metadata: {labels: {app: a}}, spec: {image: new}}}`)
	set := func(uid, metadata, image string) string {
		return "metadata: {uid: " + uid + "}, spec: {template: {metadata: {labels: {app: a, pod-template-hash: h}" + metadata + "}, spec: {image: " + image + "}}}"
	}
	others := []string{set("old", "", "old"), set("restarted", ", annotations: {at: noon}", "new")}
	s.Related.ReplicaSets = sample.ListingOf(t, "apps/v1 ReplicaSet", others...)
	if got := builtin.NeedsOf(s); builtin.PodSelector(s) != "app=a,b" || !got.ReplicaSets {
		t.Errorf("before the new ReplicaSet exists: got %+v", got)
	}
	s.Related.ReplicaSets = sample.ListingOf(t, "apps/v1 ReplicaSet", append(others, set("new", "", "new"))...)
	// Its name is not the Deployment's with a hash, so its pods are asked for by its uid.
	if got := builtin.NeedsOf(s).PodsOf; got != "new" {
		t.Errorf("asks for the pods of %q", got)
	}
}

func TestReplicaSetRule(t *testing.T) {
	const two = "spec: {replicas: 2}, status: {observedGeneration: 2, "
	for _, kind := range []string{"apps/v1 ReplicaSet", "v1 ReplicationController"} {
		checkKind(t, kind, map[string]sample.Case{
			"available":    sample.On(two+"replicas: 2, availableReplicas: 2}", "ready: 2 of 2"),
			"zero":         sample.On("spec: {replicas: 0}, status: {observedGeneration: 2}", "ready"),
			"unobserved":   sample.On("spec: {replicas: 0}", "stale"),
			"surplus":      sample.On(two+"replicas: 3, availableReplicas: 2}", "progressing: 1 surplus replica"),
			"refused":      sample.On(two+"conditions: [ReplicaFailure=True/FailedCreate]}", "failing"),
			"new template": sample.On(two+"replicas: 2, availableReplicas: 2}", "ready", sample.PatchedFrom("spec: {template: old}")).Noting("does not replace"),
		})
	}
}

func revisionPod(name, revision, status string) string {
	return "metadata: {name: " + name + ", labels: {controller-revision-hash: " + revision + "}}, status: {" + status + "}"
}

func TestStatefulSetRule(t *testing.T) {
	set := func(strategy, counts string) string {
		return "spec: {replicas: 3, updateStrategy: {" + strategy + "}}, status: {observedGeneration: 2, updateRevision: new, replicas: 3, " + counts + "}"
	}
	const up, partitioned, one = "conditions: [Ready=True]", "rollingUpdate: {partition: 2}", "availableReplicas: 3, updatedReplicas: 1"
	checkKind(t, "apps/v1 StatefulSet", map[string]sample.Case{
		"complete":            sample.On(set("", "availableReplicas: 3, updatedReplicas: 3"), "ready"),
		"ready, not for long": sample.On(set("", "readyReplicas: 3, updatedReplicas: 3"), "progressing"),
		"rolling":             sample.On(set("", one), "progressing: 1 of 3"),
		"blocked by an old pod": sample.On(set("", ""), "progressing", sample.AmongPods(revisionPod("db-0", "old", waitingIn("CrashLoopBackOff", "")))).
			Noting("db-0 is of an earlier revision"),
		"OnDelete":              sample.On(set("type: OnDelete", one), "held: delete 2 pods"),
		"OnDelete, unavailable": sample.On(set("type: OnDelete", "availableReplicas: 2"), "progressing"),

		"partition reached":       sample.On(set(partitioned, one), "ready", sample.AmongPods(revisionPod("db-2", "new", up))).Noting("keeps 2 pods"),
		"partition, pods unread":  sample.On(set(partitioned, one), "progressing"),
		"partition, no access":    sample.On(set(partitioned, one), "ready", withNoAccess).Noting("keeps 2 pods"),
		"partition, a low update": sample.On(set(partitioned, one), "progressing", sample.AmongPods(revisionPod("db-0", "new", up), revisionPod("db-2", "old", up))),
		"partition not reached":   sample.On(set(partitioned, "availableReplicas: 3"), "progressing", withNoAccess),
		"partition above all":     sample.On(set("rollingUpdate: {partition: 3}", "availableReplicas: 3"), "held: every pod"),
	})
}

func TestDaemonSetRule(t *testing.T) {
	const two = "status: {observedGeneration: 2, desiredNumberScheduled: 2, "
	checkKind(t, "apps/v1 DaemonSet", map[string]sample.Case{
		"complete":     sample.On(two+"updatedNumberScheduled: 2, numberAvailable: 2}", "ready: 2 of 2 pods"),
		"rolling":      sample.On(two+"updatedNumberScheduled: 1, numberAvailable: 2}", "progressing: 1 of 2"),
		"unobserved":   sample.On("", "stale"),
		"no nodes":     sample.On("status: {observedGeneration: 2}", "ready").Noting("no node matches"),
		"misscheduled": sample.On(two+"numberMisscheduled: 1}", "progressing").Noting("1 pod on nodes"),
		"OnDelete":     sample.On("spec: {updateStrategy: {type: OnDelete}}, "+two+"numberAvailable: 2}", "held"),
	})
}

func TestJobRule(t *testing.T) {
	const (
		started   = "status: {startTime: '2026-01-01T00:00:00Z', "
		complete  = started + "conditions: [Complete=True]}"
		broken    = started + "conditions: [Failed=True/PodFailurePolicy]}"
		suspended = "spec: {suspend: true}, status: {conditions: [Suspended=True]}"
		deleting  = "metadata: {deletionTimestamp: '2026-01-01T00:00:00Z'}, spec: {ttlSecondsAfterFinished: 0}, "
	)
	checkKind(t, "batch/v1 Job", map[string]sample.Case{
		"new":                   sample.On("", "progressing: to start"),
		"counters prove little": sample.On("spec: {completions: 1}, "+started+"succeeded: 1, failed: 9}", "progressing: 1 of 1 pod succeeded, 9 failed"),
		"complete":              sample.On(complete, "ready"),
		"complete, not started": sample.On("status: {conditions: [Complete=True]}", "progressing"),
		"conditions are False":  sample.On(started+"conditions: [Complete=False, Failed=False, Suspended=False]}", "progressing: running"),
		"failed":                sample.On(broken, "failed: PodFailurePolicy"),
		"bound to fail":         sample.On(started+"conditions: [FailureTarget=True/DeadlineExceeded]}", "failed: DeadlineExceeded"),
		"bound to succeed":      sample.On(started+"conditions: [SuccessCriteriaMet=True]}", "progressing"),
		"suspended, apply":      sample.On(suspended, "held", sample.WhenApplying),
		"suspended, wait":       sample.On(suspended, "progressing: suspended"),
		"being suspended":       sample.On("spec: {suspend: true}", "progressing", sample.WhenApplying),
		"being resumed":         sample.On("status: {conditions: [Suspended=True]}", "progressing: resume", sample.WhenApplying),
		"no parallelism":        sample.On("spec: {parallelism: 0}", "held"),
		"patched when complete": sample.On(complete, "ready", sample.PatchedFrom(complete)).Noting("does not run it again"),
		"patched when failed":   sample.On(broken, "failed", sample.PatchedFrom(broken)).Noting("--replace-unready"),
		"expired":               sample.On(deleting+complete, "ready"),
		"expired on success":    sample.On(deleting+started+"conditions: [SuccessCriteriaMet=True]}", "ready"),
		"expired unseen":        sample.On(deleting+started+"}", "failed: before its outcome was seen"),
	})
	checkKind(t, "batch/v1 CronJob", map[string]sample.Case{
		"scheduled": sample.On("status: {lastScheduleTime: '2026-01-01T00:00:00Z'}", "ready"),
		"suspended": sample.On("spec: {suspend: true}", "ready").Noting("suspended"),
	})
}

func TestPodRule(t *testing.T) {
	const up = "status: {phase: Running, conditions: [Ready=True"
	running := func(image, container string) string {
		return "spec: {containers: [{name: app, image: '" + image + "'}]}, " + up + "], containerStatuses: [{name: app, " + container + "}]}"
	}
	upgraded := sample.PatchedFrom(running("a:1", "containerID: x"))
	checkKind(t, "v1 Pod", map[string]sample.Case{
		"ready":             sample.On(up+"]}", "ready"),
		"succeeded":         sample.On("status: {phase: Succeeded, observedGeneration: 1}", "ready"),
		"failed":            sample.On("status: {phase: Failed, reason: Evicted}", "failed: Evicted"),
		"lost":              sample.On("status: {phase: Unknown, conditions: [Ready=True]}", "progressing"),
		"runs once":         sample.On("spec: {restartPolicy: Never}, "+up+"]}", "progressing: to finish"),
		"gated":             sample.On("spec: {schedulingGates: [{name: quota}]}", "held: quota"),
		"old generation":    sample.On("spec: {nodeName: a}, "+up+"], observedGeneration: 1}", "stale"),
		"old container":     sample.On(running("a:2", "containerID: x"), "stale: app to restart", upgraded),
		"new container":     sample.On(running("a:2", "containerID: z"), "ready", upgraded),
		"resize deferred":   sample.On(up+", PodResizePending=True/Deferred]}", "progressing"),
		"resize infeasible": sample.On(up+", PodResizePending=True/Infeasible@2]}", "failed"),
		"earlier resize":    sample.On(up+", PodResizePending=True/Infeasible@1]}", "progressing"),
		"new image missing": sample.On("spec: {containers: [{name: app, image: 'a:2'}]}, status: {containerStatuses: [{name: app, containerID: x, "+
			"state: {waiting: {reason: ErrImagePull, message: 'a:2 not found'}}}]}", "progressing", upgraded),
		"crashing, locally": sample.On("status: {"+waitingIn("CrashLoopBackOff", "")+"}", "failed: CrashLoopBackOff", sample.WhenLocal),
	})
}
