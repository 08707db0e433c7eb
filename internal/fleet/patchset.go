package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"kpatch.io/kpatch/internal/apply"
	"kpatch.io/kpatch/internal/apply/planner"
	"kpatch.io/kpatch/internal/apply/undo"
	"kpatch.io/kpatch/internal/fleet/patchset"
	"kpatch.io/kpatch/internal/kube/object"
	"kpatch.io/kpatch/internal/patch/manifest"
	"kpatch.io/kpatch/internal/problem"
)

// membership is what a run knows of its patch set in one cluster.
type membership struct {
	*patchset.Set
	// vacated are the listed objects that are gone, or have no member and nothing to wait for.
	vacated []object.Ref
	// claimed is set once the run may have written to the inventory.
	claimed bool
}

// checkPruning refuses to prune by an input that says nothing, as an empty folder or a failed generator does.
func (j job) checkPruning() error {
	switch {
	case !j.Prune:
		return nil
	case j.PatchSet == "":
		return problem.New(problem.Invalid, "--prune reverts the members of a set that the input no longer gives; name the set with --patch-set")
	}
	for _, q := range j.queries {
		if len(q.Patch.Body) > 0 {
			return nil
		}
	}
	return problem.New(problem.Invalid, "the input changes nothing, so nothing is pruned; to take the whole set back, run kpatch revert --patch-set %s", j.PatchSet)
}

// openSet reads the inventory of the job's set, if it has one, and makes the patches that were collected its members.
func (c *clusterRun) openSet(ctx context.Context, j job) {
	if j.PatchSet == "" || len(c.errs) > 0 {
		return
	}
	set, err := patchset.Open(ctx, c.Client, cmp.Or(j.Namespace, c.Namespace), j.PatchSet)
	if err != nil {
		c.fail(err)
		return
	}
	c.set = &membership{Set: set}
	for _, e := range c.entries {
		if e.patch != nil {
			e.patch.PatchSet = set.ID()
		}
	}
}

// collectMembers adds an entry, which stands for action, on each object that has members which no other entry gives.
func (c *clusterRun) collectMembers(ctx context.Context, j job, action Action) {
	if c.set == nil {
		return
	}
	source, order := &manifest.Patch{}, len(j.queries)
	newMembers := func(ref object.Ref) *entry {
		e := newEntry(j, source, ref, action)
		e.order, e.optional, e.patch = order, true, &planner.Patch{Patch: source, PatchSet: c.set.ID(), All: true, TakeOver: j.TakeOver}
		if j.Prune {
			e.patch.Pruning = &planner.Pruning{Files: j.queries[0].Patch.Files(), OutOfReach: c.outOfReach(j, ref)}
		}
		return e
	}
	for _, t := range slices.Clone(c.targets) {
		// A run that was killed while it pruned leaves its claim, and may leave restarts to take back.
		if c.set.IsClaimed(t.ref) || planner.HasOrphans(t.live, c.set.ID(), t.patches()) {
			e := newMembers(t.ref)
			e.settings.Wait = new(t.wantsWait())
			c.add(e, t.resource, t.live)
		}
	}
	for _, listed := range c.set.Read(ctx, func(ref object.Ref) bool { return c.byKey[keyOf(ref)] != nil }) {
		e := newMembers(listed.Ref)
		switch {
		case listed.Err != nil:
			e.err = fmt.Errorf("is in the patch set %s, and cannot be read: %w", j.PatchSet, listed.Err)
			c.entries = append(c.entries, e)
		// One whose members an earlier run took off is still awaited, so that a rerun never passes a revert that went badly.
		case listed.Live != nil && (c.set.MayHaveMember(listed.Live) || action.undoes()):
			c.add(e, listed.Resource, listed.Live)
		default:
			c.set.vacated = append(c.set.vacated, listed.Ref)
		}
	}
}

// outOfReach returns the patches that -A would bring to an object, and that the run takes only to its own namespace.
func (c *clusterRun) outOfReach(j job, ref object.Ref) []*manifest.Patch {
	if ref.Namespace == "" || ref.Namespace == cmp.Or(j.Namespace, c.Namespace) {
		return nil
	}
	var patches []*manifest.Patch
	for _, q := range j.queries {
		if q.CouldSpanNamespaces() && (q.Ref.Name == "" || q.Ref.Name == ref.Name) {
			if patch, err := q.Patch.As(ref.GroupKind()); err == nil {
				patches = append(patches, patch)
			}
		}
	}
	return patches
}

// claimMembers lists in each inventory the objects to which the run may write a member. Every cluster is tried before the first is written.
func (clusters clusterRuns) claimMembers(ctx context.Context, j job, dryRun bool) {
	ctx, cancel := j.deadlines.bound(ctx)
	defer cancel()
	if !dryRun && len(clusters) > 1 {
		clusters.claimMembers(ctx, j, true)
	}
	if j.PatchSet == "" || clusters.blocked() {
		return
	}
	clusters.each(func(c *clusterRun) {
		var refs []object.Ref
		for _, t := range c.targets {
			// A rollback puts a pruned member back.
			if t.plan.Changes() && (j.RollbackOnFailure || c.set.hasMemberIn(t.plan.After)) {
				refs = append(refs, t.ref)
			}
		}
		err := c.set.Claim(ctx, refs, dryRun)
		c.set.claimed = !dryRun && err == nil
		c.fail(err)
	})
}

// settleSets brings each inventory up to date after the last write, whether or not the run has succeeded, and returns the outcome
// with any error in doing so. An object that has lost its last member leaves the inventory only if the run has succeeded.
func (clusters clusterRuns) settleSets(ctx context.Context, j job, outcome Outcome) Outcome {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), settleTime)
	defer cancel()
	succeeded, errs := outcome.Class() == problem.None, make([]error, len(clusters))
	sideBySide(clusters, func(c *clusterRun) {
		if c.set != nil && c.set.claimed {
			errs[slices.Index(clusters, c)] = c.naming(c.settleSet(ctx, j, succeeded))
		}
	})
	// The failure that stopped the run decides its exit code, and the rerun settles the inventory.
	if succeeded {
		outcome.Err = errors.Join(errs...)
	}
	return outcome
}

func (c *clusterRun) settleSet(ctx context.Context, j job, succeeded bool) error {
	var withMembers []object.Ref
	// A rerun that finds the inventory right spares itself the requests.
	emptied, mayChange := c.set.vacated, len(c.set.vacated) > 0
	for _, t := range c.targets {
		last := cmp.Or(t.rollback, t).plan
		state := last.Before
		if last.Outcome == apply.Written {
			state = last.After
		}
		switch wasInSet := c.set.hasMemberIn(t.plan.Before) || c.set.Lists(t.ref); {
		case last.Outcome == apply.Unconfirmed || last.Live == nil:
			// A write with no answer may yet land, so its claim stands.
		case c.set.hasMemberIn(state) && !t.vanished():
			withMembers = append(withMembers, t.ref)
			mayChange = mayChange || t.plan.Changes() || !c.set.Lists(t.ref) || c.set.IsClaimed(t.ref)
		case succeeded || !wasInSet:
			emptied = append(emptied, t.ref)
			mayChange = mayChange || t.plan.Changes() || wasInSet || state.Pending != nil
		}
	}
	if !mayChange {
		return nil
	}
	if err := c.set.Settle(ctx, withMembers, emptied); err != nil {
		return fmt.Errorf("the patches are written, but the list of the objects in set %s is not; run the command again to finish: %w", j.PatchSet, err)
	}
	return nil
}

func (m *membership) hasMemberIn(state undo.State) bool {
	return slices.ContainsFunc(state.Records, func(record *undo.Record) bool { return record.PatchSet == m.ID() })
}
