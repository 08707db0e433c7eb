package e2e

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/util/jsonpath"

	"kpatch.io/kpatch/internal/testing/randompatch"
	"kpatch.io/kpatch/internal/testing/simulate"
)

// A meaningCase is a patch that could be taken for something else, and what both apply and render make of it.
type meaningCase struct {
	on               meaningSubject
	patch, patchType string
	// want is what the subject's field holds afterwards. It is empty for a patch that is refused, or changes nothing.
	want string
	code int
	// says is part of stderr.
	says string
}

// A meaningSubject is an object, and a JSONPath template for the field that matters.
type meaningSubject struct{ resource, manifest, field string }

func deploymentShowing(field string) meaningSubject {
	return meaningSubject{"deployments", `{apiVersion: apps/v1, kind: Deployment, spec: {paused: true, selector: {matchLabels: {a: b}},
 template: {metadata: {labels: {a: b}}, spec: {serviceAccountName: runner, serviceAccount: runner, containers: [{name: app, image: web, args: [--log-level, info],
  env: [{name: POD, valueFrom: {fieldRef: {fieldPath: metadata.name}}}, {name: DB_PASSWORD}, {name: LOG_LEVEL}]}]}}}}`, field}
}

func textOf(text string) meaningSubject {
	return meaningSubject{"configmaps", "{apiVersion: v1, kind: ConfigMap, data: {Corefile: " + strconv.Quote(text) + "}}", "{.data.Corefile}"}
}

func fieldMeanings() map[string]meaningCase {
	app := func(content string) string {
		return "spec: {template: {spec: {containers: [{name: app, " + content + "}]}}}"
	}
	args, env := deploymentShowing("{..args}"), deploymentShowing("{..env[*].name}")
	gizmo := meaningSubject{"gizmos", "{apiVersion: language.test/v1, kind: Gizmo, metadata: {finalizers: [orphan]}, spec: {values: {claims: [{metadata: {name: a}, size: 1}]}}}", "{.spec.values}"}
	service := meaningSubject{"services", "{apiVersion: v1, kind: Service, spec: {clusterIP: None, ports: [{name: dns, port: 53, protocol: UDP}]}}", "{..ports[*].appProtocol}"}
	cronJob := meaningSubject{"cronjobs", `{apiVersion: batch/v1, kind: CronJob, spec: {suspend: true, schedule: "@daily",
 jobTemplate: {spec: {template: {spec: {restartPolicy: Never, containers: [{name: app, image: web}]}}}}}}`, "{..image}"}
	return map[string]meaningCase{
		"a flag keeps its spelling": {on: args, patch: app(`args: [{$patch: merge, $key: "="}, --log-level=debug]`), want: `["--log-level","debug"]`},
		"a merge adds the pair":     {on: args, patch: app("args: [{$patch: merge}, --log-level, debug]"), want: `["--log-level","info","--log-level","debug"]`, says: "has --log-level already"},
		"a misspelt annotation":     {on: args, patch: "metadata: {annotations: {kpach.io/restart: 'true'}}", code: 2, says: "nearly starts with kpatch.io/"},
		"a misspelt container":      {on: args, patch: "spec: {template: {spec: {containers: [{name: ap, image: x}]}}}", code: 2, says: `adds container "ap" beside "app"`},
		"a misspelt deletion":       {on: env, patch: app("env: [{name: DB_PASSWD, $patch: delete}]"), says: `did you mean "DB_PASSWORD"`},
		"a misspelt variable":       {on: env, patch: app("env: [{name: LOG_LEVL}]"), want: "POD DB_PASSWORD LOG_LEVEL LOG_LEVL", says: "beside name=LOG_LEVEL"},
		"no variables":              {on: env, patch: app("env: []"), code: 2, says: "write null to remove them all"},
		"no finalizers":             {on: gizmo, patch: "metadata: {finalizers: []}", code: 2, says: "write null to remove them all"},
		"a replaced list with a default": {on: env, patchType: "strategic", want: "POD",
			patch: app("env: [{$patch: replace}, {name: POD, valueFrom: {fieldRef: {fieldPath: metadata.name}}}]")},
		"an older name goes too": {on: deploymentShowing("[{..serviceAccount}{..serviceAccountName}]"), patch: "spec: {template: {spec: {serviceAccountName: null}}}", want: "[]"},
		"a directive in a free-form field": {on: gizmo, patch: "spec: {values: {a: {$default: 1}, b: {$$default: 1}}}",
			want: `{"a":1,"b":{"$default":1},"claims":[{"metadata":{"name":"a"},"size":1}]}`},
		"a key inside a map": {on: gizmo, patch: "spec: {values: {claims: [{$patch: merge, $key: metadata.name}, {metadata: {name: a}, size: 2}]}}",
			want: `{"claims":[{"metadata":{"name":"a"},"size":2}]}`},
		"a port without its protocol": {on: service, patch: "spec: {ports: [{port: 53, appProtocol: dns}]}", code: 2, says: "add protocol: UDP"},
		"a port with its protocol":    {on: service, patch: "spec: {ports: [{port: 53, protocol: UDP, appProtocol: dns}]}", want: "dns"},
		"a CronJob's template":        {on: cronJob, patch: app("image: x"), code: 2, says: "spec.jobTemplate.spec.template"},
		"a path to it":                {on: cronJob, patch: "[{op: add, path: /spec/template/spec/hostname, value: a}]", code: 2, says: "/spec/jobTemplate/spec/template"},
		"no-break spaces":             {on: cronJob, patch: "spec:\n\u00a0\u00a0suspend: false", patchType: "merge", code: 2, says: "no-break spaces (U+00A0)"},
	}
}

const twoServerCorefile = ".:53 {\n    forward . a {\n        prefer_udp\n    }\n    cache 30\n}\nlan:53 {\n    errors\n    cache 30\n}\n"

func textMeanings() map[string]meaningCase {
	const (
		ini   = "[a]\nenabled = false\n\n; about b\n[b]\nenabled = false\n"
		toml  = "[plugins.\"a.b\"]\n  on = false\n[[other]]\n  on = false # for now\n"
		nginx = "http {\n\tserver { # one\n\t\tlisten 80;\n\t}\n\tlisten 80;\n}\n"
	)
	// edit gives the part of the text that changes, and what takes its place.
	edit := func(text, directive, old, changed string) meaningCase {
		return meaningCase{on: textOf(text), patch: "data: {Corefile: " + directive + "}", want: strings.Replace(text, old, changed, 1)}
	}
	refused := func(patch, says string) meaningCase {
		return meaningCase{on: textOf(twoServerCorefile), patch: patch, code: 2, says: says}
	}
	unmatched := edit(twoServerCorefile, "{$lines: [{text: log, replaces: errorz}]}", "errors\n    cache 30\n}\n", "errors\n    cache 30\n}\nlog\n")
	unmatched.says = `the nearest is line 8: "`
	return map[string]meaningCase{
		"one of two servers":        edit(twoServerCorefile, "{$lines: [{text: cache 60, replaces: cache, within: ^lan}]}", "errors\n    cache 30", "errors\n    cache 60"),
		"an INI section":            edit(ini, `{$lines: [{text: enabled = true, replaces: ^enabled, within: '^\[b'}]}`, "[b]\nenabled = false", "[b]\nenabled = true"),
		"a section by after":        edit(ini, `{$lines: [{text: enabled = true, replaces: ^enabled, after: '^\[a'}]}`, "false", "true"),
		"a TOML table":              edit(toml, "{$lines: [{text: on = true, replaces: 'on =', within: plugins}]}", "false", "true"),
		"an nginx server":           edit(nginx, "{$lines: [{text: 'listen 81;', replaces: listen, within: server}]}", "80", "81"),
		"$regex on several lines":   edit(twoServerCorefile, "{$regex: [prefer_udp, force_tcp]}", "prefer_udp", "force_tcp"),
		"scalars as they are spelt": edit("z: 0\n", "{$yaml: {500: 1.0, a: 18446744073709551615, b: 012345670123}}", "\n", "\n500: 1.0\na: 18446744073709551615\nb: 012345670123\n"),
		"a null timestamp":          edit("metadata: {a: b, creationTimestamp: c}\n", "{$yaml: {metadata: {creationTimestamp: null}}}", ", creationTimestamp: c", ""),
		"a numeric label":           edit("spec: {template: {metadata: {labels: {v: 1}}}}\n", "{$yaml: {spec: {template: {metadata: {labels: {v: 2}}}}}}", "1", "2"),
		"YAML 1.2":                  edit("%YAML 1.2\n---\na: \"x\\/y\"\nb: 3\n", "{$yaml: {b: 4}}", "3", "4"),
		"no line to replace":        unmatched,
		"a misspelt directive":      refused("data: {Corefile: {$yaml: {a: {$defualt: 1}}}}", `did you mean "$default"`), //nolint:misspell // The slip is the input.
		"a key in another case":     refused("data: {corefile: {$lines: [log]}}", `but it has "Corefile"`),
		"a block left open":         refused("data: {Corefile: {$lines: [{text: forward . b, replaces: forward}]}}", "unbalanced"),
		"a path into a string":      refused("[{op: add, path: /data/Corefile/a, value: b}]", "edit it with $yaml"),
	}
}

func TestPatchesMeanWhatTheySay(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.create("test", randompatch.GizmoDefinition)
	s.eventually(`"Gizmo"`, "get", "--raw", "/openapi/v3/apis/language.test/v1")
	count := 0
	for _, cases := range []map[string]meaningCase{fieldMeanings(), textMeanings()} {
		for name, c := range cases {
			count++
			objectName := fmt.Sprint("m-", count)
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				own := *s
				own.t = t
				c.check(&own, objectName)
			})
		}
	}
}

func (c meaningCase) check(s *sandbox, name string) {
	t, written := s.t, &unstructured.Unstructured{Object: simulate.Parse(c.on.manifest)}
	written.SetName(name)
	version, _ := schema.ParseGroupVersion(written.GetAPIVersion())
	objects := s.dynamic.Resource(version.WithResource(c.on.resource)).Namespace(s.namespace)
	original, err := objects.Apply(t.Context(), name, written, metav1.ApplyOptions{FieldManager: "helm"})
	check(t, err)
	live := func() *unstructured.Unstructured {
		obj, err := objects.Get(t.Context(), name, metav1.GetOptions{})
		check(t, err)
		return obj
	}
	args := func(command string, flags ...string) []string {
		if c.patchType != "" {
			flags = append(flags, "--type", c.patchType)
		}
		return append([]string{command, version.WithResource(c.on.resource).GroupResource().String() + "/" + name, "-p", c.patch}, flags...)
	}
	want := cmp.Or(c.want, c.on.read(t, written.Object))

	const before = randompatch.GizmoDefinition + "\n---\n"
	text, err := written.MarshalJSON()
	check(t, err)
	rendered := s.start(before+string(text), "kpatch", args("render")...).wait().expect(t, c.code).printed(t, c.says)
	if c.code == 0 {
		expectSame(t, want, c.on.read(t, simulate.Parse(strings.TrimPrefix(rendered.stdout, before))))
	}

	s.kpatch(args("apply", "--force", "--wait=false")...).expect(t, c.code).printed(t, c.says)
	expectSame(t, want, c.on.read(t, live().Object))
	if c.want != "" {
		s.kpatch(args("status")...).expect(t, 0).printed(t, "in place")
		s.kpatch(args("revert", "--wait=false")...).expect(t, 0).printed(t, "reverted")
	}
	first, err := snapshotOf(*original)
	check(t, err)
	last, err := snapshotOf(*live())
	check(t, err)
	expectSame(t, first, last)
}

func (m meaningSubject) read(t testing.TB, obj map[string]any) string {
	var text strings.Builder
	template := jsonpath.New("").AllowMissingKeys(true)
	check(t, template.Parse(m.field))
	check(t, template.Execute(&text, obj))
	return text.String()
}

func TestARegexSharesItsStringWithOtherWriters(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.create("helm", "{apiVersion: v1, kind: ConfigMap, metadata: {name: dns}, data: {Corefile: "+strconv.Quote(twoServerCorefile)+"}}")
	run := func(args ...string) outcome {
		return s.kpatch(append(args, "cm/dns", "-p", "data: {Corefile: {$regex: [prefer_udp, force_tcp]}}")...).expect(t, 0)
	}
	run("apply", "--force")
	theirs := strings.Replace(twoServerCorefile, "errors", "log", 1)
	s.kubectl("patch", "cm/dns", "-p", `{"data": {"Corefile": `+strconv.Quote(strings.Replace(theirs, "prefer_udp", "force_tcp", 1))+"}}")
	run("status").printed(t, "in place")
	run("apply", "--force").printed(t, "unchanged")
	run("revert")
	expectSame(t, theirs, s.kubectl("get", "cm/dns", "-o", "jsonpath={.data.Corefile}"))
}
