package policy_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/applyconfigurations"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/structured-merge-diff/v6/typed"

	"kpatch.io/kpatch/internal/kinds"
	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/patch/expand"
	"kpatch.io/kpatch/internal/patch/manifest"
	"kpatch.io/kpatch/internal/patch/policy"
	"kpatch.io/kpatch/internal/problem"
)

// What the programs do is tested on a real server, by TestPinOracle and its neighbours.

const (
	deployment = `{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {selector: {matchLabels: {app: web}}, template: {spec: {containers: [
  {name: app, image: "web:1", args: [--old], env: [{name: DB_PASSWORD, value: hunter2}], ports: [{containerPort: 53, protocol: TCP}, {containerPort: 53, protocol: UDP}]}]}}}}`
	configMap = `{apiVersion: v1, kind: ConfigMap, metadata: {name: c}, data: {a: "x: 1\n"}}`
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func parse(t *testing.T, text string) map[string]any {
	t.Helper()
	var content map[string]any
	check(t, utilyaml.Unmarshal([]byte(text), &content))
	return content
}

func inContainer(text string) string {
	return `spec: {template: {spec: {containers: [{` + text + `}]}}}`
}

func compileBeside(sample map[string]any, p *manifest.Patch) (*policy.Program, error) {
	obj := &unstructured.Unstructured{Object: sample}
	schema := fields.Schema{ParseableType: typed.DeducedParseableType, KeysOf: func(path fields.Path) []string {
		return kinds.EntryKeys(obj.GroupVersionKind().GroupKind(), path.String())
	}}
	empty := &unstructured.Unstructured{}
	empty.SetGroupVersionKind(obj.GroupVersionKind())
	if value, err := applyconfigurations.NewTypeConverter(scheme.Scheme).ObjectToTyped(empty); err == nil {
		schema.ParseableType = typed.ParseableType{Schema: value.Schema(), TypeRef: value.TypeRef()}
	}
	return policy.Compile(policy.Input{ID: "id", Input: expand.Input{Patch: p, Object: obj, Base: sample, Live: sample, Schema: schema}})
}

func compile(t *testing.T, sample, text string) (*policy.Program, error) {
	t.Helper()
	patches, err := manifest.Read(manifest.Input{Inline: []string{text}, Fragments: true})
	check(t, err)
	return compileBeside(parse(t, sample), patches[0])
}

func TestRefusals(t *testing.T) {
	const label = `metadata: {labels: {a: b}}`
	for _, c := range []struct{ sample, patch, reason string }{
		{`{apiVersion: v1, kind: Secret}`, label, "Secret"},
		{`{apiVersion: v1, kind: Pod}`, label, "Pod"},
		{`{apiVersion: argoproj.io/v1alpha1, kind: Application}`, label, "lives beside it"},
		{`{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicy}`, label, "do not reach"},
		{`{apiVersion: v1, kind: ConfigMap, immutable: true}`, `data: {a: b}`, "immutable"},
		{deployment, `spec: {replicas: 3}`, "spec.replicas"},
		{deployment, `spec: {selector: {matchLabels: {app: web, a: b}}}`, "spec.selector is immutable"},
		{deployment, `metadata: {finalizers: [example.com/a]}`, "never be deleted"},
		{deployment, inContainer(`name: app, env: [{name: API_TOKEN, value: abc123}]`), "credential"},
		{deployment, inContainer(`name: app, env: [{name: DB_PASSWORD, $patch: delete}]`), "credential"},
		{deployment, inContainer(`name: app, image: {$regex: ["^", mirror/]}`), "not stable"},
		{deployment, inContainer(`name: app, image: {$regex: ["^(?:(web)|app):1", "$1:2"]}`), "groups"},
		{deployment, inContainer(`name: app, ports: [{containerPort: 53, $patch: delete}]`), "several entries"},
		{deployment, inContainer(`name: app, image: {$regex: ['\b1', "2"]}`), "must start with ^"},
		{deployment, inContainer(`name: app, ports: [{$patch: replace}, {containerPort: 53, protocol: UDP}, {containerPort: 53}]`), "the order"},
		{configMap, `metadata: {annotations: {$patch: replace, a: b}}`, "replaces all annotations"},
		{deployment, inContainer(`name: app, ports: [{$patch: merge, $key: protocol}, {protocol: UDP, name: dns}]`), "other fields than $key"},
		{configMap, `data: {a: {$yaml: {x: 1}}}`, "must change a string"},
		{configMap, `data: {a: ` + strings.Repeat("x", 100_000) + `}`, "too large"},
	} {
		_, err := compile(t, c.sample, c.patch)
		if problem.ClassOf(err) != problem.Invalid || !strings.Contains(err.Error(), "cannot be pinned") || !strings.Contains(err.Error(), c.reason) {
			t.Errorf("%.100s: got %v, want a refusal with %q", c.patch, err, c.reason)
		}
	}
}

func TestExamplesCompileOrAreRefused(t *testing.T) {
	const examples = "../../../examples"
	text, err := os.ReadFile(examples + "/setup/objects.yaml")
	check(t, err)
	samples := []map[string]any{
		parse(t, `{apiVersion: v1, kind: ServiceAccount, metadata: {name: default}}`),
		parse(t, `{apiVersion: networking.istio.io/v1, kind: VirtualService, metadata: {name: shop}, spec: {http: [{name: checkout}]}}`),
	}
	for document := range strings.SplitSeq(string(text), "\n---\n") {
		sample := parse(t, document)
		// A sample is an object as a server has it.
		for _, port := range fields.Holding(sample).Key("spec").Key("ports").Entries() {
			port.(map[string]any)["protocol"] = "TCP"
		}
		samples = append(samples, sample)
	}
	refused := map[string]string{"secret-key.yaml": "Secret", "pull-secret-registry.yaml": "Secret", "env-from-secret.yaml": "credential"}
	files, _ := filepath.Glob(examples + "/*.yaml")
	for _, file := range append(files, examples+"/custom/route-timeout.yaml", examples+"/mirror/workloads.yaml", examples+"/kustomize/sidecar.yaml") {
		patches, err := manifest.Read(manifest.Input{Files: []string{file}})
		check(t, err)
		ref := patches[0].Ref
		i := slices.IndexFunc(samples, func(sample map[string]any) bool {
			name := fields.NameOf(sample["metadata"])
			return sample["kind"] == ref.Kind && (name == ref.Name || ref.Name == "" || ref.Name == "not-important")
		})
		if i < 0 {
			t.Fatalf("%s has no object", file)
		}
		_, err = compileBeside(samples[i], patches[0])
		if reason := refused[filepath.Base(file)]; (err == nil) != (reason == "") || err != nil && !strings.Contains(err.Error(), reason) {
			t.Errorf("%s: got %v, want a refusal only for %q", file, err, reason)
		}
	}
}

func TestOverlap(t *testing.T) {
	for _, c := range []struct{ sample, a, b, want string }{
		{deployment, inContainer(`name: app, image: "a:1"`), inContainer(`name: app, image: "b:1"`), "spec.template.spec.containers[name=app].image"},
		{deployment, inContainer(`name: app, image: "a:1"`), inContainer(`name: "*", image: "b:1"`), "spec.template.spec.containers[name=app].image"},
		{deployment, inContainer(`name: app, image: "a:1"`), inContainer(`name: proxy, image: "b:1"`), ""},
		{deployment, inContainer(`name: app, args: [{$patch: merge}, --a]`), inContainer(`name: app, args: [{$patch: merge}, --b]`), "spec.template.spec.containers[name=app].args"},
		{deployment, inContainer(`name: app, env: [{name: A, value: a}]`), inContainer(`name: app, env: [{name: B, value: b}]`), ""},
		{configMap, `data: {a: {$lines: [b]}}`, `data: {a: {$lines: [c]}}`, "data.a"},
		{configMap, `data: {a: {$lines: [b]}}`, `data: {b: c}`, ""},
		{configMap, `data: {a: b}`, `data: null`, "data.a"},
	} {
		a, err := compile(t, c.sample, c.a)
		check(t, err)
		b, err := compile(t, c.sample, c.b)
		check(t, err)
		if got, shared := policy.Overlap(a.Fields, b.Fields); got != c.want || shared != (c.want != "") {
			t.Errorf("%s and %s share %q, want %q", c.a, c.b, got, c.want)
		}
	}
}

func withMemory(content any, memory string) map[string]any {
	obj := &unstructured.Unstructured{Object: runtime.DeepCopyJSON(content.(map[string]any))}
	obj.SetAnnotations(map[string]string{policy.Key("golden"): memory})
	return obj.Object
}

func TestStoredMemoryRestores(t *testing.T) {
	text, err := os.ReadFile("testdata/memory.yaml")
	check(t, err)
	golden := parse(t, string(text))
	stored := golden["memory"].(string)
	pinned := withMemory(golden["pinned"], stored)
	memory, _, err := policy.Read(pinned, "golden")
	check(t, err)
	if diff := cmp.Diff(fields.Holding(golden["owner"]).Key("spec").Value, memory.Restore(pinned)["spec"]); diff != "" || !memory.InPlace(pinned) {
		t.Errorf("restored:\n%s", diff)
	}

	// With the policy gone, somebody has written another image.
	later := parse(t, strings.Replace(fields.JSON(pinned), `"image":"web:9"`, `"image":"web:10"`, 1))
	if restored := fields.JSON(memory.Restore(later)); !strings.Contains(restored, "web:10") || strings.Contains(restored, "--new") || memory.InPlace(later) {
		t.Errorf("restored %s, want the later image and none of the pin's changes", restored)
	}

	// A memory that is cut anywhere is an error, or gives something to restore.
	for end := range len(stored) {
		if cut, _, err := policy.Read(withMemory(golden["pinned"], stored[:end]), "golden"); err == nil && cut.Restore(pinned)["spec"] == nil {
			t.Errorf("the first %d bytes restore no spec", end)
		}
	}
	if _, _, err := policy.Read(withMemory(golden["pinned"], "2"+stored[1:]), "golden"); err == nil {
		t.Error("a memory of a later version was read")
	}
}

func TestCredentialsStayOutOfPolicyAndMemory(t *testing.T) {
	const secret = "hunter2-hunter2"
	withText := func(text string) string {
		return `{apiVersion: v1, kind: ConfigMap, data: {a: ` + fields.JSON(text) + `}}`
	}
	withContainer := func(text string) string {
		return `{apiVersion: apps/v1, kind: Deployment, ` + inContainer(`name: app, image: "web:1", `+text) + `}`
	}
	settings := withText("a: 1\npassword: " + secret + "\nz: 1\n")
	// The last line of the second key is not enough to find the place, so the context reaches into that key.
	key := withText("-----BEGIN PRIVATE KEY-----\nT3RoZXJLZXlCb2R5\n-----END PRIVATE KEY-----\n" +
		"-----BEGIN PRIVATE KEY-----\nTUlJRXZRSUJBREFO\nQmdrcWhraUc5dzBC\n-----END PRIVATE KEY-----\n# old\n")
	url := withContainer(`env: [{name: DB, value: "postgres://app:` + secret + `@db.old"}]`)
	flags := withContainer(`args: [--level=1, --password=` + secret + `]`)
	for _, c := range []struct {
		name, sample, patch string
		refused             bool
	}{
		{"between two changes", settings, `data: {a: {$yaml: {a: 2, z: 2}}}`, true},
		{"between two matches", settings, `data: {a: {$regex: [": 1", ": 2"]}}`, true},
		{"on the one line of JSON", withText(`{"a": 1, "password": "` + secret + `"}`), `data: {a: {$json: {a: 2}}}`, true},
		{"as context", withText("password: " + secret + "\n"), `data: {a: {$yaml: {z: 1}}}`, true},
		{"the end of a key as context", key, `data: {a: {$regex: ["# old\\n", ""]}}`, true},
		{"in a remembered string", url, inContainer(`name: app, env: [{name: DB, value: {$regex: [db\.old, db.new]}}]`), true},
		{"the same beneath a wildcard", url, inContainer(`name: app, env: [{name: "*", value: {$regex: [db\.old, db.new]}}]`), true},
		{"one of two copies", withContainer(`env: [{name: A_TOKEN, value: ` + secret + `}, {name: B_TOKEN, value: ` + secret + `}]`),
			inContainer(`name: app, env: [{name: A_TOKEN, $patch: delete}]`), true},
		{"in a list that a JSON patch reorders", flags,
			`$jsonPatch: [{op: move, from: /spec/template/spec/containers/0/args/0, path: /spec/template/spec/containers/0/args/1}]`, true},
		{"outside the hunk", settings, `data: {a: {$yaml: {z: 2}}}`, false},
		{"beside added lines", settings, `data: {a: {$lines: ["b: 1"]}}`, false},
		{"beside a flag", flags, inContainer(`name: app, args: [{$patch: merge, $key: "="}, --level=2]`), false},
	} {
		program, err := compile(t, c.sample, c.patch)
		switch {
		case (err != nil) != c.refused:
			t.Errorf("%s: got %v, want refused: %t", c.name, err, c.refused)
		case err != nil && (!strings.Contains(err.Error(), "credential") || strings.Contains(err.Error(), secret)):
			t.Errorf("%s: %v", c.name, err)
		case err == nil && strings.Contains(fields.JSON(program), secret):
			t.Errorf("%s: the policy has the credential", c.name)
		}
	}
}
