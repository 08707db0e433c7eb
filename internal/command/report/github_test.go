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

func TestAnnotationsGiveThePathInTheRepository(t *testing.T) {
	// The paths are from a folder whose subfolder "work" is the workspace.
	for name, c := range map[string]struct{ checkout, file, from, given string }{
		"checked out as the workspace": {"work", "work/patches/a.yaml", "work", "patches/a.yaml"},
		"under path: infra":            {"work/infra", "work/infra/patches/a.yaml", "work", "infra/patches/a.yaml"},
		"from a working-directory":     {"work/a/infra", "work/a/infra/patches/a.yaml", "work/a/infra/patches", "./a.yaml"},
		"beside the workspace":         {"clone", "clone/patches/a.yaml", "work", "../clone/patches/a.yaml"},
		"with no git":                  {"other", "work/patches/a.yaml", "work/patches", "a.yaml"},
		"with no git, in another tree": {".", "work/patches/a.yaml", "work", "patches/a.yaml"},
	} {
		t.Run(name, func(t *testing.T) {
			top := t.TempDir()
			for _, folder := range []string{"work", c.checkout + "/.git", filepath.Dir(c.file)} {
				if err := os.MkdirAll(filepath.Join(top, folder), 0o700); err != nil {
					t.Fatal(err)
				}
			}
			if err := os.WriteFile(filepath.Join(top, c.file), nil, 0o600); err != nil {
				t.Fatal(err)
			}
			t.Chdir(filepath.Join(top, c.from))
			rec := record(Options{GitHub: &GitHub{Workspace: filepath.Join(top, "work")}})
			rec.Finish(fleet.Outcome{Err: problem.At(problem.Position{File: c.given, Line: 3}, problem.Invalid, "bad")})
			expectText(t, &rec.err, "error: "+c.given+":3: bad\n::error file=patches/a.yaml,line=3::bad\n")
		})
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
