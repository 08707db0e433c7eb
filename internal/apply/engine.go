// Package apply carries plans out on one object of a cluster. It takes the snapshot, answers the planner's dry runs,
// and writes. Whenever the object turns out to have changed, it reads it and plans again. It never prints.
package apply

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"kpatch.io/kpatch/internal/apply/planner"
	"kpatch.io/kpatch/internal/kube/cluster"
	"kpatch.io/kpatch/internal/kube/object"
	"kpatch.io/kpatch/internal/problem"
)

// Engine plans and writes on one cluster. It keeps no state, so it serves many objects at once.
type Engine struct {
	Client *cluster.Client
	// Secrets learns every Secret's values, and every credential. When it is nil, nothing is masked.
	Secrets *object.Redactor
	// Announce says what the user must know before the next request, in case the process is killed.
	Announce func(ref object.Ref, text string)
	// MayPredict lets a plan do without the dry runs that the user may not make. Such a plan is only to be shown.
	MayPredict bool
}

// Outcome says whether a plan's change reached the object.
type Outcome int

// The outcomes.
const (
	NotWritten Outcome = iota
	// Unconfirmed is a write that was sent, with no answer to say whether it landed.
	Unconfirmed
	Written
)

// Result is the plan for one object, and how far it has got.
type Result struct {
	planner.Plan
	Resource cluster.Resource
	// Latest is the newest version of the object that was seen. After Commit, it is the server's answer.
	Latest  *unstructured.Unstructured
	Outcome Outcome
	// Unchecked is set when the plan rests on a prediction, and not only on the server's dry runs.
	Unchecked bool

	operation  planner.Operation
	state      planState
	companions companions
	// isPutBack is set on the write that takes a failed revert back, which is never taken back itself.
	isPutBack bool
}

// Plan works out, without writing, what an operation does to an object.
func (e Engine) Plan(ctx context.Context, resource cluster.Resource, live *unstructured.Unstructured, operation planner.Operation) *Result {
	resource, live = e.inRecordedVersion(ctx, resource, live, operation)
	s := session{engine: e, Result: Result{Resource: resource, Latest: live, operation: operation}}
	s.converge(ctx, false)
	return &s.Result
}

// PlanRollback works out how to return an object to how it was before a commit.
func (e Engine) PlanRollback(ctx context.Context, committed *Result) *Result {
	fresh, err := e.reread(ctx, committed)
	if err != nil {
		return &Result{Plan: planner.Plan{Snapshot: planner.Snapshot{Ref: committed.Ref}, Err: err}, Resource: committed.Resource}
	}
	rollback := planner.Rollback{Written: committed.Plan, Landed: committed.Outcome == Written}
	if special, isSpecial := committed.operation.(planner.Reverser); isSpecial {
		return e.Plan(ctx, committed.Resource, fresh, special.Reverse(rollback))
	}
	return e.Plan(ctx, committed.Resource, fresh, rollback)
}

// Commit writes a plan. If the object has changed meanwhile, the result has a new plan, which may have errors or nothing to do.
func (e Engine) Commit(ctx context.Context, planned *Result) *Result {
	if planned.Blocked() {
		return planned
	}
	s := session{engine: e, Result: *planned}
	s.Plan = s.Clone()
	s.converge(ctx, true)
	s.Err = classify(s.Err)
	if s.Err != nil && s.Outcome == Unconfirmed {
		s.Err = fmt.Errorf("the write may or may not have landed, and running the command again settles it: %w", s.Err)
	}
	s.warnOfLoneWrites()
	s.tidyCompanions(ctx)
	// A large run keeps the results of all its objects, so what only the write needed is let go.
	s.Write = planner.Write{}
	return &s.Result
}

func (e Engine) reread(ctx context.Context, r *Result) (*unstructured.Unstructured, error) {
	fresh, err := e.Client.Get(ctx, r.Resource, r.Ref.Namespace, r.Ref.Name)
	if apierrors.IsNotFound(err) {
		return nil, problem.New(problem.NotFound, "was deleted after it was read, and kpatch never creates an object")
	}
	return fresh, err
}

// inRecordedVersion reads the object again in the API version that a patch was applied in, since the record's paths are that version's.
// If that version is no longer served, the one in hand has to do.
func (e Engine) inRecordedVersion(ctx context.Context, resource cluster.Resource, live *unstructured.Unstructured, operation planner.Operation) (cluster.Resource, *unstructured.Unstructured) {
	apiVersion, differs := planner.RecordedVersion(live, operation)
	if !differs {
		return resource, live
	}
	version := schema.FromAPIVersionAndKind(apiVersion, resource.Kind).Version
	recorded, err := e.Client.Discovery.Resolve(ctx, schema.GroupVersionKind{Group: resource.Group, Version: version, Kind: resource.Kind})
	if err != nil {
		return resource, live
	}
	converted, err := e.Client.Get(ctx, recorded, live.GetNamespace(), live.GetName())
	if err != nil || converted.GetUID() != live.GetUID() {
		return resource, live
	}
	return recorded, converted
}
