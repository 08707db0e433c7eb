package planner

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/structured-merge-diff/v6/typed"

	"kpatch.io/kpatch/internal/patch/manifest"
)

// Server answers the planner's questions about the object of one snapshot, and changes nothing.
// When it refuses some content, its error comes from Refused.
type Server interface {
	// Schema returns the structure of the object's kind.
	Schema() (typed.ParseableType, error)
	// DryRunApply returns the object as a forced server-side apply would leave it.
	DryRunApply(config *unstructured.Unstructured, manager string) (*unstructured.Unstructured, error)
	// DryRunContent returns the object as it would be stored with this content.
	DryRunContent(content map[string]any) (*unstructured.Unstructured, error)
	// DryRunCreate validates an object that is to take the place of the snapshot's.
	DryRunCreate(replacement *unstructured.Unstructured) error
	// DryRunDelete makes sure that the object may be deleted.
	DryRunDelete() error
	// ReplicasPath returns the field that the kind's scale subresource stands for, or nil if it has none.
	ReplicasPath() ([]string, error)
	// Subresource returns the object as status or scale shows it, and a Server whose schema and dry runs are that subresource's.
	Subresource(name manifest.Subresource) (*unstructured.Unstructured, Server, error)
}
