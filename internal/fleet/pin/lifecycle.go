package pin

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/sets"

	"kpatch.io/kpatch/internal/kube/cluster"
	"kpatch.io/kpatch/internal/kube/object"
	"kpatch.io/kpatch/internal/problem"
)

// This file takes the policies through a run: what is written before the first object, and after the last.

const needsPermission = "a pin needs get, list, create, patch and delete on mutatingadmissionpolicies, validatingadmissionpolicies and their bindings, " +
	"for the whole cluster; ask its administrator to run this"

// isAffected reports whether the run has anything to write to the policy.
func (p *Policy) isAffected() bool {
	isSettled := p.isBound && !p.isEdited && !slices.ContainsFunc(p.joining, func(ref object.Ref) bool { return !p.Reach.covers(ref) || !p.sees(ref) })
	return len(p.joining) > 0 && !isSettled || p.exists && (len(p.moving)+len(p.leaving) > 0 || p.isSuperseded || p.isIdle)
}

func (r Record) sees(ref object.Ref) bool {
	return r.Scope.Lists || slices.Contains(r.Reach.Names, ref.Name)
}

// policiesAtOnce does not follow --concurrency. The server compiles a policy with every write of it, for about half a second and
// in a hundred megabytes, so many at once would starve all its other clients.
const policiesAtOnce = 2

// SettleTime is how long Settle should be given at least.
func (ps *Pins) SettleTime() time.Duration {
	affected := slices.DeleteFunc(slices.Clone(ps.policies), func(p *Policy) bool { return !p.isAffected() })
	return loadTime * time.Duration(2+len(affected)/policiesAtOnce)
}

// each takes a step for the affected policies that keep accepts.
func (ps *Pins) each(keep func(*Policy) bool, step func(*Policy) error) error {
	policies := slices.DeleteFunc(slices.Clone(ps.policies), func(p *Policy) bool { return !p.isAffected() || !keep(p) })
	if len(policies) == 0 {
		return nil
	}
	errs, turns := make([]error, len(policies)), make(chan struct{}, policiesAtOnce)
	ps.store.client.Each(len(policies), func(i int) {
		turns <- struct{}{}
		defer func() { <-turns }()
		switch p, err := policies[i], step(policies[i]); {
		case apierrors.IsForbidden(err) && !cluster.IsRejection(err):
			errs[i] = fmt.Errorf("the pin of %s: %w; %s%s", p.Mark.Name, err, needsPermission, p.alternatives())
		case cluster.IsRejection(err):
			errs[i] = problem.New(problem.Invalid, "the pin of %s: the server refuses: %w", p.Mark.Name, err)
		case err != nil:
			errs[i] = fmt.Errorf("the pin of %s: %w", p.Mark.Name, err)
		}
	})
	return errors.Join(errs...)
}

func (p *Policy) alternatives() string {
	if p.exists {
		return ""
	}
	return "; or " + alternatives
}

// Check tries, in dry runs, all that the run will write to policies. It follows Expect.
func (ps *Pins) Check(ctx context.Context) error {
	for _, p := range ps.policies {
		p.isSuperseded = len(p.joining) == 0 && slices.ContainsFunc(ps.policies, func(next *Policy) bool { return p.givesWayTo(next) })
	}
	return ps.each(func(p *Policy) bool { return !p.isGone }, func(p *Policy) (err error) {
		if p.isEnded, err = ps.isLeftByAll(ctx, p); err != nil {
			return err
		}
		if err := ps.checkAllGoBack(ctx, p); err != nil {
			return err
		}
		if len(p.joining) > 0 && !p.isBound {
			if err := ps.store.create(ctx, p.asPrepared(), p.program, true); err != nil {
				return err
			}
		}
		if err := ps.store.tryUpdate(ctx, p.Name()); err != nil {
			return err
		}
		return ps.store.tryDelete(ctx, p.Name())
	})
}

// givesWayTo reports whether another version of the patch is to take the new objects that a policy takes now.
func (p *Policy) givesWayTo(next *Policy) bool {
	return (p.isVersionOf(next.Record) || p.isReselectedBy(next.Record)) && slices.ContainsFunc(next.joining, p.sees)
}

func (p *Policy) asPrepared() Record {
	r := p.Record
	r.Reach = r.admitting(p.joining)
	return r
}

// admitting returns a reach in which the policy sees some objects, but takes none that it did not take before.
func (r Record) admitting(refs []object.Ref) Reach {
	reach := r.Reach
	for _, ref := range refs {
		if !r.sees(ref) {
			reach.Names = with(reach.Names, ref.Name)
			if reach.Open {
				reach.Except = with(reach.Except, keyOf(ref))
			}
		}
	}
	return reach
}

// Prepare makes every policy ready for the run's writes, and waits until the API server has loaded it. That changes nothing
// for any object: a new policy acts on none yet, and one that objects are to leave acts on them for as long as they have its mark.
func (ps *Pins) Prepare(ctx context.Context) error {
	return ps.each(func(p *Policy) bool { return !p.isPrepared }, func(p *Policy) error {
		p.isPrepared = true
		if p.isGone || len(p.joining)+len(p.leaving) == 0 {
			return nil
		}
		p.sign(&p.Record)
		if len(p.joining) > 0 && !p.isBound {
			if err := ps.store.create(ctx, p.asPrepared(), p.program, false); err != nil {
				return err
			}
		}
		prepared, err := ps.store.update(ctx, p.Name(), func(r *Record) bool {
			p.sign(r)
			if p.exists && !p.isBound && len(p.joining) > 0 {
				r.Revision = newRevision()
			}
			if len(p.joining) > 0 {
				r.Restart = p.Restart
			}
			r.Reach = r.admitting(p.joining)
			if r.Reach.Open = r.Reach.Open && !p.isEnded; r.Reach.Open {
				r.Reach.Except = with(r.Reach.Except, keysOf(p.leaving)...)
			}
			return true
		})
		if err != nil || prepared == nil {
			return err
		}
		return ps.store.awaitLoaded(ctx, *prepared, ps.toProbe(ctx, p.Record, slices.Concat(p.joining, p.leaving)), len(p.joining) == 0)
	})
}

// isLeftByAll reports whether the run ends a selector's pin as a whole, so that it must take no new object from its first write on.
func (ps *Pins) isLeftByAll(ctx context.Context, p *Policy) (bool, error) {
	if !p.Scope.Lists || len(p.leaving) == 0 || len(p.joining) > 0 {
		return false, nil
	}
	// An object that the pin's own selectors no longer find is no reason to go on taking new ones.
	matching, strayed, err := ps.holdersByScope(ctx, p.Record)
	p.strayed = strayed
	return sets.New(keysOf(p.leaving)...).HasAll(keysOf(matching)...), err
}

// Settle follows the last write, and any rollback. After a run that has succeeded, the policies that objects have joined are opened.
// Only then do their earlier versions go, so that no new object meets neither.
func (ps *Pins) Settle(ctx context.Context, succeeded bool) error {
	settle := func(p *Policy) error { return ps.settle(ctx, p, succeeded) }
	if err := ps.each(func(p *Policy) bool { return p.isPrepared && len(p.joining) > 0 }, settle); err != nil {
		return err
	}
	return ps.each(func(p *Policy) bool { return (p.isPrepared || succeeded) && len(p.joining) == 0 }, settle)
}

// settle goes by the marks that the objects have now, since a write may have landed whose answer was lost.
func (ps *Pins) settle(ctx context.Context, p *Policy, succeeded bool) error {
	if p.isGone {
		return ps.store.deleteRemains(ctx, p.Name())
	}
	holders, err := ps.store.holders(ctx, p.asPrepared())
	if err != nil {
		return err
	}
	var successors []object.Ref
	for _, next := range ps.policies {
		if succeeded && p.isSuperseded && p.isVersionOf(next.Record) {
			successors = append(successors, next.joining...)
		}
	}
	settled, err := ps.store.update(ctx, p.Name(), func(r *Record) (stays bool) {
		if succeeded && len(p.joining) > 0 {
			r.Reason, r.Source = p.Reason, p.Source
		}
		r.Reach, stays = p.settledReach(r.Reach, holders, successors, succeeded)
		return stays
	})
	if succeeded && settled != nil && p.Scope.Lists && len(holders) > 0 && len(p.joining) == 0 && (len(p.leaving) > 0 || p.isIdle) {
		p.warning = stillPinned(*settled, holders)
	}
	late := slices.DeleteFunc(slices.Clone(holders), func(ref object.Ref) bool { return slices.Contains(p.strayed, ref) })
	switch {
	case err != nil:
		return err
	case succeeded && len(late) > 0 && (p.isEnded || p.isIdle && p.Scope.Lists):
		return problem.New(problem.Failed, "%s came under it during the run, and is still pinned; revert the patch there too", late[0])
	case settled == nil && p.Reach.Open && (p.isIdle || len(p.moving) > 0):
		return ps.store.awaitDropped(ctx, p.Record, ps.toProbe(ctx, p.Record, p.moving))
	case settled != nil && len(holders)+len(p.moving) > 0:
		return ps.store.awaitLoaded(ctx, *settled, ps.toProbe(ctx, p.Record, slices.Concat(holders, p.moving)), true)
	}
	return nil
}

// stillPinned is for a run that takes a selector's pin off only some of its objects.
func stillPinned(r Record, holders []object.Ref) string {
	text := fmt.Sprintf("the patch %s stays pinned on %s", r.Mark.Name, holders[0])
	if len(holders) > 1 {
		text += fmt.Sprintf(" and %d more", len(holders)-1)
	}
	if r.Reach.Open {
		text += ", and goes on taking new objects"
	}
	where := "-A"
	if r.Scope.Namespace != "" {
		where = "-n " + r.Scope.Namespace
	}
	return fmt.Sprintf("%s; to end it, run kpatch revert %s --name %s", text, where, r.Mark.Manager)
}

// Warnings follows Settle.
func (ps *Pins) Warnings() (warnings []string) {
	for _, p := range ps.policies {
		if p.warning != "" {
			warnings = append(warnings, p.warning)
		}
	}
	return warnings
}

// settledReach returns a policy's reach at the end of a run, and false if nothing is left of it.
// successors are the objects that a later version has taken in the same scope.
func (p *Policy) settledReach(now Reach, holders, successors []object.Ref, succeeded bool) (_ Reach, stays bool) {
	held := sets.New(keysOf(holders)...)
	gone := slices.DeleteFunc(slices.Concat(p.joining, p.moving, p.leaving, successors), func(ref object.Ref) bool { return held.Has(keyOf(ref)) })
	// An object that was to join, and has not, is as covered as it was before the run.
	if !succeeded && p.exists {
		gone = slices.DeleteFunc(gone, func(ref object.Ref) bool {
			return p.sees(ref) && (slices.Contains(p.joining, ref) || p.isIdle)
		})
	}
	switch {
	case !succeeded:
		now.Open = p.Reach.Open
		now.Except = without(now.Except, without(held.UnsortedList(), p.asPrepared().Reach.Except...)...)
	case len(p.joining) > 0:
		now.Open, now.Except = true, without(now.Except, keysOf(p.joining)...)
	case (p.isSuperseded || p.isIdle) && p.Scope.Lists:
		now.Open = false
	}
	if p.Scope.Lists {
		if now.Except = with(now.Except, keysOf(slices.DeleteFunc(gone, func(ref object.Ref) bool { return slices.Contains(p.joining, ref) }))...); !now.Open {
			now.Except = nil
		}
		return now, len(holders) > 0 || now.Open && (len(p.joining) > 0 || !succeeded && len(p.leaving) == 0)
	}
	for _, ref := range gone {
		now.Names, now.Except = without(now.Names, ref.Name), without(now.Except, keyOf(ref))
	}
	return now, len(now.Names) > 0
}

func keysOf(refs []object.Ref) []string {
	keys := make([]string, len(refs))
	for i, ref := range refs {
		keys[i] = keyOf(ref)
	}
	return keys
}

func with(list []string, more ...string) []string {
	return sets.List(sets.New(list...).Insert(more...))
}

func without(list []string, some ...string) []string {
	return sets.List(sets.New(list...).Delete(some...))
}
