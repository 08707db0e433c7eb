package simulate

import (
	"encoding/json"
	"maps"
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"k8s.io/apimachinery/pkg/util/managedfields/managedfieldstest"
	"k8s.io/kube-openapi/pkg/validation/spec"
	"sigs.k8s.io/structured-merge-diff/v6/typed"
	"sigs.k8s.io/yaml"
)

// Kind is a kind with its schema.
type Kind struct {
	schema.GroupVersionKind
	Schema typed.ParseableType

	openAPI      *spec.Schema
	fieldManager *managedfields.FieldManager
}

// Widget has one field of each sort that the server merges differently. Its spec holds:
//
//	replicas, image   scalars
//	data              a map of strings
//	selector          an atomic map
//	args, rules       atomic lists: of strings, and of any maps
//	finalizers        a set of strings
//	containers        a list keyed by name, with image, args, and env, which is keyed by name and has a value
//	probe             a struct with port and period
//	free              anything
func Widget() *Kind { return widget() }

var widget = sync.OnceValue(func() *Kind {
	return WidgetCalled(schema.GroupVersionKind{Group: "simulate.test", Version: "v1", Kind: "Widget"})
})

// WidgetCalled returns a kind with the schema of Widget, and another name.
func WidgetCalled(name schema.GroupVersionKind) *Kind {
	return NewKind(name, `
spec:
  type: object
  properties:
    replicas: {type: integer}
    image: {type: string}
    data: {type: object, additionalProperties: {type: string}}
    selector: {type: object, additionalProperties: {type: string}, x-kubernetes-map-type: atomic}
    args: {type: array, items: {type: string}}
    rules: {type: array, items: {type: object, x-kubernetes-preserve-unknown-fields: true}}
    finalizers: {type: array, items: {type: string}, x-kubernetes-list-type: set}
    probe: {type: object, properties: {port: {type: integer}, period: {type: integer}}}
    free: {type: object, x-kubernetes-preserve-unknown-fields: true}
    containers:
      type: array
      x-kubernetes-list-type: map
      x-kubernetes-list-map-keys: [name]
      items:
        type: object
        properties:
          name: {type: string}
          image: {type: string}
          args: {type: array, items: {type: string}}
          env:
            type: array
            x-kubernetes-list-type: map
            x-kubernetes-list-map-keys: [name]
            items: {type: object, properties: {name: {type: string}, value: {type: string}}}
`)
}

const commonProperties = `
apiVersion: {type: string}
kind: {type: string}
status: {type: object, x-kubernetes-preserve-unknown-fields: true}
metadata:
  type: object
  x-kubernetes-preserve-unknown-fields: true
  properties:
    name: {type: string}
    labels: {type: object, additionalProperties: {type: string}}
    annotations: {type: object, additionalProperties: {type: string}}
    finalizers: {type: array, items: {type: string}, x-kubernetes-list-type: set}
`

// NewKind makes a kind from the OpenAPI schemas of its top-level fields, in YAML. It panics if they are not valid.
func NewKind(name schema.GroupVersionKind, properties string) *Kind {
	root := &spec.Schema{}
	must(json.Unmarshal(valueOf(json.Marshal(map[string]any{
		"type": "object", "properties": Parse(commonProperties + properties),
		"x-kubernetes-group-version-kind": []any{map[string]any{"group": name.Group, "version": name.Version, "kind": name.Kind}},
	})), root))
	converter := valueOf(managedfields.NewTypeConverter(map[string]*spec.Schema{name.Kind: root}, false))
	empty := &unstructured.Unstructured{}
	empty.SetGroupVersionKind(name)
	typedEmpty := valueOf(converter.ObjectToTyped(empty))
	return &Kind{
		GroupVersionKind: name, Schema: typed.ParseableType{Schema: typedEmpty.Schema(), TypeRef: typedEmpty.TypeRef()},
		openAPI: root, fieldManager: managedfieldstest.NewFakeFieldManager(converter, name),
	}
}

var jsonOfYAML sync.Map

// Parse decodes a test's YAML, with whole numbers as an object has them. It panics if that is not valid.
func Parse(text string) map[string]any {
	var content map[string]any
	// Long runs of histories parse the same few texts over and over.
	converted, known := jsonOfYAML.Load(text)
	if !known {
		converted = valueOf(yaml.YAMLToJSON([]byte(text)))
		jsonOfYAML.Store(text, converted)
	}
	encoded, _ := converted.([]byte)
	must(utiljson.Unmarshal(encoded, &content))
	return content
}

// dropNulls removes the nulls that pruning leaves behind, as the server does.
func dropNulls(v any) {
	switch v := v.(type) {
	case map[string]any:
		maps.DeleteFunc(v, func(_ string, below any) bool { dropNulls(below); return below == nil })
	case []any:
		for _, entry := range v {
			dropNulls(entry)
		}
	}
}

func valueOf[T any](v T, err error) T {
	must(err)
	return v
}

func must(err error) {
	if err != nil {
		panic(err)
	}
}
