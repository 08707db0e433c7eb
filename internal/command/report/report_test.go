package report

import (
	"encoding/base64"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"kpatch.io/kpatch/internal/fleet"
	"kpatch.io/kpatch/internal/kube/object"
	"kpatch.io/kpatch/internal/problem"
	"kpatch.io/kpatch/internal/wait"
	"kpatch.io/kpatch/internal/wait/readiness/verdict"
)

// recording is a reporter with a clock that only the test moves.
type recording struct {
	*Reporter
	out, err strings.Builder
	elapsed  time.Duration
}

func record(options Options) *recording {
	rec := &recording{}
	options.Began = time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC)
	rec.Reporter = New(&rec.out, &rec.err, options)
	rec.now = func() time.Time { return options.Began.Add(rec.elapsed) }
	return rec
}

func finished(options Options, results ...*fleet.Result) *recording {
	rec := record(options)
	rec.Finish(fleet.Outcome{Results: results})
	return rec
}

func deployment(name string) object.Ref {
	return object.Ref{APIVersion: "apps/v1", Kind: "Deployment", Namespace: "shop", Name: name}
}

func knowing(values ...string) *object.Redactor {
	secrets := &object.Redactor{}
	for _, value := range values {
		secrets.Learn(map[string]any{"data": map[string]any{"key": base64.StdEncoding.EncodeToString([]byte(value))}})
	}
	return secrets
}

func expectText(t *testing.T, got fmt.Stringer, want string) {
	t.Helper()
	if diff := cmp.Diff(strings.TrimPrefix(want, "\n"), got.String()); diff != "" {
		t.Errorf("(-want +got)\n%s", diff)
	}
}

func TestResultLines(t *testing.T) {
	results := []*fleet.Result{
		{Ref: deployment("web"), Action: fleet.Patched, State: verdict.Ready},
		{Ref: deployment("web"), Action: fleet.Unchanged},
		{Ref: deployment("api"), State: verdict.Ready},
		{Ref: deployment("old"), Action: fleet.Skipped},
	}
	for name, tt := range map[string]struct {
		options Options
		want    string
	}{
		"text":       {Options{}, "deployment.apps/web patched\ndeployment.apps/web unchanged\ndeployment.apps/api ready\ndeployment.apps/old skipped\n"},
		"name":       {Options{Format: Name}, "deployment.apps/web\ndeployment.apps/api\n"},
		"quiet":      {Options{Quiet: true}, ""},
		"quiet name": {Options{Quiet: true, Format: Name}, "deployment.apps/web\ndeployment.apps/api\n"},
	} {
		t.Run(name, func(t *testing.T) {
			rec := finished(tt.options, results...)
			expectText(t, &rec.out, tt.want)
			expectText(t, &rec.err, "")
		})
	}
	expectText(t, &finished(Options{DryRun: fleet.ClientDryRun}, results[0]).out, "deployment.apps/web patched (dry run)\n")
	expectText(t, &finished(Options{DryRun: fleet.ServerDryRun}, results[0]).out, "deployment.apps/web patched (server dry run)\n")
}

func crashing() *fleet.Result {
	return &fleet.Result{
		Ref: deployment("web"), Action: fleet.Patched, State: verdict.Failed, Notes: []string{"was unhealthy"},
		Err: problem.New(problem.Failed, "it crashes"),
		Diagnosis: []wait.Finding{
			{
				Pods: []string{"web-1", "web-2"}, PodCount: 12, Node: "node-1", Container: "app", Reason: "CrashLoopBackOff",
				Message: "exited", ExitCode: new(int64(1)), Restarts: 3,
				Events: []wait.Event{{Reason: "BackOff", Message: "restarting"}}, Logs: []string{"starting", "fatal"},
			},
			{Events: []wait.Event{{Reason: "FailedCreate", Message: "quota"}}},
		},
	}
}

const crashExplained = `error: deployment.apps/web: it crashes
  pod web-1 and 11 more, container app, on node-1: CrashLoopBackOff (exit code 1, 3 restarts)
    exited
    event BackOff: restarting
    last log lines:
    | starting
    | fatal
  event FailedCreate: quota
`

func TestFailureIsExplained(t *testing.T) {
	expectText(t, &finished(Options{}, crashing()).err, "note: deployment.apps/web: was unhealthy\n"+crashExplained)
	expectText(t, &finished(Options{Quiet: true}, crashing()).err, crashExplained)
}

func TestRollbackExplainsOnce(t *testing.T) {
	rec, result := record(Options{}), crashing()
	rec.RollingBack([]*fleet.Result{result})
	result.Notes, result.Err = nil, errors.Join(result.Err, problem.New(problem.TimedOut, "still unready"))
	if code := rec.Finish(fleet.Outcome{Results: []*fleet.Result{result}}); code != problem.Failed {
		t.Errorf("exit %d, want 5", code)
	}
	expectText(t, &rec.err, crashExplained+"rolling back what this run changed\nerror: deployment.apps/web: still unready\n")
}

func TestErrorsKeepTheirPositionsAndNamespaces(t *testing.T) {
	at := func(line int) problem.Position { return problem.Position{File: "p.yaml", Line: line} }
	elsewhere := deployment("web")
	elsewhere.Namespace = "lab"
	rec := record(Options{})
	rec.Finish(fleet.Outcome{Err: problem.At(at(1), problem.Invalid, "no kind"), Results: []*fleet.Result{
		{Ref: elsewhere, Action: fleet.Skipped},
		{Ref: deployment("web"), Action: fleet.Errored, Err: errors.Join(
			problem.At(at(4), problem.Conflict, "owned\nuse --force"), fmt.Errorf("check: %w", problem.At(at(9), problem.Invalid, "bad")),
		)},
	}})
	expectText(t, &rec.err, `
error: p.yaml:4: deployment.apps/web -n shop: owned
  use --force
error: p.yaml:9: deployment.apps/web -n shop: check: bad
error: p.yaml:1: no kind
exit 2 after 0s: 1 skipped, 1 error
`)
}

func TestRepeatsAreCounted(t *testing.T) {
	rec := record(Options{})
	var results []*fleet.Result
	for i := range 300 {
		ref := deployment(fmt.Sprint("web-", i))
		rec.Warn(fleet.Warning{Text: "from the server"})
		rec.Warn(fleet.Warning{Ref: ref, Text: "old version"})
		results = append(results, &fleet.Result{Ref: ref, Action: fleet.Errored, Err: fmt.Errorf("%q is forbidden", ref.Name)})
	}
	rec.Finish(fleet.Outcome{Results: append(results, &fleet.Result{Ref: deployment("odd"), Err: errors.New("another cause")})})
	for text, want := range map[string]int{
		"from the server": 1, "warning: deployment.apps/web-": 5, "warning: and for 295 more: old version": 1,
		"is forbidden": 5, "the same for 295 more: deployment.apps/web-5, ": 1, "odd: another cause": 1, "\n": 15,
	} {
		if got := strings.Count(rec.err.String(), text); got != want {
			t.Errorf("%q appears %d times, want %d, in\n%s", text, got, want, &rec.err)
		}
	}
}

func TestStatusTable(t *testing.T) {
	began := record(Options{}).Began
	results := []*fleet.Result{
		{Ref: deployment("web"), Patch: "scale", Standing: fleet.InPlace, Applied: began.Add(-72 * time.Hour)},
		{Ref: deployment("api"), Patch: "a\tb", Standing: fleet.Drifted, Applied: began.Add(time.Hour), Drifted: []fleet.Drift{
			{Path: "a", Manager: "helm"}, {Path: "b"}, {Path: "c", Manager: "helm"}, {Path: "d", Manager: "helm"}, {Path: "e", Manager: "helm"},
		}},
		{Ref: object.Ref{APIVersion: "v1", Kind: "Node", Name: "n"}, Patch: "taint", Standing: fleet.NotApplied},
	}
	expectText(t, &finished(Options{Layout: Table, AllNamespaces: true}, results...).out, `
NAMESPACE   OBJECT                PATCH   AGE   STATUS
shop        deployment.apps/web   scale   3d    in place
shop        deployment.apps/api   a b     0s    drifted: a, c, d and 1 more by helm; b
-           node/n                taint   -     not applied
`)
	expectText(t, &finished(Options{Layout: Table}, results[0]).out, `
OBJECT                PATCH   AGE   STATUS
deployment.apps/web   scale   3d    in place
`)
	expectText(t, &finished(Options{Layout: Table}).err, "no patches found\n")
}

type fullDisk struct{}

func (fullDisk) Write([]byte) (int, error) { return 0, errors.New("no space left") }

func TestLostOutputIsAFailure(t *testing.T) {
	var stderr strings.Builder
	if code := New(fullDisk{}, &stderr, Options{Format: JSON}).Finish(fleet.Outcome{}); code != problem.Cluster {
		t.Errorf("exit %d, want 7", code)
	}
	expectText(t, &stderr, "error: cannot print the results: no space left\n")
}
