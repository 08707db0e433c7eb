// Package object names Kubernetes objects and keeps Secret values out of text.
package object

import (
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Ref names one object.
type Ref struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Namespace  string `json:"namespace,omitempty"`
	Name       string `json:"name"`
}

// RefOf returns the reference to an object.
func RefOf(obj *unstructured.Unstructured) Ref {
	return Ref{APIVersion: obj.GetAPIVersion(), Kind: obj.GetKind(), Namespace: obj.GetNamespace(), Name: obj.GetName()}
}

// GroupKind returns the kind without its version.
func (r Ref) GroupKind() schema.GroupKind {
	return schema.FromAPIVersionAndKind(r.APIVersion, r.Kind).GroupKind()
}

// IsSecret reports whether the object is a core Secret.
func (r Ref) IsSecret() bool { return r.GroupKind() == schema.GroupKind{Kind: "Secret"} }

// String spells the reference as kubectl does: deployment.apps/web.
func (r Ref) String() string {
	kind := strings.ToLower(r.GroupKind().String())
	if r.Name == "" {
		return kind
	}
	return kind + "/" + r.Name
}
