package fields

import (
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

func TestOwnersInAgreesWithTheLibrary(t *testing.T) {
	obj := &unstructured.Unstructured{}
	err := obj.UnmarshalJSON([]byte(`{"kind": "Pod", "metadata": {"managedFields": [
 {"manager": "helm", "operation": "Apply", "apiVersion": "v1", "time": "2026-01-02T03:04:05Z", "fieldsV1": {
  "f:metadata": {"f:finalizers": {".": {}, "v:\"a<b\"": {}}, "f:labels": {"f:a.b/c": {}, "f:.": {}}},
  "f:spec": {"f:ports": {"k:{\"protocol\": \"TCP\", \"port\": 80}": {".": {}, "f:port": {}}, "k:{\"port\":81}": {"f:name": {}}}, "x:later": {}}}},
 {"manager": "kubelet", "operation": "Update", "apiVersion": "v1", "subresource": "status", "fieldsV1": {"f:metadata": {"f:labels": {"f:a.b/c": {}}}}},
 {"manager": "empty", "operation": "Update"}]}}`))
	if err != nil {
		t.Fatal(err)
	}
	entries := obj.GetManagedFields()
	want, err := ReadOwners(entries)
	if err != nil || len(want) != 7 {
		t.Fatalf("the library reads %v, %v", want, err)
	}
	if got, err := OwnersIn(obj); err != nil || !Equal(got, want) {
		t.Errorf("got %v, %v, want %v", got, err, want)
	}
	for i, writer := range Writers(obj) {
		if OwnerOf(writer) != OwnerOf(entries[i]) || !writer.Time.Equal(entries[i].Time) {
			t.Errorf("got the writer %v, want %v", writer, entries[i])
		}
	}
}
