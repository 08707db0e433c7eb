package readiness

import (
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"kpatch.io/kpatch/internal/testing/sample"
	"kpatch.io/kpatch/internal/wait/readiness/verdict"
)

func TestDeletionFailsLocallyAsInAWait(t *testing.T) {
	for _, c := range []struct {
		apiVersion string
		local      bool
		want       verdict.State
	}{{"x.io/v1", true, verdict.Failed}, {"x.io/v1", false, verdict.Failed}, {"v1", true, verdict.Failed}} {
		obj := &unstructured.Unstructured{Object: map[string]any{
			"apiVersion": c.apiVersion, "kind": "ConfigMap", "metadata": map[string]any{"deletionTimestamp": "2024-01-01T00:00:00Z"},
		}}
		if v := Judge(verdict.Subject{Object: obj, Local: c.local}, nil); v.State != c.want || v.Message != "is being deleted" {
			t.Errorf("%+v: got %s: %s", c, v.State, v.Message)
		}
	}
}

func TestEarlierTrouble(t *testing.T) {
	for _, c := range []struct {
		kind, before string
		want         bool
	}{
		{"apps/v1 Deployment", "status: {observedGeneration: 2}", true},
		{"apps/v1 Deployment", "status: {observedGeneration: 1}", false},
		{"apps/v1 Deployment", "spec: {replicas: 0}, status: {observedGeneration: 2}", false},
		{"batch/v1 Job", "status: {active: 1}", false},
		{"batch/v1 Job", "status: {conditions: [Failed=True]}", true},
		{"batch/v1 Job", "metadata: {uid: replaced}, status: {conditions: [Failed=True]}", false},
	} {
		if trouble, got := EarlierTrouble(sample.SubjectOf(t, c.kind, "", sample.PatchedFrom(c.before)), nil); got != c.want {
			t.Errorf("%s %s: got %t (%s)", c.kind, c.before, got, trouble)
		}
	}
}

func TestNoEarlierTroubleIsMadeUp(t *testing.T) {
	rolledBack := sample.SubjectOf(t, "apps/v1 Deployment", "", sample.PatchedFrom("status: {observedGeneration: 2}"))
	rolledBack.Undone = rolledBack.Before
	for name, s := range map[string]verdict.Subject{
		"the patch that is rolled back": rolledBack,
		"a resource with no status":     sample.SubjectOf(t, "example.com/v1 Widget", "", sample.PatchedFrom("spec: {size: 1}")),
	} {
		if trouble, found := EarlierTrouble(s, nil); found {
			t.Errorf("%s: got %s", name, trouble)
		}
	}
}
