package fields

import (
	"cmp"
	"maps"
	"math/rand/v2"
	"testing"

	"k8s.io/apimachinery/pkg/runtime"
)

func TestFinderAndGivenFindListEntries(t *testing.T) {
	udp, plain := map[string]any{"port": int64(53), "protocol": "UDP"}, map[string]any{"port": int64(80), "name": "web"}
	obj := map[string]any{"ports": []any{udp, plain}, "set": []any{"a"}, "null": nil}
	for _, c := range []struct {
		steps        []string
		found, given Cell
	}{
		{[]string{"f:ports", `k:{"port":53,"protocol":"UDP"}`}, Holding(udp), Holding(udp)},
		{[]string{"f:ports", `k:{"port":53,"protocol":"TCP"}`, "f:port"}, Cell{}, Cell{}},
		{[]string{"f:ports", `k:{"port":80,"protocol":"TCP"}`, "f:name"}, Cell{}, Holding("web")},
		{[]string{"f:set", `v:"a"`}, Holding("a"), Holding("a")},
		{[]string{"f:set", `v:"b"`}, Cell{}, Cell{}},
		{[]string{"f:null"}, Holding(nil), Cell{}},
	} {
		path, err := ParsePath(c.steps)
		if err != nil {
			t.Fatal(err)
		}
		if got := NewFinder(obj).Find(path); !got.Equal(c.found) || !got.Equal(ValueAt(obj, path)) {
			t.Errorf("%s: found %v, want %v", path, got, c.found)
		}
		if got := NewFinder(obj).Given(path); !got.Equal(c.given) {
			t.Errorf("%s: given %v, want %v", path, got, c.given)
		}
	}
}

func TestAnIndexFollowsTheChangesToItsObject(t *testing.T) {
	for seed := range uint64(300) {
		dice := rand.New(rand.NewPCG(seed, 1))
		name := func() string { return string(rune('a' + dice.IntN(3))) }
		entry := func() any { return map[string]any{"name": name(), "v": name()} }
		plain := map[string]any{"list": []any{entry(), entry()}, "set": []any{name(), name()}}
		indexed := runtime.DeepCopyJSON(plain)
		finder := NewFinder(indexed)
		pick := func() (Path, any) {
			member, outer := name(), At("list").Entry(entryStep(entry(), []string{"name"}))
			inner := outer.Field("list").Entry(entryStep(entry(), []string{"name"}))
			i := dice.IntN(8)
			return []Path{At("list"), outer, outer.Field("name"), outer.Field("map").Field("v"), inner, inner.Field("v"), At("set").Entry(entryStep(member, nil)), outer.Field("list")}[i],
				[]any{[]any{entry(), entry()}, entry(), name(), name(), entry(), name(), member, nil}[i]
		}
		for range 30 {
			path, v := pick()
			if dice.IntN(3) == 0 {
				Delete(plain, path)
				finder.Delete(path)
			} else if want := Put(plain, path, v); finder.Put(path, v) != want {
				t.Fatalf("seed %d: Put at %s does not report %v", seed, path, want)
			}
			if probe, _ := pick(); !Equal(indexed, plain) || !finder.Find(probe).Equal(ValueAt(plain, probe)) {
				t.Fatalf("seed %d: after a change at %s, got %v and want %v, or %s is not found", seed, path, indexed, plain, probe)
			}
		}
	}
}

func TestSubtreesAgreesWithWithin(t *testing.T) {
	a, b := Applier("a", "v1"), Applier("b", "v1")
	owners := Owners{At("x", "y", "z"): {a}, At("x", "y"): {b}, At("x", "w"): {a}, At("v"): {b}}
	for _, root := range append(owners.Paths(), "", At("x"), At("absent")) {
		if got, want := owners.Subtrees()[root], owners.Within(root); !got.Equal(want) {
			t.Errorf("%s: got %v, want %v", root, got, want)
		}
	}
}

func TestInsertAllAsIn(t *testing.T) {
	for _, c := range []struct{ list, added, model, want string }{
		{"[x, a]", "[b, c]", "[a, b, c]", "[x, a, b, c]"},
		{"[x, c]", "[a, d]", "[a, b, c, gone, d]", "[a, x, c, d]"},
		{"[x]", "[stray]", "[x]", "[stray, x]"},
		{"[x, a]", "[a, b]", "[a, b]", "[a, b, x, a]"},
	} {
		if got := InsertAllAsIn(cell(t, c.list).Entries(), cell(t, c.added).Entries(), cell(t, c.model).Entries()); !Equal(got, cell(t, c.want).Value) {
			t.Errorf("%v: got %v", c, got)
		}
	}
}

func TestPutAndDelete(t *testing.T) {
	const obj = `{list: [{name: a, v: 1}, {name: b}, {name: a}], text: x, none: null}`
	entry := func(name string) Path { return At("list").Entry(`k:{"name":"` + name + `"}`) }
	for _, c := range []struct {
		path        Path
		value, want string
	}{
		{At("none", "a", "b"), "1", `{none: {a: {b: 1}}}`},
		{At("text", "a"), "1", ""},
		{At("text").Entry("v:1"), "1", ""},
		{At("set").Entry("v:1"), "1", `{set: [1]}`},
		{entry("c").Field("v"), "1", ""},
		{entry("c").Field("set").Entry("v:1"), "1", ""},
		{entry("c"), "{name: c}", `{list: [{name: a, v: 1}, {name: b}, {name: a}, {name: c}]}`},
		{entry("a"), "{name: a, v: 2}", `{list: [{name: a, v: 2}, {name: b}, {name: a}]}`},
		{entry("a"), "", `{list: [{name: b}]}`},
		{entry("a").Field("v"), "", `{list: [{name: a}, {name: b}, {name: a}]}`},
		{entry("a").Field("name"), "", `{list: [{v: 1}, {name: b}, {name: a}]}`},
	} {
		got, want := cell(t, obj).Value.(map[string]any), cell(t, obj).Value.(map[string]any)
		maps.Copy(want, cell(t, cmp.Or(c.want, "{}")).Value.(map[string]any))
		if c.value == "" {
			Delete(got, c.path)
		} else if done := Put(got, c.path, cell(t, c.value).Value); done != (c.want != "") {
			t.Errorf("%s: Put reports %t", c.path, done)
		}
		if !Equal(got, want) {
			t.Errorf("%s: got %v, want %v", c.path, got, want)
		}
	}
}
