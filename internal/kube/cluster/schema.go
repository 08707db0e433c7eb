package cluster

import (
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"k8s.io/kube-openapi/pkg/validation/spec"
	"sigs.k8s.io/structured-merge-diff/v6/typed"

	"kpatch.io/kpatch/internal/kinds"
)

// A new CRD is served a moment before its schema is published.
const schemaAttempts = 7

var schemaReference = regexp.MustCompile(`"#/components/schemas/([^"]+)"`)

// Schema returns the structure of a kind, from the server's OpenAPI v3 document for its API group.
func (d *Discovery) Schema(ctx context.Context, r Resource) (typed.ParseableType, error) {
	return d.schemas.Get(r, func() (typed.ParseableType, error) {
		for attempt := range Attempts(ctx, 0) {
			var document struct {
				Components struct {
					Schemas map[string]json.RawMessage `json:"schemas"`
				} `json:"components"`
			}
			err := d.server.getJSON(ctx, &document, "/openapi/v3", groupVersionPath(r.GroupVersion()))
			if err != nil && !apierrors.IsNotFound(err) {
				return typed.ParseableType{}, fmt.Errorf("read the schema of %s: %w", r.Name(), err)
			}
			if root := rootSchema(document.Components.Schemas, r); root != "" {
				return convertSchema(document.Components.Schemas, root, r)
			}
			if attempt == schemaAttempts {
				break
			}
		}
		return typed.ParseableType{}, fmt.Errorf("the cluster publishes no OpenAPI v3 schema for %s", r.Name())
	})
}

func rootSchema(schemas map[string]json.RawMessage, r Resource) string {
	wanted := metav1.GroupVersionKind{Group: r.Group, Version: r.Version, Kind: r.Kind}
	for name, raw := range schemas {
		var header struct {
			Kinds []metav1.GroupVersionKind `json:"x-kubernetes-group-version-kind"`
		}
		if json.Unmarshal(raw, &header) == nil && slices.Contains(header.Kinds, wanted) {
			return name
		}
	}
	return ""
}

// convertSchema decodes only what the kind refers to: the core group's document has megabytes.
func convertSchema(schemas map[string]json.RawMessage, root string, r Resource) (typed.ParseableType, error) {
	reachable := map[string]*spec.Schema{}
	for queue := []string{root}; len(queue) > 0; queue = queue[1:] {
		name := queue[0]
		if reachable[name] != nil || schemas[name] == nil {
			continue
		}
		reachable[name] = &spec.Schema{}
		if err := json.Unmarshal(schemas[name], reachable[name]); err != nil {
			return typed.ParseableType{}, fmt.Errorf("read the schema of %s: %w", r.Name(), err)
		}
		kinds.WalkSchema(reachable[name], kinds.NarrowIntOrString)
		for _, match := range schemaReference.FindAllSubmatch(schemas[name], -1) {
			queue = append(queue, string(match[1]))
		}
	}
	converter, err := managedfields.NewTypeConverter(reachable, false)
	if err != nil {
		return typed.ParseableType{}, fmt.Errorf("convert the schema of %s: %w", r.Name(), err)
	}
	empty, err := converter.ObjectToTyped(&unstructured.Unstructured{Object: map[string]any{"apiVersion": r.APIVersion(), "kind": r.Kind}})
	if err != nil {
		return typed.ParseableType{}, fmt.Errorf("convert the schema of %s: %w", r.Name(), err)
	}
	return typed.ParseableType{Schema: empty.Schema(), TypeRef: empty.TypeRef()}, nil
}
