package kinds

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"kpatch.io/kpatch/internal/kinds/view"
)

// IsJob reports whether a kind is the one that --replace-unready replaces.
func IsJob(kind schema.GroupKind) bool { return kind == schema.GroupKind{Group: "batch", Kind: "Job"} }

// Replacement returns a Job that can be created in place of the old one, with the given content.
func Replacement(old *unstructured.Unstructured, content map[string]any) *unstructured.Unstructured {
	job := &unstructured.Unstructured{Object: runtime.DeepCopyJSON(content)}
	job.SetGroupVersionKind(old.GroupVersionKind())
	job.SetNamespace(old.GetNamespace())
	job.SetName(old.GetName())
	if view.Of(job).Flag("spec", "manualSelector") {
		return job
	}
	// The server derives these from the new uid.
	unstructured.RemoveNestedField(job.Object, "spec", "selector")
	for _, label := range []string{"controller-uid", "batch.kubernetes.io/controller-uid"} {
		unstructured.RemoveNestedField(job.Object, "metadata", "labels", label)
		unstructured.RemoveNestedField(job.Object, "spec", "template", "metadata", "labels", label)
	}
	return job
}
