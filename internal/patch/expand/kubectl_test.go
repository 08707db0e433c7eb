package expand

import (
	"strings"
	"testing"

	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/patch/manifest"
	"kpatch.io/kpatch/internal/problem"
)

func TestStrategicPatches(t *testing.T) {
	const two = "{containers: [{name: a, image: x, args: [p, q]}, {name: b}]}"
	pod.check(t, manifest.StrategicPatch, map[string]example{
		"a new entry goes first": {base: two, patch: "{containers: [{name: c}]}", want: "{containers: [{name: c}, {name: a, image: x, args: [p, q]}, {name: b}]}"},
		"a list is replaced":     {base: two, patch: "{containers: [{name: a, args: [r]}]}", want: "{containers: [{name: a, image: x, args: [r]}, {name: b}]}"},
		"an order":               {base: two, patch: "{$setElementOrder/containers: [{name: b}, {name: a}]}", want: "{containers: [{name: b}, {name: a, image: x, args: [p, q]}]}"},
		"retained keys": {base: "{volumes: [{name: v, emptyDir: {}}]}", patch: "{volumes: [{name: v, $retainKeys: [name, secret], secret: {secretName: s}}]}",
			want: "{volumes: [{name: v, secret: {secretName: s}}]}"},
		"directives in a new entry": {base: "{containers: [{name: a}]}", patch: "{containers: [{name: b, $retainKeys: [name, env], $setElementOrder/env: [{name: A}], env: [{name: A}]}]}",
			want: "{containers: [{name: b, env: [{name: A}]}, {name: a}]}"},
		"a deletion from a list that does not merge": {base: "{tolerations: [{key: a}, {key: b}]}", patch: "{tolerations: [{key: a, $patch: delete}]}",
			want: "{tolerations: [{key: a}]}", warning: "spec.tolerations: $patch does nothing here"},
		"a null in a new entry's key": {base: "{containers: [{name: a}]}", patch: "{containers: [{name: b, ports: [{containerPort: 1, protocol: null}]}]}",
			want: "{containers: [{name: b, ports: [{containerPort: 1}]}, {name: a}]}"},
		"a duplicate key":    {patch: "{hostname: a, hostname: b}", want: "{hostname: b}"},
		"a blank removes":    {base: "{hostname: a}", patch: "{hostname: }", want: "{}"},
		"no merge key":       {base: two, patch: "{hostname: a,\ncontainers: [{name: b},\n{image: z}]}", failure: "<-p>:3: spec.containers[1]: an entry has no name"},
		"kpatch's own verb":  {base: two, patch: "{containers: [{$patch: merge}]}", failure: "$patch is replace or delete"},
		"a key that is kept": {base: "{volumes: [{name: v}]}", patch: "{volumes: [{name: v, $retainKeys: [name], secret: {}}]}", failure: "$retainKeys must be a list that names every key"},
		"a library's panic":  {base: "{volumes: [{name: v}]}", patch: "{volumes: [{name: v, $retainKeys: [{}]}]}", failure: "not a valid strategic patch"},
		"an unknown field":   {patch: "{\nhostnam: a}", failure: `<-p>:2: spec.hostnam: unknown field (did you mean "hostname"?)`},
	})
	widget.check(t, manifest.StrategicPatch, map[string]example{"a custom resource": {patch: "{replicas: 1}", failure: "pass --type merge"}})
	secret.check(t, manifest.StrategicPatch, map[string]example{
		"stringData": {base: "{data: {a: b2xk, b: b2xk}}", patch: "{stringData: {a: new, b: null}}", want: "{data: {a: bmV3, b: b2xk}}"},
	})
}

func TestMergePatches(t *testing.T) {
	widget.check(t, manifest.MergePatch, map[string]example{
		"every list is replaced": {base: "{containers: [{name: a}], data: {a: b, c: d}}", patch: "{containers: [{name: b}], data: {a: null}}", want: "{containers: [{name: b}], data: {c: d}}"},
		"directives are data":    {base: "{free: {a: x}}", patch: "{free: {a: {$default: 1}, $patch: replace}}", want: "{free: {a: {$default: 1}, $patch: replace}}"},
		"an entry twice":         {patch: "{containers: [{name: a}, {name: a}]}", failure: "spec.containers[name=a]: the list would have this entry more than once"},
	})
}

func TestJSONPatches(t *testing.T) {
	const base = "{args: [a, b], data: {x/y~: z}, probe: {port: 1}}"
	selfCopies := "[{op: add, path: /spec/free, value: {a: " + strings.Repeat("x", 1000) + "}},\n"
	for i := range 60 {
		selfCopies += "{op: copy, from: /spec/free, path: /spec/free/" + strings.Repeat("k", i+1) + "},\n"
	}
	widget.check(t, manifest.NativePatch, map[string]example{
		"all six": {base: base, want: "{args: [b, c], data: {copy: z, name: x}, image: z, probe: {port: 2}}", patch: `[{op: test, path: /spec/args/0, value: a},
			{op: add, path: /spec/args/-, value: c}, {op: remove, path: /spec/args/0}, {op: replace, path: /spec/probe/port, value: 2},
			{op: copy, from: /spec/data/x~1y~0, path: /spec/data/copy}, {op: move, from: /spec/data/x~1y~0, path: /spec/image},
			{op: copy, from: /metadata/name, path: /spec/data/name}]`},
		"an absent field":       {base: base, patch: "[{op: remove, path: /spec/image}]", warning: "remove /spec/image: is not there, so it is not removed"},
		"an absent key":         {base: base, patch: "[{op: remove, path: /spec/data/q}]", warning: "remove /spec/data/q: is not there"},
		"an absent label":       {base: base, patch: "[{op: remove, path: /metadata/labels/a}]", warning: "remove /metadata/labels/a: is not there"},
		"a misspelt removal":    {base: base, patch: "[{op: remove, path: /spec/prob}]", warning: `unknown field (did you mean "probe"?)`},
		"a failed test":         {base: base, patch: "[{op: remove, path: /spec/image},\n{op: test, path: /spec/args/0, value: b}]", class: problem.Conflict, failure: "<-p>:2: test /spec/args/0: the object has another value"},
		"a test of nothing":     {base: base, patch: "[{op: test, path: /spec/args/5, value: b}]", class: problem.Conflict, failure: "past the end"},
		"past the end":          {base: base, patch: "[{op: remove, path: /spec/args/0},\n{op: remove, path: /spec/args/1}]", failure: "<-p>:2: remove /spec/args/1: the index is past the end of /spec/args, whose length is 1"},
		"no parent":             {base: base, patch: "[{op: add, path: /spec/rules/-, value: {}}]", failure: `/spec has no "rules"; add that as a whole`},
		"a misspelt parent":     {base: base, patch: "[{op: remove, path: /spec/prob/port}]", failure: `/spec has no "prob" (did you mean "probe"?)`},
		"a bare slash":          {base: base, patch: "[{op: add, path: /spec/data/a/b, value: c}]", failure: "write ~1 for a / inside a key"},
		"a name as an index":    {base: base, patch: "[{op: remove, path: /spec/args/a}]", failure: "the next step is an index"},
		"no source":             {base: base, patch: "[{op: copy, from: /spec/args/7, path: /spec/image}]", failure: "copy from /spec/args/7: the index is past the end"},
		"a wrong type":          {base: base, patch: "[{op: remove, path: /spec/args/0},\n{op: add, path: /spec/image, value: 1},\n{op: remove, path: /spec/probe}]", failure: "<-p>:2: spec.image: must be a string"},
		"what the server keeps": {base: base, patch: "[{op: remove, path: /metadata/name}]", warning: "remove /metadata/name: ignored"},
		"a new name":            {base: base, patch: "[{op: replace, path: /metadata/name, value: z}]", failure: "metadata.name: no patch can change this"},
		"status":                {base: base, patch: "[{op: add, path: /status, value: {a: b}}]", failure: "--subresource status"},
		"copies of itself":      {base: base, patch: selfCopies + "]", failure: "<-p>:2: the patch makes the object larger than 3 MiB"},
	})
}

// An edit lets other writers share a list, and is taken back entry by entry.
func TestChangesInsideOneValueAreEdits(t *testing.T) {
	for patch, want := range map[string]string{
		"[{op: add, path: /spec/args/-, value: c}]":            `[{"$patch":"merge"},"c"]`,
		"[{op: replace, path: /spec/args/0, value: c}]":        `[{"$patch":"merge"},{"$patch":"delete","$value":"a"},"c"]`,
		"[{op: add, path: /spec/selector/b, value: c}]":        `{"$patch":"merge","b":"c"}`,
		"[{op: replace, path: /spec/args, value: [a, c]}]":     "",
		"[{op: move, from: /spec/args/0, path: /spec/args/1}]": "",
	} {
		result, err := widget.expand(t, manifest.JSONPatch, "{args: [a, b], selector: {a: b}}", patch)
		got := ""
		for _, edit := range result.Edits {
			got = fields.JSON(edit.Patch)
		}
		if err != nil || got != want || len(result.Set) != 1 {
			t.Errorf("%s: got %s, owning %v, %v", patch, got, result.Set, err)
		}
	}
}

func TestTheDigestFollowsWhatAnIndexMeans(t *testing.T) {
	digestOn := func(base string) string {
		result, err := widget.expand(t, manifest.JSONPatch, base, "[{op: remove, path: /spec/args/0}]")
		if err != nil {
			t.Fatal(err)
		}
		return result.Digest
	}
	if first := digestOn("{args: [a, b]}"); first != digestOn("{args: [a, b, c]}") || first == digestOn("{args: [c, b]}") {
		t.Error("the digest must change with the entry that is removed, and with nothing else")
	}
}

func FuzzExpand(f *testing.F) {
	const base = "{containers: [{name: a, image: x, args: [--v=1], env: [{name: A, value: $(B)}]}, {name: b}], nodeSelector: {a: b}, tolerations: [{key: a}]}"
	types := []manifest.Type{manifest.NativePatch, manifest.StrategicPatch, manifest.MergePatch}
	for _, seed := range []string{
		"{containers: [{name: '*', image: {$regex: ['(x)', '${1}y']}, env: [{name: B}]}, {name: a, $patch: update, args: [{$patch: merge, $key: '='}, --v=2]}]}",
		"{tolerations: [{$patch: merge, $key: [key]}, {key: a, value: {$default: b}}, {name: '*', $patch: delete}], nodeSelector: {a: null}}",
		"{$setElementOrder/containers: [{name: b}, {name: a}], containers: [{name: a, $retainKeys: [name]}, {name: b, $patch: delete}]}",
		"[{op: move, from: /spec/containers/0, path: /spec/containers/-}, {op: copy, from: '', path: /a}, {op: test, path: /a/b~1, value: null}, {op: remove, path: /spec/tolerations/-1}]",
	} {
		for i := range types {
			f.Add(seed, uint8(i))
		}
	}
	f.Fuzz(func(t *testing.T, patch string, choice uint8) {
		result, err := pod.expand(t, types[int(choice)%len(types)], base, patch)
		for _, one := range problem.Split(err) {
			if class := problem.ClassOf(one); class < problem.Invalid || class > problem.NotFound || problem.PositionOf(one).File == "" {
				t.Fatalf("no class or place: %v", one)
			}
		}
		checkEditsHold(t, result)
	})
}
