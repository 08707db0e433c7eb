package kinds

import (
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

func TestDeletionFailsAllButALocalCustomResource(t *testing.T) {
	for _, c := range []struct {
		apiVersion string
		local      bool
		want       State
	}{{"x.io/v1", true, Progressing}, {"x.io/v1", false, Failed}, {"v1", true, Failed}} {
		obj := &unstructured.Unstructured{Object: map[string]any{
			"apiVersion": c.apiVersion, "kind": "ConfigMap", "metadata": map[string]any{"deletionTimestamp": "2024-01-01T00:00:00Z"},
		}}
		if v := Judge(Subject{Object: obj, Local: c.local}, nil); v.State != c.want || v.Message != "is being deleted" {
			t.Errorf("%+v: got %s: %s", c, v.State, v.Message)
		}
	}
}
