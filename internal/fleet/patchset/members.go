package patchset

import (
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"kpatch.io/kpatch/internal/apply/marks"
	"kpatch.io/kpatch/internal/apply/undo"
	"kpatch.io/kpatch/internal/kube/object"
	"kpatch.io/kpatch/internal/patch/manifest"
	"kpatch.io/kpatch/internal/problem"
)

// This file decides which objects a set keeps, and makes no request.

// CheckPruning refuses to prune by an input that says nothing, as an empty folder or a failed generator does.
func CheckPruning(name string, patches []*manifest.Patch) error {
	switch {
	case name == "":
		return problem.New(problem.Invalid, "--prune reverts the members of a set that the input no longer gives; name the set with --patch-set")
	case !slices.ContainsFunc(patches, func(patch *manifest.Patch) bool { return len(patch.Body) > 0 }):
		return problem.New(problem.Invalid, "the input changes nothing, so nothing is pruned; to take the whole set back, run kpatch revert --patch-set %s", name)
	}
	return nil
}

// A Write is what a run plans for one object, and how far that has got.
type Write struct {
	Ref     object.Ref
	Changes bool
	// Before and Planned are the object before and after the plan, and Now is how the run has left it so far.
	Before, Planned, Now undo.State
	// IsUnknown is set when the run cannot tell how it has left the object, and IsGone when that was deleted meanwhile.
	IsUnknown, IsGone bool
}

// toVisit returns the listed objects that a run has to look at. It notes the others, which have no member, for Settle to drop.
// With reverts, one whose members an earlier run took off is still awaited, so that a rerun never passes a revert that went badly.
func (s *Set) toVisit(listed []Listed, reverts bool) (visited []Listed) {
	for _, l := range listed {
		if l.Err != nil || l.Live != nil && (reverts || s.mayHaveMember(l.Live)) {
			visited = append(visited, l)
		} else {
			s.vacated = append(s.vacated, l.Ref)
		}
	}
	return visited
}

// toClaim returns the objects to which a run may write a member. A rollback puts a pruned member back.
func (s *Set) toClaim(writes []Write, mayRollBack bool) (refs []object.Ref) {
	for _, w := range writes {
		if w.Changes && (mayRollBack || s.hasMemberIn(w.Planned)) {
			refs = append(refs, w.Ref)
		}
	}
	return refs
}

// A settlement is what the inventory has to hear at the end of a run.
type settlement struct {
	withMembers, emptied []object.Ref
	// isNeeded is false for a rerun that finds the inventory right, which spares itself the requests.
	isNeeded bool
}

// toSettle lets an object that has lost its last member leave the inventory only if the run has succeeded.
func (s *Set) toSettle(writes []Write, succeeded bool) settlement {
	next := settlement{emptied: slices.Clone(s.vacated), isNeeded: len(s.vacated) > 0}
	for _, w := range writes {
		_, isListed := s.opened[keyOf(w.Ref)]
		switch wasInSet := isListed || s.hasMemberIn(w.Before); {
		case w.IsUnknown:
			// A write with no answer may yet land, so its claim stands.
		case s.hasMemberIn(w.Now) && !w.IsGone:
			next.withMembers = append(next.withMembers, w.Ref)
			next.isNeeded = next.isNeeded || w.Changes || !isListed || s.IsClaimed(w.Ref)
		case succeeded || !wasInSet:
			next.emptied = append(next.emptied, w.Ref)
			next.isNeeded = next.isNeeded || w.Changes || wasInSet || w.Now.Pending != nil
		}
	}
	return next
}

func (s *Set) hasMemberIn(state undo.State) bool {
	return s.hasPinIn(state) || slices.ContainsFunc(state.Records, func(record *undo.Record) bool { return record.PatchSet == s.ID() })
}

func (s *Set) hasPinIn(state undo.State) bool {
	return slices.ContainsFunc(marks.PinsIn(state.Content), func(pin marks.Pin) bool { return pin.PatchSet == s.ID() })
}

// mayHaveMember reports whether an object has a member of the set, or something that may be one: an unfinished write or a damaged record.
func (s *Set) mayHaveMember(live *unstructured.Unstructured) bool {
	state, err := undo.Load(live)
	return err != nil || state.Pending != nil || s.hasPinIn(state) || slices.ContainsFunc(state.Patches(), func(patch object.Identity) bool {
		record := state.Record(patch.Manager)
		return record != nil && record.PatchSet == s.ID() || state.Damage(patch.Manager) != nil
	})
}
