package report

import (
	"encoding/base64"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"kpatch.io/kpatch/internal/fleet"
	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/wait"
	"kpatch.io/kpatch/internal/wait/readiness/verdict"
)

func TestEscape(t *testing.T) {
	for text, want := range map[string]string{
		"plain\ttext\nnaïve 日本 🙂":    "plain\ttext\nnaïve 日本 🙂",
		"\x1b[2J\a\r\x00\x7f":        `\x1b[2J\a\r\x00\x7f`,
		"\u009b \u202e \u2028 \xff":  `\u009b \u202e \u2028 ` + "\ufffd",
		"::error::a\n \u00a0::b c::": "\\::error::a\n \u00a0\\::b c::",
		"a ##[error] ##vso[task.x]":  `a ##\[error] ##vso\[task.x]`,
	} {
		if got := escape(text); got != want {
			t.Errorf("escape(%q) = %q, want %q", text, got, want)
		}
	}
}

// everyOutput reports a run that has free in all free text and name in all names, in every way. It returns the streams and the step summary.
func everyOutput(t *testing.T, options Options, name, free string) (streams, summary string) {
	options.GitHub = &GitHub{SummaryFile: filepath.Join(t.TempDir(), "summary")}
	change := fleet.Change{Path: name, From: fields.Holding(free), To: fields.Holding(map[string]any{"list": []any{free}})}
	result := &fleet.Result{
		Ref: deployment(name), Patch: name, FieldManager: name, Action: fleet.Patched, State: verdict.Held, Message: free, Notes: []string{free},
		Changes: []fleet.Change{change}, Conflicts: []fleet.Conflict{{Change: change, Manager: name}},
		Before: map[string]any{"a": free}, After: map[string]any{"a": free, "b": free + "."},
		Standing: fleet.Drifted, Drifted: []fleet.Drift{{Path: name, Manager: name}},
	}
	failure := *result
	failure.Err, failure.Diagnosis = errors.New(free), []wait.Finding{{
		Pods: []string{name}, Node: name, Container: name, Reason: name, Message: free,
		Events: []wait.Event{{Reason: name, Message: free}}, Logs: strings.Split(free, "\n"),
	}}
	for _, options.Format = range []Format{Text, JSON, YAML, Name} {
		for _, options.Layout = range []Layout{Lines, Table} {
			rec := record(options)
			rec.Warn(fleet.Warning{Context: result.Context, Ref: result.Ref, Text: free})
			rec.WaitBegan([]fleet.Awaited{{Ref: result.Ref}})
			rec.Progress(0, verdict.Verdict{State: verdict.Progressing, Message: free})
			rec.advance(heartbeatInterval)
			rec.Finish(fleet.Outcome{Err: errors.New(free), Results: []*fleet.Result{result, &failure}})
			streams += rec.out.String() + rec.err.String()
		}
	}
	written, err := os.ReadFile(options.GitHub.SummaryFile)
	if err != nil || strings.Contains(streams, "cannot print") {
		t.Fatal(err, streams)
	}
	return streams, string(written)
}

func TestTextStaysText(t *testing.T) {
	const text = "::notice::a\n  ::notice::b\r::notice::c ##[notice]d \x1b[31m \u009b \u202e\n\n</pre><img src=x> [link](x) `code` | *b*"
	streams, summary := everyOutput(t, Options{}, text, text)
	if found := regexp.MustCompile(`(?m)^\s*::notice|##\[|[\x1b\r\x{9b}\x{202e}]`).FindString(streams); found != "" {
		t.Errorf("%q is in\n%s", found, streams)
	}
	if found := regexp.MustCompile("<img|\\[link|[`|*\x1b]|(?m:<pre>[^<]*$)").FindString(summary); found != "" {
		t.Errorf("%q is in\n%s", found, summary)
	}
}

func TestSecretsAreInNoOutput(t *testing.T) {
	const lines = "q1\nq2"
	encoded := base64.StdEncoding.EncodeToString([]byte("hunter2"))
	text := "login hunter2 " + encoded + " " + lines
	streams, summary := everyOutput(t, Options{Secrets: knowing("hunter2", lines)}, "web", text)
	if found := regexp.MustCompile("hunter2|q1|q2|" + encoded).FindString(streams + summary); found != "" {
		t.Errorf("%q is in\n%s%s", found, streams, summary)
	}
	if streams, _ = everyOutput(t, Options{}, "web", text); !strings.Contains(streams, "login hunter2") {
		t.Error("with no redactor, the value should show")
	}
}
