package manifest

import (
	"strings"
	"testing"
)

func typed(patchType Type, text string) Input {
	in := fragment(text)
	in.Type = patchType
	return in
}

func TestRefusedOperations(t *testing.T) {
	for text, want := range map[string]string{
		"- {op: remove, path: /a}\n- {op: repalce, path: /a}": `:2: [1].op: must be add, remove, replace, move, copy or test (did you mean "replace"?)`,
		"- {op: add, path: /a, vaule: 1}":                     `add has no value (is "vaule" misspelt?)`,
		"- {op: remove, path: spec/a}":                        "[0].path: must be a path with a / before each step",
		"- {op: copy, path: /a}":                              "[0].from: must be a path",
		"$jsonPatch: |\n  - op: remove":                       "remove the |",
		"$jsonPatch: [{op: remove, path: /a}]\nspec: {a: 1}":  ":2: spec: beside $jsonPatch, a document only names its target",
		"spec: {replicas: 1}":                                 "--type json takes a list of operations",
	} {
		t.Run(want, func(t *testing.T) { _ = checkRefused(t, typed(JSONPatch, text), want) })
	}
	_ = checkRefused(t, fragment(strings.Repeat("- {op: remove, path: /a}\n", maxOperations+1)), "limit of 10,000 operations")
}

func TestAPlaceholderNeedNotBeAName(t *testing.T) {
	for _, name := range []string{"N/A", "'%NAME%'", ".", "0", "no"} {
		text := "{metadata: {name: " + name + "}, spec: {replicas: 1}}"
		if p := readOne(t, typed(StrategicPatch, text)); p.Ref.Name != "" || p.Body["metadata"] != nil {
			t.Errorf("%s: got the name %q, and %v", name, p.Ref.Name, p.Body)
		}
		_ = checkRefused(t, fragment(text), "metadata.name: ")
	}
	_ = checkRefused(t, typed(StrategicPatch, "metadata: {name: ''}"), "metadata.name: is empty")
}

func TestWarningsOfAStrategicPatch(t *testing.T) {
	for text, want := range map[string]string{
		"env: [{name: A, value: b, $patch: replace}]":   "env[0]: in a list that merges, $patch: replace is about the whole list",
		"env: [{name: A, value: b}, {$patch: replace}]": "",
		"env:":                   "env: has nothing after it, which removes the field",
		"env:\nenv: [{name: A}]": `duplicate key "env"`,
	} {
		p := readOne(t, typed(StrategicPatch, text))
		if got := warningsOf(p); !strings.Contains(got, want) || len(p.Warnings) != min(len(want), 1) {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
}

func TestScalingAtAnotherPath(t *testing.T) {
	for text, want := range map[string]string{
		"spec: {replicas: 2}":    "spec: {size: 2}",
		"spec: {replicas: null}": "spec: {size: null}",
		"spec: {}":               "{}",
		"[{op: replace, path: /spec/replicas, value: 2}]": "$jsonPatch: [{op: replace, path: /spec/size, value: 2}]",
	} {
		checkBody(t, readOne(t, fragment(text)).ScalingAt([]string{"spec", "size"}).Body, want)
	}
}

func TestPreconditions(t *testing.T) {
	for text, want := range map[string][2]string{
		"{metadata: {resourceVersion: 7}, a: 1}":                                            {"7", ""},
		"{metadata: {resourceVersion: '7', uid: u}, a: 1}":                                  {"", "7"},
		"[{op: test, path: /metadata/resourceVersion, value: '7'}, {op: remove, path: /a}]": {"7", ""},
	} {
		if p := readOne(t, fragment(text)); [2]string{p.ResourceVersion, p.ExportedVersion} != want || len(p.Operations()) > 1 {
			t.Errorf("%s: got %q and %q, with %v", text, p.ResourceVersion, p.ExportedVersion, p.Operations())
		}
	}
}

func TestLocateFindsTheOperation(t *testing.T) {
	p := readOne(t, fragment(`- {op: add, path: /spec/containers/0/image, value: a}
- {op: add, path: /spec/containers/1/image, value: b}
- {op: add, path: /metadata/labels/a.b~1c, value: d}
- {op: test, path: /spec, value: {}}`))
	merged, err := asKubectlReads("spec: {containers: [{name: first}, {name: second}]}")
	if err != nil {
		t.Fatal(err)
	}
	for field, want := range map[string]int{"spec.containers[name=first].image": 1, "spec.containers[1].image": 2, "metadata.labels.a.b/c": 3, "spec.replicas": 1} {
		if got := p.Locate(field, merged).Line; got != want {
			t.Errorf("%s: got line %d, want %d", field, got, want)
		}
	}
}

func TestInlineIdentitiesOfPatchesThatReadTheObject(t *testing.T) {
	for _, c := range []struct {
		a, b string
		same bool
	}{
		{"[{op: replace, path: /spec/replicas, value: 1}]", "[{op: test, path: /a, value: 1}, {op: add, path: /spec/replicas, value: 2}]", true},
		{"[{op: replace, path: /spec/replicas, value: 1}]", "[{op: replace, path: /spec/paused, value: 1}]", false},
		{"[{op: add, path: /args/-, value: a}]", "[{op: add, path: /args/-, value: b}]", false},
		{"[{op: replace, path: /args/0, value: a}]", "[{op: remove, path: /args/0}]", false},
		{"args: [{$patch: merge, $key: '='}, --v=1]", "args: [{$patch: merge, $key: '='}, --v=2]", true},
		{"args: [{$patch: merge, $key: '='}, --v=1]", "args: [{$patch: merge, $key: '='}, --w=1]", false},
	} {
		if same := readOne(t, fragment(c.a)).Identity == readOne(t, fragment(c.b)).Identity; same != c.same {
			t.Errorf("%s and %s: one patch is %t, want %t", c.a, c.b, same, c.same)
		}
	}
}
