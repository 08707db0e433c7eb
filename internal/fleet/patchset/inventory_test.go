package patchset

import (
	"fmt"
	"maps"
	"os"
	"strings"
	"testing"
	"time"

	"kpatch.io/kpatch/internal/kube/object"
)

var noon = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)

func deployment(name string) object.Ref {
	return object.Ref{APIVersion: "apps/v1", Kind: "Deployment", Namespace: "shop", Name: name}
}

func TestStoredInventoryIsReadAndWrittenAlike(t *testing.T) {
	stored, err := os.ReadFile("../../../testdata/golden/inventory-v1.json")
	if err != nil {
		t.Fatal(err)
	}
	node := object.Ref{APIVersion: "v1", Kind: "Node", Name: "gpu-1"}
	want := inventory{keyOf(node): {ref: node}, keyOf(deployment("api")): {ref: deployment("api")}, keyOf(deployment("web")): {ref: deployment("web")}}
	want.claim([]object.Ref{deployment("new")}, noon)
	if got, err := decode(string(stored)); err != nil || !maps.Equal(got, want) {
		t.Errorf("read %v, %v", got, err)
	}
	if got := want.encode(); got != strings.TrimSpace(string(stored)) {
		t.Errorf("wrote %s", got)
	}
}

func TestBadInventories(t *testing.T) {
	for text, want := range map[string]string{
		``:                             "is damaged",
		`{"objects": []}`:              "is damaged",
		`{"version": 2, "objects": 7}`: "use a newer kpatch",
		`{"version": 1, "objects": [{"apiVersion": "v1", "kind": "Pod", "names": ["a/log"]}]}`:                "cannot be an object",
		`{"version": 1, "objects": [{"apiVersion": "v1", "kind": "Pod", "namespace": "..", "names": ["a"]}]}`: "cannot be an object",
		`{"version": 1, "objects": [{"kind": "Pod", "names": ["a"]}]}`:                                        "cannot be an object",
	} {
		if _, err := decode(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}

func TestClaimHoldsForOthersUntilItExpires(t *testing.T) {
	inv, web, later := inventory{}, deployment("web"), noon.Add(time.Minute)
	inv.claim([]object.Ref{web}, noon)
	inv.claim([]object.Ref{web}, later)
	switch l := inv[keyOf(web)]; {
	case l.isClaimed(noon, later):
		t.Error("the first run cannot call off its own claim")
	case !l.isClaimed(later, later):
		t.Error("the second run can call off the claim of the first")
	case l.isClaimed(later, noon.Add(claimTime)):
		t.Error("the claim never expires")
	}
}

func TestFifteenThousandLongNamesFit(t *testing.T) {
	inv := inventory{}
	for i := range 15_000 {
		inv.claim([]object.Ref{deployment(fmt.Sprintf("%063d", i))}, noon)
	}
	if size := len(inv.encode()); size > maxSize {
		t.Errorf("they take %d bytes", size)
	}
}
