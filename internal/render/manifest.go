package render

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"kpatch.io/kpatch/internal/kinds"
	"kpatch.io/kpatch/internal/kube/fields"
)

// SchemasAmong returns a function that finds a manifest's schema with no cluster, as Render would in a stream of these objects.
func SchemasAmong(objects []*unstructured.Unstructured) func(*unstructured.Unstructured) (fields.Schema, error) {
	definitions, known := map[schema.GroupKind]*item{}, map[schema.GroupVersionKind]fields.Schema{}
	for _, obj := range objects {
		if defined, defines := kinds.DefinedBy(obj.Object); defines {
			definitions[defined] = &item{Unstructured: obj}
		}
	}
	return func(obj *unstructured.Unstructured) (fields.Schema, error) {
		kind := servedKind(obj)
		if _, isKnown := known[kind]; !isKnown {
			found, err := findSchema(kind, definitions[kind.GroupKind()])
			if err != nil {
				return fields.Schema{}, err
			}
			known[kind] = found.Schema
		}
		return known[kind], nil
	}
}
