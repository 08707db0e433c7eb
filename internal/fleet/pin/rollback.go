package pin

import (
	"cmp"
	"errors"

	"kpatch.io/kpatch/internal/apply/marks"
	"kpatch.io/kpatch/internal/apply/planner"
	"kpatch.io/kpatch/internal/apply/undo"
)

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
		if p := r.pins.behind(mark, snapshot.Ref); p != nil && p.isBound {
			plan.After.Content = withPin(plan.After.Content, p.Mark)
		} else {
			plan.Steps[0].Notes = append(plan.Steps[0].Notes, "the earlier pin of "+mark.Name+" is not brought back: its policy was gone before the run")
		}
	}
	plan.Steps[0].Changed, plan.Write = true, planner.Write{Content: plan.After.Content}
	_, plan.Err = server.DryRunContent(plan.After.Content)
	return plan
}
