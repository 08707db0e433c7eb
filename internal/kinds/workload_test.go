package kinds

import (
	"testing"
	"time"
)

func TestDeploymentRule(t *testing.T) {
	const (
		three  = "spec: {replicas: 3, progressDeadlineSeconds: 600}, status: {observedGeneration: 2, "
		done   = "replicas: 3, updatedReplicas: 3, availableReplicas: 3"
		missed = three + "conditions: [Progressing=False/ProgressDeadlineExceeded]}"
	)
	repaired := patchedFrom("spec: {template: broken}")
	checkKind(t, "apps/v1 Deployment", map[string]ruleCase{
		"complete":            on(three+done+"}", "ready: 3 of 3 replicas updated and available"),
		"one by default":      on("status: {observedGeneration: 2}", "progressing: 0 of 1"),
		"scaled to zero":      on("spec: {replicas: 0}, status: {observedGeneration: 2}", "ready"),
		"never observed":      on("spec: {replicas: 0}", "stale"),
		"old generation":      on("spec: {replicas: 3}, status: {observedGeneration: 1, "+done+"}", "stale"),
		"only old pods":       on(three+"replicas: 3, availableReplicas: 3}", "progressing: 0 of 3 replicas updated"),
		"surplus":             on(three+"replicas: 4, updatedReplicas: 3, availableReplicas: 3}", "progressing: 1 still to stop"),
		"ready, not for long": on(three+"replicas: 3, updatedReplicas: 3, readyReplicas: 3}", "progressing: 0 available"),
		"paused":              on("spec: {paused: true}, status: {observedGeneration: 2}", "held: paused"),
		"paused and complete": on("spec: {paused: true, replicas: 0}, status: {observedGeneration: 2}", "ready").noting("paused"),
		"over quota":          on(three+"conditions: [ReplicaFailure=True/FailedCreate]}", "failing: FailedCreate"),
		"no ReplicaSet":       on(three+"conditions: [Progressing=False/ReplicaSetCreateError]}", "failing"),

		"counts beat the deadline": on(three+done+", conditions: [Progressing=False/ProgressDeadlineExceeded]}", "ready"),
		"deadline in the wait":     on(missed, "failed: ProgressDeadlineExceeded", begunAs(three+"conditions: [Progressing=True]}")),
		"deadline before the wait": on(missed, "failing"),
		"deadline before a repair": on(missed, "progressing", repaired, elapsed(9*time.Minute)),
		"a repair that stalls":     on(missed, "failing", repaired, elapsed(10*time.Minute)),
	})
}

func TestNewReplicaSetIsFoundByTemplate(t *testing.T) {
	s := subjectOf(t, "apps/v1 Deployment", `spec: {selector: {matchLabels: {app: a}, matchExpressions: [{key: b, operator: Exists}]},
		template: {metadata: {labels: {app: a}}, spec: {image: new}}}`)
	set := func(uid, metadata, image string) string {
		return "metadata: {uid: " + uid + "}, spec: {template: {metadata: {labels: {app: a, pod-template-hash: h}" + metadata + "}, spec: {image: " + image + "}}}"
	}
	others := []string{set("old", "", "old"), set("restarted", ", annotations: {at: noon}", "new")}
	s.Related.ReplicaSets = listingOf(t, "apps/v1 ReplicaSet", others...)
	if got := NeedsOf(s); got.Selector != "app=a,b" || !got.ReplicaSets || got.PodsOf != "" {
		t.Errorf("before the new ReplicaSet exists: got %+v", got)
	}
	s.Related.ReplicaSets = listingOf(t, "apps/v1 ReplicaSet", append(others, set("new", "", "new"))...)
	if got := NeedsOf(s).PodsOf; got != "new" {
		t.Errorf("asks for the pods of %q", got)
	}
}

func TestReplicaSetRule(t *testing.T) {
	const two = "spec: {replicas: 2}, status: {observedGeneration: 2, "
	for _, kind := range []string{"apps/v1 ReplicaSet", "v1 ReplicationController"} {
		checkKind(t, kind, map[string]ruleCase{
			"available":    on(two+"replicas: 2, availableReplicas: 2}", "ready: 2 of 2"),
			"zero":         on("spec: {replicas: 0}, status: {observedGeneration: 2}", "ready"),
			"unobserved":   on("spec: {replicas: 0}", "stale"),
			"surplus":      on(two+"replicas: 3, availableReplicas: 2}", "progressing: 1 surplus replica"),
			"refused":      on(two+"conditions: [ReplicaFailure=True/FailedCreate]}", "failing"),
			"new template": on(two+"replicas: 2, availableReplicas: 2}", "ready", patchedFrom("spec: {template: old}")).noting("does not replace"),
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
	checkKind(t, "apps/v1 StatefulSet", map[string]ruleCase{
		"complete":            on(set("", "availableReplicas: 3, updatedReplicas: 3"), "ready"),
		"ready, not for long": on(set("", "readyReplicas: 3, updatedReplicas: 3"), "progressing"),
		"rolling":             on(set("", one), "progressing: 1 of 3"),
		"blocked by an old pod": on(set("", ""), "progressing", amongPods(revisionPod("db-0", "old", waitingIn("CrashLoopBackOff", "")))).
			noting("db-0 is of an earlier revision"),
		"OnDelete":              on(set("type: OnDelete", one), "held: delete 2 pods"),
		"OnDelete, unavailable": on(set("type: OnDelete", "availableReplicas: 2"), "progressing"),

		"partition reached":       on(set(partitioned, one), "ready", amongPods(revisionPod("db-2", "new", up))).noting("keeps 2 pods"),
		"partition, pods unread":  on(set(partitioned, one), "progressing"),
		"partition, no access":    on(set(partitioned, one), "ready", withNoAccess).noting("keeps 2 pods"),
		"partition, a low update": on(set(partitioned, one), "progressing", amongPods(revisionPod("db-0", "new", up), revisionPod("db-2", "old", up))),
		"partition not reached":   on(set(partitioned, "availableReplicas: 3"), "progressing", withNoAccess),
		"partition above all":     on(set("rollingUpdate: {partition: 3}", "availableReplicas: 3"), "held: every pod"),
	})
}

func TestDaemonSetRule(t *testing.T) {
	const two = "status: {observedGeneration: 2, desiredNumberScheduled: 2, "
	checkKind(t, "apps/v1 DaemonSet", map[string]ruleCase{
		"complete":     on(two+"updatedNumberScheduled: 2, numberAvailable: 2}", "ready: 2 of 2 pods"),
		"rolling":      on(two+"updatedNumberScheduled: 1, numberAvailable: 2}", "progressing: 1 of 2"),
		"unobserved":   on("", "stale"),
		"no nodes":     on("status: {observedGeneration: 2}", "ready").noting("no node matches"),
		"misscheduled": on(two+"numberMisscheduled: 1}", "progressing").noting("1 pod on nodes"),
		"OnDelete":     on("spec: {updateStrategy: {type: OnDelete}}, "+two+"numberAvailable: 2}", "held"),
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
	checkKind(t, "batch/v1 Job", map[string]ruleCase{
		"new":                   on("", "progressing: to start"),
		"counters prove little": on("spec: {completions: 1}, "+started+"succeeded: 1, failed: 9}", "progressing: 1 of 1 pod succeeded, 9 failed"),
		"complete":              on(complete, "ready"),
		"complete, not started": on("status: {conditions: [Complete=True]}", "progressing"),
		"conditions are False":  on(started+"conditions: [Complete=False, Failed=False, Suspended=False]}", "progressing: running"),
		"failed":                on(broken, "failed: PodFailurePolicy"),
		"bound to fail":         on(started+"conditions: [FailureTarget=True/DeadlineExceeded]}", "failed: DeadlineExceeded"),
		"bound to succeed":      on(started+"conditions: [SuccessCriteriaMet=True]}", "progressing"),
		"suspended, apply":      on(suspended, "held", whenApplying),
		"suspended, wait":       on(suspended, "progressing: suspended"),
		"being suspended":       on("spec: {suspend: true}", "progressing", whenApplying),
		"being resumed":         on("status: {conditions: [Suspended=True]}", "progressing: resume", whenApplying),
		"no parallelism":        on("spec: {parallelism: 0}", "held"),
		"patched when complete": on(complete, "ready", patchedFrom(complete)).noting("does not run it again"),
		"patched when failed":   on(broken, "failed", patchedFrom(broken)).noting("--replace-unready"),
		"expired":               on(deleting+complete, "ready"),
		"expired on success":    on(deleting+started+"conditions: [SuccessCriteriaMet=True]}", "ready"),
		"expired unseen":        on(deleting+started+"}", "failed: before its outcome was seen"),
	})
	checkKind(t, "batch/v1 CronJob", map[string]ruleCase{
		"scheduled": on("status: {lastScheduleTime: '2026-01-01T00:00:00Z'}", "ready"),
		"suspended": on("spec: {suspend: true}", "ready").noting("suspended"),
	})
}

func TestPodRule(t *testing.T) {
	const up = "status: {phase: Running, conditions: [Ready=True"
	running := func(image, container string) string {
		return "spec: {containers: [{name: app, image: '" + image + "'}]}, " + up + "], containerStatuses: [{name: app, " + container + "}]}"
	}
	upgraded := patchedFrom(running("a:1", "containerID: x"))
	checkKind(t, "v1 Pod", map[string]ruleCase{
		"ready":             on(up+"]}", "ready"),
		"succeeded":         on("status: {phase: Succeeded, observedGeneration: 1}", "ready"),
		"failed":            on("status: {phase: Failed, reason: Evicted}", "failed: Evicted"),
		"lost":              on("status: {phase: Unknown, conditions: [Ready=True]}", "progressing"),
		"runs once":         on("spec: {restartPolicy: Never}, "+up+"]}", "progressing: to finish"),
		"gated":             on("spec: {schedulingGates: [{name: quota}]}", "held: quota"),
		"old generation":    on("spec: {nodeName: a}, "+up+"], observedGeneration: 1}", "stale"),
		"old container":     on(running("a:2", "containerID: x"), "stale: app to restart", upgraded),
		"new container":     on(running("a:2", "containerID: z"), "ready", upgraded),
		"resize deferred":   on(up+", PodResizePending=True/Deferred]}", "progressing"),
		"resize infeasible": on(up+", PodResizePending=True/Infeasible@2]}", "failed"),
		"earlier resize":    on(up+", PodResizePending=True/Infeasible@1]}", "progressing"),
		"new image missing": on("spec: {containers: [{name: app, image: 'a:2'}]}, status: {containerStatuses: [{name: app, containerID: x, "+
			"state: {waiting: {reason: ErrImagePull, message: 'a:2 not found'}}}]}", "progressing", upgraded),
		"crashing, locally": on("status: {"+waitingIn("CrashLoopBackOff", "")+"}", "failed: CrashLoopBackOff", whenLocal),
	})
}

func TestEarlierTrouble(t *testing.T) {
	for _, c := range []struct {
		kind, before string
		want         bool
	}{
		{"apps/v1 Deployment", "status: {observedGeneration: 2}", true},
		{"apps/v1 Deployment", "status: {observedGeneration: 1}", false},
		{"apps/v1 Deployment", "spec: {replicas: 0}, status: {observedGeneration: 2}", false},
		{"batch/v1 Job", "status: {active: 1}", false},
		{"batch/v1 Job", "status: {conditions: [Failed=True]}", true},
		{"batch/v1 Job", "metadata: {uid: replaced}, status: {conditions: [Failed=True]}", false},
	} {
		if trouble, got := EarlierTrouble(subjectOf(t, c.kind, "", patchedFrom(c.before)), nil); got != c.want {
			t.Errorf("%s %s: got %t (%s)", c.kind, c.before, got, trouble)
		}
	}
}
