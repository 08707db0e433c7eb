package manifest

import (
	"fmt"
	"strings"
	"testing"
)

func annotated(lines string) Input {
	return fragment("a: 1\nmetadata:\n  annotations:\n    " + strings.ReplaceAll(lines, "\n", "\n    "))
}

func shown[T any](name string, v *T) string {
	if v == nil {
		return ""
	}
	return fmt.Sprint(" ", name, "=", *v)
}

func settingsOf(p *Patch) string {
	s := p.Settings
	text := shown("force", s.Force) + shown("wait", s.Wait) + shown("replace", s.ReplaceUnready) + shown("timeout", s.Timeout)
	text += shown("namespaces", p.NamespaceSelector) + shown("optional", p.Optional)
	for _, one := range [][2]string{{"name", s.Name}, {"manager", s.FieldManager}, {"selector", p.Selector}, {"for", fmt.Sprint(s.For)}, {"fail", fmt.Sprint(s.FailOn)}} {
		if one[1] != "" && one[1] != "[]" {
			text += shown(one[0], &one[1])
		}
	}
	return strings.TrimSpace(text)
}

func TestSettings(t *testing.T) {
	for text, want := range map[string]string{
		"kpatch.io/name: 1.10":                                             "name=1.10",
		"kpatch.io/field-manager: helm":                                    "manager=helm",
		"kpatch.io/force: true\nkpatch.io/wait: 'false'":                   "force=true wait=false",
		"kpatch.io/replace-unready: yes":                                   "replace=true",
		"kpatch.io/timeout: 300":                                           "timeout=5m0s",
		"kpatch.io/timeout: 1.5":                                           "timeout=1.5s",
		"kpatch.io/timeout: 1m30s":                                         "timeout=1m30s",
		"kpatch.io/selector: a in (b,c)":                                   "selector=a in (b,c)",
		"kpatch.io/namespace-selector: a=b\nkpatch.io/optional: true":      "namespaces=a=b optional=true",
		"kpatch.io/namespace-selector: ''":                                 "namespaces=",
		"kpatch.io/wait-for: condition=A":                                  "for=[condition=A]",
		`kpatch.io/wait-for: '["condition=A", "jsonpath={.b}"]'`:           "for=[condition=A jsonpath={.b}]",
		"kpatch.io/fail-on: [condition=A, condition=B]":                    "fail=[condition=A condition=B]",
		"pulumi.com/patchForce: 'true'\npulumi.com/skipAwait: 'true'":      "force=true wait=false",
		"pulumi.com/patchFieldManager: m\npulumi.com/waitFor: condition=A": "manager=m for=[condition=A]",
		"pulumi.com/timeoutSeconds: '60'\npulumi.com/replaceUnready: true": "replace=true timeout=1m0s",
		"kpatch.io/force: false\npulumi.com/patchForce: true":              "force=false",
		"pulumi.com/autonamed: 'true'":                                     "",
	} {
		t.Run(text, func(t *testing.T) {
			p := readOne(t, annotated(text))
			checkBody(t, p.Body, "a: 1")
			if got := settingsOf(p); got != want {
				t.Errorf("got %q, want %q", got, want)
			}
		})
	}
}

func TestRefusedSettings(t *testing.T) {
	for text, want := range map[string]string{
		"kpatch.io/froce: true":                               `<-p>:4: metadata.annotations.kpatch.io/froce: unknown annotation (did you mean "kpatch.io/force"?)`,
		"kpatch.io/zzz: true":                                 "unknown annotation; kpatch knows contexts, fail-on",
		"kpatch.io/force: maybe":                              "must be true or false",
		"kpatch.io/force:":                                    "has no value",
		"kpatch.io/force: [true]":                             "must be one value",
		"kpatch.io/stable-for: -1s":                           "must be a number of seconds",
		"kpatch.io/timeout: -1s":                              "must be a number of seconds",
		"kpatch.io/timeout: ''":                               "must be a number of seconds",
		"pulumi.com/timeoutSeconds: 9999999999999":            "must be a number of seconds",
		"kpatch.io/wait-for: ready":                           `bad condition "ready"`,
		"kpatch.io/wait-for: '[condition=A]'":                 "a JSON array",
		"kpatch.io/wait-for: []":                              "a JSON array",
		"kpatch.io/wait-for: delete":                          "only for kpatch wait",
		"kpatch.io/selector: ' '":                             "would match every object",
		"kpatch.io/selector: a in b":                          "must be a label selector",
		"kpatch.io/namespace-selector: a in b":                `or "" for every namespace`,
		"kpatch.io/name: ''":                                  "cannot be empty",
		`kpatch.io/name: "a\nb"`:                              "only printable",
		`kpatch.io/field-manager: "a\tb"`:                     "only printable",
		"kpatch.io/field-manager: " + strings.Repeat("é", 65): "at most 128 bytes",
	} {
		t.Run(want, func(t *testing.T) { _ = checkRefused(t, annotated(text), want) })
	}
	_ = checkRefused(t, fragment("metadata: {name: a, annotations: {kpatch.io/selector: a=b}}"), "a name or a selector, not both")
	_ = checkRefused(t, fragment("metadata: {namespace: a, annotations: {kpatch.io/namespace-selector: a=b}}"), "a namespace or a namespace selector, not both")
}
