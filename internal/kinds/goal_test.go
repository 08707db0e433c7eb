package kinds

import (
	"strings"
	"testing"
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
		ruleCase
	}{
		"replaces the rule on wait":     {deployment, "condition=Available", on(rolling, "ready: met condition=Available")},
		"adds to the rule on apply":     {deployment, "condition=Available", on(rolling, "progressing: 0 of 1", whenApplying)},
		"both hold on apply":            {deployment, "condition=Available", on(rolledOut, "ready: 0 of 0", whenApplying)},
		"all must hold":                 {deployment, "condition=Available condition=Warm", on(rolledOut, "progressing: no condition Warm", whenApplying)},
		"the generation counts":         {deployment, "jsonpath={.kind}", on("status: {observedGeneration: 1}", "stale")},
		"also where it is suspended":    {widget, "jsonpath={.kind}", on("spec: {suspend: true}, status: {observedGeneration: 1}", "stale")},
		"obstacles count":               {deployment, "condition=Warm", on("status: {observedGeneration: 2, conditions: [ReplicaFailure=True]}", "failing")},
		"a task may just be ready":      {"v1 Pod", "condition=Ready", on("spec: {restartPolicy: Never}, status: {conditions: [Ready=True]}", "ready", whenApplying)},
		"failure ends the wait":         {job, "condition=Complete", on(failedJob, "failed")},
		"even if the condition holds":   {job, "jsonpath={.status.startTime}", on(failedJob, "failed")},
		"unless it is asked for":        {job, "condition=Failed", on(failedJob, "ready", whenApplying)},
		"and on its way":                {job, "condition=Failed", on("status: {conditions: [FailureTarget=True]}", "progressing")},
		"a word is no wish to fail":     {deployment, "cel=!has(status.error)", on(rolling, "progressing: 0 of 1", whenApplying)},
		"a broken guard holds it up":    {deployment, "!cel=status.observedGeneration>'1'", on(rolledOut, "failing: cannot be evaluated")},
		"fail-on beats ready":           {deployment, "!condition=Cold !condition=Available", on(rolledOut, "failed: condition=Available")},
		"fail-on needs a fresh status":  {deployment, "!jsonpath={.kind}", on("status: {observedGeneration: 1}", "stale")},
		"create asks for nothing more":  {job, "create", on(failedJob, "ready: exists")},
		"create and a condition":        {job, "create condition=Complete", on("", "progressing: condition=Complete")},
		"delete ignores failure":        {job, "delete", on(failedJob, "progressing: still exists")},
		"delete names finalizers":       {job, "delete", on("metadata: {deletionTimestamp: now, finalizers: [a/b]}", "progressing: a/b")},
		"a Secret's test is not quoted": {"v1 Secret", "jsonpath={.data.a}=Yg==", on("data: {a: YQ==}", "progressing: waiting for --for number 1")},
	} {
		t.Run(name, func(t *testing.T) {
			checkOutcome(t, goalOf(t, c.goal).Judge(subjectOf(t, c.kind, c.object, c.with...)), c.want)
		})
	}
}

func TestAsksForFailure(t *testing.T) {
	for text, want := range map[string]bool{
		"condition=Failed":                true,
		"condition=Progressing=False":     true,
		"jsonpath={.status.phase}=Failed": true,
		"cel=status.failed > 0":           true,
		`jsonpath={.status.conditions[?(@.type=="Ready")].status}=False`: true,
		"condition=Degraded=False":                                       false,
		"condition=Paused=False":                                         false,
		"jsonpath={.status.failed}=0":                                    false,
		"jsonpath={.spec.containers[0].image}=error-pages:1":             false,
		"jsonpath={.status.containerStatuses[0].image}=error-pages":      false,
		"cel=spec.paused == false":                                       false,
		"cel=status.succeeded == 1 && !has(status.failed)":               false,
		`cel=condition("ReplicaFailure").status != "True"`:               false,
	} {
		if got := mustParsePredicate(t, text).asksForFailure(); got != want {
			t.Errorf("%s: got %t", text, got)
		}
	}
}

func TestGoalOnAnAbsentObject(t *testing.T) {
	checkOutcome(t, goalOf(t, "create").Judge(Subject{}), "progressing: does not exist yet")
	checkOutcome(t, goalOf(t, "delete").Judge(Subject{}), "ready")

	settings := subjectOf(t, "v1 ConfigMap", "")
	checkOutcome(t, goalOf(t, "delete").JudgeGone(settings, true), "ready")
	checkOutcome(t, goalOf(t, "").JudgeGone(settings, true), "failed: created again")

	complete := subjectOf(t, "batch/v1 Job", "status: {startTime: now, conditions: [Complete=True]}")
	checkOutcome(t, goalOf(t, "condition=Complete").JudgeGone(complete, false), "ready")
	checkOutcome(t, goalOf(t, "condition=Other").JudgeGone(complete, false), "failed: was deleted")
}
