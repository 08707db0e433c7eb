package expand

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/patch/manifest"
	"kpatch.io/kpatch/internal/problem"
)

func TestWildcards(t *testing.T) {
	const two = "{containers: [{name: a, image: x, env: [{name: A, value: '1'}]}, {name: b, image: z}]}"
	pod.check(t, manifest.NativePatch, map[string]example{
		"every entry": {base: two, patch: "{containers: [{name: '*', image: new}]}",
			want: "{containers: [{name: a, image: new, env: [{name: A, value: '1'}]}, {name: b, image: new}]}"},
		"no list": {base: two, patch: "{initContainers: [{name: '*', image: new}]}"},
		"a named entry wins field by field": {base: two, patch: "{containers: [{name: b, image: own, tty: true}, {name: '*', image: new, stdin: true}]}",
			want: "{containers: [{name: a, image: new, stdin: true, env: [{name: A, value: '1'}]}, {name: b, image: own, stdin: true, tty: true}]}"},
		"a named $default hides the wildcard's value": {base: two, patch: "{containers: [{name: '*', image: new}, {name: a, image: {$default: own}}]}",
			want: "{containers: [{name: a, image: x, env: [{name: A, value: '1'}]}, {name: b, image: new}]}"},
		"an added entry goes last, untouched": {base: "{containers: [{name: a}]}", patch: "{containers: [{name: c, image: own}, {name: '*', tty: true}]}",
			want: "{containers: [{name: a, tty: true}, {name: c, image: own}]}"},
		"a deleted entry stays deleted": {base: two, patch: "{containers: [{name: '*', image: new}, {name: a, $patch: delete}]}",
			want: "{containers: [{name: b, image: new}]}"},
		"inner lists join": {base: two, patch: "{containers: [{name: '*', env: [{name: B, value: all}, {name: C, value: all}]}, {name: a, env: [{name: B, value: own}, {name: C, $patch: delete}]}]}",
			want: "{containers: [{name: a, image: x, env: [{name: A, value: '1'}, {name: B, value: own}]}, {name: b, image: z, env: [{name: B, value: all}, {name: C, value: all}]}]}"},
		"a named entry is spared a deletion": {base: two, patch: "{containers: [{name: '*', env: [{name: A, $patch: delete}]}, {name: a, env: [{name: A, value: '2'}]}]}",
			want: "{containers: [{name: a, image: x, env: [{name: A, value: '2'}]}, {name: b, image: z}]}"},
		"merged flags join": {base: "{containers: [{name: a, args: [--a]}, {name: b}]}", patch: "{containers: [{name: '*', args: [{$patch: merge}, --all]}, {name: a, args: [{$patch: merge}, --own]}]}",
			want: "{containers: [{name: a, args: [--a, --all, --own]}, {name: b, args: [--all]}]}"},
		"a keyed flag wins over a whole list": {base: "{containers: [{name: a}, {name: b}]}", patch: "{containers: [{name: '*', args: [--v=1, --x]}, {name: a, args: [{$patch: merge, $key: '='}, --v=2]}]}",
			want: "{containers: [{name: a, args: [--v=2, --x]}, {name: b, args: [--v=1, --x]}]}"},
		"delete all but one": {base: two, patch: "{containers: [{name: '*', $patch: delete}, {name: b, tty: true}]}", want: "{containers: [{name: b, image: z, tty: true}]}"},
		"a list with other keys": {base: "{containers: [{name: a, volumeMounts: [{name: v, mountPath: /a}, {name: v, mountPath: /b}]}]}",
			patch: "{containers: [{name: '*', volumeMounts: [{name: '*', readOnly: true}]}]}",
			want:  "{containers: [{name: a, volumeMounts: [{name: v, mountPath: /a, readOnly: true}, {name: v, mountPath: /b, readOnly: true}]}]}"},
		"a misspelt field names the wildcard's line": {base: two, patch: "{containers: [{name: a, tty: true},\n{name: '*',\nimgae: x}]}", failure: `<-p>:3: spec.containers[name=a].imgae: unknown field (did you mean "image"?)`},
	})
	widget.check(t, manifest.NativePatch, map[string]example{
		"an entry that is really called *": {base: "{containers: [{name: '*'}, {name: b}]}", patch: "{containers: [{name: '*', image: new}]}", want: "{containers: [{name: '*', image: new}, {name: b}]}"},
		"data in an atomic list":           {base: "{rules: [{name: a}]}", patch: "{rules: [{$patch: merge}, {name: '*', x: 1}]}", want: "{rules: [{name: a}, {name: '*', x: 1}]}"},
		"under $key":                       {base: "{rules: [{id: 1}, {id: 2}]}", patch: "{rules: [{$patch: merge, $key: id}, {name: '*', x: 1}]}", want: "{rules: [{id: 1, x: 1}, {id: 2, x: 1}]}"},
	})
}

func TestRegex(t *testing.T) {
	widget.check(t, manifest.NativePatch, map[string]example{
		"every match":            {base: "{image: a-a}", patch: "{image: {$regex: [a, b]}}", want: "{image: b-b}"},
		"groups":                 {base: "{image: 'web:1'}", patch: `{image: {$regex: ['^(\w+):(?P<tag>.*)', 'r/${1}_x:$tag$$']}}`, want: "{image: 'r/web_x:1$'}"},
		"no match":               {base: "{image: a}", patch: "{image: {$regex: [z, b]}}", warning: `spec.image: $regex matches nothing, so it changes nothing; the nearest is line 1: "a"`},
		"no value":               {patch: "{data: {a: {$regex: ['^', b]}}}", warning: "$regex matches nothing"},
		"an atomic map":          {base: "{selector: {a: old, b: stays}}", patch: "{selector: {a: {$regex: [old, new]}}}", want: "{selector: {a: new, b: stays}}"},
		"kept under replace":     {base: "{data: {a: x, b: z}}", patch: "{data: {$patch: replace, a: {$regex: [q, r]}}}", want: "{data: {a: x}}", warning: "$regex matches nothing"},
		"a free-form string":     {base: "{free: {a: old}}", patch: "{free: {a: {$regex: [old, new]}}}", want: "{free: {a: new}}"},
		"never data":             {patch: "{free: {a: {$regex: '^x'}}}", failure: "spec.free.a: $regex takes two strings"},
		"a missing entry":        {patch: "{containers: [{name: a, image: {$regex: [a, b]}}]}", warning: "spec.containers[name=a]: the object has no such entry"},
		"not a string":           {base: "{replicas: 1}", patch: "{replicas: {$regex: ['1', '2']}}", failure: "spec.replicas: $regex works on a string"},
		"a bad expression":       {patch: "{replicas: 1,\nimage: {$regex: ['(', b]}}", failure: "<-p>:2: spec.image: the expression of $regex is not valid: missing closing )"},
		"one argument":           {base: "{image: a}", patch: "{image: {$regex: a}}", failure: "$regex takes two strings"},
		"a group that is none":   {patch: "{image: {$regex: ['(a)', $1x]}}", failure: "write ${1} where a letter"},
		"a misspelt directive":   {patch: "{replicas: 1,\nimage: {$regexp: [a, b]}}", failure: `<-p>:2: spec.image: unknown directive $regexp (did you mean "$regex"?)`},
		"beside another key":     {patch: "{image: {$regex: [a, b], $default: c}}", failure: "must be the only key of its map"},
		"in a key":               {base: "{containers: [{name: a}]}", patch: "{containers: [{name: {$regex: [a, b]}}]}", failure: "cannot stand in a field that identifies an entry"},
		"in an anonymous entry":  {base: "{args: [a]}", patch: "{args: [{$regex: [a, b]}]}", failure: "a directive cannot reach inside an entry"},
		"a result that is large": {base: "{image: " + strings.Repeat("a", 1<<16) + "}", patch: "{image: {$regex: ['', " + strings.Repeat("b", 1<<16) + "]}}", failure: "more than 3 MiB"},
	})
	secret.check(t, manifest.NativePatch, map[string]example{
		"plain text under data":       {base: "{data: {a: b2xk}}", patch: "{data: {a: {$regex: [old, new]}}}", want: "{data: {a: bmV3}}"},
		"plain text under stringData": {base: "{data: {a: b2xk}}", patch: "{stringData: {a: {$regex: [old, new]}, b: {$default: new}}}", want: "{data: {a: bmV3, b: bmV3}}"},
		"a value that is not base64":  {base: "{data: {a: b2xk!}}", patch: "{data: {a: {$regex: [old, new]}}}", failure: "data.a: is not base64"},
	})
	configMap.check(t, manifest.NativePatch, map[string]example{
		"plain text under binaryData": {base: "{binaryData: {a: b2xk}}", patch: "{binaryData: {a: {$regex: [old, new]}}}", want: "{binaryData: {a: bmV3}}"},
		"never the encoding":          {base: "{binaryData: {a: b2xk}}", patch: "{binaryData: {a: {$regex: ['2', '3']}}}", warning: "$regex matches nothing"},
		"a key of that name in a text": {base: "{data: {a: 'binaryData: {b: old}'}}", patch: "{data: {a: {$yaml: {binaryData: {b: {$regex: [old, new]}}}}}}",
			want: "{data: {a: 'binaryData: {b: new}'}}"},
	})
}

func TestDefault(t *testing.T) {
	const limit = "{containers: [{name: '*', resources: {limits: {memory: {$default: 1Gi}}}}]}"
	pod.check(t, manifest.NativePatch, map[string]example{
		"only where absent": {base: "{containers: [{name: a, resources: {limits: {memory: 2Gi}}}, {name: b}]}", patch: limit,
			want: "{containers: [{name: a, resources: {limits: {memory: 2Gi}}}, {name: b, resources: {limits: {memory: 1Gi}}}]}"},
		"a map":                 {patch: "{nodeSelector: {$default: {a: b}}}", want: "{nodeSelector: {a: b}}"},
		"a map that is there":   {base: "{nodeSelector: {c: d}}", patch: "{nodeSelector: {$default: {a: b}}}"},
		"a key of one value":    {base: "{nodeSelector: {c: d}}", patch: "{nodeSelector: {a: {$default: b}, c: {$default: e}}}", want: "{nodeSelector: {a: b, c: d}}"},
		"a list":                {patch: "{tolerations: {$default: [{key: a}]}}", want: "{tolerations: [{key: a}]}"},
		"false is a value":      {base: "{enableServiceLinks: false}", patch: "{enableServiceLinks: {$default: true}}"},
		"null":                  {patch: "{hostname: {$default: null}}", failure: "$default needs a value"},
		"the value's own fault": {patch: "{hostname: {$default: 1}}", failure: "spec.hostname: must be a string"},
	})
	widget.check(t, manifest.NativePatch, map[string]example{
		"a free-form field": {base: "{free: {a: 1}}", patch: "{free: {a: {$default: 3}, b: {$default: 2}}}", want: "{free: {a: 1, b: 2}}"},
		"a text in one":     {patch: "{free: {a: {$lines: [b]}}}", want: `{free: {a: "b\n"}}`},
	})
}

func TestUpdate(t *testing.T) {
	const two = "{containers: [{name: a, env: [{name: A}]}, {name: b}]}"
	widget.check(t, manifest.NativePatch, map[string]example{
		"present": {base: two, patch: "{containers: [{name: b, $patch: update, image: x}]}", want: "{containers: [{name: a, env: [{name: A}]}, {name: b, image: x}]}"},
		"absent": {base: two, patch: "{containers: [\n{name: c, $patch: update, image: x}]}", class: problem.NotFound,
			failure: "<-p>:2: spec.containers[name=c]: $patch: update finds no such entry (the list has: name=a; name=b)"},
		"in one of a wildcard's entries": {base: two, patch: "{containers: [{name: '*', env: [{name: A, $patch: update, value: x}]}]}",
			want: "{containers: [{name: a, env: [{name: A, value: x}]}, {name: b}]}"},
		"beside a wildcard of its own list": {base: two, patch: "{containers: [{name: '*', env: [{name: '*', value: all}, {name: A, $patch: update, value: x}]}]}",
			want: "{containers: [{name: a, env: [{name: A, value: x}]}, {name: b}]}"},
		"in none of them": {base: two, patch: "{containers: [{name: '*', env: [{name: B, $patch: update, value: x}]}]}", class: problem.NotFound, failure: "finds no such entry"},
		"under $key":      {base: "{rules: [{id: 1}]}", patch: "{rules: [{$patch: merge, $key: id}, {id: 2, $patch: update, x: 1}]}", class: problem.NotFound, failure: "(the list has: id=1)"},
		"with no $key":    {base: "{rules: [{id: 1}]}", patch: "{rules: [{id: 1, $patch: update, x: 1}]}", failure: "{$patch: merge, $key: name}"},
		"outside a list":  {patch: "{probe: {$patch: update, port: 1}}", failure: "update is for an entry of a list"},
	})
}

func TestEntryWithNothingToChangeStillPlacesANewOne(t *testing.T) {
	const base, want = "{initContainers: [{name: a, image: x}]}", "{initContainers: [{name: first, image: z}, {name: a, image: x}]}"
	pod.check(t, manifest.NativePatch, map[string]example{
		"an update":     {base: base, patch: "{initContainers: [{name: first, image: z}, {name: a, $patch: update}]}", want: want},
		"a removal":     {base: base, patch: "{initContainers: [{name: first, image: z}, {name: a, image: null}]}", want: "{initContainers: [{name: first, image: z}, {name: a}]}"},
		"a set default": {base: base, patch: "{initContainers: [{name: first, image: z}, {name: a, image: {$default: other}}]}", want: want},
	})
}

func TestKeys(t *testing.T) {
	const rules = "{rules: [{id: 1, x: a, tags: [p, q]}, {id: 2, x: b}]}"
	widget.check(t, manifest.NativePatch, map[string]example{
		"one field of one entry": {base: rules, patch: "{rules: [{$patch: merge, $key: id}, {id: 1, x: new}]}", want: "{rules: [{id: 1, x: new, tags: [p, q]}, {id: 2, x: b}]}"},
		"a new entry":            {base: rules, patch: "{rules: [{$patch: merge, $key: id}, {id: 0, z: {$default: 1}}]}", want: "{rules: [{id: 1, x: a, tags: [p, q]}, {id: 2, x: b}, {id: 0, z: 1}]}"},
		"directives inside": {base: rules, patch: "{rules: [{$patch: merge, $key: id}, {id: 1, x: null, tags: [{$patch: merge}, r]}, {id: 2, x: {$regex: [b, bb]}}]}",
			want: "{rules: [{id: 1, tags: [p, q, r]}, {id: 2, x: bb}]}"},
		"a whole entry":         {base: rules, patch: "{rules: [{$patch: merge, $key: id}, {id: 1, $patch: replace}]}", want: "{rules: [{id: 1}, {id: 2, x: b}]}"},
		"a deletion":            {base: rules, patch: "{rules: [{$patch: merge, $key: id}, {id: 1, $patch: delete}]}", want: "{rules: [{id: 2, x: b}]}"},
		"an inner list is set":  {base: rules, patch: "{rules: [{$patch: merge, $key: id}, {id: 1, tags: [r, q, p]}]}", want: "{rules: [{id: 1, x: a, tags: [r, q, p]}, {id: 2, x: b}]}"},
		"and never cut quietly": {base: rules, patch: "{rules: [{$patch: merge, $key: id},\n{id: 1,\ntags: [p]}]}", failure: "<-p>:3: spec.rules[id=1].tags: this list is one value, so setting it would drop 1"},
		"nested keys": {base: "{rules: [{id: 1, to: [{host: a, weight: 1}, {host: b}]}]}", patch: "{rules: [{$patch: merge, $key: id}, {id: 1, to: [{$patch: merge, $key: host}, {host: a, weight: 2}]}]}",
			want: "{rules: [{id: 1, to: [{host: a, weight: 2}, {host: b}]}]}"},
		"two fields":                           {base: "{rules: [{a: 1, b: 1}, {a: 1}]}", patch: "{rules: [{$patch: merge, $key: [b, a]}, {a: 1, b: null, x: 1}]}", want: "{rules: [{a: 1, b: 1}, {a: 1, x: 1}]}"},
		"flags":                                {base: "{args: [--v=1, x, --quiet]}", patch: "{args: [{$patch: merge, $key: '='}, --quiet=false, --v=2=3, --new]}", want: "{args: [--v=2=3, x, --quiet=false, --new]}"},
		"a flag is deleted by its name":        {base: "{args: [--v=1, --vv]}", patch: "{args: [{$patch: merge, $key: '='}], $deleteFromPrimitiveList/args: [--v]}", want: "{args: [--vv]}"},
		"repeated flags are replaced together": {base: "{args: [--v=1, x, --v=2]}", patch: "{args: [{$patch: merge, $key: '='}, --v=3], $deleteFromPrimitiveList/args: [--v]}", want: "{args: [x, --v=3]}"},
		"a set":                                {base: "{finalizers: [a=1, b]}", patch: "{finalizers: [{$patch: merge, $key: '='}, a=2]}", want: "{finalizers: [b, a=2]}"},
		"an ambiguous key":                     {base: "{args: [--v=1, --v=2]}", patch: "{args: [{$patch: merge, $key: '='}, --v=3]}", failure: "the object has 2 entries with this key"},
		"a key twice":                          {patch: "{args: [{$patch: merge, $key: '='}, --v=3, --v=4]}", failure: "the patch has this entry twice"},
		"a missing key field":                  {patch: "{rules: [{$patch: merge, $key: name},\n{namr: a}]}", failure: `<-p>:2: spec.rules[1]: has no name, which $key names (is "namr" misspelt?)`},
		"a string under a name":                {patch: "{args: [{$patch: merge, $key: name}, a]}", failure: `write $key: "="`},
		"a map under =":                        {patch: "{rules: [{$patch: merge, $key: '='}, {a: b}]}", failure: "each entry is a string"},
		"a key that is no name":                {patch: "{rules: [{$patch: merge, $key: 1}]}", failure: "must be the name of a field"},
		"a key inside an entry":                {patch: "{rules: [{$patch: merge, $key: id, id: 1}]}", failure: "needs an entry of its own"},
	})
	const ports = "{containers: [{name: a, ports: [{name: web, containerPort: 80, protocol: TCP}]}]}"
	pod.check(t, manifest.NativePatch, map[string]example{
		"another key than the server's": {base: ports, patch: "{containers: [{name: a, ports: [{$patch: merge, $key: name}, {name: web, hostPort: 1}]}]}",
			want: "{containers: [{name: a, ports: [{name: web, containerPort: 80, protocol: TCP, hostPort: 1}]}]}"},
		"which changes the server's": {base: ports, patch: "{containers: [{name: a, ports: [{$patch: merge, $key: name}, {name: web, containerPort: 81}]}]}",
			want: "{containers: [{name: a, ports: [{name: web, containerPort: 81, protocol: TCP}]}]}"},
	})
}

func TestVariablesAreDefinedBeforeTheirUse(t *testing.T) {
	env := func(entries string) string { return "{containers: [{name: a, env: [" + entries + "]}]}" }
	const first, url = "{name: A}", "{name: URL, value: 'db://$(HOST)'}"
	examples := map[string]example{
		"by a live one":   {base: env(first + "," + url), patch: env("{name: HOST}, {name: Z}"), want: env(first + ", {name: HOST}," + url + ", {name: Z}")},
		"by a new one":    {base: env(first), patch: env(url + ", {name: HOST}"), want: env(first + ", {name: HOST}," + url)},
		"through a chain": {base: env(url), patch: env("{name: HOST, value: $(ZONE)}, {name: ZONE}"), want: env("{name: ZONE}, {name: HOST, value: $(ZONE)}," + url)},
		"in a circle":     {base: env(url), patch: env("{name: HOST, value: $(URL)}"), want: env("{name: HOST, value: $(URL)}," + url), warning: "env[name=HOST] goes before"},
		"an old one":      {base: env(url + ", {name: HOST}"), patch: env("{name: HOST, value: x}"), want: env(url + ", {name: HOST, value: x}")},
	}
	widget.check(t, manifest.NativePatch, examples)
	for name, e := range examples {
		if in, _ := widget.input(t, manifest.NativePatch, e.base, e.patch); IsPlain(in.Patch, in.Live) {
			t.Errorf("%s: server-side apply would not keep the order", name)
		}
	}
	if in, _ := widget.input(t, manifest.NativePatch, env("{name: URL, value: $$(HOST)}"), env("{name: HOST}")); !IsPlain(in.Patch, in.Live) {
		t.Error("an escaped reference is no use")
	}
}

func TestEmptyValuesThatRemoveNothing(t *testing.T) {
	widget.check(t, manifest.NativePatch, map[string]example{
		"a set":        {base: "{finalizers: [a]}", patch: "{finalizers: []}", failure: "spec.finalizers: [] removes nothing, as it is merged with the entries that the object has; write null"},
		"a keyed list": {base: "{containers: [{name: a, env: [{name: A}]}]}", patch: "{containers: [{name: a,\nenv: []}]}", failure: "<-p>:2: spec.containers[name=a].env: [] removes nothing"},
		"a map":        {base: "{data: {a: b}}", patch: "{data: {}}", warning: "spec.data: {} removes nothing"},
		"a wildcard":   {base: "{containers: [{name: a, env: [{name: A}]}]}", patch: "{containers: [{name: '*', env: []}]}", failure: "spec.containers[name=a].env: [] removes nothing"},
		"no entries":   {patch: "{finalizers: []}", want: "{finalizers: []}"},
		"nothing yet":  {patch: "{data: {}}", want: "{data: {}}"},
	})
	pod.check(t, manifest.StrategicPatch, map[string]example{
		"strategic": {base: "{volumes: [{name: a}]}", patch: "{volumes: []}", warning: "spec.volumes: [] removes nothing"},
	})
}

func TestOnlyChangedFieldsAreOwned(t *testing.T) {
	const patch = "{containers: [{name: '*', image: {$regex: ['^old/', new/]}}]}"
	result, err := widget.expand(t, manifest.NativePatch, "{containers: [{name: a, image: old/a}, {name: b, image: other/b}]}", patch)
	var owned []string
	for _, path := range result.Set {
		owned = append(owned, path.String())
	}
	slices.Sort(owned)
	if want := "spec.containers[name=a] spec.containers[name=a].image spec.containers[name=a].name"; err != nil || strings.Join(owned, " ") != want {
		t.Errorf("owns %v, %v", owned, err)
	}
	same, _ := widget.expand(t, manifest.NativePatch, "{replicas: 2, containers: [{name: a, image: old/a}]}", patch)
	grown, _ := widget.expand(t, manifest.NativePatch, "{containers: [{name: a, image: old/a}, {name: c, image: old/c}]}", patch)
	if same.Digest != result.Digest || grown.Digest == result.Digest || !SamePatch(grown.Digest, result.Digest) {
		t.Errorf("digests: %s, the same fields %s, one more entry %s", result.Digest, same.Digest, grown.Digest)
	}
}

func TestTwoDollarSignsGiveOne(t *testing.T) {
	widget.check(t, manifest.NativePatch, map[string]example{
		"a free-form field": {patch: "{free: {a: {$$default: 1, $$$b: 2, c$$: 3}}}", want: "{free: {a: {$default: 1, $$b: 2, c$$: 3}}}"},
		"a removal":         {base: "{free: {$regex: a, b: c}}", patch: "{free: {$$regex: null}}", want: "{free: {b: c}}"},
		"an atomic list":    {base: "{rules: [{$regex: a}]}", patch: "{rules: [{$patch: merge}, {$$regex: a, $patch: delete}, {$$regex: b}]}", want: "{rules: [{$regex: b}]}"},
		"inside a string":   {base: "{image: '{$regex: a}'}", patch: "{image: {$yaml: {$$regex: {$regex: [a, b]}}}}", want: "{image: '{$regex: b}'}"},
	})
}

func TestNamesThatAreNearlyRight(t *testing.T) {
	const app = "{containers: [{name: app}]}"
	pod.check(t, manifest.NativePatch, map[string]example{
		"a letter is missing":  {base: app, patch: "{containers: [{name: ap}]}", failure: `adds container "ap" beside "app"`},
		"two are swapped":      {base: app, patch: "{containers: [{name: pap}]}", failure: `adds container "pap" beside "app"`},
		"it is meant":          {base: app, patch: "{containers: [{name: api, $patch: merge, image: x}]}", want: "{containers: [{name: app}, {name: api, image: x}]}"},
		"beside the right one": {base: app, patch: "{containers: [{name: app}, {name: ap}]}", failure: `adds container "ap" beside "app"`},
		"in the other list":    {base: app, patch: "{initContainers: [{name: ap}]}", failure: `adds container "ap" beside "app"`},
		"a number":             {base: app, patch: "{containers: [{name: app2}]}", want: "{containers: [{name: app}, {name: app2}]}"},
		"a new name":           {base: app, patch: "{containers: [{name: app, $patch: delete}, {name: api}]}", want: "{containers: [{name: api}]}"},
	})
	pod.check(t, manifest.StrategicPatch, map[string]example{
		"with no image": {base: app, patch: "{containers: [{name: ap}]}", failure: `adds container "ap" beside "app", with no image`},
		"with an image": {base: app, patch: "{containers: [{name: api, image: x}]}", want: "{containers: [{name: api, image: x}, {name: app}]}"},
		"a directive":   {base: app, patch: "{nodeSelector: {$pacth: replace}}", failure: `unknown directive $pacth (did you mean "$patch"?)`},
	})
	if in, _ := pod.input(t, manifest.NativePatch, app, "{containers: [{name: ap}]}"); IsPlain(in.Patch, in.Live) {
		t.Error("server-side apply would add the container unchecked")
	}
	configMap.check(t, manifest.NativePatch, map[string]example{
		"a key in another case": {base: "{data: {Corefile: a}}", patch: "{data: {\ncorefile: {$lines: [b]}}}", failure: `<-p>:2: data.corefile: the object has no such key, but it has "Corefile"`},
		"under $regex":          {base: "{data: {Corefile: a}}", patch: "{data: {corefile: {$regex: [a, b]}}}", failure: `but it has "Corefile"`},
		"a key that is near":    {base: "{data: {Corefile: a}}", patch: "{data: {Corfile: {$lines: [b]}}}", want: `{data: {Corefile: a, Corfile: "b\n"}}`, warning: `(did you mean "Corefile"?)`},
	})
}

func TestTheRulesOfAManifestStopAtAString(t *testing.T) {
	configMap.check(t, manifest.NativePatch, map[string]example{
		"a null timestamp": {base: "{data: {a: 'metadata: {b: c, creationTimestamp: d}'}}", patch: "{data: {a: {$yaml: {metadata: {creationTimestamp: null}}}}}", want: "{data: {a: 'metadata: {b: c}'}}"},
		"a numeric label": {base: "{data: {a: 'template: {metadata: {labels: {v: 1}}}'}}", patch: "{data: {a: {$yaml: {template: {metadata: {labels: {v: 2}}}}}}}",
			want: "{data: {a: 'template: {metadata: {labels: {v: 2}}}'}}"},
	})
}

func TestRemovingAServiceAccountRemovesItsOlderName(t *testing.T) {
	pod.check(t, manifest.NativePatch, map[string]example{
		"removed": {base: "{serviceAccountName: a, serviceAccount: a, hostname: b}", patch: "{serviceAccountName: null}", want: "{hostname: b}"},
	})
}

func TestScalarsGoIntoAStringAsTheyAreSpelt(t *testing.T) {
	edit := func(text, directive, want string) example {
		return example{base: "{data: {a: '" + text + "'}}", patch: "{data: {a: " + directive + "}}", want: "{data: {a: '" + want + "'}}"}
	}
	configMap.check(t, manifest.NativePatch, map[string]example{
		"numbers":                  edit("{z: 0}", "{$yaml: {a: 18446744073709551615, b: 1.0, c: 012345670123, d: 1, e: [1.10, 0x1F]}}", "{z: 0, a: 18446744073709551615, b: 1.0, c: 012345670123, d: 1, e: [1.10, 0x1F]}"),
		"keys and words":           edit("{z: 0}", "{$yaml: {500: on, '600': 'on', d: {$default: 2024-01-02}}}", `{z: 0, 500: on, "600": "on", d: 2024-01-02}`),
		"the last digit":           edit("a: 18446744073709551614", "{$yaml: {a: 18446744073709551615}}", "a: 18446744073709551615"),
		"a version":                edit("a: 1.1", "{$yaml: {a: 1.10}}", "a: 1.10"),
		"in the place of a string": edit(`a: "x"`, "{$yaml: {a: 1.10}}", "a: 1.10"),
		"the same meaning":         edit("{a: true, b: 420}", "{$yaml: {a: yes, b: 0644}}", "{a: true, b: 420}"),
		"JSON":                     edit(`{"z":0}`, "{$json: {a: 18446744073709551615, b: 1.0, c: yes, 500: 1}}", `{"z":0,"500":1,"a":18446744073709551615,"b":1.0,"c":true}`),
		"a nested text":            edit(`a: "b: 0"`, "{$yaml: {a: {$yaml: {b: 1.0}}}}", `a: "b: 1.0"`),
		"no JSON number":           {patch: "{data: {a: {$json: {b: 012345670123}}}}", failure: "is JSON, which cannot spell a number of the patch"},
	})
}

func TestWhatMatchesNothingGetsAWarning(t *testing.T) {
	const env, text = "{containers: [{name: a, env: [{name: DB_PASSWORD}]}]}", `{image: "cache 30\nloop\n"}`
	widget.check(t, manifest.NativePatch, map[string]example{
		"an entry":   {base: env, patch: "{containers: [{name: a, env: [{name: DB_PASSWD, $patch: delete}]}]}", warning: `DB_PASSWD is not there, so it is not removed (did you mean "DB_PASSWORD"?)`},
		"a key":      {base: "{data: {colour: a}}", patch: "{data: {color: null}}", warning: `spec.data: color is not there, so it is not removed (did you mean "colour"?)`},
		"a flag":     {base: "{args: [--verbose]}", patch: "{$deleteFromPrimitiveList/args: [--verbos]}", warning: `(did you mean "--verbose"?)`},
		"in YAML":    {base: "{image: 'debug: 1'}", patch: "{image: {$yaml: {debgu: null}}}", warning: `spec.image.$yaml: debgu is not there`},
		"a wildcard": {base: env, patch: "{containers: [{name: '*', env: [{name: DB_PASSWD, $patch: delete}]}]}", warning: "DB_PASSWD is not there"},
		"a line":     {base: text, patch: "{image: {$lines: [{text: lop, $patch: delete}]}}", warning: "entry 1 of $lines finds no such text to delete"},
		"replaces":   {base: text, patch: "{image: {$lines: [{text: cache 5, replaces: ^cachee}]}}", want: `{image: "cache 30\nloop\ncache 5\n"}`, warning: `the nearest is line 1: "cache 30"`},
	})
	pod.check(t, manifest.StrategicPatch, map[string]example{
		"as in kubectl": {base: env, patch: "{containers: [{name: a, env: [{name: DB_PASSWD, $patch: delete}]}]}", warning: `(did you mean "DB_PASSWORD"?)`},
	})
	in, _ := secret.input(t, manifest.NativePatch, "{data: {a: aHVudGVyMg==}}", "{data: {a: {$regex: [hunter3, x]}}}")
	if result, _ := Expand(in); len(result.Warnings) != 1 || strings.Contains(result.Warnings[0], "hunter") {
		t.Errorf("a Secret gets the warnings %q", result.Warnings)
	}
}

func TestAKeyInsideAMap(t *testing.T) {
	const base, header = "{rules: [{metadata: {name: a}, size: 1}, {metadata: {name: b}}]}", "{rules: [{$patch: merge, $key: metadata.name}, "
	widget.check(t, manifest.NativePatch, map[string]example{
		"one entry":        {base: base, patch: header + "{metadata: {name: a}, size: 2}]}", want: "{rules: [{metadata: {name: a}, size: 2}, {metadata: {name: b}}]}"},
		"a wildcard":       {base: base, patch: header + "{name: '*', metadata: {x: 1}}]}", want: "{rules: [{metadata: {name: a, x: 1}, size: 1}, {metadata: {name: b, x: 1}}]}"},
		"a deletion":       {base: base, patch: header + "{metadata: {name: a}, $patch: delete}]}", want: "{rules: [{metadata: {name: b}}]}"},
		"a key with a dot": {base: "{rules: [{a.b: 1}]}", patch: "{rules: [{$patch: merge, $key: a.b}, {a.b: 1, c: 2}]}", want: "{rules: [{a.b: 1, c: 2}]}"},
	})
}

func TestAStringOfYAML12(t *testing.T) {
	configMap.check(t, manifest.NativePatch, map[string]example{
		"the directive": {base: `{data: {a: "%YAML 1.2\n---\nb: 1\n"}}`, patch: "{data: {a: {$yaml: {b: 2}}}}", want: `{data: {a: "%YAML 1.2\n---\nb: 2\n"}}`},
		"an escaped slash": {base: `{data: {a: '{b: "x\/y", c: p\/q, d: "\\/", e: 1}'}}`, patch: `{data: {a: {$yaml: {b: "x\/y", c: 'p\/q', d: '\/', e: 2}}}}`,
			want: `{data: {a: '{b: "x\/y", c: p\/q, d: "\\/", e: 2}'}}`},
	})
}

func TestAWildcardCannotBlowUpAString(t *testing.T) {
	var entries []string
	for i := range 5000 {
		entries = append(entries, fmt.Sprintf("{name: n%d}", i))
	}
	configMap.check(t, manifest.NativePatch, map[string]example{"5,000 entries": {base: "{data: {a: '[" + strings.Join(entries, ",") + "]'}}",
		patch: "{data: {a: {$yaml: [{$patch: merge, $key: name}, {name: '*', v: " + strings.Repeat("x", 100_000) + "}]}}}", failure: "larger than 3 MiB"}})
}

func TestMessagesNameTheCause(t *testing.T) {
	subject{"batch/v1", "CronJob", nil}.check(t, manifest.NativePatch, map[string]example{
		"a CronJob's template": {patch: "{spec: {template: {spec: {hostname: a}}}}", failure: "is at spec.jobTemplate.spec.template"},
		"no-break spaces":      {patch: "spec:\n\u00a0\u00a0suspend: true", failure: "<-p>:2: the line is indented with no-break spaces"},
	})
	configMap.check(t, manifest.JSONPatch, map[string]example{
		"a path into a string": {base: "{data: {a: 'b: 1'}}", patch: "[{op: replace, path: /data/a/b, value: 2}]", failure: "edit it with $yaml"},
	})
}

func TestAReplacedListSetsItsAtomicMapsWhole(t *testing.T) {
	env := func(entries string) string { return "{containers: [{name: a, env: [" + entries + "]}]}" }
	result, err := pod.expand(t, manifest.StrategicPatch, env("{name: A, valueFrom: {fieldRef: {apiVersion: v1, fieldPath: p}}}"), env("{$patch: replace}, {name: A, valueFrom: {fieldRef: {fieldPath: p}}}"))
	// As an edit it would remove the apiVersion, which the server puts back.
	if err != nil || len(result.Edits) > 0 || !strings.Contains(fields.JSON(result.Fields), `"fieldRef":{"fieldPath":"p"}`) {
		t.Errorf("got %s with the edits %v, and %v", fields.JSON(result.Fields), result.Edits, err)
	}
}
