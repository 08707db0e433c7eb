package kinds

import (
	"testing"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"
)

func TestSuccessorsExist(t *testing.T) {
	for _, removal := range removals {
		for _, kind := range removal.kinds {
			// client-go has no types for these two.
			if removal.successor == "" || kind == "APIService" || kind == "CustomResourceDefinition" {
				continue
			}
			_, removed := Removed(removal.successor, kind)
			if removed || !scheme.Scheme.Recognizes(schema.FromAPIVersionAndKind(removal.successor, kind)) {
				t.Errorf("%s %s is not a current kind", removal.successor, kind)
			}
		}
	}
}

func TestRemovalGoesByKindAndVersion(t *testing.T) {
	if removal, _ := Removed("storage.k8s.io/v1beta1", "StorageClass"); removal != (Removal{Successor: "storage.k8s.io/v1"}) {
		t.Errorf("got %+v", removal)
	}
	if _, removed := Removed("storage.k8s.io/v1beta1", "VolumeAttributesClass"); removed {
		t.Error("a kind that came to the version later counts as removed")
	}
}
