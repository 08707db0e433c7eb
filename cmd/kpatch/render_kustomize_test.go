package main

import (
	"testing"

	"kpatch.io/kpatch/internal/problem"
)

func TestRenderDoesWhatKustomizeDoes(t *testing.T) {
	const (
		first  = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: a\n  namespace: shop\ndata:\n  k: v\n"
		second = "---\n# Source: b.yaml\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: b}\n"
		custom = "---\napiVersion: x.io/v1\nkind: Thing\nmetadata: {name: c}\nspec:\n  keep: 1\n  gone: {a: 1}\n  list:\n    - name: a\n"
		stream = first + second + custom
		item   = "- {apiVersion: v1, kind: ConfigMap, metadata: {name: a}}\n"
	)
	drop := func(name string) string {
		return "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: " + name + "}\n$patch: delete\n"
	}
	operations := func(text string) []string { return words("cm/a -p", text) }
	runRenderCases(t, map[string]renderCase{
		"an object is dropped":  {stream: stream, patch: drop("b"), changes: []string{second, ""}},
		"the first, by a type":  {stream: stream, patch: drop("a"), args: words("--type strategic"), changes: []string{first, ""}},
		"under --type merge":    {stream: stream, patch: drop("b"), args: words("--type merge"), changes: []string{second, ""}},
		"the last, once edited": {stream: stream, args: words("thing/c -p", "spec: {keep: 2}", "-p", "$patch: delete"), changes: []string{custom, ""}},
		"an item of a list": {stream: "apiVersion: v1\nkind: List\nitems:\n" + item + "- {apiVersion: v1, kind: ConfigMap, metadata: {name: b}}\n", patch: drop("a"),
			changes: []string{item, ""}},
		"no namespace": {stream: stream, args: operations("[{op: remove, path: /metadata/namespace}]"), changes: []string{"  namespace: shop\n", ""}},
		"a new name, which a later patch sees": {stream: stream, changes: []string{"name: a\n  namespace", "name: z\n  namespace", "k: v", "k: z"},
			args: append(operations("[{op: replace, path: /metadata/name, value: z}]"), "-p", "[{op: copy, from: /metadata/name, path: /data/k}]")},
		"a new version": {stream: stream, args: words("thing/c -p", "[{op: replace, path: /apiVersion, value: x.io/v2}]"), changes: []string{"x.io/v1", "x.io/v2"}},
		"a port gains no protocol": {stream: "{apiVersion: v1, kind: Service, metadata: {name: a}, spec: {ports: [{port: 80}]}}", changes: []string{"80", "81"},
			args: words("svc/a -p", "[{op: test, path: /spec/ports/0, value: {port: 80}}, {op: replace, path: /spec/ports/0/port, value: 81}]")},
		"a map is only emptied":     {stream: stream, args: words("cm/a --type strategic -p", "data: {$patch: delete}"), changes: []string{"data:\n  k: v", "data: {}"}, stderr: "write null to remove"},
		"no $retainKeys is written": {stream: stream, args: words("thing/c --type strategic -p", "spec: {$retainKeys: [keep]}"), code: problem.Invalid, stderr: "works only on built-in kinds"},
		"no new kind":               {stream: stream, args: operations("[{op: replace, path: /kind, value: Secret}]"), code: problem.Invalid, stderr: "no patch can change this"},
		"a custom resource": {stream: stream, args: words("thing/c --type strategic -p", "spec: {gone: {$patch: delete}, list: [{name: b}]}"),
			changes: []string{"  gone: {a: 1}\n", "", "- name: a", "- name: b"}},
		"no directive is left in its list": {stream: stream, args: words("thing/c --type strategic -p", "spec: {list: [{name: a, $patch: delete}]}"),
			code: problem.Invalid, stderr: "spec.list: a custom resource's list is replaced whole"},
		"the type in an annotation": {stream: stream, patch: "apiVersion: x.io/v1\nkind: Thing\nmetadata: {name: c, annotations: {kpatch.io/type: merge}}\nspec: {list: [{name: b}]}",
			changes: []string{"- name: a", "- name: b"}},
		"an unknown type": {stream: stream, args: words("cm/a -p", "metadata: {annotations: {kpatch.io/type: stratgic}}"), code: problem.Invalid, stderr: "must be strategic, merge or json"},
	})
}

func TestRenderChecksAsApplyDoes(t *testing.T) {
	const pod = "apiVersion: v1\nkind: Pod\nmetadata: {name: p}\nspec:\n  serviceAccountName: a\n  serviceAccount: a\n  containers:\n  - name: app\n    env:\n    - name: LOG_LEVEL\n"
	runRenderCases(t, map[string]renderCase{
		"an older name goes too": {stream: pod, args: words("pod/p -p", "spec: {serviceAccountName: null}"), changes: []string{"  serviceAccountName: a\n  serviceAccount: a\n", ""}},
		"a near entry": {stream: pod, args: words("pod/p -p", "spec: {containers: [{name: app, env: [{name: LOG_LEVL}]}]}"),
			changes: []string{"LOG_LEVEL\n", "LOG_LEVEL\n    - name: LOG_LEVL\n"}, stderr: "beside name=LOG_LEVEL"},
		"a near container": {stream: pod, args: words("pod/p -p", "spec: {containers: [{name: ap}]}"), code: problem.Invalid, stderr: `adds container "ap" beside "app"`},
	})
}
