package kinds

import (
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/kube-openapi/pkg/validation/spec"

	"kpatch.io/kpatch/internal/kinds/view"
)

// DefinedBy returns the kind that an object defines, if it is a CustomResourceDefinition.
func DefinedBy(obj view.Map) (schema.GroupKind, bool) {
	if obj.Text("kind") != "CustomResourceDefinition" || obj.Text("apiVersion") != "apiextensions.k8s.io/v1" {
		return schema.GroupKind{}, false
	}
	return schema.GroupKind{Group: obj.Text("spec", "group"), Kind: obj.Text("spec", "names", "kind")}, true
}

// WalkSchema lets visit change an OpenAPI schema, and then each one that stands inside it.
func WalkSchema(s *spec.Schema, visit func(*spec.Schema)) {
	visit(s)
	for name, property := range s.Properties {
		WalkSchema(&property, visit)
		s.Properties[name] = property
	}
	if s.Items != nil && s.Items.Schema != nil {
		WalkSchema(s.Items.Schema, visit)
	}
	if s.AdditionalProperties != nil && s.AdditionalProperties.Schema != nil {
		WalkSchema(s.AdditionalProperties.Schema, visit)
	}
}

// NarrowIntOrString gives a type to a field that holds a number or a string. With none, it would pass for a free-form one.
func NarrowIntOrString(s *spec.Schema) {
	const format = "int-or-string"
	if isEither, _ := s.Extensions.GetBool("x-kubernetes-" + format); isEither || s.Format == format {
		s.Type, s.Format = spec.StringOrArray{"string"}, format
	}
}
