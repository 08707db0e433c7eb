package pin

import (
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"kpatch.io/kpatch/internal/apply/marks"
	"kpatch.io/kpatch/internal/apply/undo"
	"kpatch.io/kpatch/internal/kube/object"
	"kpatch.io/kpatch/internal/patch/policy"
)

func golden(t *testing.T, name string) *unstructured.Unstructured {
	t.Helper()
	obj := &unstructured.Unstructured{}
	text, err := os.ReadFile("../../../testdata/golden/pin/" + name)
	if err == nil {
		err = yaml.Unmarshal(text, obj)
	}
	if err != nil {
		t.Fatal(err)
	}
	return obj
}

func TestStoredRestartAndVersionsOfAPinAreRead(t *testing.T) {
	record, err := recordIn(golden(t, "policy-edited.json"))
	if err != nil {
		t.Fatal(err)
	}
	if !record.Restart.Readers || record.Previous == nil || !strings.Contains(string(record.Previous.Text), "first") {
		t.Errorf("got %+v", record)
	}
}

// A real server has stored these, for the patch.yaml beside them. The policy is there without its CEL, which kpatch never reads.
func TestStoredPinIsReadWhole(t *testing.T) {
	stored, storedPolicy := golden(t, "stored.yaml"), golden(t, "policy.json")
	record, err := recordIn(storedPolicy)
	if err != nil {
		t.Fatal(err)
	}
	kinds := kindsIn("v1beta1")
	if diff := cmp.Diff(storedPolicy.Object["metadata"], kinds.objectOf(kinds.policy, record, &policy.Program{}).Object["metadata"]); diff != "" {
		t.Errorf("the policy would be written otherwise:\n%s", diff)
	}

	// The policy compares a mark as text.
	if got := stored.GetAnnotations()[record.Mark.Key()]; got != record.Mark.Text() {
		t.Errorf("the object has the mark %s, and the policy %s", got, record.Mark.Text())
	}
	pins, carried := &Pins{policies: []*Policy{{Record: record, exists: true}}}, marks.PinsOn(stored)
	if len(carried) != 1 || pins.behind(carried[0], object.RefOf(stored)) == nil || !isPolicyName(record.Mark.Policy) {
		t.Fatalf("the marks %v do not lead to the policy", carried)
	}

	state, err := undo.Load(stored)
	if err != nil {
		t.Fatal(err)
	}
	if standing := standingIn(state.Content, carried[0]); standing.State != Holds {
		t.Errorf("the pin does not hold: %s", standing.Detail)
	}
	if state, err = lifted(state, carried[0]); err != nil {
		t.Fatal(err)
	}
	original := golden(t, "original.yaml")
	if diff := cmp.Diff(original.Object["template"], state.Content["template"]); diff != "" {
		t.Errorf("the memory restores something else:\n%s", diff)
	}
}
