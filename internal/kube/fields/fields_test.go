package fields

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	utiljson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"
)

// cell reads YAML. An empty text is an absent cell.
func cell(t *testing.T, text string) Cell {
	t.Helper()
	if text == "" {
		return Cell{}
	}
	var v any
	encoded, err := yaml.YAMLToJSON([]byte(text))
	if err == nil {
		err = utiljson.Unmarshal(encoded, &v)
	}
	if err != nil {
		t.Fatal(err)
	}
	return Holding(v)
}

func TestOverlay(t *testing.T) {
	for _, tt := range []struct {
		patch, onto, want string
		keys              []string
	}{
		{"[{$patch: merge}, c, a]", "[a, b]", "[a, b, c]", nil},
		{"[{$patch: merge}, a]", "", "[a]", nil},
		{"[{$patch: replace}, c]", "[a, b]", "[c]", nil},
		{"[{$patch: delete, $value: a}]", "[a, b, a]", "[b]", nil},
		{"[{$patch: delete, $value: a}]", "", "", nil},
		{"[{$patch: delete, key: a}]", "[{key: a, value: x}, {key: b}]", "[{key: b}]", nil},
		{"[{$patch: merge}, {key: a, value: new}]", "[{key: a, value: old}, {key: b}]", "[{key: a, value: new}, {key: b}]", []string{"key"}},
		{"{$patch: merge, a: null, c: 3}", "{a: 1, b: 2}", "{b: 2, c: 3}", nil},
	} {
		patch := cell(t, tt.patch).Value
		got := Overlay(patch, cell(t, tt.onto), tt.keys)
		if !got.Equal(cell(t, tt.want)) || !Overlay(patch, got, tt.keys).Equal(got) {
			t.Errorf("%s onto %s: got %s, want %s, and the same again", tt.patch, tt.onto, JSON(got.Value), tt.want)
		}
	}
}

func TestDropped(t *testing.T) {
	for _, tt := range []struct {
		before, after string
		want          []string
	}{
		{"[a, b]", "[b, a, c]", nil},
		{"[a, b]", "[b]", []string{`"a"`}},
		{"{a: 1, b: 2}", "{a: 3}", []string{"b: 2"}},
		{"[{name: a, port: 1}]", "[{name: a, port: 2}]", nil},
		{"[{name: a, port: 1}]", "[{name: a}]", []string{`{"name":"a","port":1}`}},
		{"[{key: a}]", "[{key: a, value: x}]", nil},
	} {
		if got := Dropped(cell(t, tt.before).Value, cell(t, tt.after).Value); !slices.Equal(got, tt.want) {
			t.Errorf("%s to %s: got %q, want %q", tt.before, tt.after, got, tt.want)
		}
	}
}

func TestCarryingARemovalBackKeepsWhatOthersAdded(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		var original, patched, live, want []any
		for i := range int64(random.IntN(10)) {
			who := random.IntN(3)
			for list, has := range map[*[]any]bool{&original: who == 0, &patched: who < 2, &live: true, &want: who != 1} {
				if has {
					*list = append(*list, i)
				}
			}
		}
		if got := CarryEdit(Edit{}, Holding(patched), Holding(original), Holding(live)); !slices.Equal(got.Entries(), want) {
			t.Fatalf("%v was patched to %v, then became %v: got %v, want %v", original, patched, live, got.Value, want)
		}
	}
}

func TestPathSpelling(t *testing.T) {
	steps := []string{"f:spec", "f:ports", `k:{"port":53,"protocol":"UDP"}`, "f:name"}
	path, err := ParsePath(steps)
	if err != nil || path.String() != "spec.ports[port=53,protocol=UDP].name" || !slices.Equal(path.Steps(), steps) {
		t.Fatalf("got %q, %v", path, err)
	}
	obj := cell(t, "{spec: {ports: [{port: 53, protocol: TCP}, {port: 53, protocol: UDP, name: dns}]}}").Value.(map[string]any)
	if got := (Shape{}).Learn(path).Follow(obj, "spec.ports[1].name.absent"); got != path {
		t.Errorf("following the server's spelling gave %q", got)
	}
	if At("a", "bc").Within(At("a", "b")) || !At("a", "b", "c").Within(At("a", "b")) {
		t.Error("Within must compare whole steps")
	}
}

func TestAnEntryWithNoKeyCannotChange(t *testing.T) {
	named, _ := ParsePath([]string{"f:secrets", `k:{"name":"a"}`})
	before, after := cell(t, "{secrets: [{name: a}]}").Value.(map[string]any), cell(t, "{secrets: [{}]}").Value.(map[string]any)
	if _, err := Diff(before, after, Shape{}.Learn(named), nil); err == nil || !strings.Contains(err.Error(), "an entry with no name") {
		t.Errorf("got %v", err)
	}
	if _, err := Diff(after, after, Shape{}.Learn(named), []Path{named}); err != nil {
		t.Errorf("one that stays as it is gave %v", err)
	}
}

func FuzzParsePath(f *testing.F) {
	for _, seed := range []string{"f:a", "f:a\x00b", `k:{"name":"app"}`, `k:{"port":80,"protocol":"TCP"}`, `v:"x"`, "v:1.5", "i:0", "k:{}", `k:{"\u0000":""}`, "."} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, step string) {
		path, err := ParsePath([]string{"f:spec", step})
		if err != nil {
			return
		}
		if again, err := ParsePath(path.Steps()); err != nil || again != path || path.Parent() != At("spec") {
			t.Fatalf("%q came back as %q, %v", path, again, err)
		}
		obj := map[string]any{}
		NewFinder(obj).PutNode(path)
		if Delete(obj, path); ValueAt(obj, path).Present {
			t.Fatalf("%s is still in %v", path, obj)
		}
	})
}

func TestParseField(t *testing.T) {
	obj := cell(t, `{labels: {a: x, a.b/c: x, "0": x}, list: [{data: {d.e: x}}]}`).Value
	for text, want := range map[string]string{
		"":                                `[]`,
		"labels.a.b/c":                    `[f:labels f:a.b/c]`,
		".labels[a.b/c]":                  `[f:labels f:a.b/c]`,
		"labels[0]":                       `[f:labels f:0]`,
		"labels[x.y].z":                   `[f:labels f:x.y f:z]`,
		"list[3].data.d.e":                `[f:list i:3 f:data f:d.e]`,
		`list[port=80,name="a]b"].absent`: `[f:list k:{"name":"a]b","port":80} f:absent]`,
		`list[=--v=1]`:                    `[f:list v:"--v=1"]`,
		"..[":                             `[f:.[]`,
	} {
		if got := fmt.Sprint(ParseField(text, obj).Steps()); got != want {
			t.Errorf("%s: got %s, want %s", text, got, want)
		}
	}
}

func TestDeleted(t *testing.T) {
	for _, c := range []struct{ deletions, keys, list, want string }{
		{`[{id: a}, {m: {id: b}}, {id: c}]`, `[]`, `[{id: a, v: 1}, {m: {id: b, v: 1}}, {id: a}]`, `[[{"id":"a","v":1},{"id":"a"}],[{"m":{"id":"b","v":1}}],null]`},
		{`[{port: "80"}, 1]`, `[]`, `[{port: 80}, "1"]`, `[null,null]`},
		{`[--v, --w=1, --v]`, `["="]`, `[--v=2, --v, --w=2]`, `[["--v=2","--v"],null,["--v=2","--v"]]`},
		{`[--v]`, `[]`, `[--v=2]`, `[null]`},
	} {
		patch := ListPatch{Keys: readKeys(cell(t, c.keys).Value), Deletions: cell(t, c.deletions).Entries()}
		if got := JSON(patch.Deleted(cell(t, c.list).Entries())); got != c.want {
			t.Errorf("%v: got %s", c, got)
		}
	}
}
