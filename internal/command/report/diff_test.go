package report

import (
	"strings"
	"testing"

	"kpatch.io/kpatch/internal/fleet"
)

func TestDiff(t *testing.T) {
	long := strings.Repeat("word ", 30) + "end"
	for name, tt := range map[string]struct {
		before, after any
		want          string
	}{
		"a number":      {int64(2), int64(3), "@@ -1 +1 @@\n-a: 2\n+a: 3\n"},
		"only the type": {"true", true, "@@ -1 +1 @@\n-a: \"true\"\n+a: true\n"},
		"a long line":   {"", long, "@@ -1 +1 @@\n-a: \"\"\n+a: " + long + "\n"},
		"a list":        {[]any{"x"}, []any{"x", "z"}, "@@ -1,2 +1,3 @@\n a:\n - x\n+- z\n"},
		"lines": {
			"  one \n\n\ttwo 🙂\nold\r\n", "  one \n\n\ttwo 🙂\nnew\r\n",
			"@@ -2,4 +2,4 @@\n     one \n \n   \ttwo 🙂\n-  old\\r\n+  new\\r\n",
		},
		"the last line feed":    {"x\ny\n", "x\ny", "@@ -1,3 +1,3 @@\n-a: |\n+a: |-\n   x\n   y\n"},
		"one secret to another": {"hunter2", "hunter3", "@@ -1 +1 @@\n-a: '***'\n+a: '*** (2)'\n"},
	} {
		t.Run(name, func(t *testing.T) {
			rec := finished(Options{Layout: Diffs, Secrets: knowing("hunter2", "hunter3", "1")}, &fleet.Result{
				Ref: deployment("web"), Patch: "p.yaml", Action: fleet.Patched, Before: map[string]any{"a": tt.before}, After: map[string]any{"a": tt.after},
			}, &fleet.Result{Ref: deployment("api"), Action: fleet.Unchanged})
			expectText(t, &rec.out, "--- deployment.apps/web (live)\n+++ deployment.apps/web (patched: p.yaml)\n"+tt.want)
		})
	}
}

func TestDiffColours(t *testing.T) {
	got := palette(true).diff("--- a\n+++ a\n@@\n same\n--- old\n+new\n")
	want := "\x1b[33m--- a\x1b[m\n\x1b[33m+++ a\x1b[m\n\x1b[36m@@\x1b[m\n same\n\x1b[31m--- old\x1b[m\n\x1b[32m+new\x1b[m\n"
	if got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
