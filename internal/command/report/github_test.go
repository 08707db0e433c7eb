package report

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"kpatch.io/kpatch/internal/fleet"
	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/problem"
	"kpatch.io/kpatch/internal/wait/readiness/verdict"
)

func TestAnnotations(t *testing.T) {
	workspace := t.TempDir()
	file := filepath.Join(workspace, "a,b%.yaml")
	if err := os.WriteFile(file, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	start := problem.Position{File: file, Line: 2}
	for want, result := range map[string]*fleet.Result{
		"::error file=a%2Cb%25.yaml,line=7::deployment.apps/web: 5%25%0Amore": {At: start, Err: problem.At(problem.Position{File: file, Line: 7}, problem.Invalid, "5%%\nmore")},
		"::error file=a%2Cb%25.yaml,line=2::deployment.apps/web: crashed":     {At: start, Err: errors.New("crashed")},
		"::error::deployment.apps/web: from stdin":                            {At: problem.Position{File: "stdin", Line: 1}, Err: errors.New("from stdin")},
	} {
		result.Ref = deployment("web")
		if got := finished(Options{GitHub: &GitHub{Workspace: workspace}}, result).err.String(); !strings.HasSuffix(got, "\n"+want+"\n") {
			t.Errorf("got %q, want it to end with %q", got, want)
		}
	}
}

func summaryAfter(t *testing.T, earlier string, results ...*fleet.Result) string {
	path := filepath.Join(t.TempDir(), "summary")
	if err := os.WriteFile(path, []byte(earlier), 0o600); err != nil {
		t.Fatal(err)
	}
	finished(Options{GitHub: &GitHub{SummaryFile: path}}, results...)
	written, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(written)
}

func TestStepSummary(t *testing.T) {
	got := summaryAfter(t, "earlier\n", &fleet.Result{
		Ref: deployment("web"), Action: fleet.Patched, State: verdict.Ready, Message: "3 of 3",
		Changes: []fleet.Change{{Path: "spec.replicas", To: fields.Holding(int64(3))}},
	})
	want := `earlier

### kpatch: done in 0s: 1 patched; 1 ready

<table>
<tr><th>Object</th><th>Result</th><th>Changes</th><th>Details</th></tr>
<tr><td><pre>deployment.apps/web</pre></td><td><pre>patched, ready</pre></td><td><pre>spec.replicas: (absent) → 3</pre></td><td><pre>3 of 3</pre></td></tr>
</table>

`
	if got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestStepSummaryStaysUnderTheLimitAndKeepsFailures(t *testing.T) {
	var results []*fleet.Result
	for i := range 1000 {
		results = append(results, &fleet.Result{Ref: deployment(fmt.Sprint("web-", i)), Message: strings.Repeat("x", 1000)})
	}
	results[999].Err = errors.New("the last one failed")
	got := summaryAfter(t, strings.Repeat("x", maxStepSummary/2), results...)
	if len(got) >= maxStepSummary || !strings.Contains(got, "the last one failed") || !strings.HasSuffix(got, " more</td></tr>\n</table>\n\n") {
		t.Errorf("%d bytes, ending %q", len(got), got[len(got)-100:])
	}
	if full := strings.Repeat("x", maxStepSummary-10); summaryAfter(t, full, results...) != full {
		t.Error("a full summary should be left as it is")
	}
}
