package readiness

import (
	"strings"
	"testing"

	"kpatch.io/kpatch/internal/testing/sample"
	"kpatch.io/kpatch/internal/wait/readiness/predicate"
	"kpatch.io/kpatch/internal/wait/readiness/verdict"
)

// goalOf reads predicates that are separated by spaces. Those that start with ! are for --fail-on.
func goalOf(t *testing.T, text string) Goal {
	var goal Goal
	for word := range strings.FieldsSeq(text) {
		if failure, ok := strings.CutPrefix(word, "!"); ok {
			goal.FailOn = append(goal.FailOn, mustParsePredicate(t, failure))
		} else {
			goal.For = append(goal.For, mustParsePredicate(t, word))
		}
	}
	return goal
}

func TestGoal(t *testing.T) {
	const (
		deployment, job, widget = "apps/v1 Deployment", "batch/v1 Job", "example.com/v1 Widget"

		rolling   = "status: {observedGeneration: 2, conditions: [Available=True]}"
		rolledOut = "spec: {replicas: 0}, " + rolling
		failedJob = "status: {startTime: now, conditions: [Failed=True]}"
	)
	for name, c := range map[string]struct {
		kind, goal string
		sample.Case
	}{
		"replaces the rule on wait":     {deployment, "condition=Available", sample.On(rolling, "ready: met condition=Available")},
		"adds to the rule on apply":     {deployment, "condition=Available", sample.On(rolling, "progressing: 0 of 1", sample.WhenApplying)},
		"both hold on apply":            {deployment, "condition=Available", sample.On(rolledOut, "ready: 0 of 0", sample.WhenApplying)},
		"all must hold":                 {deployment, "condition=Available condition=Warm", sample.On(rolledOut, "progressing: no condition Warm", sample.WhenApplying)},
		"the generation counts":         {deployment, "jsonpath={.kind}", sample.On("status: {observedGeneration: 1}", "stale")},
		"also where it is suspended":    {widget, "jsonpath={.kind}", sample.On("spec: {suspend: true}, status: {observedGeneration: 1}", "stale")},
		"obstacles count":               {deployment, "condition=Warm", sample.On("status: {observedGeneration: 2, conditions: [ReplicaFailure=True]}", "failing")},
		"a task may just be ready":      {"v1 Pod", "condition=Ready", sample.On("spec: {restartPolicy: Never}, status: {conditions: [Ready=True]}", "ready", sample.WhenApplying)},
		"failure ends the wait":         {job, "condition=Complete", sample.On(failedJob, "failed")},
		"even if the condition holds":   {job, "jsonpath={.status.startTime}", sample.On(failedJob, "failed")},
		"unless it is asked for":        {job, "condition=Failed", sample.On(failedJob, "ready", sample.WhenApplying)},
		"and on its way":                {job, "condition=Failed", sample.On("status: {conditions: [FailureTarget=True]}", "progressing")},
		"a word is no wish to fail":     {deployment, "cel=!has(status.error)", sample.On(rolling, "progressing: 0 of 1", sample.WhenApplying)},
		"a broken guard holds it up":    {deployment, "!cel=status.observedGeneration>'1'", sample.On(rolledOut, "failing: cannot be evaluated")},
		"also on a Secret":              {"v1 Secret", "!cel=data.a>1", sample.On("data: {a: YQ==}", "failing: cannot rule out the failure condition --fail-on number 1")},
		"fail-on beats ready":           {deployment, "!condition=Cold !condition=Available", sample.On(rolledOut, "failed: condition=Available")},
		"fail-on needs a fresh status":  {deployment, "!jsonpath={.kind}", sample.On("status: {observedGeneration: 1}", "stale")},
		"create asks for nothing more":  {job, "create", sample.On(failedJob, "ready: exists")},
		"create and a condition":        {job, "create condition=Complete", sample.On("", "progressing: condition=Complete")},
		"delete ignores failure":        {job, "delete", sample.On(failedJob, "progressing: still exists")},
		"delete names finalizers":       {job, "delete", sample.On("metadata: {deletionTimestamp: now, finalizers: [a/b]}", "progressing: a/b")},
		"a Secret's test is not quoted": {"v1 Secret", "jsonpath={.data.a}=Yg==", sample.On("data: {a: YQ==}", "progressing: waiting for --for number 1")},
	} {
		t.Run(name, func(t *testing.T) {
			sample.Check(t, goalOf(t, c.goal).Judge(sample.SubjectOf(t, c.kind, c.Object, c.With...)), c.Want)
		})
	}
}

func TestGoalOnAnAbsentObject(t *testing.T) {
	sample.Check(t, goalOf(t, "create").Judge(verdict.Subject{}), "progressing: does not exist yet")
	sample.Check(t, goalOf(t, "delete").Judge(verdict.Subject{}), "ready")

	settings := sample.SubjectOf(t, "v1 ConfigMap", "")
	sample.Check(t, goalOf(t, "delete").JudgeGone(settings, true), "ready")
	sample.Check(t, goalOf(t, "").JudgeGone(settings, true), "failed: created again")

	complete := sample.SubjectOf(t, "batch/v1 Job", "status: {startTime: now, conditions: [Complete=True]}")
	sample.Check(t, goalOf(t, "condition=Complete").JudgeGone(complete, false), "ready")
	sample.Check(t, goalOf(t, "condition=Other").JudgeGone(complete, false), "failed: was deleted")
}

func mustParsePredicate(t *testing.T, text string) predicate.Predicate {
	t.Helper()
	p, err := predicate.Parse(text)
	if err != nil {
		t.Fatal(err)
	}
	return p
}
