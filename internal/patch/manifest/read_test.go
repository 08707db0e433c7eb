package manifest

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"

	"kpatch.io/kpatch/internal/problem"
)

// header takes three lines.
const header = "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: web}\n"

func piped(text string) Input { return Input{Files: []string{"-"}, Stdin: strings.NewReader(text)} }

func fragment(text string) Input { return Input{Inline: []string{text}, Fragments: true} }

func whole(text string) Input {
	in := piped(text)
	in.Whole = true
	return in
}

func mustRead(t *testing.T, in Input) []*Patch {
	t.Helper()
	patches, err := Read(in)
	if err != nil {
		t.Fatal(err)
	}
	return patches
}

func readOne(t *testing.T, in Input) *Patch {
	t.Helper()
	patches := mustRead(t, in)
	if len(patches) != 1 {
		t.Fatalf("got %d patches, want 1", len(patches))
	}
	return patches[0]
}

func asKubectlReads(text string) (map[string]any, error) {
	asJSON, err := yaml.YAMLToJSON([]byte(text))
	if err != nil {
		return nil, err
	}
	var content map[string]any
	return content, utiljson.Unmarshal(asJSON, &content)
}

func checkBody(t *testing.T, got map[string]any, want string) {
	t.Helper()
	content, err := asKubectlReads(want)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(content, got); diff != "" {
		t.Errorf("body (-want +got):\n%s", diff)
	}
}

func checkRefused(t *testing.T, in Input, want string) error {
	t.Helper()
	_, err := Read(in)
	if err == nil || !strings.Contains(err.Error(), want) || problem.ClassOf(err) != problem.Invalid {
		t.Errorf("got %v, want exit 2 with %q", err, want)
	}
	return err
}

func summary(patches []*Patch) string {
	var all []string
	for _, p := range patches {
		all = append(all, fmt.Sprintf("%s@%d", p.Ref, p.At.Line))
	}
	return strings.Join(all, " ")
}

func warningsOf(p *Patch) string {
	var all []string
	for _, w := range p.Warnings {
		all = append(all, w.At.String()+": "+w.Text)
	}
	return strings.Join(all, "\n")
}

func TestDocuments(t *testing.T) {
	node := func(name string) string { return "apiVersion: v1\nkind: Node\nmetadata: {name: " + name + "}\n" }
	asJSON := func(name string) string {
		return `{"apiVersion": "v1", "kind": "Node", "metadata": {"name": "` + name + `"}}`
	}
	for name, c := range map[string]struct{ text, want string }{
		"two":                {node("a") + "---\n" + node("b"), "node/a@1 node/b@5"},
		"empty and comments": {"# x\n---\n\n---\n# y\n" + node("a") + "--- # z\n---#\nnull\n---", "node/a@6"},
		"end markers":        {"%YAML 1.2\n---\n" + node("a") + "...\n" + node("b") + "...\n", "node/a@3 node/b@7"},
		"on the marker line": {"--- " + asJSON("a") + "\n--- {apiVersion: v1, kind: Node, metadata: {name: b}}", "node/a@1 node/b@2"},
		"JSON stream":        {asJSON("a") + asJSON("b") + "\n\n" + asJSON("c") + " # end\n", "node/a@1 node/b@1 node/c@3"},
		"JSON and YAML":      {asJSON("a") + "\n---\n" + node("b"), "node/a@1 node/b@3"},
		"lone CR":            {strings.ReplaceAll("# x\n"+node("a")+"---\n"+node("b"), "\n", "\r"), "node/a@2 node/b@6"},
		"joined with BOMs":   {"\ufeff" + node("a") + "---\n\ufeff" + node("b"), "node/a@1 node/b@5"},
		"marker in a value":  {node("a") + "x: |\n  ---\n  y\n", "node/a@1"},
		"no name":            {"apiVersion: v1\nkind: Node\nspec: {unschedulable: true}", "node@1"},
		"List":               {"apiVersion: v1\nkind: List\nmetadata: {resourceVersion: ''}\nitems:\n- " + asJSON("a") + "\n- " + asJSON("b"), "node/a@5 node/b@6"},
		"typed list":         {"apiVersion: apps/v1\nkind: DeploymentList\nitems:\n- metadata: {name: a}\n- " + asJSON("b"), "deployment.apps/a@4 node/b@5"},
		"nested list":        {"kind: List\nitems:\n- apiVersion: v1\n  kind: NodeList\n  items:\n  - metadata: {name: a}", "node/a@6"},
		"kind ends in List":  {"apiVersion: x.io/v1\nkind: AllowList\nmetadata: {name: a}\nspec: {a: 1}", "allowlist.x.io/a@1"},
	} {
		t.Run(name, func(t *testing.T) {
			if got := summary(mustRead(t, piped(c.text))); got != c.want {
				t.Errorf("got %s, want %s", got, c.want)
			}
		})
	}
}

func TestGoodPatchesComeBackBesideEveryError(t *testing.T) {
	patches, err := Read(piped(header + "a:\nb:\n---\n" + header + "---\n[\n"))
	var lines []int
	for _, one := range problem.Split(err) {
		lines = append(lines, problem.PositionOf(one).Line)
	}
	if got := summary(patches) + fmt.Sprint(lines); got != "deployment.apps/web@7[4 5 11]" {
		t.Errorf("got %s from %v", got, err)
	}
}

func TestRefusals(t *testing.T) {
	for text, want := range map[string]string{
		"":                                      "<stdin>: the input holds no patch",
		"# nothing\n---\n":                      "holds no patch",
		"kind: List\nitems: []":                 "holds no patch",
		"spec: {}":                              ":1: the document has no apiVersion and kind",
		"apiversion: v1\nkind: Node":            `no apiVersion (is "apiversion" misspelt?)`,
		"apiVersion: a/b/c\nkind: X":            ":1: apiVersion: write a version",
		"apiVersion: 1\nkind: X":                ":1: apiVersion: must be a string",
		"hello":                                 ":1: a patch is a map",
		"- a":                                   "not a list",
		`[{"op": "remove", "path": "/a"}]`:      "this is a JSON patch",
		"apiVersion: v1\nkind: NodeList":        ":1: a NodeList needs items",
		"apiVersion: v1\nkind: List\nitems:\n":  "a List needs items",
		"apiVersion: x.io/v1\nkind: WidgetList": "a WidgetList needs items",
		"apiVersion: v1\nkind: List\nitems:\n- spec: {}":                   ":4: the document has no apiVersion and kind",
		"kind: List\nmetadata:\n  namespace: a\nitems: []":                 ":3: metadata.namespace: a List passes only",
		"apiVersion: v1\nkind: Node\nmetadata:\n  name: 12":                ":4: metadata.name: must be a string, but YAML reads this as a number",
		"apiVersion: v1\nkind: Node\nmetadata:\n  name: ''":                ":4: metadata.name: is empty",
		"apiVersion: v1\nkind: Node\nmetadata:\n  name:":                   ":4: metadata.name: has nothing after it",
		"apiVersion: v1\nkind: Node\nmetadata:\n  name: a/b":               `:4: metadata.name: "a/b" cannot be a name`,
		"apiVersion: v1\nkind: Node\nmetadata: null":                       ":3: metadata: must be a map",
		"apiVersion: policy/v1beta1\nkind: PodDisruptionBudget":            "rewrite the patch for policy/v1, where an empty selector",
		"apiVersion: extensions/v1beta1\nkind: Ingress":                    "rewrite the patch for networking.k8s.io/v1",
		"apiVersion: policy/v1beta1\nkind: PodSecurityPolicy":              "Pod Security Admission",
		header + "spec:\n  template:\n":                                    ":5: spec.template: has nothing after it",
		header + "spec: {replicas:3}":                                      ":4: spec: a key between braces has nothing after it",
		header + "spec:\n  a: 1\n  a: 2":                                   `:6: duplicate key "a", first on line 5`,
		header + header:                                                    "put a line with --- between documents",
		"{\"kind\": \"a\",\n\"x\": 1,\n\"x\": 2}":                          `:3: duplicate key "x", first on line 2`,
		header + "a: !Ref b":                                               ":4: this value has a YAML tag",
		header + "a: !!set {b}":                                            ":4: this value has a YAML tag",
		header + "a: !!int b":                                              ":4: this value does not fit",
		header + "a: .inf":                                                 ":4: this number is infinite",
		`{"a": 1e999}`:                                                     ":1: this number is infinite",
		header + "a: {{ .Values.a }}":                                      ":4: a key must be text; if this is a template",
		header + "a: &a [*a]":                                              ":4: this alias stands inside its own anchor",
		header + "a: {<<: 1}":                                              ":4: << takes a map",
		header + "status: {replicas: 1}":                                   ":4: status: kpatch does not patch status",
		header + "a: 1\nb: caf\xe9":                                        ":5: this is not UTF-8",
		header + "a: 1\nb: \x00\nc: 1":                                     ":5: not valid YAML or JSON: control characters",
		header + "a:\n\tb: 1\nc: 1":                                        ":5: not valid YAML or JSON: found character that cannot start any token; indent with spaces",
		header + "a:\n  b:\n    c: 1\n    d: [1]\n   e: 1\nf: 1":           ":8: not valid YAML or JSON: did not find expected key",
		header + "a:\u00a01\nb: 1":                                         "no-break space",
		"```yaml\n" + header + "```":                                       "remove the Markdown fence",
		header + "a: 'b\nc: 1\nd: 1":                                       ":4: not valid YAML",
		header + "---\n" + header + "a: 1\nb: *c\nd: 1":                    ":9: not valid YAML or JSON: this alias has no anchor",
		"{\n\"a\": 1,\n\"b\": 2\n\"c\": 3,\n\"d\": 4\n}":                   ":3: not valid YAML or JSON",
		header + "spec:\n  template:\n    metadata:\n      labels: {v: 1}": ":7: spec.template.metadata.labels.v: must be a string",
	} {
		t.Run(want, func(t *testing.T) { _ = checkRefused(t, piped(text), want) })
	}
}

func TestErrorsNeverRepeatAValue(t *testing.T) {
	for _, rest := range []string{
		"stringData: {a: *hunter2}", "stringData:\n  a: !hunter2", "stringData:\n  a: !hunter2 b", "stringData:\n  a: &hunter2",
		"stringData: {a:hunter2}", "stringData: {a: b,hunter2}", "stringData:\n  a:hunter2", "stringData:\n  a: !!int hunter2",
		"stringData:\n  a: !!null hunter2", "stringData:\n  a: @hunter2", "stringData:\n  a: \"hunter2", "stringData:\n  a: [hunter2]",
		"stringData:\n  a: {hunter2}", "stringData:\n  a: hunter2\n  a: hunter2", "data:\n  a: hunter2", "stringData:\n  a: !!binary hunter2",
		"stringData:\n  a: b: hunter2", "stringData:\n  a: |hunter2",
	} {
		_, err := Read(piped("apiVersion: v1\nkind: Secret\nmetadata: {name: s}\n" + rest))
		if err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: got %v", rest, err)
		}
	}
}

func TestRemovedVersions(t *testing.T) {
	for _, c := range []struct{ old, kind, want string }{
		{"apps/v1beta2", "ReplicaSet", "apps/v1"},
		{"extensions/v1beta1", "Deployment", "apps/v1"},
		{"storage.k8s.io/v1beta1", "CSIDriver", "storage.k8s.io/v1"},
		{"batch/v1beta1", "CronJob", "batch/v1"},
	} {
		p := readOne(t, piped(fmt.Sprintf("kind: %s\napiVersion: %s\na: 1", c.kind, c.old)))
		want := fmt.Sprintf("<stdin>:2: apiVersion: Kubernetes no longer serves %s %s; using %s", c.old, c.kind, c.want)
		if p.Ref.APIVersion != c.want || warningsOf(p) != want {
			t.Errorf("%s %s: got %s with %q", c.old, c.kind, p.Ref.APIVersion, warningsOf(p))
		}
	}
}

func TestWholeManifests(t *testing.T) {
	const text = "apiVersion: extensions/v1beta1\nkind: Ingress\nmetadata:\n  name: a\n  uid: u\n  labels:\n" +
		"  annotations: {kpatch.io/wait-for: delete, n: 1}\nspec: {$retainKeys: [a], b: 1, b: 2, c: [null]}\nstatus: {ok: true}\n"
	patches := mustRead(t, whole(text+"---\n"+text))
	if got := summary(patches); got != "ingress.networking.k8s.io/a@1 ingress.networking.k8s.io/a@11" {
		t.Fatalf("got %s", got)
	}
	p := patches[0]
	checkBody(t, p.Object.Object, strings.Replace(text, "n: 1", `"n": 1`, 1))
	if len(p.Settings.For) != 1 || !p.Settings.For[0].IsDelete() || !strings.Contains(warningsOf(p), "the last one counts") {
		t.Errorf("got %+v with %q", p.Settings, warningsOf(p))
	}
	item := readOne(t, whole("apiVersion: v1\nkind: NodeList\nitems: [{metadata: {name: a}, status: {}}]"))
	checkBody(t, item.Object.Object, "{apiVersion: v1, kind: Node, metadata: {name: a}, status: {}}")
	if len(item.Warnings) > 0 {
		t.Errorf("got %s", warningsOf(item))
	}
}

func BenchmarkRead500(b *testing.B) {
	text := strings.Repeat("apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: a\n  namespace: b\ndata:\n  key: value\n---\n", 500)
	for b.Loop() {
		if _, err := Read(piped(text)); err != nil {
			b.Fatal(err)
		}
	}
}
