package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"kpatch.io/kpatch/internal/apply"
	"kpatch.io/kpatch/internal/apply/planner"
	"kpatch.io/kpatch/internal/fleet/find"
	"kpatch.io/kpatch/internal/fleet/patchset"
	"kpatch.io/kpatch/internal/fleet/pin"
	"kpatch.io/kpatch/internal/kube/object"
	"kpatch.io/kpatch/internal/patch/manifest"
	"kpatch.io/kpatch/internal/problem"
)

// This file is where a run meets package patchset: it turns a set's members into entries, and tells the set what was written.

// OpenSet reads the inventory of the job's set, if it has one, and makes the patches that were collected its members.
func (c *Cluster) OpenSet(ctx context.Context) {
	job := c.run.job
	if job.PatchSet == "" || len(c.errs) > 0 {
		return
	}
	set, err := patchset.Open(ctx, c.connection.Client, cmp.Or(job.Selection.Namespace, c.connection.Namespace), job.PatchSet)
	if err != nil {
		c.fail(err)
		return
	}
	c.set = set
	for _, e := range c.entries {
		if patch := e.patch(); patch != nil {
			patch.PatchSet = set.ID()
		}
	}
}

// CollectPruned adds the members of the set that the input no longer gives, to be reverted.
func (c *Cluster) CollectPruned(ctx context.Context) {
	job, doubted := c.run.job, c.doubtedSkips()
	c.collectMembers(ctx, Reverted, func(ref object.Ref) planner.Subject {
		return &planner.Prune{
			SetMembers: planner.SetMembers{Set: c.set.ID()}, Files: job.Patches[0].Files(), TakeOver: job.TakeOver, Doubted: doubted,
			OutOfReach: outOfReach(c.input().Queries, cmp.Or(job.Selection.Namespace, c.connection.Namespace), ref),
		}
	})
}

// collectMembers adds an entry, which stands for action, on each object that has members which no other entry gives.
func (c *Cluster) collectMembers(ctx context.Context, action Action, membersOn func(object.Ref) planner.Subject) {
	if c.set == nil {
		return
	}
	source := &manifest.Patch{}
	newMembers := func(ref object.Ref) *entry {
		e := c.run.newEntry(source, ref, action)
		e.order, e.optional, e.subject = len(c.input().Queries), true, membersOn(ref)
		return e
	}
	for _, t := range slices.Clone(c.targets) {
		// A run that was killed while it pruned leaves its claim, and may leave restarts to take back.
		if c.set.IsClaimed(t.ref) || t.hasOrphans() {
			e := newMembers(t.ref)
			e.settings.Wait = new(t.wantsWait())
			c.add(e, t.resource, t.live)
		}
	}
	for _, listed := range c.set.Others(ctx, func(ref object.Ref) bool { return c.target(ref) != nil }, action.undoes()) {
		e := newMembers(listed.Ref)
		if listed.Err == nil {
			c.add(e, listed.Resource, listed.Live)
		} else {
			e.err = fmt.Errorf("is in the patch set %s, and cannot be read: %w", c.run.job.PatchSet, listed.Err)
			c.entries = append(c.entries, e)
		}
	}
	c.collectPinnedMembers(ctx, action, newMembers)
}

// hasOrphans reports whether the object has a member of the set, plain or pinned, that none of its entries gives.
func (t *target) hasOrphans() bool {
	var given []*planner.Patch
	for _, e := range where(t.entries, func(e *entry) bool { return e.patch() != nil }) {
		given = append(given, e.patch())
	}
	return planner.HasOrphans(t.live, t.cluster.set.ID(), given) || pin.HasOrphans(t.live, t.cluster.set.ID(), given)
}

// outOfReach returns the patches that -A would bring to an object, and that the run takes only to its own namespace.
func outOfReach(queries []*find.Query, namespace string, ref object.Ref) []*manifest.Patch {
	if ref.Namespace == "" || ref.Namespace == namespace {
		return nil
	}
	var patches []*manifest.Patch
	for _, q := range queries {
		if q.CouldSpanNamespaces() && (q.Ref.Name == "" || q.Ref.Name == ref.Name) {
			if patch, err := q.Patch.As(ref.GroupKind()); err == nil {
				patches = append(patches, patch)
			}
		}
	}
	return patches
}

// ClaimMembers lists in each inventory the objects to which the run may write a member. Every cluster is tried before the first is written.
func (r *Run) ClaimMembers(ctx context.Context, dryRun DryRun, mayRollBack bool) {
	if dryRun == NoDryRun && len(r.clusters) > 1 {
		r.ClaimMembers(ctx, ServerDryRun, mayRollBack)
	}
	if r.job.PatchSet != "" && !r.blocked() {
		r.Each(ctx, func(ctx context.Context, c *Cluster) {
			c.fail(c.set.Claim(ctx, writesTo(c.targets), mayRollBack, dryRun != NoDryRun))
		})
	}
}

// SettleSets brings each inventory up to date after the last write, whether or not the run has succeeded,
// and returns the outcome with any error in doing so.
func (r *Run) SettleSets(ctx context.Context, outcome Outcome) Outcome {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), settleTime)
	defer cancel()
	succeeded, errs := outcome.Class() == problem.None, make([]error, len(r.clusters))
	sideBySide(where(r.clusters, func(c *Cluster) bool { return c.set != nil }), func(c *Cluster) {
		errs[slices.Index(r.clusters, c)] = c.naming(c.set.Settle(ctx, writesTo(c.targets), succeeded))
	})
	// The failure that stopped the run decides its exit code, and the rerun settles the inventory.
	if succeeded {
		outcome.Err = errors.Join(errs...)
	}
	return outcome
}

func writesTo(targets []*target) []patchset.Write {
	writes := make([]patchset.Write, len(targets))
	for i, t := range targets {
		last := cmp.Or(t.rollback, t).plan
		writes[i] = patchset.Write{
			Ref: t.ref, Changes: t.plan.Changes(), Before: t.plan.Before, Planned: t.plan.After, Now: last.Before,
			IsUnknown: last.Outcome == apply.Unconfirmed || last.Live == nil, IsGone: t.vanished(),
		}
		if last.Outcome == apply.Written {
			writes[i].Now = last.After
		}
	}
	return writes
}
