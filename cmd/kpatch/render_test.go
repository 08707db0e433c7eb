package main

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/cli-runtime/pkg/genericiooptions"

	"kpatch.io/kpatch/internal/problem"
)

// renderCase is one run of render. patch, if there is one, is the file p.yaml.
type renderCase struct {
	stream, patch string
	args          []string
	// changes are pairs of a text in the stream and what takes its place. Every other byte must stay.
	changes []string
	// want is the whole output, for a document that is written anew.
	want   string
	code   problem.Class
	stderr string
}

func (c renderCase) run(t *testing.T) {
	t.Setenv("GITHUB_ACTIONS", "")
	t.Chdir(t.TempDir())
	argv := slices.Concat([]string{"kpatch", "render"}, c.args)
	if c.patch != "" {
		if err := os.WriteFile("p.yaml", []byte(c.patch), 0o600); err != nil {
			t.Fatal(err)
		}
		argv = append(argv, "-f", "p.yaml")
	}
	streams, stdin, stdout, stderr := genericiooptions.NewTestIOStreams()
	stdin.WriteString(c.stream)
	if code := execute(t.Context(), argv, streams); code != c.code {
		t.Errorf("exit %d, want %d", code, c.code)
	}
	if !strings.Contains(stderr.String(), c.stderr) || c.stderr == "" && stderr.Len() > 0 || strings.Contains(stderr.String(), "hunter2") {
		t.Errorf("stderr is %q, want %q in it, and no secret", stderr, c.stderr)
	}
	if diff := cmp.Diff(c.output(t), stdout.String()); diff != "" {
		t.Errorf("stdout (-want +got):\n%s", diff)
	}
}

func (c renderCase) output(t *testing.T) string {
	if c.code != problem.None || c.want != "" {
		return c.want
	}
	text := c.stream
	for change := range slices.Chunk(c.changes, 2) {
		if !strings.Contains(text, change[0]) {
			t.Fatalf("the stream has no %q", change[0])
		}
		text = strings.Replace(text, change[0], change[1], 1)
	}
	return text
}

func runRenderCases(t *testing.T, cases map[string]renderCase) {
	for name, c := range cases {
		t.Run(name, c.run)
	}
}

func words(line string, more ...string) []string { return append(strings.Fields(line), more...) }

const chartDeployment = `---
# Source: shop/templates/web.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  labels: {app: web}   # the chart's own
  annotations:
spec:
  replicas: 1
  template:
    spec:
      containers:
      - name: app
        image: "docker.io/web:1"
        args: [--level=info, --port=80]
        env:
        ports:
        - containerPort: 80
          name: http
        - containerPort: 81
status: {}
`

// bystanders are documents that no patch is for, written in ways that no program would print again.
const bystanders = "%YAML 1.1\n--- # first\r\nkind:   ConfigMap\r\napiVersion: v1\r\nmetadata: {name: odd, name: odder}\r\n" +
	"data: {a: &x 0644, b: *x, c: !Ref 'yes'}\r\n...\n---\n---\n# only a comment\n---\njust text\n---\n- a list\n---\n" +
	"{\"apiVersion\":\"v1\",\"kind\":\"Secret\",\"metadata\":{\"name\":\"\\ud83d\\ude00\"}}\n"

func onWeb(patch string) []string { return words("deploy/web -p", patch) }

func onApp(container string) []string {
	return onWeb("spec: {template: {spec: {containers: [{name: app, " + container + "}]}}}")
}

func TestRenderChangesOnlyThePatchedLines(t *testing.T) {
	scaled := []string{"replicas: 1", "replicas: 3"}
	runRenderCases(t, map[string]renderCase{
		"a value":             {stream: bystanders + chartDeployment + "---\n" + bystanders[10:], args: onWeb("spec: {replicas: 3}"), changes: scaled},
		"nothing to change":   {stream: chartDeployment, args: onWeb("spec: {replicas: 1}")},
		"CRLF":                {stream: strings.ReplaceAll(chartDeployment, "\n", "\r\n"), args: onWeb("spec: {replicas: 3}"), changes: scaled},
		"no last line break":  {stream: strings.TrimSpace(chartDeployment), args: onWeb("spec: {replicas: 3}"), changes: scaled},
		"a target said twice": {stream: chartDeployment, args: append(onApp(`image: {$regex: ['^', 'm/']}`), "deploy/web"), changes: []string{`"docker.io`, `"m/docker.io`}},
		"a map that was null": {stream: chartDeployment, args: onWeb("metadata: {annotations: {a: 'yes'}}"), changes: []string{"annotations:\n", "annotations: {a: \"yes\"}\n"}},
		"a list that was null": {
			stream: chartDeployment, args: onApp("env: [{name: A, value: b}]"),
			changes: []string{"env:\n", "env:\n        - name: A\n          value: b\n"},
		},
		"an entry by its $key": {
			stream: chartDeployment, args: onApp(`args: [{$patch: merge, $key: "="}, --level=debug]`), changes: []string{"=info", "=debug"},
		},
		"a port that leaves its protocol to the default": {
			stream: chartDeployment, args: onApp("ports: [{containerPort: 80, name: null}, {containerPort: 81, protocol: TCP, $patch: delete}]"),
			changes: []string{"          name: http\n        - containerPort: 81\n", ""},
		},
		"a protocol that the patch gives": {
			stream: chartDeployment, args: onApp("ports: [{containerPort: 81, protocol: TCP}]"),
			changes: []string{"containerPort: 81\n", "containerPort: 81\n          protocol: TCP\n"},
		},
		"a default for a quantity": {
			stream: chartDeployment, args: onApp("resources: {limits: {cpu: {$default: 2}}}"),
			changes: []string{": 81\n", ": 81\n        resources:\n          limits:\n            cpu: 2\n"},
		},
		"a JSON patch": {
			stream: chartDeployment, args: onWeb(`[{op: add, path: /spec/template/spec/containers/0/args/-, value: -v}]`), changes: []string{"--port=80]", "--port=80, -v]"},
		},
		"the scale subresource":   {stream: chartDeployment, args: append(onWeb("spec: {replicas: 3}"), "--subresource=scale"), changes: scaled},
		"the status subresource":  {stream: chartDeployment, args: append(onWeb("status: {replicas: 3}"), "--subresource=status"), stderr: "is left alone"},
		"a merge patch":           {stream: chartDeployment, args: append(onWeb("spec: {replicas: 3}"), "--type=merge"), changes: scaled},
		"a strategic merge patch": {stream: chartDeployment, args: append(onApp("args: [-v]"), "--type=strategic"), changes: []string{"--level=info, --port=80", "-v"}},
		"a field that the schema lacks": {
			stream: strings.Replace(chartDeployment, "        env:\n", "        future: {a: 1}\n        typo: 1\n", 1),
			args:   onApp("image: web:2, typo: null"), changes: []string{"docker.io/web:1", "web:2", "        typo: 1\n", ""},
		},
		"a removed API version": {stream: strings.Replace(chartDeployment, "apps/v1", "apps/v1beta2", 1), args: onWeb("spec: {replicas: 3}"), changes: scaled},
		"JSON": {
			stream: `{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"a"},"data":{"k":"1"}} {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "b"}, "data": {"k": "1"}}`,
			args:   words("cm/b -p", "data: {k: '2'}"), changes: []string{`"k": "1"`, `"k": "2"`},
		},
		"lists": {
			stream: "apiVersion: v1\nkind: List\nitems:\n- apiVersion: v1\n  kind: ConfigMapList\n  items:\n  - metadata: {name: a}\n    data: {k: a}\n  - metadata: {name: b}\n    data: {k: b}\n",
			args:   words("cm/b -p", "data: {k: c}"), changes: []string{"k: b", "k: c"},
		},
		"Helm's annotation outlives the others": {
			stream: strings.Replace(chartDeployment, "annotations:\n", "annotations:\n    a: b\n    postrenderer.helm.sh/postrender-filename: 'web.yaml'\n", 1),
			args:   onWeb("metadata: {annotations: null}"), changes: []string{"    a: b\n", ""},
		},
	})
}

func TestRenderWritesADocumentAnewWhereNoLineCanBeEdited(t *testing.T) {
	const before, after = "# Source: a.yaml\n", "---\nkind:    other\n"
	patch := words("cm/a -p", "data: {k: c}")
	runRenderCases(t, map[string]renderCase{
		"a duplicate key": {
			stream: before + "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {j: a, j: b}}\n" + after, args: patch,
			want: before + `{"apiVersion":"v1","data":{"j":"b","k":"c"},"kind":"ConfigMap","metadata":{"name":"a"}}` + "\n" + after,
		},
		"an alias": {
			stream: before + "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a, labels: &both {k: 'on'}}\ndata: *both\n" + after, args: patch,
			want: before + "apiVersion: v1\ndata:\n  k: c\nkind: ConfigMap\nmetadata:\n  name: a\n  labels:\n    k: \"on\"\n" + after,
		},
	})
}

func TestRenderKeepsASecretsKeysWhereTheyAre(t *testing.T) {
	const secret = "apiVersion: v1\nkind: Secret\nmetadata: {name: db}\ndata:\n  user: YWRtaW4=\n  both: b2xk\nstringData:\n  password: hunter2\n  both: new\n"
	on := func(patch string) []string { return words("secret/db -p", patch) }
	runRenderCases(t, map[string]renderCase{
		"in stringData":  {stream: secret, args: on("data: {password: cm9vdA==}"), changes: []string{"hunter2", "root"}},
		"in data":        {stream: secret, args: on("stringData: {user: root}"), changes: []string{"YWRtaW4=", "cm9vdA=="}},
		"a directive":    {stream: secret, args: on("stringData: {password: {$regex: ['2', 'x']}}"), changes: []string{"hunter2", "hunterx"}},
		"a removal":      {stream: secret, args: on("data: {both: null}"), changes: []string{"  both: b2xk\n", "", "  both: new\n", ""}},
		"all of them":    {stream: secret, args: on("data: null"), want: "apiVersion: v1\nkind: Secret\nmetadata: {name: db}\n"},
		"binary":         {stream: secret, args: on("data: {password: /w==}"), changes: []string{"  password: hunter2\n", "", "b2xk\n", "b2xk\n  password: /w==\n"}},
		"a failed test":  {stream: secret, args: on("[{op: test, path: /data/password, value: eA==}]"), code: problem.Conflict, stderr: "/data/password"},
		"not a string":   {stream: secret + "  pin: [hunter2]\n", args: on("data: {user: null}"), code: problem.Invalid, stderr: "stringData.pin"},
		"only that half": {stream: "{apiVersion: v1, kind: Secret, metadata: {name: db}, stringData: {a: b}}", args: on("stringData: {a: c}"), changes: []string{"a: b", "a: c"}},
	})
}

func TestRenderEditsInsideStrings(t *testing.T) {
	const stream = `apiVersion: v1
kind: ConfigMap
metadata: {name: a}
data:
  app.yaml: |
    # tuned by hand
    mode: iptables
    port: 80
  app.json: '{"debug": false}'
  policy: |
    g, dev, role:read
---
apiVersion: v1
kind: Secret
metadata: {name: a}
stringData:
  db.yaml: |
    password: hunter2
    pool: 5
`
	on := func(patches ...string) []string { return words("cm/a -p", strings.Join(patches, "\n---\n")) }
	const ipvs = "data: {app.yaml: {$yaml: {mode: ipvs}}}"
	runRenderCases(t, map[string]renderCase{
		"YAML":                  {stream: stream, args: on(ipvs), changes: []string{"iptables", "ipvs"}},
		"JSON":                  {stream: stream, args: on("data: {app.json: {$json: {debug: true}}}"), changes: []string{"false", "true"}},
		"lines":                 {stream: stream, args: on("data: {policy: {$lines: ['g, sre, role:admin']}}"), changes: []string{"read\n", "read\n    g, sre, role:admin\n"}},
		"two parts of one":      {stream: stream, args: on(ipvs, "data: {app.yaml: {$yaml: {port: 81}}}"), changes: []string{"iptables", "ipvs", "80", "81"}},
		"the same part twice":   {stream: stream, args: on(ipvs, "data: {app.yaml: {$yaml: {mode: nftables}}}"), code: problem.Conflict, stderr: "is also changed by"},
		"a Secret's":            {stream: stream, args: words("secret/a -p", "stringData: {db.yaml: {$yaml: {pool: 9}}}"), changes: []string{"pool: 5", "pool: 9"}},
		"a fault in a Secret's": {stream: stream, args: words("secret/a -p", "stringData: {db.yaml: {$lines: [{text: a, after: ':'}]}}"), code: problem.Invalid, stderr: "db.yaml"},
		"with a restart": {
			stream: stream, args: on("{metadata: {annotations: {kpatch.io/restart: true}}, " + ipvs + "}"),
			changes: []string{"iptables", "ipvs"}, stderr: "render restarts nothing",
		},
	})
}

const widgetCRD = `---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Widget, plural: widgets, shortNames: [wd]}
  versions:
  - name: v1
    subresources: {scale: {specReplicasPath: .spec.size}}
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec:
            type: object
            properties:
              size: {x-kubernetes-int-or-string: true}
              parts:
                type: array
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys: [id]
                items: {type: object, properties: {id: {type: string}, count: {type: integer}}}
`

func TestRenderOfCustomResources(t *testing.T) {
	const widget = "---\napiVersion: example.com/v1\nkind: Widget\nmetadata: {name: w, finalizers: [a]}\nspec:\n  parts: [{id: a, count: 1}, {id: b, count: 2}]\n"
	counted := []string{"count: 2", "count: 3"}
	runRenderCases(t, map[string]renderCase{
		"the CRD's keys and names": {stream: widget + widgetCRD, args: words("wd/w -p", "spec: {parts: [{id: b, count: 3}]}"), changes: counted},
		"the CRD's fields":         {stream: widgetCRD + widget, args: words("widgets.example.com/w -p", "spec: {sise: 1}"), code: problem.Invalid, stderr: `did you mean "size"`},
		"the CRD's number or text": {stream: widgetCRD + widget, args: words("widget/w -p", "spec: {size: {$default: 4}}"), changes: []string{"2}]\n", "2}]\n  size: 4\n"}},
		"the CRD's scale":          {stream: widgetCRD + widget, args: words("widget/w --subresource=scale -p", "spec: {replicas: 4}"), changes: []string{"2}]\n", "2}]\n  size: 4\n"}},
		"no CRD, and scale":        {stream: widget, args: words("widget/w --subresource=scale -p", "spec: {replicas: 4}"), code: problem.Invalid, stderr: "a scale subresource"},
		"no CRD, and a list":       {stream: widget, args: words("widget/w -p", "spec: {parts: [{id: b, count: 3}]}"), code: problem.Invalid, stderr: "has no CRD for this kind"},
		"no CRD, and a $key":       {stream: widget, args: words("widgets/w -p", "spec: {parts: [{$patch: merge, $key: id}, {id: b, count: 3}]}"), changes: counted},
		"no CRD, and a directive":  {stream: widget, args: words("widget/w -p", "spec: {size: {$default: 4}}"), changes: []string{"2}]\n", "2}]\n  size: 4\n"}},
		"no CRD, and metadata":     {stream: widget, args: words("widget/w -p", "metadata: {finalizers: [b]}"), changes: []string{"[a]", "[a, b]"}},
		"the CRD itself":           {stream: widgetCRD, args: words("crd --all -p", "spec: {names: {shortNames: [{$patch: merge}, w]}}"), changes: []string{"[wd]", "[wd, w]"}},
	})
}

func TestRenderChoosesTargets(t *testing.T) {
	configMap := func(id, metadata string) string {
		return "---\n{apiVersion: v1, kind: ConfigMap, metadata: {" + metadata + "}, data: {id: " + id + ", hit: 'no'}}\n"
	}
	stream := configMap("A", "name: web, namespace: a, labels: {tier: front}") + configMap("B", "name: web, namespace: b") +
		configMap("C", "name: db, labels: {tier: back}") + "---\n{apiVersion: v1, kind: Namespace, metadata: {name: a, labels: {team: shop}}}\n"
	hits := func(line, ids string) renderCase {
		c := renderCase{stream: stream, args: words(line, "-p", "data: {hit: 'yes'}")}
		for _, id := range ids {
			c.changes = append(c.changes, string(id)+", hit: 'no'", string(id)+", hit: 'yes'")
		}
		return c
	}
	fails := func(line string, code problem.Class, stderr string) renderCase {
		c := hits(line, "")
		c.code, c.stderr = code, stderr
		return c
	}
	named := func(metadata, ids string) renderCase {
		c := hits("", ids)
		c.args, c.patch = nil, "{apiVersion: v1, kind: ConfigMap, metadata: {"+metadata+"}, data: {hit: 'yes'}}"
		return c
	}
	optional := named("name: gone, annotations: {kpatch.io/optional: true}", "")
	optional.stderr = "configmap/gone: skipped: not found"
	runRenderCases(t, map[string]renderCase{
		"a name and -n":            hits("cm/web -n b", "B"),
		"no namespace matches any": hits("configmaps db -n other", "C"),
		"a name everywhere":        hits("cm/web -A", "AB"),
		"a selector":               hits("cm -l tier", "AC"),
		"a selector and -n":        hits("cm -l tier!=back -n b", "B"),
		"one type is enough":       hits("hpa,cm -l tier=back", "C"),
		"all":                      hits("cm --all", "ABC"),
		"a field":                  hits("cm --field-selector metadata.name!=web", "C"),
		"a namespace's labels":     hits("cm -l tier --namespace-selector team=shop", "AC"),
		"a namespace's name":       hits("cm/web --namespace-selector kubernetes.io/metadata.name=b", "B"),
		"a file's name":            named("name: web, namespace: a", "A"),
		"a file's selector":        named("annotations: {kpatch.io/selector: tier=back}", "C"),
		"optional":                 optional,

		"a name in two namespaces": fails("cm/web", problem.Invalid, "in several namespaces (a, b)"),
		"unknown labels":           fails("cm/web --namespace-selector team!=shop", problem.Invalid, `the stream has no Namespace "b"`),
		"a misspelt field":         fails("cm --field-selector metadata.nam!=web", problem.Invalid, "none in the stream has metadata.nam"),
		"no such name":             fails("cm/db cm/wbe", problem.NotFound, "configmap/wbe: not found in the stream (of this kind it has a/web, b/web, db)"),
		"no such namespace":        fails("cm/web -n c", problem.NotFound, `for namespace "c"`),
		"no such type":             fails("gadget/web", problem.NotFound, "its only kinds are configmap, namespace"),
		"no match":                 fails("cm -l tier=side", problem.NotFound, "nothing matches the selector tier=side in the stream"),
	})
}

func TestRenderPrintsNothingAfterAnError(t *testing.T) {
	scale := onWeb("spec: {replicas: 3}")
	refuses := func(args []string, code problem.Class, stderr string) renderCase {
		return renderCase{stream: bystanders + chartDeployment, args: args, code: code, stderr: stderr}
	}
	inStream := func(old, broken string, code problem.Class, stderr string) renderCase {
		return renderCase{stream: strings.Replace(chartDeployment, old, broken, 1), args: scale, code: code, stderr: stderr}
	}
	runRenderCases(t, map[string]renderCase{
		"no patch":          refuses(nil, problem.Invalid, "no patch is given"),
		"patches on stdin":  refuses(words("-f -"), problem.Invalid, "render reads the manifests from stdin"),
		"a format":          refuses(words("-o json", scale...), problem.Invalid, "unknown flag: -o"),
		"an unknown field":  refuses(onWeb("spec: {replica: 3}"), problem.Invalid, `<-p>:1: deployment.apps/web: spec.replica: unknown field (did you mean "replicas"?)`),
		"a dropped entry":   refuses(onApp("args: [--port=80]"), problem.Invalid, `would drop "--level=info"`),
		"no entry":          refuses(onWeb("spec: {template: {spec: {containers: [{name: ap, $patch: update, image: a}]}}}"), problem.NotFound, "name=app"),
		"another version":   refuses(onWeb("{apiVersion: apps/v2, spec: {replicas: 3}}"), problem.Invalid, "the stream has this object as apps/v1"),
		"two values":        refuses(append(onWeb("spec: {replicas: 2}"), scale[1:]...), problem.Conflict, "spec.replicas is also changed by the patch at"),
		"set after removal": refuses(append(onWeb("spec: {replicas: null}"), scale[1:]...), problem.Conflict, "spec.replicas is also changed"),
		"a stale version": {
			stream: strings.Replace(chartDeployment, "name: web\n", "name: web\n  resourceVersion: '8'\n", 1),
			args:   onWeb("{metadata: {resourceVersion: '7'}, spec: {replicas: 3}}"), code: problem.Conflict, stderr: "but the stream has 8",
		},
		"an empty stream": inStream(chartDeployment, "", problem.NotFound, "it holds no object at all"),
		"broken YAML":     inStream("status: {}", "---\na: [", problem.Invalid, "<stdin>:23: not valid YAML or JSON"),
		"not UTF-8":       inStream("chart's", "chart\x92s", problem.Invalid, "<stdin>:7: this is not UTF-8"),
		"an unknown tag":  inStream("name: http", "name: !Ref http", problem.Invalid, "<stdin>:20:"),
		"a wrong type":    inStream("name: http", "name: 80", problem.Invalid, "<stdin>:3: deployment.apps/web: the manifest has a value that a cluster would refuse"),
	})
}
