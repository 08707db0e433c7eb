package fleet

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"kpatch.io/kpatch/internal/apply/undo"
)

// linkSameObjects finds the targets whose change an earlier context makes already, since both contexts lead to one cluster.
func linkSameObjects(batches []batch) {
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
				t.sameAs = first
			}
		}
	}
}

// hasEveryPatchOf can be false for one object, since the two contexts may have different default namespaces.
func (t *target) hasEveryPatchOf(other *target) bool {
	return !slices.ContainsFunc(other.entries, func(theirs *entry) bool {
		return !slices.ContainsFunc(t.entries, func(own *entry) bool { return own.manager == theirs.manager && own.action == theirs.action })
	})
}

// commitEachObjectOnce commits a batch, and returns the targets that were not written through another context.
//
// A cluster that was restored from another's backup has the same uids. So a target is passed over only
// once its own context shows the undo records that the other's write has left, where it had shown different ones.
func commitEachObjectOnce(ctx context.Context, d deadlines, targets []*target) []*target {
	firsts := where(targets, func(t *target) bool { return t.sameAs == nil })
	repeats := where(targets, func(t *target) bool { return t.sameAs != nil })
	commit(ctx, d, firsts, stopAtFirstError)
	if len(repeats) == 0 || ctx.Err() != nil || slices.ContainsFunc(firsts, (*target).blocked) {
		return firsts
	}
	reading, cancel := d.bound(ctx)
	defer cancel()
	eachTarget(repeats, func(t *target) {
		fresh, err := t.cluster.Client.Get(reading, t.sameAs.plan.Resource, t.ref.Namespace, t.ref.Name)
		written := undo.Stored(t.sameAs.plan.Latest)
		t.writtenElsewhere = err == nil && slices.Equal(undo.Stored(fresh), written) && !slices.Equal(undo.Stored(t.live), written)
		if !t.writtenElsewhere {
			t.sameAs = nil
		}
	})
	others := where(repeats, func(t *target) bool { return !t.writtenElsewhere })
	commit(ctx, d, others, stopAtFirstError)
	return append(firsts, others...)
}

// asSameObject is the result of a patch that goes to its object through another context.
func (r *Result) asSameObject(first *target) {
	r.Action, r.Notes = Unchanged, []string{"is the same object as in context " + first.cluster.name}
	r.Changes, r.Conflicts, r.Before, r.After = nil, nil, nil, nil
}
