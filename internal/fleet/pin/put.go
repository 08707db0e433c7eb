package pin

import (
	"cmp"
	"errors"
	"slices"

	"kpatch.io/kpatch/internal/apply/planner"
	"kpatch.io/kpatch/internal/apply/undo"
	"kpatch.io/kpatch/internal/patch/manifest"
	"kpatch.io/kpatch/internal/problem"
)

// This file plans the patches of an Operation that are to be pinned.

// pinAll adds a step for each patch that is to be pinned. What it shows is worked out as for a plain patch.
func (d *draft) pinAll() {
	shown := d.plan.After
	var changed []*Policy
	for _, patch := range d.Request.Apply {
		p := d.Policies[patch]
		if p == nil {
			continue
		}
		step := &planner.Step{Subject: patch, Identity: p.Mark.Identity(), Pinned: true}
		d.plan.Steps = append(d.plan.Steps, step)
		if d.isInPlace(p) {
			continue
		}
		if step.Err = d.checkAlone(patch, p); step.Err != nil {
			continue
		}
		if shown, step.Err = d.preview(step, patch, shown); step.Changed {
			changed, step.Notes = append(changed, p), append(step.Notes, p.historyNotes()...)
		}
	}
	for _, p := range changed {
		if !d.plan.Blocked() {
			d.plan.Err = d.putOn(p)
		}
	}
}

func (d *draft) isInPlace(p *Policy) bool {
	return slices.Contains(d.carried, p.Mark) && p.isBound && p.sees(d.plan.Ref) && !p.isEdited && d.plan.After.Record(p.Mark.Manager) == nil &&
		standingIn(d.plan.After.Content, p.Mark).State == Holds
}

// preview fills in a step with what its patch does to the owner's content, and returns the state that follows.
func (d *draft) preview(step *planner.Step, patch *planner.Patch, shown undo.State) (_ undo.State, err error) {
	unpinned := shown
	mark, wasPinned := MarkOf(d.plan.Live, step.Identity)
	if wasPinned {
		if err := d.checkMayChange(patch, mark); err != nil {
			return shown, err
		}
		if unpinned, err = lifted(shown, mark); err != nil {
			return shown, err
		}
	}
	forced := *patch
	forced.Force, forced.Restart, forced.ReplaceUnready, forced.Identity.Manager = true, nil, false, step.Identity.Manager
	plain := planner.Request{Apply: []*planner.Patch{&forced}, SendsContent: true}.Plan(d.server, d.from(unpinned))
	tried := plain.Steps[0]
	step.Record, step.Notes, step.Warnings = tried.Record, tried.Notes, tried.Warnings
	if err := cmp.Or(tried.Err, plain.Err, checkPreview(patch, plain)); err != nil {
		return shown, err
	}
	// A patch that changes nothing today is pinned too, since the owner may bring back what it removes.
	if tried.Record == nil && !wasPinned && d.isLeftAlone(forced, unpinned) {
		return shown, nil
	}
	step.Changed = true
	if d.show(step, shown.Content, plain.After.Content); len(step.Changes) == 0 {
		step.Notes = append(step.Notes, "is pinned; no field changes")
	}
	return plain.After, nil
}

// isLeftAlone reports whether a selector has found an object without the entry that a patch updates. Had it been named, that would be an error.
func (d *draft) isLeftAlone(patch planner.Patch, unpinned undo.State) bool {
	if !patch.Selected {
		return false
	}
	patch.Selected = false
	named := planner.Request{Apply: []*planner.Patch{&patch}, SendsContent: true}.Plan(d.server, d.from(unpinned))
	return problem.ClassOf(named.Steps[0].Err) == problem.NotFound
}

// putOn moves the plan on to the owner's content with a policy's mark. The patch's earlier version goes, be it pinned or plain.
func (d *draft) putOn(p *Policy) (err error) {
	if mark, wasPinned := MarkOf(d.plan.Live, p.Mark.Identity()); wasPinned {
		if d.plan.After, err = lifted(d.plan.After, mark); err != nil {
			return err
		}
	}
	if d.plan.After.Recover(p.Mark.Manager, p.Mark.APIVersion) != nil {
		// A name would stand for the patches that are numbered after this one too.
		earlier := &planner.Patch{Patch: &manifest.Patch{}, Identity: p.Mark.Identity()}
		reverted := planner.Request{Revert: []planner.Subject{earlier}}.Plan(d.server, d.from(d.plan.After))
		if err := errors.Join(reverted.Steps[0].Err, reverted.Steps[0].Shortfall, reverted.Err); err != nil {
			return err
		}
		d.plan.After = reverted.After
	}
	d.plan.After.Content, d.changesPins = withPin(d.plan.After.Content, p.Mark), true
	return nil
}

// Puts reports whether a step writes the mark of a pin.
func Puts(step *planner.Step) bool {
	return step.Pinned && step.Changed && !step.Reverts && !step.Unpins
}
