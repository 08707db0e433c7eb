package pin

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"kpatch.io/kpatch/internal/apply/marks"
	"kpatch.io/kpatch/internal/apply/planner"
	"kpatch.io/kpatch/internal/apply/undo"
	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/kube/object"
	"kpatch.io/kpatch/internal/patch/expand"
	"kpatch.io/kpatch/internal/patch/policy"
	"kpatch.io/kpatch/internal/problem"
)

// This file has the reasons to refuse a plan that involves pins, or to distrust its write.

func (d *draft) checkMayChange(subject planner.Subject, mark marks.Pin) error {
	if mark.APIVersion != d.plan.Ref.APIVersion {
		return problem.New(problem.Invalid, "the patch %s is pinned as %s, and this run has the object as %s; revert it first, with its file or by a type that names that version",
			mark.Name, mark.APIVersion, d.plan.Ref.APIVersion)
	}
	if d.Pins.loadErr != nil {
		return d.Pins.loadErr
	}
	if !d.Pins.isLoaded {
		return problem.New(problem.Conflict, "the patch %s was pinned while this run was under way; run the command again", mark.Name)
	}
	record := Record{Mark: mark}
	if p := d.Pins.behind(mark, d.plan.Ref); p != nil {
		record = p.Record
	}
	return checkOwnership(subject, record)
}

// checkOwnership refuses to edit, prune or revert a pin that is another repository's or another set's.
func checkOwnership(subject planner.Subject, pinned Record) error {
	if prune, isPrune := subject.(*planner.Prune); isPrune && !prune.TakeOver {
		return prune.Check(pinned.asUndoRecord())
	}
	switch patch, hasText := subject.(*planner.Patch); {
	case !hasText || patch.TakeOver:
	case pinned.Mark.PatchSet != "" && patch.PatchSet != "" && patch.PatchSet != pinned.Mark.PatchSet:
		return problem.At(patch.At, problem.Conflict, "the pinned patch %s is a member of the set %s, and this run is for %s; "+
			"give this one another name, or pass --take-over to move it to this set", pinned.Mark.Name, pinned.Mark.PatchSet, patch.PatchSet)
	case pinned.Source.IsForeignTo(patch.Source()) && !pinned.hasTextOf(patch):
		return problem.At(patch.At, problem.Conflict, "the pinned patch %s is from another repository, %s, and this one is from %s; "+
			"give this one another name, or pass --take-over", pinned.Mark.Name, pinned.Source.Origin, patch.Source().Origin)
	}
	return nil
}

func (r Record) hasTextOf(patch *planner.Patch) bool {
	return r.Digest == expand.Digest(patch.Patch, r.Mark.APIVersion)
}

// checkNotMeant refuses a revert that finds nothing, while the object is under a pin that was very likely meant.
func (d *draft) checkNotMeant(step *planner.Step) error {
	patch, hasText := step.Subject.(*planner.Patch)
	for _, mark := range d.carried {
		p := d.Pins.behind(mark, d.plan.Ref)
		if hasText && p != nil && p.hasTextOf(patch) || !planner.IsGroup(step.Subject) && object.NameResembles(step.Identity.Name, mark.Name) {
			return problem.New(problem.NotFound, "has no such patch, but has the pinned patch %s, which is very like it; to revert that one, pass --name %s", mark.Name, mark.Manager)
		}
	}
	return nil
}

// checkNotPinned refuses a plain patch on a field that a pin changes. Its record would take the pin's value for the owner's.
// It also refuses one that the pin would give way to.
func (d *draft) checkNotPinned(step *planner.Step) error {
	if step.Record == nil || !step.Changed {
		return nil
	}
	for _, mark := range d.carried {
		without, err := lifted(d.plan.After, mark)
		if err != nil {
			return err
		}
		pinned, owners := fields.NewFinder(d.plan.After.Content), fields.NewFinder(without.Content)
		for _, f := range step.Record.Fields {
			isPinned := !pinned.Find(f.Path).Equal(owners.Find(f.Path))
			if f.Asked() && isPinned && (f.IsValue() || !f.After.Present || !pinned.Find(f.Path).Present || !owners.Find(f.Path).Present) && f.Path != annotationsPath {
				return problem.New(problem.Conflict, "conflict: %s is held by the pinned patch %s; edit that patch, or revert it first", f.Path, mark.Name)
			}
		}
		if after := standingIn(step.After, mark); !step.Reverts && after.State == Lapsed && standingIn(step.Before, mark).State != Lapsed {
			return problem.New(problem.Conflict, "conflict: the pinned patch %s would lapse, and all its changes would go: %s; edit that patch, or revert it first", mark.Name, after.Detail)
		}
	}
	return nil
}

// checkAlone refuses a pin on a field that another pin has, or could come to have. Policies run in no order.
func (d *draft) checkAlone(patch *planner.Patch, p *Policy) error {
	ofThisRun := slices.Collect(maps.Values(d.Policies))
	for _, other := range d.Pins.policies {
		if other.Mark.Manager == p.Mark.Manager || !other.isForKindOf(p.Record) {
			continue
		}
		isPruned := slices.ContainsFunc(d.Request.Revert, func(subject planner.Subject) bool { return standsFor(subject, other.Mark) })
		isEdited := isContinued(other.Mark, d.Request.Apply)
		meets := slices.Contains(ofThisRun, other) || !isPruned && !isEdited && (slices.Contains(d.carried, other.Mark) || other.asOpened().mayTake(d.plan.Live, p.Scope))
		if field, isShared := policy.Overlap(p.Fields, other.Fields); meets && isShared {
			return problem.At(patch.At, problem.Invalid, "cannot be pinned: the patch %s is pinned on %s too, and policies run in no order; "+
				"put both changes in one patch, or revert that one first", other.Mark.Name, field)
		}
	}
	return nil
}

// asOpened takes a selector's policy of this run as it will be.
func (p *Policy) asOpened() Record {
	r := p.Record
	r.Reach.Open = r.Reach.Open || p.isWanted && r.Scope.Lists
	return r
}

// checkPreview refuses what only the object can show.
func checkPreview(patch *planner.Patch, plain planner.Plan) error {
	tried := plain.Steps[0]
	switch record := tried.Record; {
	case len(tried.OneShots) > 0:
		return problem.At(patch.At, problem.Invalid, "cannot be pinned: %s is there to be consumed, and a pin would ask anew with every write", tried.OneShots[0].Path)
	case record == nil:
	case plain.After.StoresCredential(record, plain.Before):
		return problem.At(patch.At, problem.Invalid, "cannot be pinned: it changes a credential, and a policy and its memory are readable; apply it without --pin")
	default:
		for _, other := range plain.Before.Records {
			if other.Manager != record.Manager && (record.SharesFieldWith(other) || other.SharesFieldWith(record)) {
				return problem.At(patch.At, problem.Conflict, "conflict: the patch %s changes the same field, and a pin would take its value for the owner's; "+
					"put both changes in one patch, or revert that one first", other.Name)
			}
		}
	}
	return nil
}

// checkRestored returns an error if the server keeps a pinned value that the plan takes back, as under somebody else's policy.
func checkRestored(plan planner.Plan, answer *unstructured.Unstructured) error {
	differences, _ := fields.Diff(withoutPins(plan.Before.Content), withoutPins(plan.After.Content), undo.ShapeOf(plan.Before), nil)
	stored := fields.NewFinder(answer.Object)
	for _, f := range differences {
		if f.IsValue() && f.After.Present && stored.Find(f.Path).Equal(f.Before) {
			return problem.New(problem.Failed, "cannot restore %s: the server does not store the owner's value, as when another admission policy or a webhook sets that field; "+
				"lift that rule and run the command again, or keep the values with kpatch revert --keep-values", f.Path)
		}
	}
	return nil
}

// CheckWritten gives a step an error if the server's answer to the write shows that its pin does not hold.
func CheckWritten(plan planner.Plan, answer *unstructured.Unstructured) {
	content := undo.ContentOf(answer)
	for _, step := range plan.Steps {
		if !Puts(step) {
			continue
		}
		switch standing := standingIn(content, markIn(marks.PinsIn(plan.After.Content), step)); {
		case standing.State == Lapsed:
			step.Err = problem.New(problem.Failed, "the pin has lapsed at once, so the object is as its owner wants it: %s; revert the patch, or edit it", standing.Detail)
		case standing.State != Holds || step.Record != nil && !step.Record.Holds(content):
			step.Err = problem.New(problem.Failed, "the policy has not made the patch's change, as when one of several API servers has yet to load it; "+
				"run the command again, or revert the patch")
		}
	}
}
