package report

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"

	"kpatch.io/kpatch/internal/fleet"
	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/problem"
)

// changing is a patch that changes the field a of a Deployment.
func changing(name, context string, from, to any) *fleet.Result {
	return &fleet.Result{
		Ref: deployment(name), Context: context, Patch: "p.yaml", Action: fleet.Patched, Before: map[string]any{"a": from}, After: map[string]any{"a": to},
		Changes: []fleet.Change{{Path: "a", From: fields.Holding(from), To: fields.Holding(to)}},
	}
}

// outsideCode returns the lines of a page that GitHub reads as Markdown, by CommonMark's rule for the end of a code block.
func outsideCode(t *testing.T, page string) string {
	t.Helper()
	var outside strings.Builder
	inCode := false
	for line := range strings.Lines(page) {
		if text := strings.TrimLeft(line, " "); len(line)-len(text) < 4 && strings.HasPrefix(text, "```") {
			inCode = !inCode
		} else if !inCode {
			outside.WriteString(strings.TrimLeft(line, "\n"))
		}
	}
	if inCode {
		t.Errorf("a code block stays open in\n%s", page)
	}
	return outside.String()
}

func TestSharedDifferenceIsPrintedOnce(t *testing.T) {
	results := []*fleet.Result{changing("web", "a", "x", "z"), changing("web", "b", "other", "z"), changing("web", "c", "x", "z"), changing("api", "c", "x", "z")}
	// The lines around a change may differ.
	results[2].Before["b"], results[2].After["b"] = "near", "near"
	for _, context := range []string{"a", "b"} {
		restart := changing("reader", context, "", "token-"+context)
		restart.IsRestart = true
		results = append(results, restart)
	}
	expectText(t, &finished(Options{Layout: Diffs}, results...).out, `
--- deployment.apps/web --contexts a,c (live)
+++ deployment.apps/web in 2 contexts (patched: p.yaml)
@@ -1 +1 @@
-a: x
+a: z
--- deployment.apps/web --context b (live)
+++ deployment.apps/web --context b (patched: p.yaml)
@@ -1 +1 @@
-a: other
+a: z
--- deployment.apps/api --context c (live)
+++ deployment.apps/api --context c (patched: p.yaml)
@@ -1 +1 @@
-a: x
+a: z
--- deployment.apps/reader --contexts a,b (live)
+++ deployment.apps/reader in 2 contexts (patched: p.yaml)
@@ -1 +1 @@
-a: ""
+a: token-a
`)
}

func TestComment(t *testing.T) {
	rec := record(Options{Layout: Diffs, Format: Markdown, Quiet: true, Secrets: knowing("hunter2")})
	for _, context := range []string{"a", "b", "b"} {
		rec.Warn(fleet.Warning{Context: context, Ref: deployment("web"), Text: "takes fields from helm"})
	}
	refused := &fleet.Result{Ref: deployment("api"), Context: "a", Action: fleet.Errored, Err: problem.New(problem.Conflict, "conflict: hunter2")}
	rec.Finish(fleet.Outcome{Unchecked: true, Results: []*fleet.Result{changing("web", "a", "x", "hunter2"), changing("web", "b", "x", "hunter2"), refused}})
	expectText(t, &rec.out, strings.ReplaceAll(`
### kpatch preview (nothing was written): exit 3 after 0s: 2 would be patched, 1 error

> Note: `+uncheckedNote+`.

~~~text
error: deployment.apps/api --context a: conflict: ***
~~~

~~~text
warning: deployment.apps/web --contexts a,b: takes fields from helm
~~~

~~~diff
--- deployment.apps/web --contexts a,b (live)
+++ deployment.apps/web in 2 contexts (patched: p.yaml)
@@ -1 +1 @@
-a: x
+a: '***'
~~~

`, "~", "`"))
}

func TestCommentKeepsTextAsText(t *testing.T) {
	const hostile = "```\n</pre></table><img src=x> | @octocat #1 [a](b)\r```\n````\n# big\n"
	result := changing("web", hostile, hostile, hostile+hostile)
	result.Patch, result.Notes, result.Err = hostile, []string{hostile}, errors.New(hostile)
	outcome := fleet.Outcome{Results: []*fleet.Result{result}, Err: errors.New(hostile)}

	rec := record(Options{Layout: Diffs, Format: Markdown})
	rec.Warn(fleet.Warning{At: problem.Position{File: hostile}, Text: hostile})
	rec.Finish(outcome)
	if got := outsideCode(t, rec.out.String()); got != "### kpatch preview (nothing was written): exit 7 after 0s: 1 would be patched\n" {
		t.Errorf("GitHub would read %q", got)
	}

	rec = record(Options{Format: Markdown})
	rec.Finish(outcome)
	if page := rec.out.String(); strings.ContainsAny(page, "`|[") || strings.Contains(page, "<img") || strings.Count(page, "</table>") != 1 {
		t.Errorf("the table has markup:\n%s", page)
	}
}

func TestCommentFitsAndSaysWhatIsCut(t *testing.T) {
	many := func(count int, value string) (results []*fleet.Result) {
		for i := range count {
			results = append(results, changing(fmt.Sprint("web-", i), "", "", value))
		}
		return results
	}
	for name, tt := range map[string]struct {
		layout  Layout
		results []*fleet.Result
		want    string
	}{
		"many lines":    {Diffs, many(1, strings.Repeat("línea\n", 20000)), "+++ deployment.apps/last"},
		"one long line": {Diffs, many(1, strings.Repeat("é", 70000)), "+++ deployment.apps/last"},
		"many objects":  {Diffs, many(1500, "x"), " more differences. "},
		"a table":       {Lines, many(1500, "x"), "which leaves out"},
	} {
		last := changing("last", "", "x", "z")
		last.Err = errors.New("the last one failed")
		page := finished(Options{Layout: tt.layout, Format: Markdown}, append(tt.results, last)...).out.String()
		saysCut := strings.Contains(outsideCode(t, page), "ut to fit GitHub's limit")
		if len(page) > maxComment || len(page) < maxComment/2 || !utf8.ValidString(page) || !saysCut || !strings.Contains(page, tt.want) || !strings.Contains(page, "the last one failed") {
			t.Errorf("%s: %d bytes, ending %q", name, len(page), page[max(len(page)-300, 0):])
		}
	}
}

func TestValuesFromTheEnvironmentAreNotPublished(t *testing.T) {
	const private = "acct-4711"
	secrets, summary := knowing(), filepath.Join(t.TempDir(), "summary")
	secrets.AddPrivate(private)
	result := changing(private, "", "x", "id: "+private)
	result.Notes, result.Changes[0].Path = []string{private}, "env[name="+private+"]"
	page := finished(Options{Layout: Diffs, Format: Markdown, Secrets: secrets, GitHub: &GitHub{SummaryFile: summary}}, result).out.String()
	written, err := os.ReadFile(summary)
	if err != nil || strings.Contains(page+string(written), private) || !strings.Contains(page, "id: ***") {
		t.Errorf("%v\n%s\n%s", err, page, written)
	}
	if text := finished(Options{Layout: Diffs, Secrets: secrets}, result).out.String(); !strings.Contains(text, "id: "+private) {
		t.Errorf("the text should show the value:\n%s", text)
	}
}

func TestStatusAsACommentNamesEachPatch(t *testing.T) {
	result := &fleet.Result{Ref: deployment("web"), Patch: "p.yaml", Action: fleet.Unchanged, Standing: fleet.InPlace, AppliedBy: "ci", Reason: "the sale"}
	const want = "<td><pre>in place</pre></td><td></td><td><pre>p.yaml by ci&#10;the sale</pre></td>"
	if page := finished(Options{Layout: Table, Format: Markdown}, result).out.String(); !strings.Contains(page, want) {
		t.Errorf("got\n%s", page)
	}
}
