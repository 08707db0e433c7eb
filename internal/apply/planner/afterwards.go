package planner

import (
	"fmt"
	"slices"

	"kpatch.io/kpatch/internal/apply/undo"
	"kpatch.io/kpatch/internal/kinds"
	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/problem"
)

// Rollback returns an object to how it was before a plan was written.
type Rollback struct {
	Written Plan
	// Landed is set when that write is known to have landed. Otherwise the object's records decide whether it did.
	Landed bool
}

// Plan has one step, whatever the number of patches that were written.
func (r Rollback) Plan(server Server, snapshot Snapshot) Plan {
	plan, step, written := emptyPlan(snapshot), Step{}, r.Written
	for _, done := range written.Steps {
		if done.Changed && done.direct != nil {
			step.Notes = append(step.Notes, fmt.Sprintf("the patch %s is not rolled back: a write to the %s subresource has no undo", done.Identity.Name, done.direct.Subresource))
		}
	}
	switch {
	case snapshot.Live.GetUID() != written.Live.GetUID():
		plan.Err = problem.New(problem.Failed, "was deleted and created again")
	case r.Landed || snapshot.Before.ShowsWrite(written.Before, written.After):
		reverted := snapshot.Before.RollBack(written.Before, written.After, contentDryRun(server))
		return confirm(server, withReverted(plan, step, reverted, write{content: reverted.Content}))
	}
	return plan.with(step)
}

// AsStored returns a written plan with the values that the server really stored, and the records that this changes.
// A webhook may answer a write otherwise than its dry run.
func (p Plan) AsStored(stored map[string]any) (Plan, []*undo.Record) {
	actual := p.After
	actual.Content = stored
	steps := slices.Clone(p.Steps)
	var amended []*undo.Record
	for i, step := range p.Steps {
		if !step.Changed || step.Record == nil || actual.Record(step.Identity.Manager) == nil {
			continue
		}
		corrected, differs := actual.Amend(step.Identity.Manager)
		if record := withAllocatedValues(corrected.Record(step.Identity.Manager), p.After.Content, stored); record != nil {
			corrected, differs = corrected.With(record.Manager, record), true
		}
		if !differs {
			continue
		}
		updated := *step
		updated.Record = corrected.Record(step.Identity.Manager)
		updated.Notes = slices.Concat(step.Notes, amendmentNotes(p.display(), step.Record, updated.Record))
		actual, steps[i], amended = corrected, &updated, append(amended, updated.Record)
	}
	if len(amended) > 0 {
		p.After, p.Steps = actual, steps
	}
	return p, amended
}

// withAllocatedValues returns a record with the new fields that the server filled in otherwise than in the dry run,
// as it does a node port, or nil if there are none.
func withAllocatedValues(record *undo.Record, planned, stored map[string]any) *undo.Record {
	var amended *undo.Record
	for i, f := range record.Fields {
		if f.Intent != undo.Implied || f.Form != fields.Leaf || f.Before.Present || !f.After.Equal(f.In(planned)) || f.After.Equal(f.In(stored)) {
			continue
		}
		if amended == nil {
			amended = new(*record)
			amended.Fields = slices.Clone(record.Fields)
		}
		amended.Fields[i].After = f.In(stored)
	}
	return amended
}

func amendmentNotes(d display, planned, amended *undo.Record) []string {
	var notes []string
	for _, f := range amended.Fields {
		if expected := planned.Field(f.Path); expected != nil && f.Asked() && !kinds.Resembles(expected.After.Value, f.After.Value) {
			notes = append(notes, mutationNote(d, f.Path, expected.After, f.After))
		}
	}
	return notes
}

// Correction stores records that were amended after their write, to match what the server really stored.
type Correction []*undo.Record

// Plan spares a record that another run has replaced since.
func (amended Correction) Plan(server Server, snapshot Snapshot) Plan {
	plan := emptyPlan(snapshot)
	for _, record := range amended {
		if !record.NoUndo && plan.After.Record(record.Manager).SameRun(record) {
			plan = plan.withChange(Step{}, plan.After.With(record.Manager, record), nil, plan.write)
		}
	}
	return confirm(server, plan)
}
