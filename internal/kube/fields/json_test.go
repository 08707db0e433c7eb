package fields

import (
	"encoding/json"
	"math/rand/v2"
	"testing"
)

func randomJSON(random *rand.Rand, depth int) any {
	text := func() string { return "a" + string(rune(random.IntN(1<<(1+random.IntN(14))))) }
	switch choice := random.IntN(4); {
	case choice == 0 && depth > 0:
		content := map[string]any{}
		for range random.IntN(12) {
			content[text()] = randomJSON(random, depth-1)
		}
		return content
	case choice == 1 && depth > 0:
		list := []any{}
		for range random.IntN(4) {
			list = append(list, randomJSON(random, depth-1))
		}
		return list
	}
	scalars := []any{text(), text(), random.Int64() - 1<<62, random.NormFloat64() * 1e21, true, nil, "\xff\u2028", map[string]any(nil), []any(nil)}
	return scalars[random.IntN(len(scalars))]
}

func TestJSONAgreesWithTheLibrary(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 5000 {
		v := randomJSON(random, 3)
		if want, _ := json.Marshal(v); JSON(v) != string(want) {
			t.Fatalf("got %s, want %s", JSON(v), want)
		}
	}
}

func TestIdentityIsTheJSONOfTheKeys(t *testing.T) {
	entry := map[string]any{"port": int64(80), "name": "<a>", "unset": nil, "ref": map[string]any{"kind": "Pod"}}
	for want, keys := range map[string][]string{
		`{"name":"\u003ca\u003e","port":80}`: {"port", "name", "port", "unset"},
		`{"ref.kind":"Pod"}`:                 {"ref.kind"},
		JSON(entry):                          {"absent"},
	} {
		if got := Identity(entry, keys); got != want {
			t.Errorf("by %q: got %s, want %s", keys, got, want)
		}
	}
}
