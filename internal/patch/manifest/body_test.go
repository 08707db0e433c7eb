package manifest

import (
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

func TestBodies(t *testing.T) {
	for name, c := range map[string]struct{ text, want, warning string }{
		"keys stay as typed": {"data: {on: a, y: b, 0644: c, null: d, 1.0: e}", `data: {"on": a, "y": b, "0644": c, "null": d, "1.0": e}`, ""},
		"JSON":               {"{\n\t\"a\": [1.0, 1.5, \"yes\", \"\\ud83d\\ude00\\/\", true], \"b\": null, \"<<\": 1\n}", `{a: [1, 1.5, "yes", "😀/", true], b: null, "<<": 1}`, ""},
		"anchors":            {"a: &a {p: 1, q: 1}\nb: {q: 2, <<: [*a, {p: 3, r: 3}]}", "{a: {p: 1, q: 1}, b: {p: 1, q: 2, r: 3}}", ""},
		"aliases are copies": {"metadata: {annotations: &a {kpatch.io/force: true, k: v}}\nb: *a", "{metadata: {annotations: {k: v}}, b: {kpatch.io/force: true, k: v}}", ""},
		"removals":           {"a: null\nb: ~\nc: {$patch: delete}", "{a: null, b: null, c: null}", ""},
		"directives stay":    {"a: [{$patch: merge}, x, {name: b, $patch: delete}]\nc: {$patch: replace}", "{a: [{$patch: merge}, x, {name: b, $patch: delete}], c: {$patch: replace}}", ""},
		"value deletions": {"{$deleteFromPrimitiveList/a: [x, 1], $deleteFromPrimitiveList/b: [x], b: [z], $deleteFromPrimitiveList/c: []}",
			"{a: [{$patch: delete, $value: x}, {$patch: delete, $value: 1}], b: [z, {$patch: delete, $value: x}]}", ""},
		"dollar keys":                   {"a: {$ref: b, $value: c, $patches: d}", "a: {$ref: b, $value: c, $patches: d}", ""},
		"words of other languages":      {"a: {$path: b, $match: c, $$defalt: d}", "a: {$path: b, $match: c, $$defalt: d}", ""},
		"a misspelt setting is removed": {"metadata: {annotations: {kpach.io/force: null}}", "metadata: {annotations: {kpach.io/force: null}}", ""},
		"null annotations":              {"metadata: {name: a, annotations: null}", "metadata: {annotations: null}", ""},
		"only settings":                 {"metadata: {name: a, annotations: {kpatch.io/force: true}}", "{}", "<-p>:1: the patch sets no field, so it changes nothing"},
		"template":                      {"template: {metadata: {creationTimestamp: null}, spec: {a: 1}}\nstatus: {}", "template: {spec: {a: 1}}", ""},
		"typed status":                  {"a: 1\nstatus: {b: 1}", "a: 1", "<-p>:2: status: ignored, as kpatch does not patch status without --subresource status"},
		"typed bookkeeping": {"a: 1\nmetadata: {annotations: {undo.kpatch.io/x: null}}", "a: 1",
			"<-p>:2: metadata.annotations.undo.kpatch.io/x: ignored, as it is bookkeeping that a patch cannot change"},
		"kubectl get": {`
metadata:
  annotations:
    deployment.kubernetes.io/revision: "3"
    kubectl.kubernetes.io/last-applied-configuration: "{}"
    undo.kpatch.io/1: "{}"
  creationTimestamp: "2024-01-01T00:00:00Z"
  generation: 2
  labels: {app: web}
  managedFields: [{fieldsV1: {"f:spec": {}}}]
  resourceVersion: "7"
  uid: u
spec: {replicas: 2}
status: {conditions: [{lastProbeTime: null}]}`, "{metadata: {labels: {app: web}}, spec: {replicas: 2}}", ""},
		"Secret": {"kind: Secret\ndata: {a: YQ==, b: YQ==}\nstringData: {b: b, c: null, $patch: replace}", "data: {a: YQ==, b: Yg==, c: null, $patch: replace}", ""},
	} {
		t.Run(name, func(t *testing.T) {
			p := readOne(t, fragment(c.text))
			checkBody(t, p.Body, c.want)
			if got := warningsOf(p); got != c.warning {
				t.Errorf("got warning %q, want %q", got, c.warning)
			}
		})
	}
}

func TestRefusedBodies(t *testing.T) {
	for text, want := range map[string]string{
		"a: {$Patch: delete}":                                                `a: unknown directive $Patch (did you mean "$patch"?); write $$Patch`,
		"a: {$pacth: x}":                                                     "unknown directive $pacth",
		"a: [{$path: merge}]":                                                "unknown directive $path",
		"a: {$yaml: {b:\n  {$defalt: 1}}}":                                   `:2: a.$yaml.b: unknown directive $defalt (did you mean "$default"?)`,
		"a: {$default: 1, b: 2}":                                             "$default must be the only key of its map",
		"a: [{$key: name}]":                                                  "stands beside $patch: merge",
		"a: {$$patch: b}":                                                    "cannot write a key named $patch",
		"$deleteFromPrimitiveListargs: [x]":                                  `did you mean "$deleteFromPrimitiveList"`,
		"$jsonpatch: [{op: remove, path: /a}]":                               `did you mean "$jsonPatch"`,
		"metadata: {annotations: {kpach.io/restart: 'true'}}":                "nearly starts with kpatch.io/",
		"metadata: {annotations: {Kpatch.io/force: 'true'}}":                 "nearly starts with kpatch.io/",
		"metadata: {annotations: {kpatch.ioforce: 'true'}}":                  "nearly starts with kpatch.io/",
		"metadata: {labels: {kpach.io/force: 'true'}}":                       "nearly starts with kpatch.io/",
		"a: {$yaml: {kpach.io/force: true}}":                                 "a.$yaml.kpach.io/force: nearly starts with kpatch.io/",
		"a: {$jsonPatch: []}":                                                "stands at the top of a document",
		"$patch: delete":                                                     "$patch: kpatch never deletes or replaces a whole object",
		"metadata: {$patch: replace}":                                        "metadata cannot be changed as a whole",
		"a:\n  $patch: mrege":                                                `:2: a.$patch: must be merge, replace, delete or update (did you mean "merge"?)`,
		"a: {$patch: [x]}":                                                   "must be merge, replace, delete or update",
		"a: {$patch: delete, b: c}":                                          "would delete the whole map",
		"a: [{$patch: delete}]":                                              "a[0]: $patch: delete does not say which entry",
		"a: [{$patch: delete, name: null}]":                                  "cannot hold null",
		"a: [{$patch: delete, $value: x, b: c}]":                             "$value cannot stand beside",
		"a: [{$patch: merge}, {$patch: replace}]":                            "both merged and replaced",
		"a:\n- x\n-\n- z":                                                    ":3: a[1]: a list entry cannot be empty",
		"a: [[null]]":                                                        "a[0][0]: a list entry cannot be empty",
		"a:\n  $setElementOrder/b: [x]":                                      ":2: a.$setElementOrder/b: kpatch does not take",
		"a: {$retainKeys: [x]}":                                              "a.$retainKeys: kpatch does not take",
		"$deleteFromPrimitiveList: [x]":                                      "takes the name of a list",
		"$deleteFromPrimitiveList/a: x":                                      "takes the name of a list",
		"$deleteFromPrimitiveList/a: [{b: c}]":                               "takes the name of a list",
		"$deleteFromPrimitiveList/a: [x]\na: null":                           "needs a to be a list",
		`{"a": [{"": "delete"}]}`:                                            "single quotes",
		"metadata:\n  annotations:":                                          ":2: metadata.annotations: has nothing after it",
		"metadata: {labels: [a]}":                                            "must be a map of strings",
		"metadata: {labels: {a: yes}}":                                       "metadata.labels.a: must be a string, but YAML reads this as a boolean",
		"metadata: {annotations: {a: {b: c}}}":                               "must be a string, not a map or list",
		"metadata: {labels: {kpatch.io/force: 'true'}}":                      "move it there",
		"kind: Secret\nstringData:\n  port: 5432":                            ":3: stringData.port: must be a string",
		"kind: Secret\ndata:\n  a: not base64":                               ":3: data.a: is not base64",
		"kind: Secret\nstringData: null":                                     "is never stored",
		"kind: Secret\nstringData: {a: b}\ndata: null":                       "cannot be removed while stringData sets keys",
		"kind: Secret\nstringData: {$patch: merge}\ndata: {$patch: replace}": "differs from the directive in data",
		"template: {metadata: {annotations: {kpatch.io/wait: 'false'}}}":     "move it there",
	} {
		t.Run(text, func(t *testing.T) { _ = checkRefused(t, fragment(text), want) })
	}
}

func TestFragmentBecomesSecret(t *testing.T) {
	secretKind := schema.GroupKind{Kind: "Secret"}
	p := readOne(t, fragment("data: {a: YQ==}\nstringData: {b: b}"))
	secret, err := p.As(secretKind)
	if err != nil {
		t.Fatal(err)
	}
	checkBody(t, secret.Body, "data: {a: YQ==, b: Yg==}")
	checkBody(t, p.Body, "{data: {a: YQ==}, stringData: {b: b}}")
	if want := readOne(t, fragment("data: {a: eA==, b: eA==}")).Identity; secret.Identity != want {
		t.Errorf("got %v, want %v", secret.Identity, want)
	}
	if again, _ := secret.As(secretKind); again != secret {
		t.Error("a second As made a copy")
	}
	if other, _ := p.As(schema.GroupKind{Group: "x.io", Kind: "Secret"}); other != p {
		t.Error("a custom kind was read as a Secret")
	}
	_, err = readOne(t, fragment("stringData:\n  pin: 1234")).As(secretKind)
	if err == nil || !strings.HasPrefix(err.Error(), "<-p>:2: stringData.pin: must be a string") {
		t.Errorf("got %v", err)
	}
}
