package render

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/applyconfigurations"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/kube-openapi/pkg/schemaconv"
	"k8s.io/kube-openapi/pkg/validation/spec"
	mergeschema "sigs.k8s.io/structured-merge-diff/v6/schema"
	"sigs.k8s.io/structured-merge-diff/v6/typed"

	"kpatch.io/kpatch/internal/kinds"
	"kpatch.io/kpatch/internal/kinds/view"
	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/problem"
)

const objectMeta = "#/definitions/io.k8s.apimachinery.pkg.apis.meta.v1.ObjectMeta"

// kindSchema is the structure of one kind.
type kindSchema struct {
	fields.Schema
	// guessed is set when neither client-go nor the stream knows the kind. Its maps then merge, and each of its lists is atomic.
	guessed bool
	// replicasPath is the field behind the scale subresource, or nil.
	replicasPath []string
}

// schemas has a function for each kind of a stream, which finds its schema on the first call.
type schemas map[schema.GroupVersionKind]func() (kindSchema, error)

func schemasOf(s *Stream) schemas {
	all, definitions := schemas{}, map[schema.GroupKind]*item{}
	for _, d := range s.documents {
		for _, obj := range d.objects {
			if defined, defines := kinds.DefinedBy(obj.Object); defines {
				definitions[defined] = obj
			}
			if kind := servedKind(obj.Unstructured); all[kind] == nil {
				all[kind] = sync.OnceValues(func() (kindSchema, error) { return findSchema(kind, definitions[kind.GroupKind()]) })
			}
		}
	}
	return all
}

// servedKind follows a removed API version to its successor where the fields are the same, as reading a patch does.
func servedKind(obj *unstructured.Unstructured) schema.GroupVersionKind {
	if removal, removed := kinds.Removed(obj.GetAPIVersion(), obj.GetKind()); removed && removal.Change == "" {
		return schema.FromAPIVersionAndKind(removal.Successor, obj.GetKind())
	}
	return obj.GroupVersionKind()
}

// findSchema takes the kind's CRD, or nil.
func findSchema(kind schema.GroupVersionKind, definition *item) (kindSchema, error) {
	found := kindSchema{}
	found.KeysOf = func(path fields.Path) []string { return kinds.EntryKeys(kind.GroupKind(), path.String()) }
	if kinds.HasScale(kind.GroupKind()) {
		found.replicasPath = []string{"spec", "replicas"}
	}
	var err error
	if found.ParseableType, err = builtinSchema(kind); err == nil {
		return found, nil
	}
	version := versionOf(definition, kind.Version)
	if path := version.Text("subresources", "scale", "specReplicasPath"); path != "" {
		found.replicasPath = strings.Split(strings.TrimPrefix(path, "."), ".")
	}
	openAPI := version.Child("schema", "openAPIV3Schema")
	if openAPI == nil {
		openAPI, found.guessed = view.Map{"type": "object", "x-kubernetes-preserve-unknown-fields": true}, true
	}
	if found.ParseableType, err = customSchema(openAPI); err != nil && definition != nil {
		err = problem.At(definition.at, problem.Invalid, "the schema in this CRD cannot be read: %w; mend the CRD", err)
	}
	return found, err
}

// loadBuiltinSchemas takes longer than a small stream does, so it is started while that is still being read.
func loadBuiltinSchemas() { _, _ = builtinSchema(configMapKind) }

var configMapKind = schema.GroupVersionKind{Version: "v1", Kind: "ConfigMap"}

// builtinSchema has client-go parse its schemas on the first call, so no other command pays for them.
func builtinSchema(kind schema.GroupVersionKind) (typed.ParseableType, error) {
	empty := &unstructured.Unstructured{}
	empty.SetGroupVersionKind(kind)
	value, err := applyconfigurations.NewTypeConverter(scheme.Scheme).ObjectToTyped(empty)
	if err != nil {
		return typed.ParseableType{}, fmt.Errorf("find the schema of %s: %w", kind.Kind, err)
	}
	return typed.ParseableType{Schema: value.Schema(), TypeRef: value.TypeRef()}, nil
}

func versionOf(definition *item, version string) view.Map {
	if definition == nil {
		return nil
	}
	for _, entry := range view.Map(definition.Object).Children("spec", "versions") {
		if entry.Text("name") == version {
			return entry
		}
	}
	return nil
}

// customSchema converts the schema of a CRD as the server does before it merges.
func customSchema(openAPI view.Map) (typed.ParseableType, error) {
	var root spec.Schema
	if err := json.Unmarshal([]byte(fields.JSON(map[string]any(openAPI))), &root); err != nil {
		return typed.ParseableType{}, err
	}
	root.AddExtension("x-kubernetes-embedded-resource", true)
	kinds.WalkSchema(&root, addObjectFields)
	kinds.WalkSchema(&root, kinds.NarrowIntOrString)
	const name = "root"
	converted, err := schemaconv.ToSchemaFromOpenAPI(map[string]*spec.Schema{name: &root}, false)
	if err != nil {
		return typed.ParseableType{}, err
	}
	// The built-in types give metadata its structure.
	builtin, err := builtinSchema(configMapKind)
	if err != nil {
		return typed.ParseableType{}, err
	}
	all := &mergeschema.Schema{Types: slices.Concat(builtin.Schema.Types, converted.Types)}
	return typed.ParseableType{Schema: all, TypeRef: mergeschema.TypeRef{NamedType: new(name)}}, nil
}

// addObjectFields declares apiVersion, kind and metadata if a schema stands for a whole object.
func addObjectFields(s *spec.Schema) {
	if isObject, _ := s.Extensions.GetBool("x-kubernetes-embedded-resource"); isObject {
		s.SetProperty("apiVersion", *spec.StringProperty())
		s.SetProperty("kind", *spec.StringProperty())
		s.SetProperty("metadata", *spec.RefSchema(objectMeta))
	}
}
