package report

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"kpatch.io/kpatch/internal/fleet"
	"kpatch.io/kpatch/internal/kube/object"
	"kpatch.io/kpatch/internal/problem"
	"kpatch.io/kpatch/internal/wait/readiness/verdict"
)

func TestLiveFrameOfFiftyContexts(t *testing.T) {
	rec := record(Options{})
	rec.stderr.size = func() (int, int) { return 80, 8 }
	var awaited []fleet.Awaited
	for i := range 100 {
		awaited = append(awaited, fleet.Awaited{Ref: deployment(fmt.Sprint("web-", i%2)), Context: fmt.Sprint("arn:aws:eks:eu-west-1:1111:cluster/prod-", i/2)})
	}
	rec.BatchBegan(fleet.Batch{Stage: 2, Stages: 3, Number: 1, Count: 4})
	rec.WaitBegan(awaited)
	defer rec.WaitEnded()
	for i := range awaited {
		rec.Progress(i, rollingOut(2))
	}
	rec.Progress(0, verdict.Verdict{State: verdict.Ready})
	rec.Progress(81, verdict.Failingf("pull", "1 of 4").Blaming(&verdict.PodProblem{Pod: "web-1-x", Reason: "ImagePullBackOff", Message: "web:2 not found"}))
	rec.Progress(99, verdict.Verdict{State: verdict.Failed, Message: "CrashLoopBackOff"})
	rec.advance(5 * time.Second)
	rec.mutex.Lock()
	defer rec.mutex.Unlock()
	var frame strings.Builder
	frame.WriteString(strings.Join(liveView{rec.printer}.frame(rec.board, false), "\n"))
	expectText(t, &frame, `
  stage 2 of 3, batch 1 of 4, waiting 0:05: 1 ready, 1 failed, 98 progressing
✗ …cluster/prod-49 deployment/web-1 0:00 CrashLoopBackOff
⠋ …cluster/prod-40 deployment/web-1 0:05 ImagePullBackOff: web:2 not found (po…
⠋ …:cluster/prod-0 deployment/web-1 0:05 2 of 4 replicas
⠋ …:cluster/prod-1 deployment/web-0 0:05 2 of 4 replicas
⠋ …:cluster/prod-2 deployment/web-0 0:05 2 of 4 replicas
  and 94 more, in 49 contexts`)
}

func TestAnotherLookShowsOnlyRelapses(t *testing.T) {
	rec := record(Options{})
	rec.WaitBegan([]fleet.Awaited{{Ref: deployment("a"), Again: true}, {Ref: deployment("b"), Context: "staging", Again: true}})
	rec.Progress(0, verdict.Verdict{State: verdict.Ready})
	rec.advance(heartbeatInterval)
	rec.Progress(1, rollingOut(3))
	rec.Progress(1, verdict.Verdict{State: verdict.Ready})
	rec.WaitEnded()
	expectText(t, &rec.err, "[0:30] deployment.apps/b --context staging progressing: 3 of 4 replicas\n[0:30] deployment.apps/b --context staging ready\n")
}

func TestHowFarARunGot(t *testing.T) {
	unconfirmed := &fleet.Result{Action: fleet.Errored, Revertible: true}
	for want, batches := range map[string][][]*fleet.Result{
		"batch 1 unchanged, batches 2-3 written, batch 4 partly written, batches 5-6 not written": {
			{{Action: fleet.Unchanged}}, {{Action: fleet.Patched}, {Action: fleet.Unchanged}}, {{Action: fleet.Reverted}},
			{{Action: fleet.Patched}, {Action: fleet.Skipped}}, {{Action: fleet.Errored}}, {{Action: fleet.Skipped}},
		},
		"batch 1 partly written": {{unconfirmed}},
		"batch 1 rolled back, batch 2 partly rolled back": {
			{{Action: fleet.RolledBack}, {Action: fleet.Skipped}}, {{Action: fleet.RolledBack}, {Action: fleet.Patched}},
		},
	} {
		var results []*fleet.Result
		for i, batch := range batches {
			for _, result := range batch {
				result.Batch, results = i+1, append([]*fleet.Result{result}, results...)
			}
		}
		if got := describeBatches(results); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestOfferedCommandsHoldNoSecret(t *testing.T) {
	secret := object.Ref{APIVersion: "v1", Kind: "Secret", Namespace: "shop", Name: "db"}
	rec := record(Options{CommandLine: CommandLine{Args: []string{"apply", "secret/db", "-p", "stringData: {pin: '12'}", "--batch=1"}}})
	rec.BatchBegan(fleet.Batch{Number: 1, Count: 1})
	rec.Finish(fleet.Outcome{
		Err:     problem.New(problem.Interrupted, "interrupted"),
		Results: []*fleet.Result{{Ref: secret, Batch: 1, Inline: true, Action: fleet.Patched, Revertible: true, Patch: "m", FieldManager: "m"}},
	})
	expectText(t, &rec.err, `
error: interrupted
note: to finish: run the same command again
note: to undo: kpatch revert secret/db -n shop --field-manager m
batch 1 written
`)
}

func TestUndoOfManyObjectsNamesTheirTypes(t *testing.T) {
	var results []*fleet.Result
	for i := range namedObjects + 1 {
		results = append(results, &fleet.Result{Ref: deployment(fmt.Sprint("web-", i)), Inline: true, Revertible: true, Patch: "a b", FieldManager: "m"})
	}
	rec := finished(Options{CommandLine: CommandLine{Program: "kubectl kpatch", Context: "prod", Connection: []string{"--as=ci"}}}, results...)
	expectText(t, &rec.err, "note: to undo: kubectl kpatch revert deployment.apps -n shop --name 'a b' --context prod --as=ci\n")
}

func TestContextsShareAnUndoCommand(t *testing.T) {
	in := func(context, name string) *fleet.Result {
		return &fleet.Result{Ref: deployment(name), Context: context, Inline: true, Revertible: true, Patch: "p", FieldManager: "m"}
	}
	expectText(t, &finished(Options{}, in("a", "web"), in("b", "web"), in("b", "api"), in("c", "web")).err, `
note: to undo:
  kpatch revert deployment.apps/web -n shop --name p --contexts a,c
  kpatch revert deployment.apps/web deployment.apps/api -n shop --name p --context b
`)
}

func TestOverviewTakesTheWorstOfEachContext(t *testing.T) {
	rec := record(Options{Layout: Table})
	outcome := fleet.Outcome{Contexts: []fleet.ContextOutcome{{Name: "a"}, {Name: "b"}, {Name: "c"}, {Name: "d"}, {Name: "e", Unread: true}}}
	for _, one := range [][2]string{{"a", "in-place"}, {"a", "in-place"}, {"b", "not-applied"}, {"b", "drifted"}, {"b", "in-place"}} {
		outcome.Results = append(outcome.Results, &fleet.Result{Patch: "web", Context: one[0], Standing: fleet.Standing(one[1])})
	}
	outcome.Results = append(outcome.Results, &fleet.Result{Patch: "web", Context: "c", Err: errors.New("forbidden")})
	statusTable{rec.printer}.printOverview(outcome)
	expectText(t, &rec.err, "web: in place in a; drifted in b; unknown in c, e; absent in d\n")
}
