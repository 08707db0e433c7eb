package between_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"kpatch.io/kpatch/internal/apply/undo"
	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/kube/object"
	"kpatch.io/kpatch/internal/patch/between"
	"kpatch.io/kpatch/internal/render"
	"kpatch.io/kpatch/internal/testing/randompatch"
	"kpatch.io/kpatch/internal/testing/simulate"
)

var schemaOf = render.SchemasAmong([]*unstructured.Unstructured{{Object: simulate.Parse(randompatch.GizmoDefinition)}})

// inputFor takes two versions of an object, the first with its apiVersion and kind.
func inputFor(t *testing.T, before, after map[string]any) between.Input {
	t.Helper()
	obj := &unstructured.Unstructured{Object: before}
	schema, err := schemaOf(obj)
	if err != nil {
		t.Fatal(err)
	}
	ref := object.Ref{APIVersion: obj.GetAPIVersion(), Kind: obj.GetKind(), Name: "x"}
	return between.Input{Ref: ref, Schema: schema, Before: undo.ContentOf(obj), After: undo.ContentOf(&unstructured.Unstructured{Object: after})}
}

// A subject puts some fields in an object. lead is the text that a patch for them starts with, and margin is their indentation after that.
type subject struct{ kind, open, shut, lead, margin string }

var (
	pod       = subject{"apiVersion: v1, kind: Pod", "spec: {", "}", "spec:\n", "  "}
	container = subject{pod.kind, "spec: {containers: [{name: app, ", "}]}", "spec:\n  containers:\n    - name: app\n      $patch: update\n", "      "}
	configMap = subject{"apiVersion: v1, kind: ConfigMap", "data: {", "}", "data:\n", "  "}
	secret    = subject{kind: "apiVersion: v1, kind: Secret"}
	gizmo     = subject{"apiVersion: language.test/v1, kind: Gizmo", "spec: {", "}", "spec:\n", "  "}
)

func (s subject) input(t *testing.T, before, after string) between.Input {
	return inputFor(t, simulate.Parse("{"+s.kind+", "+s.open+before+s.shut+"}"), simulate.Parse("{"+s.open+after+s.shut+"}"))
}

// expect compares a patch, without its header and the steps to the subject's fields.
func (s subject) expect(t *testing.T, in between.Input, want string) between.Result {
	t.Helper()
	result, err := between.Patch(in)
	if err != nil {
		t.Fatal(err)
	}
	_, body, _ := strings.Cut(result.Text, "  name: x\n")
	if rest, leads := strings.CutPrefix(body, s.lead); leads {
		body = strings.ReplaceAll("\n"+rest, "\n"+s.margin, "\n")
	}
	if diff := cmp.Diff(strings.TrimSpace(want), strings.TrimSpace(body)); diff != "" {
		t.Errorf("the patch is\n%s\n%s", result.Text, diff)
	}
	return result
}

func TestHowPatchesRead(t *testing.T) {
	const corefile = `".:53 {\n    errors\n    cache 30\n    loop\n}\nlocal:53 {\n    errors\n    cache 30\n}\n"`
	edited := func(old, changed string) string { return "f: " + strings.Replace(corefile, old, changed, 1) }
	for name, tt := range map[string]struct {
		subject
		before, after, want string
	}{
		"nothing": {pod, `hostname: a`, `hostname: a`, ``},
		"entries by name": {container, `image: a, env: [{name: A, value: "1"}, {name: B, value: "2"}, {name: C}]`, `image: "b:2", env: [{name: A, value: "3"}, {name: C}, {name: D, value: "yes"}]`, `
env:
  - {name: B, $patch: delete}
  - {name: A, $patch: update, value: "3"}
  - {name: D, value: "yes"}
image: b:2`},
		"the last entry and the last key go by name": {container, `env: [{name: A}], resources: {limits: {cpu: "1"}}`, `resources: {}`, `
env:
  - {name: A, $patch: delete}
resources:
  limits:
    cpu: null`},
		"a new container that comes first": {pod, `initContainers: [{name: init, image: a}]`, `initContainers: [{name: inits, image: b, ports: [{containerPort: 80}]}, {name: init, image: a}]`, `
initContainers:
  - name: inits
    $patch: merge
    image: b
    ports:
      - {containerPort: 80}
  - {name: init, $patch: update}`},
		"a variable after its use": {container, `env: [{name: A, value: $(B)}]`, `env: [{name: A, value: $(B)}, {name: B}]`, `
env:
  - {$patch: replace}
  - {name: A, value: $(B)}
  - {name: B}`},
		"a new switch": {container, `args: [--a]`, `args: [--a, --tls]`, `args: [{$patch: merge}, --tls]`},
		"flags with their values": {container, `args: [serve, --level, "2", --old=1, --port=80]`, `args: [serve, --level, "3", --port=81]`, `
args: [{$patch: merge, $key: "="}, --level, "3", --port=81]
$deleteFromPrimitiveList/args: [--old=1]`},
		"a script": {container, `command: [sh, -c, one]`, `command: [sh, -c, two]`, `command: [{$patch: replace}, sh, -c, two]`},
		"atomic values": {pod, `nodeSelector: {a: b, c: d}, tolerations: [{key: a}]`, `nodeSelector: {a: b, e: f}, tolerations: [{key: a}, {key: b, operator: Exists}]`, `
nodeSelector:
  $patch: merge
  c: null
  e: f
tolerations:
  - {$patch: merge}
  - {key: b, operator: Exists}`},
		"an entry of a custom list": {gizmo, `routes: [{host: a, weight: 1}, {host: b, paths: [/]}]`, `routes: [{host: a, weight: 1}, {host: b, paths: [/, /b]}]`, `
routes:
  - {$patch: merge, $key: host}
  - host: b
    $patch: update
    paths: [{$patch: merge}, /b]`},
		"dollar signs and misread strings": {gizmo, `values: {}`, `values: {$default: "0644", "on": "1:30", when: "2024-01-01", ci: "##[error]"}`, `
values:
  $$default: "0644"
  ci: "#\x23[error]"
  "on": "1:30"
  when: "2024-01-01"`},
		"a null": {gizmo, `note: a`, `note: null`, `
$jsonPatch:
  - {op: add, path: /spec/note, value: null}`},
		"YAML": {configMap, `f: "# proxy\nmode: a\nipvs:\n  strictARP: false\n"`, `f: "# proxy\nmode: a\nipvs:\n  strictARP: true\n"`, `
f:
  $yaml:
    ipvs:
      strictARP: true`},
		"a list in YAML": {configMap, `f: "- arn: a\n  user: b\n"`, `f: "- arn: a\n  user: b\n- arn: c\n  user: d\n"`, `
f:
  $yaml:
    - {$patch: merge}
    - {arn: c, user: d}`},
		"JSON": {configMap, `f: '{"a":1,"b":[1]}'`, `f: '{"b":[1,2]}'`, `
f:
  $json:
    a: null
    b: [{$patch: merge}, 2]`},
		"a comment in YAML": {configMap, `f: "a: 1\nb: 2\n"`, `f: "a: 1\n# why\nb: 2\n"`, `
f:
  $lines:
    - {text: "# why", after: "^a: 1$"}`},
		"a setting": {configMap, `f: "a=1\nlog.level = info\n"`, `f: "a=1\nlog.level = debug\nb=2\n"`, `
f:
  $lines:
    - {text: log.level = debug, replaces: '^log\.level\s*='}
    - b=2`},
		"a line that another block has too": {configMap, "f: " + corefile, edited(`cache 30\n    loop\n`, `cache 60\n`), `
f:
  $lines:
    - {text: cache 60, replaces: '^\s*cache\s', within: '^\.:53 \{$'}
    - {text: loop, $patch: delete}`},
		"a block": {configMap, "f: " + corefile, edited(`loop\n`, `loop\n    hosts {\n      fallthrough\n    }\n`), `
f:
  $lines:
    - text: |
        hosts {
          fallthrough
        }
      after: '^\s*loop$'`},
		"a blank line": {configMap, "f: " + corefile, edited(`}\nlocal`, `}\n\nlocal`), `
f:
  $regex:
    - '\}\nlocal:53 \{\n'
    - |
      }

      local:53 {`},
		"another text": {configMap, `f: "a\nb\n"`, `f: "c\nd\n"`, "f: |\n  c\n  d"},
		"a Secret": {secret, `data: {a: YT0xCmI9Mgo=, gone: YQ==}`, `data: {a: YT0xCmI9Mwo=, blob: /w==}`, `
data:
  blob: /w==
  gone: null
stringData:
  a:
    $lines:
      - {text: b=3, replaces: '^b\s*='}`},
	} {
		t.Run(name, func(t *testing.T) { tt.expect(t, tt.input(t, tt.before, tt.after), tt.want) })
	}
}

func TestALiveObjectKeepsItsOrderUnsaid(t *testing.T) {
	in := container.input(t, `args: [--a], env: [{name: A}]`, `args: [--first, --a], env: [{name: FIRST}, {name: A}]`)
	container.expect(t, in, "args: [{$patch: replace}, --first, --a]\nenv:\n  - {name: FIRST}\n  - {name: A, $patch: update}")
	in.Live, in.IsDone = in.After, true
	container.expect(t, in, "args: [{$patch: merge}, --first]\nenv:\n  - {name: FIRST}")
}

func TestNewEntriesGoLastWhereOrderMeansNothing(t *testing.T) {
	for name, tt := range map[string]struct {
		subject
		before, after, want string
	}{
		"a flag after a command": {container, `args: [serve, --a=1]`, `args: [serve, --new, "2", --a=1]`, `args: [serve, --a=1, --new, "2"]`},
		"a flag before one":      {container, `args: [serve, --a]`, `args: [--new, serve, --a]`, ``},
		"a flag before a script": {container, `args: [--inspect, server.js]`, `args: [--new, --inspect, server.js]`, ``},
		"a variable":             {container, `env: [{name: A}]`, `env: [{name: B}, {name: A, value: a}]`, `env: [{name: A, value: a}, {name: B}]`},
		"a variable in use":      {container, `env: [{name: A}]`, `env: [{name: B}, {name: A, value: $(B)}]`, ``},
		"a toleration":           {pod, `tolerations: [{key: a}]`, `tolerations: [{key: b}, {key: a}]`, `tolerations: [{key: a}, {key: b}]`},
		"a container":            {pod, `containers: [{name: a}]`, `containers: [{name: b}, {name: a}]`, ``},
		"a custom list":          {gizmo, `routes: [{host: a}]`, `routes: [{host: b}, {host: a}]`, ``},
	} {
		in := tt.input(t, tt.before, tt.after)
		want := in.After
		if tt.want != "" {
			want = tt.input(t, "", tt.want).After
		}
		if diff := cmp.Diff(want, between.WithNewEntriesLast(in)); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestALiveFlagIsMergedOnlyWhereItCouldStandLast(t *testing.T) {
	in := container.input(t, `args: [serve, --a]`, `args: [serve, --new, --a]`)
	in.Live, in.IsDone = in.After, true
	container.expect(t, in, "args: [{$patch: merge}, --new]")

	in = container.input(t, `args: [-u, app.py]`, `args: [-O, -u, app.py]`)
	in.Live, in.IsDone = in.After, true
	if result := container.expect(t, in, "args: [{$patch: replace}, -O, -u, app.py]"); len(result.Replaced) != 1 {
		t.Errorf("the lists that are set whole are %q, want args", result.Replaced)
	}
}

func TestWhatIsSetWholeKeepsAllThatIsLive(t *testing.T) {
	// Only a JSON patch can put a single value in the place of a map, and that sets lists whole.
	in := gizmo.input(t, `values: {a: {b: c}}`, `members: [{name: cy}], values: {a: b}`)
	in.Live, in.IsDone = gizmo.input(t, ``, `members: [{name: cy, role: dev}], values: {a: b}`).After, true
	gizmo.expect(t, in, `
$jsonPatch:
  - op: add
    path: /spec/members
    value:
      - {name: cy, role: dev}
  - {op: add, path: /spec/values/a, value: b}`)

	in = gizmo.input(t, `values: {a: {b: c}}`, `values: {a: b, db: {host: a, password: hunter2}}`)
	in.Live, in.IsDone, in.HidesSecrets = in.After, true, true
	if result, err := between.Patch(in); err == nil {
		t.Errorf("got a patch that would drop the password, or show it:\n%s", result.Text)
	}
}

func TestAnUnknownListIsSetWhole(t *testing.T) {
	in := pod.input(t, ``, `tolerations: [{key: a}]`)
	in.Unknown = []fields.Path{fields.At("spec", "tolerations")}
	pod.expect(t, in, "tolerations:\n  - {$patch: replace}\n  - {key: a}")
}

func TestSecretsStayOut(t *testing.T) {
	for name, tt := range map[string]struct {
		subject
		before, after, want, leftOut string
	}{
		"a Secret's value": {secret, `data: {a: YQ==, b: YQ==}`, `data: {a: Yg==}`, "data:\n  b: null", "data.a"},
		"a new variable": {container, `image: a`, `image: a, env: [{name: A}, {name: DB_PASSWORD, value: hunter2}]`, "env:\n  - {name: A}",
			"spec.containers[name=app].env[name=DB_PASSWORD].value"},
		"a deleted flag":   {container, `args: [-v, --token=hunter2]`, `args: [-v]`, "", "spec.containers[name=app].args"},
		"a line to go by":  {configMap, `f: "a b\npassword=hunter.2\nc d\n"`, `f: "a b\npassword=hunter.2\ne f\nc d\n"`, "", "data.f"},
		"beside a secret":  {configMap, `f: "a=1\npassword=hunter2\n"`, `f: "a=2\npassword=hunter2\n"`, "f:\n  $lines:\n    - {text: a=2, replaces: '^a\\s*='}", ""},
		"a map of its own": {gizmo, `values: {}`, `values: {auth: {token: hunter2}}`, "", "spec.values.auth.token"},
	} {
		t.Run(name, func(t *testing.T) {
			in := tt.input(t, tt.before, tt.after)
			shown, err := between.Patch(in)
			if err != nil || shown.HasSecrets != (tt.leftOut != "") {
				t.Errorf("with secrets shown: got %+v, %v", shown, err)
			}
			in.HidesSecrets = true
			hidden := tt.expect(t, in, tt.want)
			isWanted := func(path fields.Path) bool { return path.String() == tt.leftOut }
			if hidden.HasSecrets || slices.ContainsFunc(hidden.LeftOut, isWanted) != (tt.leftOut != "") {
				t.Errorf("left out %q, want %q", hidden.LeftOut, tt.leftOut)
			}
		})
	}
}
