package pin

import (
	"context"
	"encoding/json"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"kpatch.io/kpatch/internal/apply/marks"
	"kpatch.io/kpatch/internal/kube/cluster"
	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/kube/object"
	"kpatch.io/kpatch/internal/patch/policy"
	"kpatch.io/kpatch/internal/problem"
)

// A store reads and writes the policies of one cluster.
type store struct {
	client *cluster.Client
	// policyKinds is zero for a cluster that does not serve them.
	policyKinds
}

func (s store) isServed() bool { return s.policy.Kind != "" }

// list finds the API version too. That takes no discovery, since a cluster answers "not found" for one that it lacks.
func (s *store) list(ctx context.Context) ([]*Policy, error) {
	ours := metav1.ListOptions{LabelSelector: policyLabel}
	for _, version := range []string{"v1", "v1beta1"} {
		kinds := kindsIn(version)
		stored, err := s.client.List(ctx, kinds.policy, "", ours)
		if apierrors.IsNotFound(err) {
			continue
		}
		s.policyKinds = kinds
		if err != nil || len(stored.Items) == 0 {
			return nil, err
		}
		bindings, err := s.client.List(ctx, kinds.binding, "", ours)
		var policies []*Policy
		for _, obj := range stored.Items {
			if record, err := recordIn(obj); err == nil {
				isBound := slices.ContainsFunc(bindings.Items, func(binding *unstructured.Unstructured) bool { return binding.GetName() == obj.GetName() })
				policies = append(policies, &Policy{Record: record, exists: true, isBound: isBound})
			}
		}
		return policies, err
	}
	return nil, nil
}

func recordIn(stored *unstructured.Unstructured) (Record, error) {
	var r Record
	if err := json.Unmarshal([]byte(stored.GetAnnotations()[recordKey]), &r); err != nil || r.Version != recordFormat || r.Mark.Policy != stored.GetName() {
		return r, problem.New(problem.Failed, "the annotation %s of the policy %s is damaged, or from a later kpatch; upgrade, or delete the policy and its binding", recordKey, stored.GetName())
	}
	return r, nil
}

// create makes those of a policy's objects that the cluster lacks.
func (s store) create(ctx context.Context, r Record, compiled *policy.Program, dryRun bool) error {
	r.Revision = newRevision()
	for _, resource := range s.inOrder() {
		_, err := s.client.Create(ctx, resource, s.objectOf(resource, r, compiled), cluster.WriteOptions{Manager: policyManager, DryRun: dryRun})
		if err != nil && !apierrors.IsAlreadyExists(err) {
			return err
		}
	}
	return nil
}

// delete stops at the first error, so that the policy with its record is the last to go.
// The name may come from a mark, which anybody who can edit an object can write. So only what has kpatch's label goes.
func (s store) delete(ctx context.Context, name string) error {
	for _, resource := range slices.Backward(s.inOrder()) {
		stored, err := s.client.Get(ctx, resource, "", name)
		if err == nil && stored.GetLabels()[policyLabel] != "" {
			err = s.client.Delete(ctx, resource, "", name, &metav1.Preconditions{UID: new(stored.GetUID())}, false)
		}
		if err != nil && !apierrors.IsNotFound(err) {
			return err
		}
	}
	return nil
}

// deleteRemains deletes the bindings and the warning of a policy that is gone, and nothing if it is there after all.
func (s store) deleteRemains(ctx context.Context, name string) error {
	if _, err := s.client.Get(ctx, s.policy, "", name); !apierrors.IsNotFound(err) {
		return err
	}
	return s.delete(ctx, name)
}

// tryDelete makes sure that the user may delete a policy, whether or not it exists.
func (s store) tryDelete(ctx context.Context, name string) error {
	for _, resource := range s.inOrder() {
		if err := s.client.Delete(ctx, resource, "", name, nil, true); err != nil && !apierrors.IsNotFound(err) {
			return err
		}
	}
	return nil
}

// tryUpdate makes sure that the user may update a policy, whether or not it exists.
func (s store) tryUpdate(ctx context.Context, name string) error {
	for _, resource := range []cluster.Resource{s.policy, s.warning} {
		_, err := s.client.Patch(ctx, resource, "", name, []cluster.Operation{}, cluster.WriteOptions{Manager: policyManager, DryRun: true})
		if err != nil && !apierrors.IsNotFound(err) {
			return err
		}
	}
	return nil
}

// update changes the record as it is stored now, since another run may be at work on other objects of the same policy.
// It deletes a policy for which change returns false. It returns the new record, or nil if the policy is gone.
func (s store) update(ctx context.Context, name string, change func(*Record) (stays bool)) (_ *Record, err error) {
	options := cluster.WriteOptions{Manager: policyManager}
	for range cluster.Attempts(ctx, 2) {
		var stored *unstructured.Unstructured
		if stored, err = s.client.Get(ctx, s.policy, "", name); apierrors.IsNotFound(err) {
			return nil, s.delete(ctx, name)
		} else if err != nil {
			return nil, err
		}
		var r Record
		if r, err = recordIn(stored); err != nil {
			return nil, err
		}
		before, constraints := fields.JSON(r), fields.JSON(r.constraints())
		if !change(&r) {
			return nil, s.delete(ctx, name)
		}
		if fields.JSON(r) == before {
			return &r, nil
		}
		r.Revision.Number++
		if fields.JSON(r.constraints()) != constraints {
			_, err = s.client.Patch(ctx, s.warning, "", name, []cluster.Operation{{Op: "add", Path: "/spec/matchConstraints", Value: r.constraints()}}, options)
			if err != nil && !apierrors.IsNotFound(err) {
				return nil, err
			}
		}
		if _, err = s.client.Patch(ctx, s.policy, "", name, recordOperations(stored, r), options); !apierrors.IsConflict(err) {
			return &r, err
		}
	}
	return nil, err
}

// holders lists the objects that are under a policy now.
func (s store) holders(ctx context.Context, r Record) ([]object.Ref, error) {
	held, err := s.held(ctx, r)
	var refs []object.Ref
	for _, obj := range held {
		refs = append(refs, object.RefOf(obj))
	}
	return refs, err
}

// held returns those objects, of which only the metadata may be there.
func (s store) held(ctx context.Context, r Record) ([]*unstructured.Unstructured, error) {
	resource := r.resource()
	isHeld := func(obj *unstructured.Unstructured) bool { return slices.Contains(marks.PinsOn(obj), r.Mark) }
	if r.Scope.Lists {
		found, err := s.client.ListMetadata(ctx, resource, r.Scope.Namespace, "", isHeld)
		if apierrors.IsNotFound(err) {
			return nil, nil
		}
		return found, err
	}
	var reads []*cluster.Read
	for _, name := range r.Reach.Names {
		reads = append(reads, &cluster.Read{Resource: resource, Namespace: r.Scope.Namespace, Name: name})
	}
	s.client.ReadAll(ctx, reads)
	var found []*unstructured.Unstructured
	for _, read := range reads {
		if read.Err == nil && isHeld(read.Object) {
			found = append(found, read.Object)
		} else if read.Err != nil && !apierrors.IsNotFound(read.Err) {
			return nil, read.Err
		}
	}
	return found, nil
}
