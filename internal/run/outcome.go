package run

import (
	"context"
	"errors"
	"slices"

	"kpatch.io/kpatch/internal/apply"
	"kpatch.io/kpatch/internal/cluster"
	"kpatch.io/kpatch/internal/problem"
)

// view says how a command presents its plans.
type view struct {
	// hypothetical reports a step's action although nothing was written, and versions adds the object before and after.
	hypothetical, versions bool
	// standings says how each patch stands instead.
	standings bool
}

// outcome gathers the results. ctx is the command's own, which only a signal ends.
func (s *state) outcome(ctx context.Context, v view) Outcome {
	var outcome Outcome
	for _, e := range s.entries {
		if e.ref.Kind == "" {
			s.fail(e.err)
		} else {
			outcome.Results = append(outcome.Results, s.resultsOf(ctx, e, v)...)
		}
	}
	for _, err := range s.errs {
		outcome.Err = errors.Join(outcome.Err, explainStop(ctx, err))
	}
	outcome.Err = errors.Join(outcome.Err, context.Cause(ctx))
	return outcome
}

// explainStop drops an error that only echoes a signal, and classes one that comes from the deadline.
func explainStop(ctx context.Context, err error) error {
	switch {
	case ctx.Err() != nil && (errors.Is(err, context.Canceled) || errors.Is(err, context.Cause(ctx))):
		return nil
	case errors.Is(err, context.DeadlineExceeded) && !errors.Is(err, cluster.ErrNoAccess):
		return problem.New(problem.TimedOut, "timed out before the cluster answered: %w", err)
	}
	return err
}

// resultsOf returns one result for an entry, but for one that stands for several patches on its object, or for none.
func (s *state) resultsOf(ctx context.Context, e *entry, v view) []*Result {
	base := Result{Ref: e.ref, At: e.patch.At, Action: Skipped}
	if e.step != nil && !s.Input.Whole {
		base.Patch, base.FieldManager = e.step.Identity.Name, e.step.Identity.Manager
	}
	t := e.target
	switch {
	case t == nil:
		base.fail(explainStop(ctx, e.err))
		return []*Result{&base}
	case t.plan == nil || s.Input.Whole:
		base.addWait(t, e)
		return []*Result{&base}
	}
	var results []*Result
	for _, step := range t.plan.Steps {
		if step.Patch == e.step {
			result := base
			result.addStep(ctx, t.plan, step, s.writes, v)
			results = append(results, &result)
		}
	}
	if len(results) == 0 && t.plan.Err != nil {
		results = append(results, &base)
	}
	for _, result := range results {
		result.addPlanError(ctx, t.plan)
		result.addWait(t, e)
	}
	return results
}

func (r *Result) fail(err error) {
	if err != nil {
		r.Action, r.Err = Errored, errors.Join(r.Err, err)
	}
}

func (r *Result) addStep(ctx context.Context, plan *apply.Plan, step *apply.Step, writes Action, v view) {
	r.Patch, r.FieldManager, r.Changes, r.Conflicts = step.Identity.Name, step.Identity.Manager, step.Changes, step.Conflicts
	if v.versions {
		r.Before, r.After = plan.Versions(step)
	}
	switch {
	case step.Err != nil:
		r.fail(explainStop(ctx, step.Err))
		return
	case v.standings:
		r.addStanding(plan.Presence(step))
		return
	case !step.Changed:
		r.Action = Unchanged
	case plan.Outcome != apply.Written && !v.hypothetical:
		return
	case plan.Replaces:
		r.Action = Replaced
	default:
		r.Action = writes
	}
	r.Notes = slices.Clone(step.Notes)
	if r.Err = step.Shortfall; r.Err != nil && !step.Changed {
		r.Action = Errored
	}
}

func (r *Result) addPlanError(ctx context.Context, plan *apply.Plan) {
	switch plan.Outcome {
	case apply.NotWritten:
		r.fail(explainStop(ctx, plan.Err))
	case apply.Unconfirmed:
		// Even after a signal, the user must hear of these two.
		r.fail(plan.Err)
	case apply.Written:
		r.Err = errors.Join(r.Err, plan.Err)
	}
}

// addWait gives the state to every entry of a target, but the rest only to the first, so that it is said once.
func (r *Result) addWait(t *target, e *entry) {
	if t.waited == nil {
		return
	}
	if r.State, r.Message = t.waited.Verdict.State, t.waited.Verdict.Message; r.Action == Skipped {
		r.Action = Unchanged
	}
	if r.Notes = append(r.Notes, t.waitNotes(e)...); e == t.entries[0] {
		r.Diagnosis, r.Err = t.waited.Diagnosis, errors.Join(r.Err, t.waited.Err)
	}
}

func (t *target) waitNotes(e *entry) []string {
	if t.waited == nil || e != t.entries[0] {
		return nil
	}
	return slices.Clone(t.waited.Verdict.Notes)
}
