package pin

import (
	"cmp"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"kpatch.io/kpatch/internal/apply/marks"
	"kpatch.io/kpatch/internal/apply/planner"
	"kpatch.io/kpatch/internal/apply/undo"
	"kpatch.io/kpatch/internal/kube/fields"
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
		step.Err = cmp.Or(d.checkNotPinned(step), step.Err)
		d.plan.Steps = append(d.plan.Steps, step)
	}
	d.plan.After, d.plan.Write, d.plan.Err, d.plan.Replaces = plain.After, plain.Write, plain.Err, plain.Replaces
	if plain.Replaces {
		d.plan.Err = problem.New(problem.Invalid, "a Job cannot be replaced while it is pinned, or to pin it; revert the pin, or leave out --replace-unready")
	}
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
