package manifest

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/kube/object"
	"kpatch.io/kpatch/internal/patch"
	"kpatch.io/kpatch/internal/patch/values"
	"kpatch.io/kpatch/internal/problem"
)

const someValues = `
port: 80
tag: 1.10
word: web
quoted: "80"
flag: yes
mode: 0644
tricky: "${port} $1.x"
star: "*"
empty: ""
block: "a\nb"
db: {password: hunter2}
directive: {$patch: delete}
`

// inProd binds someValues in the context prod, and fails on a warning.
func inProd(t *testing.T) Binding {
	path := filepath.Join(t.TempDir(), "values.yaml")
	if err := os.WriteFile(path, []byte(someValues), 0o600); err != nil {
		t.Fatal(err)
	}
	return Binding{Values: values.Sources{Files: []string{path}}, Contexts: []string{"prod"}, Warn: func(w Warning) { t.Errorf("warning: %v", w) }}
}

func bound(t *testing.T, in Input, b Binding) *Patch {
	t.Helper()
	versions, err := ReadFor(in, b)
	if err != nil || len(versions[0]) != 1 {
		t.Fatalf("%v: got %d patches, and %v", in.Inline, len(versions[0]), err)
	}
	return versions[0][0]
}

func TestValuesReadAsIfTheyWereWritten(t *testing.T) {
	t.Setenv("PORT", "80")
	const pod = "{apiVersion: v1, kind: Pod, spec: {containers: [{name: a, %}]}}"
	inPod := func(text string) string { return strings.Replace(pod, "%", text, 1) }
	for text, want := range map[string]string{
		`{a: {$value: "${port}"}, b: {$value: "${quoted}"}, c: {$value: "${flag}"}, d: {$value: "${env.PORT}"}}`:                          `{a: 80, b: "80", c: true, d: "80"}`,
		`a: {$value: "${word}:${tag}/${mode} in ${context}"}`:                                                                             `a: "web:1.10/0644 in prod"`,
		`{a: {$value: "${tricky}"}, b: "${port}", "${port}": {$value: "$${port}"}}`:                                                       `{a: "${port} $1.x", b: "${port}", "${port}": "${port}"}`,
		`{a: {$$value: "${port}"}, b: [{$patch: delete, $value: "${port}"}]}`:                                                             `{a: {$$value: "${port}"}, b: [{$patch: delete, $value: "${port}"}]}`,
		`a: {$lines: [{$value: "[c]\n${block}"}]}`:                                                                                        `a: {$lines: ["[c]\na\nb"]}`,
		`a: [{$patch: delete, $value: {$value: "${word}"}}]`:                                                                              `a: [{$patch: delete, $value: web}]`,
		`a: {$yaml: {b: {$value: "${tag}"}, c: {$value: "${mode}"}, d: {$value: "${quoted}"}}}`:                                           `a: {$yaml: {b: 1.10, c: 0644, d: "80"}}`,
		`a: {$lines: [{$value: "${port}"}, {text: {$value: "v=${tag}"}, replaces: {$value: "^${tag}="}}]}`:                                `a: {$lines: ["80", {text: v=1.10, replaces: '^1\.10='}]}`,
		`a: {$regex: [{$value: "(${tag})"}, {$value: "$${1}${tricky}"}]}`:                                                                 `a: {$regex: ['(1\.10)', '${1}$${port} $$1.x']}`,
		`{metadata: {labels: {a: &v {$value: "${tag}"}}}, b: *v}`:                                                                         `{metadata: {labels: {a: "1.10"}}, b: 1.10}`,
		`{apiVersion: v1, kind: Secret, stringData: {a: {$value: "${port}"}}}`:                                                            `{apiVersion: v1, kind: Secret, stringData: {a: "80"}}`,
		`{apiVersion: v1, kind: Pod, $jsonPatch: [{op: add, path: {$value: "/metadata/labels/${word}"}, value: {$value: "${port}"}}]}`:    `[{op: add, path: /metadata/labels/web, value: "80"}]`,
		`{metadata: {annotations: {kpatch.io/type: merge}}, a: {$value: "${port}"}, b: {$$value: c}, $values: d}`:                         `{metadata: {annotations: {kpatch.io/type: merge}}, a: 80, b: {$value: c}, $values: d}`,
		inPod(`env: [{name: a, value: {$value: "${flag}"}}], args: [{$value: "${port}"}]`):                                                inPod(`env: [{name: a, value: "yes"}], args: ["80"]`),
		inPod(`ports: [{containerPort: {$default: {$value: "${env.PORT}"}}}], livenessProbe: {httpGet: {port: {$value: "${env.PORT}"}}}`): inPod(`ports: [{containerPort: {$default: 80}}], livenessProbe: {httpGet: {port: 80}}`),
	} {
		got, literal := bound(t, fragment(text), inProd(t)), readOne(t, fragment(want))
		if fields.JSON(got.Body) != fields.JSON(literal.Body) {
			t.Errorf("%s\ngives %s\nwant  %s", text, fields.JSON(got.Body), fields.JSON(literal.Body))
		}
	}
}

func TestValueKeepsItsSpellingInsideAString(t *testing.T) {
	p := bound(t, fragment(`a: {$yaml: {b: {$value: "${mode}"}}}`), inProd(t))
	if !patch.Any(p.Tree(), func(n patch.Node) bool { scalar, is := n.(*patch.Scalar); return is && scalar.Spelling == "0644" }) {
		t.Error("0644 is spelt in another way")
	}
}

func TestValuesInTheTargetAndSettings(t *testing.T) {
	p := bound(t, piped(`{apiVersion: v1, kind: PodList, items: [{a: 1, metadata: {name: {$value: "${port}"}, namespace: {$value: "${word}-${context}"},
  annotations: {kpatch.io/force: {$value: "${flag}"}, kpatch.io/timeout: {$value: "${port}"}}}}]}`), inProd(t))
	if p.Ref != (object.Ref{APIVersion: "v1", Kind: "Pod", Namespace: "web-prod", Name: "80"}) || !*p.Settings.Force || p.Settings.Timeout.Seconds() != 80 {
		t.Errorf("got %+v with %+v", p.Ref, p.Settings)
	}
}

func TestRefusedValues(t *testing.T) {
	for text, want := range map[string]string{
		"a: 1\nb: {$value: '${absent}'}":                                     "<-p>:2: in context prod: b: ${absent} has no value; add it to",
		`a: {$value: "${directive}"}`:                                        "is a map or list",
		`a: {$lines: [{$value: "a = ${block}"}]}`:                            "would split the line",
		`a: {$value: text}`:                                                  "$value takes text with a reference",
		`a: {$value: "${port"}`:                                              "a reference is ${name}",
		`a: {$value: ${port}}`:                                               "put the text of a $value in quotes",
		`a: {$value: "${port}", b: 1}`:                                       "must be the only key",
		`a: {$json: {b: {$Value: "${port}"}}}`:                               `unknown directive $Value (did you mean "$value"?)`,
		`{$value: "${port}"}`:                                                "this is the whole patch",
		`a: [{$patch: {$value: "${word}"}}]`:                                 "this says what the patch does",
		`[{op: {$value: "${word}"}, path: /a}]`:                              "this says what the patch does",
		`a: [{name: {$value: "${star}"}, b: 1}]`:                             "cannot make a wildcard",
		`metadata: {namespace: {$value: "${empty}"}}`:                        "comes to empty text",
		`metadata: {annotations: {kpatch.io/name: {$value: "${word}"}}}`:     "this says which patch it is",
		`metadata: {annotations: {kpatch.io/contexts: {$value: "${word}"}}}`: "this is read before any value",
		`metadata: {annotations: {kpatch.io/wait: {$value: "${word}"}}}`:     "must be true or false (${word} is text from ",
		`metadata: {annotations: {kpatch.io/contexts: "a,"}}`:                "must be names of contexts",
		`metadata: {annotations: {kpatch.io/contexts: []}}`:                  "must be names of contexts",
		`{a: 1, metadata: {annotations: {kpatch.io/contexts: prdo}}}`:        `there is no context "prdo" (did you mean "prod"?)`,
	} {
		_, err := ReadFor(fragment(text), inProd(t))
		if problem.ClassOf(err) != problem.Invalid || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", text, err, want)
		}
	}
}

func TestValuesCannotPassTheLimitOfADocument(t *testing.T) {
	b := inProd(t)
	b.Values.Assignments = []values.Assignment{{Text: "large=" + strings.Repeat("x", 1<<20)}}
	if _, err := ReadFor(fragment(`a: {$value: "`+strings.Repeat("${large}", 4)+`"}`), b); err == nil || !strings.Contains(err.Error(), "limit of 3 MiB") {
		t.Errorf("got %v", err)
	}
}

// A revert has no values, and must find the patch that any of them gave.
func TestNoValueChangesAnIdentity(t *testing.T) {
	secret := schema.GroupKind{Kind: "Secret"}
	for text, touched := range map[string]fields.Path{
		`spec: {replicas: {$value: "${port}"}}`:                                                                                    fields.At("spec", "replicas"),
		`spec: {args: [{$patch: merge}, {$value: "--a=${word}"}]}`:                                                                 fields.At("spec", "args"),
		`spec: {env: [{name: {$value: "${word}"}, value: a}]}`:                                                                     fields.At("spec", "env"),
		`stringData: {a: {$lines: [{$value: "a=${word}"}]}, b: {$value: "${word}"}}`:                                               fields.At("stringData", "a"),
		`metadata: {$deleteFromPrimitiveList/finalizers: [{$value: "${word}"}]}`:                                                   fields.At("metadata", "finalizers"),
		`[{op: add, path: {$value: "/spec/${word}/-"}, value: [{$value: "${port}"}]}]`:                                             fields.At("spec", "web"),
		`{metadata: {annotations: {kpatch.io/type: strategic, kpatch.io/timeout: {$value: "${port}"}}}, a: [{$value: "${word}"}]}`: fields.At("a"),
	} {
		others, none := inProd(t), inProd(t)
		others.Values.Assignments = []values.Assignment{{Text: "word=other"}, {Text: "port=81"}}
		others.Warn, none.Values, none.Needs = func(Warning) {}, values.Sources{}, TargetOnly
		first := bound(t, fragment(text), inProd(t))
		firstAsSecret, _ := first.As(secret)
		for _, b := range []Binding{others, none} {
			p := bound(t, fragment(text), b)
			asSecret, err := p.As(secret)
			if err != nil || p.Identity != first.Identity || asSecret.Identity != firstAsSecret.Identity {
				t.Errorf("%s is %s and %s, and as a Secret's gives %v", text, p.Identity.Name, first.Identity.Name, err)
			}
			if b.Needs == TargetOnly && !p.Touches(touched) {
				t.Errorf("%s does not touch %s without its values", text, touched)
			}
		}
	}
	if a, b := bound(t, fragment(`a: {$value: "${port}"}`), inProd(t)), readOne(t, fragment("a: 1")); a.Identity != b.Identity {
		t.Error("a $value in the place of a scalar starts a second patch")
	}
	if a, b := bound(t, fragment(`a: [b, {$value: "${port}"}]`), inProd(t)), bound(t, fragment(`a: [c, {$value: "${port}"}]`), inProd(t)); a.Identity == b.Identity {
		t.Error("a patch would drop another's entries as if it were an edit of that one")
	}
}

func TestEachContextGetsItsVersion(t *testing.T) {
	b := Binding{Contexts: []string{"staging", "eks/prod-1", "prod-2"}, Warn: func(w Warning) { t.Errorf("warning: %v", w) }}
	limited := func(contexts, body string) string {
		return "---\n{apiVersion: v1, kind: Pod, metadata: {name: a, annotations: {kpatch.io/contexts: " + contexts + "}}, " + body + "}\n"
	}
	versions, err := ReadFor(piped(header+"a: 1\n"+limited("'*prod-*'", `a: {$value: "${context}"}`)+limited("[staging, prod-2]", "a: 2")+limited("dev", `a: {$value: "${absent}"}`)), b)
	if err != nil {
		t.Fatal(err)
	}
	for i, want := range []string{"1 - 2 -", `1 "eks/prod-1" - -`, `1 "prod-2" 2 -`} {
		var got []string
		for _, p := range versions[i] {
			got = append(got, map[bool]string{true: "-", false: fields.JSON(p.Body["a"])}[p.IsElsewhere])
		}
		if strings.Join(got, " ") != want || versions[i][0] != versions[0][0] {
			t.Errorf("%s has %v, want %s, and the first patch shared", b.Contexts[i], got, want)
		}
	}
	b.Contexts = []string{""}
	if _, err := ReadFor(piped(limited("dev", "a: 1")), b); err == nil || !strings.Contains(err.Error(), "pass --context NAME") {
		t.Errorf("with no context: got %v", err)
	}
}

func TestSlipsInContexts(t *testing.T) {
	for _, c := range []struct{ pattern, known, want string }{
		{"prod-b", "prod-a", ""},
		{"prod-a2", "prod-a", ""},
		{"staging-*", "prod-a", ""},
		{"prod-a-*", "prod-a", ""},
		{"Prod-a", "prod-a", "error"},
		{"prd-a", "prod-a", "error"},
		{"prdo-*", "prod-a", "warning"},
		{"stagng", "prod-a staging", "warning"},
		{"other", "prod-a staging", "warning"},
		{"staging", "prod-a staging", ""},
	} {
		warnings, err := (&Patch{Contexts: []string{c.pattern}}).reviewContexts(Binding{Contexts: []string{"prod-a"}, Known: strings.Fields(c.known)})
		if (err != nil) != (c.want == "error") || (len(warnings) > 0) != (c.want == "warning") {
			t.Errorf("%s among %s: got %v and %v, want %q", c.pattern, c.known, warnings, err, c.want)
		}
	}
}

func TestValuesThatMustNotBeShown(t *testing.T) {
	for name, text := range map[string]string{"DB_PASS": "by-name", "URL": "pg://u:by-form@db", "A": "by-field", "B": "in-secret", "REGION": "eu-west"} {
		t.Setenv(name, text)
	}
	b := inProd(t)
	b.Secrets = &object.Redactor{}
	p := bound(t, piped(`{apiVersion: v1, kind: Secret, metadata: {name: a}, stringData: {url: {$value: "https://${env.B}/${context}"}},
  a: {$value: "${db.password} ${env.DB_PASS} ${env.URL} ${env.REGION}"}, env: [{name: API_TOKEN, value: {$value: "Bearer ${env.A}"}}]}`), b)
	const text = "hunter2 by-name by-form by-field in-secret eu-west prod"
	if got := b.Secrets.Redact(text); got != "*** *** *** *** *** eu-west prod" {
		t.Errorf("a terminal shows %s", got)
	}
	if got := b.Secrets.ForPublication().Redact(text); got != "*** *** *** *** *** *** prod" {
		t.Errorf("a pull request shows %s", got)
	}
	if got := strings.Join(p.Credentials, " "); got != "hunter2 by-name by-form" {
		t.Errorf("the credentials are %s", got)
	}
}
