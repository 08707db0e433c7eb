package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"kpatch.io/kpatch/internal/testing/twins"
)

// This test is not parallel, for the same reason as TestTwentyProcessesOnOneObject.
func TestTwentyRunsEachAddALine(t *testing.T) {
	const runs = 20
	s := newSandbox(t)
	s.create("helm", `{apiVersion: v1, kind: ConfigMap, metadata: {name: shared}, data: {hosts: "first\r\nlast"}}`)
	original := s.snapshot("configmap/shared")
	all := func(action string, command ...string) {
		var running []*child
		for i := range runs {
			patch := fmt.Sprintf("data: {hosts: {$lines: [host-%d.]}}", i)
			if i%2 == 0 {
				patch = fmt.Sprintf("data: {hosts: {$lines: [{text: host-%d., after: first}]}}", i)
			}
			running = append(running, s.start("", "kpatch", slices.Concat(command, []string{"configmap/shared", "-p", patch})...))
		}
		for _, one := range running {
			one.wait().expect(t, 0).printed(t, action)
		}
	}
	all(" patched\n", "apply", "--force")
	got := s.jsonpath("{.data.hosts}", "configmap/shared")
	for i := range runs {
		if strings.Count(got, fmt.Sprintf("host-%d.", i)) != 1 {
			t.Fatalf("line %d is not there once: %q", i, got)
		}
	}
	s.kpatch("status", "configmap/shared").expect(t, 0)
	all(" reverted\n", "revert")
	expectSame(t, original, s.snapshot("configmap/shared"))
}

func TestALargeStringLeavesASmallRecord(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	var text strings.Builder
	for i := 0; text.Len() < 900<<10; i++ {
		fmt.Fprintf(&text, "key%d: %s\n", i, strings.Repeat("v", 200))
	}
	s.create("helm", fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {name: large}, data: {a: %q}}", text.String()))
	patch := []string{"configmap/large", "--field-manager=edit", "-p", "data: {a: {$yaml: {key0: null, last: 1}}}"}
	s.kpatch(append([]string{"apply", "--force"}, patch...)...).expect(t, 0)
	if _, record := s.record("configmap/large", "edit"); len(record) > 2000 || !strings.Contains(record, `"version":3`) {
		t.Errorf("the record has %d bytes: %.2000s", len(record), record)
	}
	s.kpatch(append([]string{"revert"}, patch...)...).expect(t, 0)
	if s.jsonpath("{.data.a}.", "configmap/large") != text.String()+"." {
		t.Error("the string is not as it was")
	}
}

func TestTheManualsEditsOfStrings(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.create("helm", `{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {config.conf: "ipvs:\n  strictARP: false\n",
		config.json: '{"debug": true, "hosts": []}', app.properties: "log.level = info\n", Corefile: ". {\n  errors\n  loop\n}\n"}}`)
	s.kpatch("apply", "-f", s.write("patch.yaml", blocks(t, "docs/guides/strings.md", "yaml")[0])).expect(t, 0)
	expectSame(t, ". {\n  errors\n  log\n}\n|log.level=debug\n|ipvs:\n  strictARP: true\n|"+`{"hosts": ["db.example"]}|`,
		s.kubectl("get", "configmap/settings", "-o", `go-template={{range .data}}{{.}}|{{end}}`))
}

var _ = addToTwins(func(subjects map[string]*twinKind) {
	subjects["strings"] = &twinKind{twins.Subject{
		Base: "data: {k0: v1}", Texts: []string{"lines", "list", "whole"},
		Options: [][]string{{`data: {lines: "a#\nz\n"}`, `data: {lines: "a1\na2\n"}`}, {`data: {list: "- a#\n- z\n"}`}, {`data: {whole: "a#\n"}`}},
		Edits:   []string{"add data/lines c#", "remove data/lines/[c#]", "remove data/lines/[z]", `add data/list "- c#"`},
		Pieces: [][]string{
			twins.Wrap("data: {lines: ", "}", "{$lines: [a#]}", "{$lines: [{text: a#, $patch: delete}]}", "{$lines: [{text: p#, replaces: ^p}]}",
				"{$lines: [b1, {text: d#, before: ^b}]}"),
			// The controller leaves this one alone: a string that a patch has set whole belongs to whoever changes it next.
			twins.Wrap("data: {whole: ", "}", "{$lines: [a#]}", `"w#\n"`, "null"),
			twins.Wrap("data: {list: {$yaml: [", "]}}", "{$patch: merge}, a#", "{$patch: delete, $value: a#}", "{$patch: merge}, b#, {$patch: delete, $value: c#}"),
		},
	}, corev1.SchemeGroupVersion.WithResource("configmaps"), "ConfigMap", corev1.ConfigMap{}}
})
