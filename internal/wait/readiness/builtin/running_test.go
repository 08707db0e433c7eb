package builtin_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"kpatch.io/kpatch/internal/testing/sample"
	"kpatch.io/kpatch/internal/wait/readiness"
	"kpatch.io/kpatch/internal/wait/readiness/builtin"
	"kpatch.io/kpatch/internal/wait/readiness/verdict"
)

const (
	noon     = "'2026-01-01T12:00:00Z'"
	earlier  = "'2026-01-01T11:00:00Z'"
	later    = "'2026-01-01T12:00:30Z'"
	complete = "status: {observedGeneration: 2, replicas: 1, updatedReplicas: 1, availableReplicas: 1, conditions: [Progressing=True/NewReplicaSetAvailable]}"
)

func at(quoted string) time.Time {
	parsed, _ := time.Parse(time.RFC3339, strings.Trim(quoted, "'"))
	return parsed
}

// servingPod is a ready pod with one container, which has run since the pod was created.
func servingPod(name, created, moreMetadata string) string {
	return fmt.Sprintf(`metadata: {name: %s, creationTimestamp: %s, %s}, spec: {containers: [{name: app}]},
		status: {phase: Running, conditions: [Ready=True], containerStatuses: [{name: app, ready: true, state: {running: {startedAt: %[2]s}}}]}`, name, created, moreMetadata)
}

func TestRunsOfAPod(t *testing.T) {
	pod := `metadata: {creationTimestamp: ` + noon + `}, spec: {
		initContainers: [{name: setup}, {name: proxy, restartPolicy: Always}], containers: [{name: app, livenessProbe: {periodSeconds: 5}}]},
		status: {conditions: [Ready=True],
		initContainerStatuses: [{name: setup, state: {terminated: {exitCode: 0}}}, {name: proxy, state: {running: {startedAt: ` + earlier + `}}}],
		containerStatuses: [{name: app, restartCount: 1, containerID: new, state: {running: {startedAt: ` + later + `}},
			lastState: {terminated: {exitCode: 0, startedAt: ` + noon + `, finishedAt: '2026-01-01T12:00:13Z'}}}]}`
	runs := readiness.Judge(sample.SubjectOf(t, "v1 Pod", pod), nil).Running.Runs
	if len(runs) != 2 || runs[0].Container != "proxy" || !runs[0].Started.Equal(at(noon)) || runs[0].Crash != nil {
		t.Fatalf("want the sidecar first, no older than its pod: got %+v", runs)
	}
	if app := runs[1]; !app.Started.Equal(at(later)) || app.Previous != 13*time.Second || app.Crash == nil || app.Liveness.Interval != 6*time.Second {
		t.Errorf("got %+v", app)
	}
	upgraded := sample.PatchedFrom("spec: {containers: [{name: app, image: old}]}, status: {containerStatuses: [{name: app, containerID: old}]}")
	if app := readiness.Judge(sample.SubjectOf(t, "v1 Pod", pod, upgraded), nil).Running.Runs[1]; app.Previous != 0 || app.Crash != nil {
		t.Errorf("the patch's own restart counts as a crash: %+v", app)
	}
}

func TestWhatAWorkloadRuns(t *testing.T) {
	serving, going := servingPod("a", noon, ""), servingPod("b", earlier, "deletionTimestamp: "+noon)
	crashing, evicted := revisionPod("c", "any", waitingIn("CrashLoopBackOff", "")), revisionPod("d", "any", "phase: Failed, reason: Evicted")
	const partitioned = `spec: {replicas: 2, updateStrategy: {rollingUpdate: {partition: 1}}},
		status: {observedGeneration: 2, updateRevision: new, replicas: 2, updatedReplicas: 1, availableReplicas: 2}`
	for name, c := range map[string]struct {
		kind, object string
		pods         []string
		want         string
	}{
		"serving":         {"Deployment", complete, []string{serving, going, evicted}, "runs [a], 0 missing, 1 stopping, 0 problems"},
		"the status lags": {"Deployment", complete, []string{crashing}, "runs [], 1 missing, 0 stopping, 1 problems"},
		"below a partition": {"StatefulSet", partitioned, []string{
			servingPod("db-0", noon, "labels: {controller-revision-hash: old}"), servingPod("db-1", noon, "labels: {controller-revision-hash: new}"),
		}, "runs [db-1], 0 missing, 0 stopping, 0 problems"},
		"spared by a rollback": {"DaemonSet", `metadata: {annotations: {deprecated.daemonset.template.generation: '3'}},
			status: {observedGeneration: 2, desiredNumberScheduled: 1, updatedNumberScheduled: 1, numberAvailable: 1}`,
			[]string{servingPod("a", noon, "labels: {pod-template-generation: '1'}")}, "runs [a], 0 missing, 0 stopping, 0 problems"},
	} {
		v := readiness.Judge(sample.SubjectOf(t, "apps/v1 "+c.kind, c.object, sample.AmongPods(c.pods...)), nil)
		var pods []string
		for _, run := range v.Running.Runs {
			pods = append(pods, run.Pod)
		}
		if got := fmt.Sprintf("runs %v, %d missing, %d stopping, %d problems", pods, v.Running.Missing, v.Running.Stopping, len(v.Pods)); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestCompleteDeploymentReadsReplicaSetsOnlyIfItsPodsDoNotAddUp(t *testing.T) {
	for count, want := range []bool{true, false, true} {
		pods := slices.Repeat([]string{servingPod("a", noon, "")}, count)
		needs := builtin.NeedsOf(sample.SubjectOf(t, "apps/v1 Deployment", "metadata: {name: web}, "+complete, sample.AmongPods(pods...)))
		if needs.ReplicaSets != want || needs.PodsOf != "deployment/web" {
			t.Errorf("with %d pods: got %+v", count, needs)
		}
	}
}

func TestStatefulSetBlocker(t *testing.T) {
	set := func(template, spec, status string) string {
		return "spec: {replicas: 2, template: " + template + ", " + spec + "}, status: {replicas: 2, currentRevision: good, " + status + "}"
	}
	pod := func(name, revision, created, status string) string {
		return "metadata: {name: " + name + ", creationTimestamp: " + created + ", labels: {controller-revision-hash: " + revision + "}}, spec: {containers: [{name: app}]}, status: {" + status + "}"
	}
	unreadySince := func(since string) string {
		return "conditions: [{type: Ready, status: 'False', lastTransitionTime: " + since + "}], containerStatuses: [{name: app, state: {running: {startedAt: " + noon + "}}}]"
	}
	undoing := func(template, status string) sample.Option {
		return func(t *testing.T, s *verdict.Subject) {
			sample.PatchedFrom(set(template, "", status))(t, s)
			s.Undone, s.UndoneSince = sample.Object(t, set("bad", "", "")), at(noon)
		}
	}
	unpulled, first := waitingIn("ErrImagePull", ""), pod("db-0", "good", earlier, "conditions: [Ready=True]")
	bad, rollback := pod("db-1", "bad", noon, unpulled), undoing("bad", "observedGeneration: 2, updateRevision: bad")
	for name, c := range map[string]struct {
		spec string
		pods []string
		with sample.Option
		want string
	}{
		"never started":                {"", []string{first, bad}, sample.WhenApplying, "db-1 stuck"},
		"never ready":                  {"", []string{first, pod("db-1", "bad", noon, unreadySince(noon))}, sample.WhenApplying, "db-1 stuck"},
		"has served":                   {"", []string{first, pod("db-1", "bad", noon, unreadySince(later))}, sample.WhenApplying, "db-1"},
		"one at a time":                {"", []string{pod("db-0", "bad", noon, unpulled), bad}, sample.WhenApplying, "db-0 stuck"},
		"after one that is on its way": {"", []string{pod("db-0", "good", noon, "phase: Pending"), bad}, sample.WhenApplying, ""},
		"after one that is missing":    {"", []string{bad}, sample.WhenApplying, ""},
		"in parallel":                  {"podManagementPolicy: Parallel", []string{first, bad}, sample.WhenApplying, ""},
		"below the partition":          {"updateStrategy: {rollingUpdate: {partition: 2}}", []string{first, bad}, sample.WhenApplying, ""},

		"made by this run":        {"", []string{first, bad}, rollback, "db-1 stuck ours"},
		"before it was observed":  {"", []string{first, bad}, undoing("bad", "observedGeneration: 1, updateRevision: good"), "db-1 stuck ours"},
		"made by an earlier run":  {"", []string{first, pod("db-1", "bad", earlier, unpulled)}, rollback, "db-1 stuck"},
		"of another revision":     {"", []string{first, pod("db-1", "other", noon, unpulled)}, rollback, "db-1 stuck"},
		"made by somebody's edit": {"", []string{first, bad}, undoing("theirs", "observedGeneration: 2, updateRevision: bad"), "db-1 stuck"},
	} {
		s := sample.SubjectOf(t, "apps/v1 StatefulSet", set("good", c.spec, "observedGeneration: 2, updateRevision: good"), sample.AmongPods(c.pods...), c.with)
		var got string
		if b := readiness.Judge(s, nil).Blocker; b != nil {
			got = b.Pod + map[bool]string{true: " stuck"}[b.Stuck] + map[bool]string{true: " ours"}[b.MadeByUndone]
		}
		if got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestCustomResourceAnswersForWhatItOwns(t *testing.T) {
	const (
		isReady, isBusy = "status: {observedGeneration: 2, conditions: [Ready=True]}", "status: {observedGeneration: 2, conditions: [Ready=False]}"
		rolling         = "status: {observedGeneration: 2, replicas: 2, updatedReplicas: 1, availableReplicas: 1}"
		short           = "status: {observedGeneration: 2, replicas: 1, updatedReplicas: 1, conditions: [Progressing=True/NewReplicaSetAvailable]}"
		onDelete        = "spec: {updateStrategy: {type: OnDelete}}, status: {observedGeneration: 2, replicas: 1, availableReplicas: 1}"
	)
	broken := func(created string) string {
		return "metadata: {name: broken, creationTimestamp: " + created + "}, status: {" + waitingIn("ErrImagePull", "not found") + "}"
	}
	for name, c := range map[string]struct {
		resource, kind, owned string
		pods                  []string
		noWrite               bool
		// want is the state, and whether a pod can fail the wait or prolong it.
		want string
	}{
		"complete, with a new pod":   {isReady, "apps/v1 Deployment", complete, []string{servingPod("a", later, "")}, false, "ready runs"},
		"complete, with an old pod":  {isReady, "apps/v1 Deployment", complete, []string{servingPod("a", earlier, "")}, false, "ready"},
		"rolling":                    {isReady, "apps/v1 Deployment", rolling, []string{broken(later)}, false, "progressing fails"},
		"rolling since before":       {isReady, "apps/v1 Deployment", rolling, []string{broken(earlier)}, false, "progressing fails"},
		"the operator may mend that": {isBusy, "apps/v1 Deployment", rolling, []string{broken(earlier)}, false, "progressing"},
		"its status is behind":       {"status: {observedGeneration: 1}", "apps/v1 Deployment", rolling, []string{broken(later)}, false, "progressing fails"},
		"already short of a pod":     {isReady, "apps/v1 Deployment", short, []string{broken(earlier)}, false, "ready"},
		"the same, with no write":    {isReady, "apps/v1 Deployment", short, []string{broken(earlier)}, true, "progressing fails"},
		"short of a new pod":         {isReady, "apps/v1 Deployment", short, []string{broken(later)}, false, "progressing fails"},
		"held stays held":            {"spec: {paused: true}", "apps/v1 Deployment", rolling, []string{broken(later)}, false, "held"},
		"waits under OnDelete":       {isReady, "apps/v1 StatefulSet", onDelete, nil, false, "held"},
		"its own new pod":            {isReady, "v1 Pod", broken(later), nil, false, "progressing fails"},
		"a pod that is to finish":    {isReady, "v1 Pod", "spec: {restartPolicy: Never}, status: {phase: Running}", nil, false, "ready"},
	} {
		s := sample.SubjectOf(t, "example.com/v1 Widget", c.resource)
		s.Related.Owned.Subjects = []verdict.Subject{sample.SubjectOf(t, c.kind, c.owned, sample.AmongPods(c.pods...))}
		if !c.noWrite {
			s.Since = at(noon)
		}
		v := readiness.Judge(s, nil)
		got := string(v.State)
		if len(v.Pods) > 0 && v.Pods[0].Severity >= verdict.Lasting {
			got += " fails"
		}
		if v.Running != nil && len(v.Running.Runs) > 0 {
			got += " runs"
		}
		if got != c.want {
			t.Errorf("%s: got %s (%s), want %s", name, got, v.Message, c.want)
		}
	}
}

func TestRuleOfAFamilyNamesThePodThatCannotStart(t *testing.T) {
	s := sample.SubjectOf(t, "argoproj.io/v1alpha1 Rollout", "status: {observedGeneration: '2', phase: Progressing}")
	unpulled := "metadata: {name: web-1, creationTimestamp: " + later + "}, status: {" + waitingIn("ErrImagePull", "not found") + "}"
	s.Since = at(noon)
	s.Related.Owned.Subjects = []verdict.Subject{
		sample.SubjectOf(t, "apps/v1 ReplicaSet", "status: {observedGeneration: 2, replicas: 1}", sample.AmongPods(unpulled)),
	}
	sample.Check(t, readiness.Judge(s, nil).AsIfItLasted(), "failed: pod web-1 container app: ErrImagePull: not found")
}
