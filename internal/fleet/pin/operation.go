package pin

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"kpatch.io/kpatch/internal/apply/marks"
	"kpatch.io/kpatch/internal/apply/planner"
	"kpatch.io/kpatch/internal/apply/undo"
	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/kube/object"
	"kpatch.io/kpatch/internal/patch/expand"
	"kpatch.io/kpatch/internal/patch/manifest"
	"kpatch.io/kpatch/internal/patch/policy"
	"kpatch.io/kpatch/internal/problem"
)

// An Operation is a request for an object that has pins, or is to get some. All of it still goes in one write.
//
// That write does not carry a pinned patch's values. It carries the owner's, with the mark, and the policy patches them on their way in.
// The server notes owners before admission, so the owner keeps its fields.
type Operation struct {
	Pins    *Pins
	Request planner.Request
	// Policies has one for each patch of the request that is to be pinned.
	Policies map[*planner.Patch]*Policy
}

// A draft is the plan of an Operation while it is being made.
type draft struct {
	Operation
	plan   planner.Plan
	server planner.Server
	// carried are the pins that the object is under, less those that the plan has taken off so far.
	carried []marks.Pin
	// changesPins is set once the write differs from what the plain patches alone would make.
	changesPins bool
}

// Plan takes off the pins that end, plans the plain patches on what is left, and then puts pins on.
func (o Operation) Plan(server planner.Server, snapshot planner.Snapshot) planner.Plan {
	d := &draft{Operation: o, server: server, plan: planner.Plan{Snapshot: snapshot, After: snapshot.Before}, carried: marks.PinsOn(snapshot.Live)}
	for _, subject := range o.Request.Revert {
		d.revert(subject)
	}
	d.planPlain()
	d.pinAll()
	if d.changesPins && !d.plan.Blocked() {
		d.confirm()
	}
	return d.plan
}

// from returns the snapshot as if the object were in another state.
func (d *draft) from(state undo.State) planner.Snapshot {
	snapshot := d.plan.Snapshot
	snapshot.Before = state
	return snapshot
}

// standsFor reports whether a subject of a revert or a status means a pinned patch.
func standsFor(subject planner.Subject, mark marks.Pin) bool {
	switch subject := subject.(type) {
	case *planner.Patch:
		return mark.Manager == subject.Identity.Manager || subject.Identity.Explicit && mark.Name == subject.Identity.Name
	case *planner.ByName:
		return marks.StandsFor(subject.Identity, mark.Identity())
	case *planner.SetMembers:
		return mark.PatchSet == subject.Set
	case *planner.Prune:
		return mark.PatchSet == subject.Set
	}
	return true
}

// Concerns reports whether a subject means one of an object's pins.
func Concerns(subject planner.Subject, live *unstructured.Unstructured) bool {
	return slices.ContainsFunc(marks.PinsOn(live), func(mark marks.Pin) bool { return standsFor(subject, mark) })
}

// HasOrphans is planner.HasOrphans for pins.
func HasOrphans(live *unstructured.Unstructured, set string, given []*planner.Patch) bool {
	return slices.ContainsFunc(marks.PinsOn(live), func(mark marks.Pin) bool { return mark.PatchSet == set && !isContinued(mark, given) })
}

func isContinued(mark marks.Pin, patches []*planner.Patch) bool {
	return slices.ContainsFunc(patches, func(patch *planner.Patch) bool { return len(patch.Body) > 0 && standsFor(patch, mark) })
}

// revert takes off the pins that a subject stands for.
func (d *draft) revert(subject planner.Subject) {
	for _, mark := range slices.Clone(d.carried) {
		if !standsFor(subject, mark) || isContinued(mark, d.Request.Apply) {
			continue
		}
		step := &planner.Step{Subject: subject, Identity: mark.Identity(), Reverts: true, Pinned: true, Changed: true}
		before := d.plan.After.Content
		step.Err = d.takeOff(subject, mark)
		d.show(step, before, d.plan.After.Content)
		d.plan.Steps = append(d.plan.Steps, step)
	}
}

// takeOff moves the plan on to the object without a pin.
func (d *draft) takeOff(subject planner.Subject, mark marks.Pin) (err error) {
	if err := d.checkMayChange(subject, mark); err != nil {
		return err
	}
	d.carried, d.changesPins = slices.DeleteFunc(d.carried, func(other marks.Pin) bool { return other == mark }), true
	if d.Request.KeepValues {
		d.plan.After.Content = withoutPin(d.plan.After.Content, mark)
		return nil
	}
	d.plan.After, err = lifted(d.plan.After, mark)
	return err
}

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
	if p := d.Pins.named(mark.Policy); p != nil {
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

// show gives a step the change that people see, which is without marks and memory.
func (d *draft) show(step *planner.Step, before, after map[string]any) {
	step.Before, step.After = withoutPins(before), withoutPins(after)
	step.Changes = d.plan.ChangesBetween(step.Before, step.After, undo.ShapeOf(d.plan.Before).Learn(pathsIn(step.Record)...))
}

func pathsIn(record *undo.Record) (paths []fields.Path) {
	if record != nil {
		for _, f := range record.Fields {
			paths = append(paths, f.Path)
		}
	}
	return paths
}

// planPlain plans the rest of the request. A patch that is pinned now, and is applied with no policy, becomes a plain one.
func (d *draft) planPlain() {
	request, before := d.Request, d.plan.After.Content
	request.Apply = slices.DeleteFunc(slices.Clone(request.Apply), func(patch *planner.Patch) bool { return d.Policies[patch] != nil })
	unpinned := map[planner.Subject]error{}
	for _, patch := range request.Apply {
		if mark, isPinned := MarkOf(d.plan.Live, patch.Identity); isPinned && len(patch.Body) > 0 {
			unpinned[patch] = d.takeOff(patch, mark)
		}
	}
	request.SendsContent = d.changesPins
	plain, reverted := request.Plan(d.server, d.from(d.plan.After)), slices.Clone(d.plan.Steps)
	for _, step := range plain.Steps {
		if err, isUnpinned := unpinned[step.Subject]; isUnpinned {
			step.Pinned, step.Unpins, step.Changed, step.Err = true, true, true, cmp.Or(err, step.Err)
			step.Notes = append(step.Notes, "is no longer pinned, so its owner can overwrite it")
			if step.After == nil {
				step.After = d.plan.After.Content
			}
			d.show(step, before, step.After)
		}
		isIdle := step.Reverts && !step.Changed && step.Shortfall == nil && (step.Err == nil || problem.ClassOf(step.Err) == problem.NotFound)
		if isIdle && (len(d.Policies) > 0 || slices.ContainsFunc(reverted, func(pinned *planner.Step) bool { return pinned.Subject == step.Subject })) {
			continue
		}
		if isIdle && step.Err == nil {
			step.Err = d.checkNotMeant(step)
		}
		step.Err = cmp.Or(step.Err, d.checkNotPinned(step))
		d.plan.Steps = append(d.plan.Steps, step)
	}
	d.plan.After, d.plan.Write, d.plan.Err, d.plan.Replaces = plain.After, plain.Write, plain.Err, plain.Replaces
	if plain.Replaces {
		d.plan.Err = problem.New(problem.Invalid, "a Job cannot be replaced while it is pinned, or to pin it; revert the pin, or leave out --replace-unready")
	}
}

// checkNotMeant refuses a revert that finds nothing, while the object is under a pin that was very likely meant.
func (d *draft) checkNotMeant(step *planner.Step) error {
	patch, hasText := step.Subject.(*planner.Patch)
	for _, mark := range d.carried {
		p := d.Pins.named(mark.Policy)
		if hasText && p != nil && p.hasTextOf(patch) || !planner.IsGroup(step.Subject) && object.NameResembles(step.Identity.Name, mark.Name) {
			return problem.New(problem.NotFound, "has no such patch, but has the pinned patch %s, which is very like it; to revert that one, pass --name %s", mark.Name, mark.Manager)
		}
	}
	return nil
}

// checkNotPinned refuses a plain patch on a field that a pin changes. Its record would take the pin's value for the owner's.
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
	}
	return nil
}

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
			changed = append(changed, p)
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
	if tried.Record == nil && !wasPinned {
		// The patch is not for this object, as when a selector has found one without the entry to update.
		return shown, nil
	}
	step.Changed = true
	if d.show(step, shown.Content, plain.After.Content); len(step.Changes) == 0 {
		step.Notes = append(step.Notes, "is pinned; no field changes")
	}
	return plain.After, nil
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

// confirm makes the plan's write one of the whole content, and has the server try it.
func (d *draft) confirm() {
	answer, err := d.server.DryRunContent(d.plan.After.Content)
	d.plan.Write, d.plan.Err = planner.Write{Content: d.plan.After.Content}, err
	if problem.ClassOf(err) == problem.Invalid && !slices.ContainsFunc(d.plan.Steps, Puts) {
		d.plan.Err = fmt.Errorf("%w; to end the pin and leave the values to the owner's next write, run kpatch revert --keep-values", err)
	}
	// What a policy does to the write must have no bearing on the owners, so the answer is left out where one is to act.
	if err == nil && !slices.ContainsFunc(d.plan.Steps, Puts) {
		d.plan.Write.Answer, d.plan.Err = answer, checkRestored(d.plan, answer)
	}
}

// Puts reports whether a step writes the mark of a pin.
func Puts(step *planner.Step) bool {
	return step.Pinned && step.Changed && !step.Reverts && !step.Unpins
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

// Reverse is the rollback of a plan that this operation has made.
func (o Operation) Reverse(plain planner.Rollback) planner.Operation { return rollback{o.Pins, plain} }

// A rollback lifts the pins that a write has changed, takes the rest of that write back, and puts their earlier versions on again.
type rollback struct {
	pins *Pins
	planner.Rollback
}

func (r rollback) Plan(server planner.Server, snapshot planner.Snapshot) planner.Plan {
	written, unpinned := r.Written, snapshot
	var earlier []marks.Pin
	var errs []error
	lift := func(state *undo.State, step *planner.Step) {
		if mark := markIn(marks.PinsIn(state.Content), step); mark.Policy != "" {
			next, err := lifted(*state, mark)
			*state, errs = next, append(errs, err)
		}
	}
	changesPins := false
	for _, step := range written.Steps {
		if !step.Pinned || !step.Changed {
			continue
		}
		was, is := markIn(marks.PinsOn(written.Live), step), markIn(marks.PinsIn(written.After.Content), step)
		if was.Policy != "" {
			earlier = append(earlier, was)
		}
		changesPins, r.Landed = true, r.Landed || was != is && markIn(marks.PinsOn(snapshot.Live), step) == is
		lift(&r.Written.Before, step)
		lift(&unpinned.Before, step)
		r.Written.After.Content = withoutPin(r.Written.After.Content, is)
	}
	if !changesPins || !r.Landed {
		return planner.Rollback{Written: written, Landed: r.Landed}.Plan(server, snapshot)
	}
	plan := r.Rollback.Plan(server, unpinned)
	plan.Snapshot = snapshot
	if plan.Err = cmp.Or(plan.Err, errors.Join(errs...)); plan.Err != nil {
		return plan
	}
	for _, mark := range earlier {
		if p := r.pins.named(mark.Policy); p != nil && p.isBound {
			plan.After.Content = withPin(plan.After.Content, p.Mark)
		} else {
			plan.Steps[0].Notes = append(plan.Steps[0].Notes, "the earlier pin of "+mark.Name+" is not brought back: its policy was gone before the run")
		}
	}
	plan.Steps[0].Changed, plan.Write = true, planner.Write{Content: plan.After.Content}
	_, plan.Err = server.DryRunContent(plan.After.Content)
	return plan
}
