package fleet

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"kpatch.io/kpatch/internal/apply/undo"
	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/problem"
)

// A duplicate is a target whose change an earlier context makes already, since both contexts lead to one cluster.
type duplicate struct {
	first *target
	// confirmed is set once the write to first has been seen through the duplicate's own context.
	confirmed bool
}

func (t *target) isFirst() bool { return t.duplicate == nil }

func (d *duplicate) isConfirmed() bool { return d != nil && d.confirmed }

func markDuplicates(batches []batch) {
	firsts := map[types.UID]*target{}
	for _, b := range batches {
		for _, t := range b.targets {
			if t.plan == nil || !t.plan.Changes() || t.plan.Blocked() {
				continue
			}
			first := firsts[t.live.GetUID()]
			switch {
			case first == nil:
				firsts[t.live.GetUID()] = t
			case first.cluster != t.cluster && first.hasEveryPatchOf(t):
				t.duplicate = &duplicate{first: first}
			}
		}
	}
}

// hasEveryPatchOf can be false for one object, since the two contexts may have different default namespaces.
func (t *target) hasEveryPatchOf(other *target) bool {
	return !slices.ContainsFunc(other.entries, func(theirs *entry) bool {
		return !slices.ContainsFunc(t.entries, func(own *entry) bool {
			return own.manager == theirs.manager && own.action == theirs.action && !own.hasOtherValuesThan(theirs)
		})
	})
}

// hasOtherValuesThan reports whether two entries apply one patch of the input, and it comes to different content in their contexts.
func (e *entry) hasOtherValuesThan(other *entry) bool {
	return e.appliesPatch() && other.appliesPatch() && e.source != other.source && e.source.At == other.source.At &&
		e.identity().Manager == other.identity().Manager && !fields.Equal(e.source.Body, other.source.Body)
}

// CheckSharedObjects refuses to give one object two values through two contexts, since each run would change it back and forth.
func (r *Run) CheckSharedObjects() {
	if r.job.ByContext == nil {
		return
	}
	type place struct {
		server string
		uid    types.UID
	}
	seen := map[place][]*entry{}
	for _, c := range r.clusters {
		for _, t := range where(c.targets, func(t *target) bool { return t.live != nil }) {
			here := place{c.connection.Server, t.live.GetUID()}
			for _, e := range t.entries {
				if i := slices.IndexFunc(seen[here], e.hasOtherValuesThan); i >= 0 {
					e.err = problem.At(e.source.At, problem.Invalid, "is the same object as in context %s, where the patch has other values; "+
						"give both the same, or limit the patch to one of them with kpatch.io/contexts", seen[here][i].target.cluster.name)
				}
			}
			seen[here] = append(seen[here], t.entries...)
		}
	}
}

// commitDuplicates writes those that turn out to be objects of their own, and returns them.
//
// A cluster that was restored from another's backup has the same uids. So a target is passed over only
// once its own context shows the undo records that the other's write has left, where it had shown different ones.
func commitDuplicates(ctx context.Context, d deadlines, duplicates []*target) []*target {
	reading, cancel := d.bound(ctx)
	defer cancel()
	eachTarget(duplicates, func(t *target) {
		first := t.duplicate.first.plan
		fresh, err := t.cluster.connection.Client.Get(reading, first.Resource, t.ref.Namespace, t.ref.Name)
		written := undo.Stored(first.Latest)
		t.duplicate.confirmed = err == nil && slices.Equal(undo.Stored(fresh), written) && !slices.Equal(undo.Stored(t.live), written)
		if !t.duplicate.confirmed {
			t.duplicate = nil
		}
	})
	distinct := where(duplicates, (*target).isFirst)
	commit(ctx, d, distinct)
	return distinct
}

// describe makes a result that of a patch which goes to its object through another context.
func (d *duplicate) describe(r *Result) {
	r.Action, r.Notes = Unchanged, []string{"is the same object as in context " + d.first.cluster.name}
	r.Changes, r.Conflicts, r.Before, r.After = nil, nil, nil, nil
}
