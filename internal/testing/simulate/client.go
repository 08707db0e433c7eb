package simulate

import (
	"cmp"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/jsonmergepatch"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
)

// LastApplied is the annotation in which client-side apply keeps what it applied.
const LastApplied = "kubectl.kubernetes.io/last-applied-configuration"

// ClientApplyPatch returns the patch that kubectl's client-side apply of config would send.
// With the Go type of a built-in kind it is a strategic merge patch. With nil it is a merge patch, as for a custom resource.
func ClientApplyPatch(live, config *unstructured.Unstructured, goType any) ([]byte, error) {
	annotated, err := WithLastApplied(config)
	if err != nil {
		return nil, err
	}
	modified, err := annotated.MarshalJSON()
	if err != nil {
		return nil, err
	}
	current, err := live.MarshalJSON()
	if err != nil {
		return nil, err
	}
	original := []byte(cmp.Or(live.GetAnnotations()[LastApplied], "{}"))
	if goType == nil {
		return jsonmergepatch.CreateThreeWayJSONMergePatch(original, modified, current)
	}
	meta, err := strategicpatch.NewPatchMetaFromStruct(goType)
	if err != nil {
		return nil, err
	}
	return strategicpatch.CreateThreeWayMergePatch(original, modified, current, meta, true)
}

// WithLastApplied returns config with a copy of itself in the annotation, as client-side apply sends it.
func WithLastApplied(config *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	annotated := config.DeepCopy()
	// kubectl's copy has a map of annotations even when that is empty, so that it never deletes those of others.
	if annotated.GetAnnotations() == nil {
		annotated.SetAnnotations(map[string]string{})
	}
	text, err := annotated.MarshalJSON()
	if err != nil {
		return nil, err
	}
	return annotated, unstructured.SetNestedField(annotated.Object, string(text), "metadata", "annotations", LastApplied)
}

// ClientApply is kubectl's client-side apply, as for a custom resource. config needs no apiVersion, kind or name.
func (o *Object) ClientApply(manager string, config map[string]any) error {
	patch, err := ClientApplyPatch(o.live, o.identified(config), nil)
	if err != nil {
		return err
	}
	return o.patch(manager, func(live []byte) ([]byte, error) { return jsonpatch.MergePatch(live, patch) })
}
