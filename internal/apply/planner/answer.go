package planner

import (
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"kpatch.io/kpatch/internal/apply/marks"
	"kpatch.io/kpatch/internal/apply/undo"
	"kpatch.io/kpatch/internal/kinds"
	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/problem"
)

// This file reads the server's answer to a write, or to its dry run, for what the server has quietly not done.

// CheckRestored returns an error if an answer lacks an earlier value that the plan restores, as under an admission policy that holds the patched one.
func (p Plan) CheckRestored(answer *unstructured.Unstructured) error {
	var held []fields.Path
	before, sent, stored := fields.NewFinder(p.Before.Content), fields.NewFinder(p.Write.Content), fields.NewFinder(answer.Object)
	for _, record := range p.Before.Records {
		// A patch that goes on as a pin is meant to keep its values.
		isPinned := slices.ContainsFunc(marks.PinsIn(p.After.Content), func(pin marks.Pin) bool { return pin.Manager == record.Manager })
		if record.ValuesMissing || p.After.Record(record.Manager) == record || isPinned {
			continue
		}
		for _, f := range record.Fields {
			if !f.Asked() || !f.Changed() || f.Path.IsKey() || p.asksFor(f.Path) {
				continue
			}
			if wanted := f.FoundBy(sent); !wanted.Equal(f.FoundBy(before)) && !wanted.Equal(f.FoundBy(stored)) && isNotRestored(f, p.Before, p.Write.Content, answer) {
				held = append(held, f.Path)
			}
		}
	}
	if len(held) == 0 {
		return nil
	}
	slices.Sort(held)
	return problem.New(problem.Failed, "cannot restore %s: the server does not store the earlier value, as when an admission policy or webhook sets that field; "+
		"the patch and its undo record stay; lift that rule and run the command again, or give the fields up as they are with kpatch revert --keep-values", listPaths(held))
}

// asksFor reports whether a patch that the plan applies names a field. What the server makes of that is for the patch's own checks.
func (p Plan) asksFor(path fields.Path) bool {
	return slices.ContainsFunc(p.Steps, func(step *Step) bool {
		return step.Record != nil && step.Record.Field(path) != nil && step.Record.Field(path).Asked()
	})
}

// isNotRestored judges a field that a write changes, and that the server has stored otherwise than it was sent.
func isNotRestored(f undo.Field, before undo.State, sent map[string]any, answer *unstructured.Unstructured) bool {
	wanted, got := f.In(sent), f.In(answer.Object)
	switch {
	case !wanted.Present && (f.Before.Present || len(before.Owners[f.Path]) == 0):
		// Somebody else has dropped the field, so its removal restores nothing of the patch's.
		return false
	case !wanted.Present && isDefault(answer, f.Path):
		return false
	case f.Form != fields.Leaf && wanted.Present && !got.Present && fields.IsEmpty(fields.ValueAt(sent, f.Path).Value):
		// Its owner has dropped all that was in the map or list, and the server leaves out an empty one.
		return false
	case f.HoldsIn(answer.Object):
		return !f.HoldsIn(sent)
	}
	return f.Form == fields.Leaf && wanted.Present && !isRespelling(wanted.Value, got.Value)
}

// isDefault reports whether a field that a write has removed may be back only as its default, which can well be the patched value.
// The server fills defaults in before it notes the owners, and runs admission afterwards, so only a default has an owner.
func isDefault(answer *unstructured.Unstructured, path fields.Path) bool {
	owners, _ := fields.OwnersIn(answer)
	return len(owners) == 0 || len(owners.Within(path)) > 0
}

// Amend gives a written plan the values that the server really stored, and returns the records that this changes.
// A webhook may answer a write otherwise than its dry run.
func Amend(p *Plan, stored map[string]any) Correction {
	actual := p.After
	actual.Content = stored
	var amended Correction
	for _, step := range p.Steps {
		if !step.Changed || step.Record == nil || actual.Record(step.Identity.Manager) == nil {
			continue
		}
		corrected, differs := actual.Amend(step.Identity.Manager)
		if record := withAllocatedValues(corrected.Record(step.Identity.Manager), p.After.Content, stored); record != nil {
			corrected, differs = corrected.With(record.Manager, record), true
		}
		if differs {
			record := corrected.Record(step.Identity.Manager)
			step.Record, step.Notes = record, slices.Concat(step.Notes, amendmentNotes(p.Snapshot, step.Record, record))
			actual, amended = corrected, append(amended, record)
		}
	}
	if len(amended) > 0 {
		p.After = actual
	}
	return amended
}

// withAllocatedValues returns a record with the new fields that the server filled in otherwise than in the dry run,
// as it does a node port, or nil if there are none.
func withAllocatedValues(record *undo.Record, planned, stored map[string]any) *undo.Record {
	var amended *undo.Record
	inPlan, inStored := fields.NewFinder(planned), fields.NewFinder(stored)
	for i, f := range record.Fields {
		if f.Intent != undo.Implied || f.Form != fields.Leaf || f.Before.Present || !f.After.Equal(f.FoundBy(inPlan)) || f.After.Equal(f.FoundBy(inStored)) {
			continue
		}
		if amended == nil {
			amended = new(*record)
			amended.Fields = slices.Clone(record.Fields)
		}
		amended.Fields[i].After = f.FoundBy(inStored)
	}
	return amended
}

func amendmentNotes(s Snapshot, planned, amended *undo.Record) []string {
	var notes []string
	for _, f := range amended.Fields {
		if expected := planned.Field(f.Path); expected != nil && f.Asked() && !kinds.Resembles(expected.After.Value, f.After.Value) {
			notes = append(notes, mutationNote(s, f.Path, expected.After, f.After))
		}
	}
	return notes
}

// Correction stores records that were amended after their write, to match what the server really stored.
type Correction []*undo.Record

// Plan spares a record that another run has replaced since.
func (amended Correction) Plan(server Server, snapshot Snapshot) Plan {
	d := newDraft(server, snapshot)
	for _, record := range amended {
		if !record.NoUndo && d.After.Record(record.Manager).SameRun(record) {
			d.advance(d.add(&Step{}), d.After.With(record.Manager, record), nil, d.Write)
		}
	}
	d.confirm()
	return d.Plan
}
