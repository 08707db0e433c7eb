package builtin_test

import (
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"kpatch.io/kpatch/internal/testing/sample"
	"kpatch.io/kpatch/internal/wait/readiness/builtin"
	"kpatch.io/kpatch/internal/wait/readiness/verdict"
)

const (
	oldTemplate = "template: {spec: {containers: [{name: app, image: old}]}}"
	newTemplate = "template: {spec: {containers: [{name: app, image: new}]}}"
)

// patchedAtNoon makes the subject that of a rerun, whose patch an earlier run put on the given object.
func patchedAtNoon(text string) sample.Option {
	return func(t *testing.T, s *verdict.Subject) {
		s.Applying = true
		s.Recorded = verdict.Recorded{At: at(noon), Unpatched: func() *unstructured.Unstructured { return sample.Object(t, text) }}
	}
}

// finding answers the sets of one kind, such as "v1 Pod", that the rule asks for.
func finding(kind string, texts ...string) sample.Option {
	return func(t *testing.T, s *verdict.Subject) { answerSets(s, kind, sample.ListingOf(t, kind, texts...)) }
}

func forbidding(kind string) sample.Option {
	return func(_ *testing.T, s *verdict.Subject) {
		answerSets(s, kind, verdict.Listing{Unreadable: true, Forbidden: true})
	}
}

func answerSets(s *verdict.Subject, kind string, answer verdict.Listing) {
	if s.Related.Sets == nil {
		s.Related.Sets = map[verdict.Set]verdict.Listing{}
	}
	for _, set := range builtin.NeedsOf(*s).Sets {
		if set.APIVersion+" "+set.Kind == kind {
			s.Related.Sets[set] = answer
		}
	}
}

func TestTemplateThatNoPodRuns(t *testing.T) {
	const (
		idle     = "metadata: {name: web}, spec: {replicas: 0, " + newTemplate + "}, status: {observedGeneration: 2}"
		canaries = "flagger.app/v1beta1 Canary"
		rollouts = "argoproj.io/v1alpha1 Rollout"
		untried  = "unverified: no pod runs the changed template"
	)
	changed := sample.PatchedFrom("spec: {" + oldTemplate + "}")
	checkKind(t, "apps/v1 Deployment", map[string]sample.Case{
		"at zero":        sample.On(idle, untried, changed),
		"a rerun":        sample.On(idle, untried, patchedAtNoon("spec: {"+oldTemplate+"}")),
		"scaled to zero": sample.On(idle, "ready", sample.PatchedFrom("spec: {replicas: 3, "+newTemplate+"}")),
		"a plain wait":   sample.On(idle, "ready"),
		"with pods":      sample.On("spec: {"+newTemplate+"}, "+complete, "ready", changed),
		"under Flagger": sample.On(idle, "unverified: Flagger drives it, so wait for canary.flagger.app/shop", changed, finding(canaries,
			"metadata: {name: other}, spec: {targetRef: {kind: DaemonSet, name: web}}", "metadata: {name: shop}, spec: {targetRef: {kind: Deployment, name: web}}")),
		"under Argo": sample.On(idle, "unverified: wait for rollout.argoproj.io/shop", changed,
			finding(rollouts, "metadata: {name: shop}, spec: {workloadRef: {kind: Deployment, name: web}}")),
		"drivers forbidden": sample.On(idle, untried, changed, forbidding(canaries), forbidding(rollouts)).Noting("Flagger or Argo Rollouts"),
	})
	checkKind(t, "apps/v1 StatefulSet", map[string]sample.Case{"a StatefulSet": sample.On(idle, untried, changed)})
	checkKind(t, "example.com/v1 Pool", map[string]sample.Case{
		"a custom resource": sample.On("spec: {replicas: 0, "+newTemplate+"}, status: {observedGeneration: 2, conditions: [Ready=True]}", untried, changed),
	})
	checkKind(t, "apps/v1 DaemonSet", map[string]sample.Case{
		"on no node": sample.On("spec: {"+newTemplate+"}, status: {observedGeneration: 2, desiredNumberScheduled: 0}", untried, changed).Noting("no node"),
	})
	const two = "spec: {replicas: 2, " + newTemplate + "}, status: {observedGeneration: 2, replicas: 2, availableReplicas: 2}"
	checkKind(t, "apps/v1 ReplicaSet", map[string]sample.Case{
		"keeps its pods": sample.On(two, untried, sample.PatchedFrom("spec: {"+oldTemplate+"}, status: {replicas: 2}")).Noting("does not replace"),
		"gains a pod":    sample.On(two, "ready", sample.PatchedFrom("spec: {"+oldTemplate+"}, status: {replicas: 1}")).Noting("does not replace"),
		"has a new pod":  sample.On(two, "ready", patchedAtNoon("spec: {"+oldTemplate+"}"), sample.AmongPods(servingPod("a", earlier, ""), servingPod("b", later, ""))),
	})
	const cron = "spec: {jobTemplate: {spec: {" + newTemplate + "}}}, status: {lastScheduleTime: " + later
	rerun := patchedAtNoon("spec: {jobTemplate: {spec: {" + oldTemplate + "}}}")
	checkKind(t, "batch/v1 CronJob", map[string]sample.Case{
		"has not succeeded since": sample.On(cron+", lastSuccessfulTime: "+earlier+"}", untried, rerun),
		"has succeeded since":     sample.On(cron+", lastSuccessfulTime: "+later+"}", "ready", rerun),
	})
}

func TestParallelStatefulSetsBlocker(t *testing.T) {
	const set = "spec: {replicas: 2, podManagementPolicy: Parallel}, status: {observedGeneration: 2, updateRevision: new, replicas: 2}"
	up, starting := revisionPod("db-0", "new", "conditions: [Ready=True]"), revisionPod("db-0", "new", "")
	stuck, lateOn := revisionPod("db-1", "bad", waitingIn("CrashLoopBackOff", "")), sample.Elapsed(time.Minute)
	checkKind(t, "apps/v1 StatefulSet", map[string]sample.Case{
		"the controller leaves it":     sample.On(set, "progressing", lateOn, sample.AmongPods(up, stuck)).Noting("db-1 is of an earlier revision"),
		"the controller has its turn":  sample.On(set, "progressing", sample.AmongPods(up, stuck)),
		"another pod is on its way up": sample.On(set, "progressing", lateOn, sample.AmongPods(starting, stuck)),
		"another pod is missing":       sample.On(set, "progressing", lateOn, sample.AmongPods(stuck)),
	})
}
