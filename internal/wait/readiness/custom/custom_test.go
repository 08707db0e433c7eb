package custom

import (
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"kpatch.io/kpatch/internal/kube/object"
	"kpatch.io/kpatch/internal/testing/sample"
	"kpatch.io/kpatch/internal/wait/readiness/verdict"
)

func TestConventions(t *testing.T) {
	for object, want := range map[string]string{
		`spec: {suspend: true}, status: {observedGeneration: 1}`:            "held: spec.suspend",
		`spec: {paused: false}, status: {conditions: [Ready=True]}`:         "ready",
		`status: {observedGeneration: 1, conditions: [Ready=True]}`:         "stale: generation 2",
		`status: {observedGeneration: "1", conditions: [Stalled=True]}`:     "stale",
		`status: {observedGeneration: abc, conditions: [Ready=True]}`:       "ready",
		`status: {observedGeneration: 2, conditions: [Ready=True@1]}`:       "stale",
		`status: {conditions: [Stalled=True@1]}`:                            "stale",
		`status: {conditions: [Ready=False/Failed@1]}`:                      "stale",
		`status: {conditions: [Ready=True@2, Released=True@1]}`:             "ready",
		`status: {conditions: [Ready=True, Stalled=True/BadChart]}`:         "failed: BadChart",
		`status: {conditions: [Ready=True, Reconciling=True]}`:              "progressing",
		`status: {conditions: [Ready=True, Synced=False]}`:                  "progressing",
		`status: {conditions: [Ready=True, Synced=False/ReconcileError]}`:   "failing",
		`status: {conditions: [NotReady=True/Creating]}`:                    "progressing",
		`status: {conditions: [Ready=True, Degraded=True]}`:                 "failing",
		`status: {conditions: [Ready=True, Degraded=False, Failed=False]}`:  "ready",
		`status: {conditions: [Ready=False/Creating, Available=True]}`:      "progressing: Creating",
		`status: {conditions: [Ready=False/UpdateFailed]}`:                  "failing: UpdateFailed",
		`status: {conditions: [Ready=False/NoErrorsYet]}`:                   "progressing",
		`status: {conditions: [Ready=False/FailoverStarted]}`:               "progressing",
		`status: {conditions: [Ready=Unknown]}`:                             "progressing",
		`status: {conditions: [{type: Ready, status: true}]}`:               "ready",
		`status: {conditions: [Succeeded=False]}`:                           "failed",
		`status: {conditions: [Succeeded=Unknown]}`:                         "progressing",
		`status: {conditions: [Ready=True, CacheReady=False]}`:              "ready",
		`status: {conditions: [Ready=True], phase: Upgrading}`:              "progressing: but phase is Upgrading",
		`status: {conditions: [Available=True, Progressing=True/Updating]}`: "progressing",

		`status: {conditions: [{type: Ready, status: "False", severity: Error}]}`:            "failing",
		`status: {conditions: [Available=True, Progressing=True/NewReplicaSetAvailable]}`:    "ready",
		`status: {conditions: [Available=True, Progressing=False/ProgressDeadlineExceeded]}`: "failing",
		`spec: {replicas: 3}, status: {conditions: [Available=True], readyReplicas: 2}`:      "progressing: 2 of 3",

		`status: {observedGeneration: 1, conditions: [Ready=False/BuildFailed@2]}`:                     "failing: BuildFailed",
		`status: {observedGeneration: 1, conditions: [Reconciling=True@2, Ready=False/BuildFailed@2]}`: "failing: BuildFailed",
		`status: {observedGeneration: 1, conditions: [Stalled=True/BadChart@2]}`:                       "failed: BadChart",
		`status: {observedGeneration: 1, conditions: [Ready=True@2]}`:                                  "ready",
		`status: {observedGeneration: 1, conditions: [Ready=True, Available=True@2]}`:                  "stale",
		`status: {observedGeneration: 1, phase: Running, conditions: [Blessed=True@2]}`:                "stale",

		`status: {phase: Running, conditions: [NotDegraded=True, NoErrors=True]}`: "ready",
		`status: {conditions: [NotDegraded=True, BackupNotFailed=True]}`:          "unverified",
		`status: {conditions: [NotDegraded=False]}`:                               "progressing",
		`status: {conditions: [DiskNotReady=True]}`:                               "progressing",
		`status: {conditions: [Ready=False/NotFailedYet]}`:                        "progressing",
		`status: {synced: false, message: no such user}`:                          "progressing: no such user",
		`status: {synced: true}`:                                                  "unverified",

		`status: {phase: Running}`:                                    "ready",
		`status: {state: READY}`:                                      "ready",
		`status: {state: NotReady}`:                                   "progressing",
		`status: {phase: CREATE_FAILED, message: no quota}`:           "failing: no quota",
		`status: {phase: Paused}`:                                     "held",
		`status: {phase: Ready, health: yellow}`:                      "progressing",
		`status: {clusterStatus: Updating}`:                           "progressing",
		`status: {lastBackupStatus: Failed}`:                          "unverified",
		`status: {phase: Running, conditions: [PodsHealthy=False]}`:   "progressing",
		`status: {phase: Completed, conditions: [PodsReady=False]}`:   "ready",
		`status: {phase: Running, replicas: 2, readyReplicas: 1}`:     "progressing",
		`status: {ready: true}`:                                       "ready",
		`status: {ready: false}`:                                      "progressing",
		`status: {ready: false, failureMessage: no subnet}`:           "failing: no subnet",
		`status: {error: {message: no disk}}`:                         "failing: no disk",
		`spec: {replicas: 2}, status: {readyReplicas: 2}`:             "ready: 2 of 2",
		`status: {conditions: [Complete=True]}`:                       "ready",
		`status: {conditions: [DatabaseReady=False]}`:                 "progressing",
		`status: {conditions: [BackupFailed=True]}`:                   "progressing",
		`status: {conditions: [A=True, Bound=False/BindError]}`:       "failing",
		`status: {conditions: [RollingUpdate=True]}`:                  "progressing",
		`status: {conditions: [Blessed=True@1]}`:                      "stale",
		`status: {conditions: [DatabaseReady=True, HasErrors=False]}`: "unverified",
		`status: {conditions: [UpgradeAvailable=False]}`:              "unverified",
		`status: {phase: Purring}`:                                    "unverified: Purring",
		`status: {errMsg: no disk, conditions: [Orphan=True]}`:        "unverified",
		`status: {conditions: 7, phase: [a]}`:                         "unverified",

		`status: {ancestors: [{ancestorRef: {name: edge}, conditions: [Accepted=False/Conflicted@2]}]}`: "failing: Gateway shop/edge",
	} {
		t.Run(object, func(t *testing.T) {
			sample.Check(t, Judge(verdict.Subject{Object: sample.Object(t, object), HasStatus: true, Elapsed: time.Hour}), want)
		})
	}
}

func TestCustomResourceWithNoStatus(t *testing.T) {
	for _, text := range []string{``, `status: {}`, `status: {conditions: []}`, `status: text`} {
		obj := sample.Object(t, text)
		sample.Check(t, Judge(verdict.Subject{Object: obj}), "ready")
		sample.Check(t, Judge(verdict.Subject{Object: obj, HasStatus: true, Local: true}), "progressing")
		first := Judge(verdict.Subject{Object: obj, HasStatus: true})
		sample.Check(t, first, "progressing")
		sample.Check(t, Judge(verdict.Subject{Object: obj, HasStatus: true, Elapsed: first.SettlesAt}), "unverified: in 15s")
	}
}

func TestGenerationMeansNothingWithoutAStatusSubresource(t *testing.T) {
	sample.Check(t, Judge(verdict.Subject{Object: sample.Object(t, `status: {observedGeneration: 1, conditions: [Ready=True@1]}`)}), "ready")
}

func TestStatusThatMayPredateThePatch(t *testing.T) {
	for _, c := range []struct {
		written, now, first, later string
		doubted                    bool
	}{
		{`conditions: [Ready=True]`, `conditions: [Ready=True]`, "progressing: time to react", "ready", true},
		{`conditions: [Ready=False]`, `conditions: [Ready=True]`, "progressing", "ready", false},
		{`conditions: [Ready=True@1]`, `conditions: [Ready=True@2]`, "ready", "ready", false},
		{`conditions: [Stalled=True]`, `conditions: [Stalled=True]`, "failing", "failing", false},
		{`conditions: [Stalled=True]`, `observedGeneration: 2, conditions: [Stalled=True]`, "failed", "failed", false},
		{`colour: blue`, `colour: blue`, "progressing", "unverified", false},
	} {
		t.Run(c.now, func(t *testing.T) {
			s := verdict.Subject{Object: sample.Object(t, "status: {"+c.now+"}"), Written: sample.Object(t, "status: {"+c.written+"}"), Applying: true, HasStatus: true}
			s.Before = s.Written.DeepCopy()
			s.Before.SetGeneration(1)
			first := Judge(s)
			sample.Check(t, first, c.first)
			s.Elapsed = first.SettlesAt
			later := Judge(s)
			sample.Check(t, later, c.later)
			if doubted := strings.Contains(strings.Join(later.Notes, ""), "earlier spec"); doubted != c.doubted {
				t.Errorf("notes are %q", later.Notes)
			}
		})
	}
}

func TestReadyMustHoldAfterAChange(t *testing.T) {
	const stamped = `status: {observedGeneration: 2, conditions: [Ready=True@2]}`
	for name, c := range map[string]struct {
		change func(before *unstructured.Unstructured)
		want   time.Duration
	}{
		"of the spec": {func(before *unstructured.Unstructured) { before.SetGeneration(1) }, reactionWait},
		"of a label":  {func(before *unstructured.Unstructured) { before.SetLabels(map[string]string{"paused": "true"}) }, reactionWait},
		"of undo records": {func(before *unstructured.Unstructured) {
			before.SetAnnotations(map[string]string{object.UndoPrefix + "a": "{}"})
		}, 0},
	} {
		t.Run(name, func(t *testing.T) {
			s := verdict.Subject{Object: sample.Object(t, stamped), Before: sample.Object(t, stamped), HasStatus: true}
			s.Written = s.Object
			c.change(s.Before)
			if v := Judge(s); v.State != verdict.Ready || v.MustHold != c.want {
				t.Errorf("got %s, to hold for %s; want ready, to hold for %s", v.State, v.MustHold, c.want)
			}
		})
	}
}

func TestResourceWithNoStatusGetsTimeToRollWhatItOwns(t *testing.T) {
	s := sample.SubjectOf(t, "example.com/v1 Widget", "", sample.PatchedFrom(""))
	s.HasStatus = false
	s.Before.SetGeneration(1)
	if v := Judge(s); v.State != verdict.Ready || v.MustHold != 0 {
		t.Errorf("owning nothing: got %s, to hold for %s", v.State, v.MustHold)
	}
	s.Related.Owned.Subjects = []verdict.Subject{sample.SubjectOf(t, "apps/v1 Deployment", "")}
	if v := Judge(s); v.State != verdict.Ready || v.MustHold != reactionWait {
		t.Errorf("owning a Deployment: got %s, to hold for %s", v.State, v.MustHold)
	}
}

// These operators stamp the new generation on a ready status, and only then start to roll.
func TestFamiliesMustStayReadyAfterAChange(t *testing.T) {
	for kind, object := range map[string]string{
		"monitoring.coreos.com/v1 Prometheus": "status: {conditions: [Available=True@2, Reconciled=True@2]}",
		"cluster.x-k8s.io/v1beta2 MachineDeployment": `spec: {replicas: 1},
			status: {observedGeneration: 2, phase: Running, replicas: 1, readyReplicas: 1, upToDateReplicas: 1}`,
	} {
		s := sample.SubjectOf(t, kind, object, sample.PatchedFrom(object))
		s.Before.SetGeneration(1)
		if v := Judge(s); v.State != verdict.Ready || v.MustHold != reactionWait {
			t.Errorf("%s: got %s (%s), to hold for %s", kind, v.State, v.Message, v.MustHold)
		}
	}
}

func TestRestartByAnnotationIsNotJudgedFromTheOldStatus(t *testing.T) {
	const healthy = "spec: {instances: 1}, status: {phase: Cluster in healthy state, readyInstances: 1}"
	s := sample.SubjectOf(t, "postgresql.cnpg.io/v1 Cluster",
		"metadata: {annotations: {kubectl.kubernetes.io/restartedAt: now}}, "+healthy, sample.PatchedFrom(healthy))
	sample.Check(t, Judge(s), "progressing: time to react")
}

func TestChangedAnnotationGetsTimeToReact(t *testing.T) {
	for status, want := range map[string][2]string{
		`conditions: [Ready=True]`:   {"progressing: time to react", "ready"},
		`phase: Paused`:              {"progressing: time to react", "held"},
		`conditions: [Stalled=True]`: {"failing", "failing"},
	} {
		s := sample.SubjectOf(t, "example.com/v1 Widget", "status: {observedGeneration: 2, "+status+"}", sample.PatchedFrom("metadata: {annotations: {paused: 'true'}}"))
		sample.Check(t, Judge(s), want[0])
		s.Elapsed = reactionWait
		sample.Check(t, Judge(s), want[1])
	}
}

func TestOldStatusShowsOnlyWhatIsNews(t *testing.T) {
	const old = "status: {observedGeneration: 1, message: done}"
	for _, kind := range []string{"example.com/v1 Widget", "postgresql.cnpg.io/v1 Database"} {
		refused := sample.SubjectOf(t, kind, "status: {observedGeneration: 1, message: no such owner}", sample.BegunAs(old))
		sample.Check(t, Judge(refused), "stale: its status says: no such owner")
		if v := Judge(sample.SubjectOf(t, kind, old)); strings.Contains(v.Message, "done") {
			t.Errorf("%s: the earlier message is shown: %s", kind, v.Message)
		}
	}
}
