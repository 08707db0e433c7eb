package fields

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	utiljson "k8s.io/apimachinery/pkg/util/json"
)

func randomValue(r *rand.Rand, depth int) any {
	switch kind := r.IntN(6); {
	case depth == 0 || kind == 0:
		return []any{"a", "b", int64(1), true, nil}[r.IntN(5)]
	case kind == 1:
		var text strings.Builder
		for range r.IntN(6) {
			fmt.Fprintf(&text, "line %d\n", r.IntN(3))
		}
		return text.String()
	case kind == 2:
		return map[string]any{"name": fmt.Sprint(r.IntN(3)), "x": randomValue(r, depth-1)}
	case kind == 3:
		return map[string]any{fmt.Sprint("k", r.IntN(2)): randomValue(r, depth-1)}
	}
	return randomList(r, depth-1)
}

func randomList(r *rand.Rand, depth int) []any {
	list := []any{}
	for range r.IntN(6) {
		list = append(list, randomValue(r, depth))
	}
	return list
}

func TestStoredDeltaGivesTheEarlierValueBack(t *testing.T) {
	for seed := range uint64(5000) {
		r := rand.New(rand.NewPCG(seed, 0))
		before, after := Holding(randomList(r, 3)), Holding(randomList(r, 3))
		var stored Delta
		if err := utiljson.Unmarshal([]byte(JSON(DeltaBetween(before, after))), &stored); err != nil {
			t.Fatal(err)
		}
		if got := stored.Undo(after); !got.Equal(before) {
			t.Fatalf("seed %d: %s with %s undone is %s, want %s", seed, JSON(after.Value), JSON(stored), JSON(got.Value), JSON(before.Value))
		}
	}
}

func TestDeltaFollowsEntriesThatOthersHaveMoved(t *testing.T) {
	parse := func(text string) Cell {
		var v any
		if err := utiljson.Unmarshal([]byte(text), &v); err != nil {
			t.Fatal(err)
		}
		return Holding(v)
	}
	delta := DeltaBetween(parse(`[{"name":"a","on":true},{"id":1,"n":1},"old"]`), parse(`[{"name":"a","on":false},{"id":1,"n":2},"new"]`))
	redone, fits := delta.Redo(parse(`["theirs",{"name":"a","on":false,"also":1},{"id":1,"n":2},"new"]`))
	if got := JSON(delta.Undo(redone).Value); !fits || got != `["theirs",{"also":1,"name":"a","on":true},{"id":1,"n":1},"old"]` {
		t.Errorf("got %s, fits: %t", got, fits)
	}
	if _, fits := delta.Redo(parse(`[{"id":1,"n":2}]`)); fits {
		t.Error("it fits a list that has lost the entry")
	}
}
