package fields

import "testing"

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
		if got := NewFinder(obj).Find(path); !got.Equal(c.found) || !got.Equal(Read(obj, path, Leaf, nil)) {
			t.Errorf("%s: found %v, want %v", path, got, c.found)
		}
		if got := Given(obj, path); !got.Equal(c.given) {
			t.Errorf("%s: given %v, want %v", path, got, c.given)
		}
	}
}
