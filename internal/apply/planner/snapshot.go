package planner

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/structured-merge-diff/v6/typed"

	"kpatch.io/kpatch/internal/apply/undo"
	"kpatch.io/kpatch/internal/kube/object"
	"kpatch.io/kpatch/internal/patch/manifest"
	"kpatch.io/kpatch/internal/patch/policy"
	"kpatch.io/kpatch/internal/problem"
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

// Snapshot is one read of an object, with its owners and undo records decoded.
type Snapshot struct {
	Ref    object.Ref
	Live   *unstructured.Unstructured
	Before undo.State
	// Unreadable says, by manager, why the values of a record could not be read from its companion.
	Unreadable map[string]error
	// Secrets knows the values to mask. When it is nil, nothing is masked.
	Secrets *object.Redactor
}

// NewSnapshot decodes an object. Records that have a companion come without their values, which the caller fills in.
func NewSnapshot(live *unstructured.Unstructured, secrets *object.Redactor) (Snapshot, error) {
	secrets.Add(policy.Credentials(live.Object)...)
	before, err := undo.Load(live)
	if err != nil {
		err = problem.New(problem.Failed, "%w", err)
	}
	return Snapshot{Ref: object.RefOf(live), Live: live, Before: before, Secrets: secrets}, err
}

// asObject returns a copy of some content, with the object's kind and name.
func (s Snapshot) asObject(content map[string]any) *unstructured.Unstructured {
	obj := &unstructured.Unstructured{Object: runtime.DeepCopyJSON(content)}
	obj.SetAPIVersion(s.Ref.APIVersion)
	obj.SetKind(s.Ref.Kind)
	obj.SetNamespace(s.Ref.Namespace)
	obj.SetName(s.Ref.Name)
	return obj
}

// damage says why a manager's record cannot be read, or is nil.
func (s Snapshot) damage(manager string) error {
	if err := s.Before.Damage(manager); err != nil {
		return problem.New(problem.Failed, "%w", err)
	}
	return nil
}

// contentDryRun lets package undo ask what the server fills in.
func contentDryRun(server Server) undo.DryRun {
	return func(content map[string]any) (map[string]any, error) {
		stored, err := server.DryRunContent(content)
		if err != nil {
			return nil, err
		}
		return undo.ContentOf(stored), nil
	}
}
