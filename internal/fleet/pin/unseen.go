package pin

import (
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"

	"kpatch.io/kpatch/internal/apply/planner"
	"kpatch.io/kpatch/internal/kube/cluster"
	"kpatch.io/kpatch/internal/kube/object"
)

// This file starts from the policies, to find what a run's own objects do not show: pins with no object, and objects that a pin has taken by itself.

// An Idle pin has no object to show it. Its objects have been deleted or have stopped matching, or a run was killed before its first write or after its last.
type Idle struct {
	Record
	// Ref has no name for a pin whose selector matches nothing.
	Ref object.Ref
	// Strayed are the objects that a selector's pin still holds, though they have stopped matching it.
	Strayed []object.Ref
	policy  *Policy
}

// FindIdle returns the idle pins that keep accepts. It takes the cluster to have none if the user may not read them,
// since most users may not, and have none.
func (ps *Pins) FindIdle(ctx context.Context, keep func(Idle) bool) ([]Idle, error) {
	if err := ps.Load(ctx); apierrors.IsForbidden(err) {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("look for pins that have no object: %w", err)
	}
	var found []Idle
	for _, p := range ps.policies {
		names := p.Reach.Names
		if p.Scope.Lists {
			names = []string{""}
		}
		var candidates []Idle
		for _, name := range names {
			if idle := (Idle{Record: p.Record, Ref: p.resource().Ref(p.Scope.Namespace, name), policy: p}); p.exists && !p.isWanted && keep(idle) {
				candidates = append(candidates, idle)
			}
		}
		if len(candidates) == 0 {
			continue
		}
		switch matching, strayed, err := ps.holdersByScope(ctx, p.Record); {
		case apierrors.IsForbidden(err):
		case err != nil:
			return nil, fmt.Errorf("look for the objects that %s is pinned on: %w", p.Mark.Name, err)
		case !p.Scope.Lists:
			found = append(found, slices.DeleteFunc(candidates, func(idle Idle) bool { return slices.Contains(matching, idle.Ref) })...)
		case len(matching) == 0 && (len(strayed) == 0 || p.Reach.Open):
			candidates[0].Strayed = strayed
			found = append(found, candidates[0])
		}
	}
	return found, nil
}

// holdersByScope divides the objects under a policy into those that its selectors match today, and the others.
func (ps *Pins) holdersByScope(ctx context.Context, r Record) (matching, strayed []object.Ref, err error) {
	held, err := ps.store.held(ctx, r)
	selector, _ := labels.Parse(r.Scope.Selector)
	for _, obj := range held {
		if ref := object.RefOf(obj); selector == nil || selector.Matches(labels.Set(obj.GetLabels())) && ps.selectsNamespaceOf(ctx, r.Scope, ref) {
			matching = append(matching, ref)
		} else {
			strayed = append(strayed, ref)
		}
	}
	return matching, strayed, err
}

// Acts reports whether the pin would patch an object that came now.
func (i Idle) Acts() bool { return i.policy.isBound && i.Reach.covers(i.Ref) }

// End has the run take the pin away when it settles. It returns why a subject may not do that, if it may not.
func (i Idle) End(subject planner.Subject) error {
	if err := checkOwnership(subject, i.Record); err != nil {
		return err
	}
	i.policy.isIdle, i.policy.strayed = true, i.Strayed
	if !i.Scope.Lists {
		i.policy.moving = append(i.policy.moving, i.Ref)
	}
	return nil
}

// ReadHolders reads the objects under the selectors' pins that keep accepts, but for those that the run has.
// It follows FindIdle, which loads the policies.
func (ps *Pins) ReadHolders(ctx context.Context, keep func(Record) bool, has func(object.Ref) bool) ([]*cluster.Read, error) {
	var reads []*cluster.Read
	seen := map[object.Ref]bool{}
	for _, p := range ps.policies {
		if !p.exists || !p.Scope.Lists || !keep(p.Record) {
			continue
		}
		holders, err := ps.store.holders(ctx, p.Record)
		if err != nil {
			return nil, fmt.Errorf("look for the objects that %s is pinned on: %w", p.Mark.Name, err)
		}
		for _, ref := range holders {
			if !has(ref) && !seen[ref] {
				seen[ref], reads = true, append(reads, &cluster.Read{Resource: p.resource(), Namespace: ref.Namespace, Name: ref.Name})
			}
		}
	}
	ps.store.client.ReadAll(ctx, reads)
	return slices.DeleteFunc(reads, func(read *cluster.Read) bool { return apierrors.IsNotFound(read.Err) }), nil
}
