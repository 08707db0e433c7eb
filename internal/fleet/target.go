package fleet

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"kpatch.io/kpatch/internal/apply"
	"kpatch.io/kpatch/internal/kube/cluster"
	"kpatch.io/kpatch/internal/kube/object"
	"kpatch.io/kpatch/internal/problem"
	"kpatch.io/kpatch/internal/wait"
)

// A target is one object, and all that the run does to it.
type target struct {
	cluster  *Cluster
	resource cluster.Resource
	ref      object.Ref
	// live is nil for an object that was not read: under a client dry run, or while its creation or deletion is awaited.
	live    *unstructured.Unstructured
	entries []*entry

	// selection is set in a plain wait, for an object that a selector found.
	selection *wait.Selection

	plan *apply.Result
	// writeBegan is zero until the plan is sent.
	writeBegan time.Time
	// batch is the target's turn within its stage, from 1. It is 0 in a run with neither --batch nor --contexts.
	batch int
	// duplicate is nil unless an earlier context seems to lead to this very object.
	duplicate *duplicate
	// staleReaders are the running workloads that read a key which the run has changed, and that it does not roll.
	staleReaders []string
	// terms are those of the target's wait, and waited is nil until that has ended.
	terms  wait.Target
	waited *wait.Result
	// rollback is the same object on its way back, with a plan and a wait of its own.
	rollback *target
	// undone is set on a target that is on its way back.
	undone *wait.UndoneWrite
}

// targetKey leaves the API version out, since an object is the same in all of them.
type targetKey struct {
	schema.GroupKind
	namespace, name string
}

func keyOf(ref object.Ref) targetKey { return targetKey{ref.GroupKind(), ref.Namespace, ref.Name} }

// blocked reports whether the target's plan or wait has an error that stops the run.
func (t *target) blocked() bool {
	return t.plan != nil && t.plan.Blocked() && !t.vanished() || t.waited != nil && t.waited.Err != nil && !t.waited.Left
}

// vanished reports whether the object was deleted between its read and its write, and all its patches allow for that.
func (t *target) vanished() bool {
	return t.plan.Outcome == apply.NotWritten && problem.ClassOf(t.plan.Err) == problem.NotFound &&
		!slices.ContainsFunc(t.entries, func(e *entry) bool { return !e.optional })
}

// mainEntry returns the entry whose result tells of the target's wait and rollback. That is the first one with a step,
// since an entry that stands for the members of a set has no result if it finds none.
func (t *target) mainEntry() *entry {
	for _, e := range t.entries {
		if t.plan == nil || len(e.steps()) > 0 {
			return e
		}
	}
	return t.entries[0]
}
