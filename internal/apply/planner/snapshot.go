package planner

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"kpatch.io/kpatch/internal/apply/undo"
	"kpatch.io/kpatch/internal/kube/object"
	"kpatch.io/kpatch/internal/problem"
)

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
	before, err := undo.Load(live)
	if err != nil {
		err = problem.New(problem.Failed, "%w", err)
	}
	return Snapshot{Ref: object.RefOf(live), Live: live, Before: before, Secrets: secrets}, err
}

// damage says why a manager's record cannot be read, or is nil.
func (s Snapshot) damage(manager string) error {
	if err := s.Before.Damage(manager); err != nil {
		return problem.New(problem.Failed, "%w", err)
	}
	return nil
}
