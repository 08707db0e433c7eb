package apply

import (
	"context"
	"slices"

	"kpatch.io/kpatch/internal/undo"
)

// amend corrects the records where the server answered the write otherwise than its dry run, as a webhook may.
func (p *Plan) amend(ctx context.Context, stored map[string]any) error {
	actual := p.after
	actual.Content = stored
	var amended []*undo.Record
	for _, step := range p.Steps {
		if !step.Changed || step.record == nil {
			continue
		}
		if corrected, differs := actual.Amend(step.Identity.Manager); differs {
			record := corrected.Record(step.Identity.Manager)
			p.noteAmendment(step, record)
			actual, step.record, amended = corrected, record, append(amended, record)
		}
	}
	if len(amended) == 0 {
		return nil
	}
	p.after = actual
	correction := p.plan(ctx, p.Resource, p.Latest, func(_ context.Context, q *Plan) {
		for _, record := range slices.DeleteFunc(slices.Clone(amended), func(r *undo.Record) bool { return r.NoUndo }) {
			if q.after.Record(record.Manager).SameRun(record) {
				q.advance(q.addStep(nil), q.after.With(record.Manager, record), nil)
			}
		}
	})
	correction.Commit(ctx)
	p.Latest = correction.Latest
	return correction.Err
}
