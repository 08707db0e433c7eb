// Package predict works out what the API server would store for a write, for a user who may not ask it by a dry run.
// It merges, tracks owners, spells values and fills in defaults as the server does. It knows nothing of admission,
// of the server's validation, or of what the server allocates, such as a node port.
package predict

import (
	"maps"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured/unstructuredscheme"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"sigs.k8s.io/structured-merge-diff/v6/typed"

	"kpatch.io/kpatch/internal/kinds/view"
	"kpatch.io/kpatch/internal/kube/object"
)

// Object is one object as the server has it, with the structure of its kind. An error from its methods means that the server would refuse the write.
type Object struct {
	Live   *unstructured.Unstructured
	Schema typed.ParseableType
}

// Apply returns the object as a forced server-side apply would leave it. It runs the field manager that the server runs.
func (o Object) Apply(config *unstructured.Unstructured, manager string) (*unstructured.Unstructured, error) {
	kind := o.Live.GroupVersionKind()
	fieldManager, err := managedfields.NewDefaultCRDFieldManager(typeConverter{o.Schema}, sameInAllVersions{},
		unstructuredscheme.NewUnstructuredDefaulter(), unstructuredscheme.NewUnstructuredCreator(), kind, kind.GroupVersion(), "", nil)
	if err != nil {
		return nil, err
	}
	merged, err := fieldManager.Apply(o.Live.DeepCopy(), config.DeepCopy(), manager, true)
	if err != nil {
		return nil, err
	}
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(merged)
	if err != nil {
		return nil, err
	}
	return o.store(content)
}

// Update returns the object as it would be stored with other content. Its identity and owners stay, and so does its status unless the content has one.
func (o Object) Update(content map[string]any) (*unstructured.Unstructured, error) {
	updated, metadata := map[string]any{}, map[string]any{}
	for _, key := range []string{"apiVersion", "kind", "status"} {
		if v, found := o.Live.Object[key]; found {
			updated[key] = v
		}
	}
	for key, v := range view.Of(o.Live).Child("metadata") {
		if key == "name" || key == "namespace" || object.IsServerMetadata(key) {
			metadata[key] = v
		}
	}
	maps.Copy(updated, content)
	maps.Copy(metadata, view.Map(content).Child("metadata"))
	updated["metadata"] = metadata
	return o.store(updated)
}

// typeConverter gives the field manager the one schema that it needs.
type typeConverter struct{ schema typed.ParseableType }

func (c typeConverter) ObjectToTyped(obj runtime.Object, options ...typed.ValidationOptions) (*typed.TypedValue, error) {
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(obj)
	if err != nil {
		return nil, err
	}
	return c.schema.FromUnstructured(content, options...)
}

func (typeConverter) TypedToObject(value *typed.TypedValue) (runtime.Object, error) {
	content, _ := value.AsValue().Unstructured().(map[string]any)
	return &unstructured.Unstructured{Object: content}, nil
}

// sameInAllVersions takes a field to have one name in every API version, since only the server can convert an object.
// The field manager calls no other method of a convertor.
type sameInAllVersions struct{ runtime.ObjectConvertor }

func (sameInAllVersions) ConvertToVersion(obj runtime.Object, _ runtime.GroupVersioner) (runtime.Object, error) {
	return obj, nil
}
