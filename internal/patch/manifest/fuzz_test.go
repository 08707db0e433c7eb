package manifest

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/problem"
)

func FuzzRead(f *testing.F) {
	for _, seed := range []string{
		scale, located, aliasBomb(2), scale + "---\n" + scale, `{"a": [1, {"b": null}]} {"kind": "Secret", "stringData": {"a": "b"}}`,
		"a: [{$patch: merge}, x, {name: b, $patch: delete}]\nc: {$patch: replace, d: {$patch: delete}}\n$deleteFromPrimitiveList/a: [z]",
		"metadata: {annotations: {kpatch.io/timeout: 3, kpatch.io/wait-for: [condition=A], a: null}}\nstringData: {a: b}",
		`[{op: add, path: /spec/containers/0/args/-, value: {a: null}}, {op: move, from: /a~1b, path: ""}]`, "$jsonPatch: [{op: test, path: /metadata/resourceVersion, value: '1'}]",
		"a: [{$patch: merge, $key: [b, c]}, {b: 1, c: null, $patch: update, d: {$regex: ['(x)', '${1}']}}, {name: '*', e: {$default: [f]}}]",
		"a: &a {b: }\nc: {<<: [*a], $retainKeys: [b]}", "\xff\xfea\x00:\x00 \x001\x00",
	} {
		f.Add(seed, `.spec.containers[name="app"].args[0]`)
	}
	f.Fuzz(func(t *testing.T, text, field string) {
		patches, err := Read(fragment(text))
		for _, one := range problem.Split(err) {
			if problem.ClassOf(one) != problem.Invalid || problem.PositionOf(one).File == "" {
				t.Fatalf("no class or place: %v", one)
			}
		}
		for _, p := range patches {
			checkPatch(t, p, field)
		}
		manifests, wholeErr := Read(Input{Inline: []string{text}, Fragments: true, Whole: true})
		sameIdentity := func(a, b *Patch) bool { return a.Identity == b.Identity && a.Ref == b.Ref }
		if err == nil && (wholeErr != nil || !slices.EqualFunc(patches, manifests, sameIdentity)) {
			t.Fatalf("read whole, it gives other patches: %v", wholeErr)
		}
	})
}

func checkPatch(t *testing.T, p *Patch, field string) {
	if p.Type == NativePatch {
		checkDirectives(t, p.Body, false)
	}
	if stored := p.Stored(); stored != nil && len(p.Body) > 0 && !p.Ref.IsSecret() {
		if restored := Restore(stored); restored == nil || restored.Type != p.Type || !fields.Equal(restored.Body, p.Body) {
			t.Fatalf("%s is restored as %+v", stored, restored)
		}
	}
	if p.Locate(field, p.Body).Line < 1 || p.Locate(field, nil).Line < 1 || p.Locate("", nil) != p.At {
		t.Fatalf("%q has no line", field)
	}
	before := fields.JSON(p.Body)
	if secret, err := p.As(schema.GroupKind{Kind: "Secret"}); err == nil && p.Type == NativePatch && secret.Body["stringData"] != nil || fields.JSON(p.Body) != before {
		t.Fatalf("As left stringData, or changed %s", before)
	}
}

// checkDirectives fails on anything that package fields would pass on to the server unread.
func checkDirectives(t *testing.T, v any, inList bool) {
	switch v := v.(type) {
	case map[string]any:
		for key, part := range v {
			verb, _ := part.(string)
			badVerb := key == fields.Directive && (!slices.Contains(strings.Fields("merge replace delete update"), verb) || verb == fields.VerbDelete && (!inList || len(v) == 1))
			if badVerb || key == "$retainKeys" || strings.HasPrefix(key, "$deleteFromPrimitiveList/") {
				t.Fatalf("%s is left in %v", key, v)
			}
			checkDirectives(t, part, false)
		}
	case []any:
		for _, entry := range v {
			checkDirectives(t, entry, true)
		}
	default:
		if !isScalar(v) && (v != nil || inList) {
			t.Fatalf("%#v is left", v)
		}
	}
}

func FuzzScalarsReadAsInKubectl(f *testing.F) {
	for _, seed := range strings.Fields(`0644 0o17 0x1F 0b11 -0b11 089 1_000 1__0 +1 -0 1.0 1.10 1e3 1e-3 .5 5. 1e21 1e999 1:30 0.1.2 500m
		9223372036854775807 9223372036854775808 99999999999999999999999 yes No on OFF y N yEs True null ~ Null nil = <<
		2024-01-02 2024-01-02T03:04:05Z 'yes' "1" "\u00e9"`) {
		f.Add(seed)
	}
	for _, seed := range []string{"!!str 1", "!!int '1'", "!!float 1", "!!bool yes", "!!binary YQ==", "!!null null", "|\n  1", ">-\n  yes"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, scalar string) {
		text := "a: " + scalar
		want, err := asKubectlReads(text)
		// The parser drops a bare ! before kpatch can see it.
		if err != nil || slices.Contains(strings.Fields(scalar), "!") || len(want) != 1 || !isScalar(want["a"]) && want["a"] != nil {
			return
		}
		patches, err := Read(fragment(text))
		if err != nil && !strings.ContainsAny(scalar, "!&#\n\r\u0085\u2028\u2029") && strings.TrimSpace(scalar) != "" {
			t.Fatal(err)
		}
		if err == nil && !cmp.Equal(want, patches[0].Body) {
			t.Fatalf("got %#v, want %#v", patches[0].Body, want)
		}
	})
}

func isScalar(v any) bool { return v != nil && !fields.IsCollection(v) }
