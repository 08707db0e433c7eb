package fleet

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"kpatch.io/kpatch/internal/apply"
	"kpatch.io/kpatch/internal/apply/marks"
	"kpatch.io/kpatch/internal/apply/planner"
	"kpatch.io/kpatch/internal/kube/cluster"
	"kpatch.io/kpatch/internal/problem"
)

// A resultsFunc says what became of an entry. That is one result, except that an entry which only names a patch,
// or has none, stands for as many as it finds on its object.
type resultsFunc func(context.Context, *entry) []*Result

// outcome gathers the results. ctx is the command's own, which only a signal ends.
func (r *Run) outcome(ctx context.Context, resultsOf resultsFunc) Outcome {
	var outcome Outcome
	for _, c := range r.clusters {
		errs := slices.Clone(c.errs)
		for _, e := range c.entries {
			if e.ref.Kind != "" {
				outcome.Results = append(outcome.Results, placed(c, e, resultsOf(ctx, e))...)
			} else if e.err != nil {
				errs = append(errs, e.err)
			}
		}
		outcome.Results = append(outcome.Results, placed(c, &entry{}, r.job.Skipped(c.name))...)
		outcome.Err = errors.Join(outcome.Err, c.naming(joinDistinct(ctx, errs)))
		if c.name != "" {
			outcome.Contexts = append(outcome.Contexts, ContextOutcome{Name: c.name, Unread: len(c.errs) > 0})
		}
	}
	outcome.Err = errors.Join(outcome.Err, context.Cause(ctx))
	return outcome
}

// placed gives an entry's results their context, stage and batch, and their errors the origins of the patch's values.
func placed(c *Cluster, e *entry, results []*Result) []*Result {
	for _, r := range results {
		r.Context, r.Stage = c.name, c.stage
		if e.source != nil {
			r.Err = e.source.WithOrigins(r.Err)
		}
		if e.target != nil {
			r.Batch = e.target.batch
		}
	}
	return results
}

// naming puts the context before each of some errors, in a run with --contexts.
func (c *Cluster) naming(joined error) error {
	if c.name == "" {
		return joined
	}
	errs := problem.Split(joined)
	for i, err := range errs {
		errs[i] = fmt.Errorf("context %s: %w", c.name, err)
	}
	return errors.Join(errs...)
}

func joinDistinct(ctx context.Context, errs []error) error {
	var distinct []error
	seen := map[string]bool{}
	for _, err := range errs {
		if !seen[err.Error()] {
			seen[err.Error()], distinct = true, append(distinct, ExplainStop(ctx, err))
		}
	}
	return errors.Join(distinct...)
}

// ExplainStop drops an error that only echoes a signal, and classes one that comes from the deadline.
func ExplainStop(ctx context.Context, err error) error {
	switch {
	case ctx.Err() != nil && (errors.Is(err, context.Canceled) || errors.Is(err, context.Cause(ctx))):
		return nil
	case errors.Is(err, context.DeadlineExceeded) && !errors.Is(err, cluster.ErrNoAccess):
		return problem.New(problem.TimedOut, "timed out before the cluster answered: %w", err)
	}
	return err
}

// newResult is the result of an entry to which nothing was done.
func newResult(ctx context.Context, e *entry) *Result {
	r := &Result{Ref: e.ref, At: e.source.At, Inline: e.source.IsInline(), Action: Skipped}
	if !e.whole {
		r.Patch, r.FieldManager = e.identity().Name, e.identity().Manager
	}
	if e.absence != "" {
		r.Notes = []string{"skipped: " + e.absence}
	}
	r.fail(ExplainStop(ctx, e.failure()))
	return r
}

// A stepFunc fills in a result with what a command has to say about one step of a plan.
type stepFunc func(r *Result, e *entry, step *planner.Step)

// eachStep gives an entry a result for each step that it has in its target's plan.
func eachStep(describe stepFunc) resultsFunc {
	return func(ctx context.Context, e *entry) []*Result {
		if e.idle != nil {
			return []*Result{idleResult(ctx, e)}
		}
		if e.target == nil {
			return []*Result{newResult(ctx, e)}
		}
		if e.target.vanished() {
			r := newResult(ctx, e)
			r.Notes = []string{"skipped: it was deleted after it was read"}
			return []*Result{r}
		}
		plan := e.target.plan
		var results []*Result
		for _, step := range e.steps() {
			r := newResult(ctx, e)
			r.Patch, r.FieldManager, r.Changes, r.Conflicts = step.Identity.Name, step.Identity.Manager, step.Changes, step.Conflicts
			r.Policy = policyOf(plan.Plan, step)
			r.fail(ExplainStop(ctx, step.Err))
			describe(r, e, step)
			results = append(results, r)
		}
		if e.isBookkeeping {
			return where(results, func(r *Result) bool { return r.Err != nil })
		}
		if len(results) == 0 && (plan.Err != nil || e.isUnplanned) {
			results = append(results, newResult(ctx, e))
		}
		for _, r := range results {
			r.addPlanError(ctx, plan)
			r.addWait(e)
		}
		// The note that a patch goes back would be false of one that was never written.
		if len(results) > 0 && (e.restores == nil || results[0].Action == Patched || results[0].Action == Unchanged) {
			results[0].Notes = append(results[0].Notes, e.notes...)
		}
		return results
	}
}

// asPlanned says what a step would do.
func asPlanned(r *Result, e *entry, step *planner.Step) {
	if step.Err != nil || e.failure() != nil {
		return
	}
	if !e.target.isFirst() {
		e.target.duplicate.describe(r)
		return
	}
	r.Notes, r.Err = slices.Clone(step.Notes), step.Shortfall
	switch {
	case step.Shortfall != nil:
		// Some values may be restored, but the patch is not reverted.
		r.Action = Errored
	case step.Changed && e.target.plan.Replaces:
		r.Action = Replaced
	case step.Changed:
		r.Action = e.action
	default:
		r.Action = Unchanged
	}
}

// asWritten says what a step did. One whose change was never written stays skipped.
func asWritten(r *Result, e *entry, step *planner.Step) {
	plan := e.target.plan
	if !step.Changed || plan.Outcome == apply.Written || e.target.duplicate.isConfirmed() {
		asPlanned(r, e, step)
	}
	r.Revertible = step.Changed && plan.Outcome != apply.NotWritten && !plan.Replaces && step.Record != nil && e.hasOwnUndo()
	if e.policy != nil && e.policy.Scope.Lists {
		r.PinScope = &e.policy.Scope
	}
	r.Edited = r.Revertible && marks.Carries(plan.Live, step.Identity)
}

// hasOwnUndo reports whether a revert can name the entry's patch, and restore what it replaced. A restart goes with its parent.
func (e *entry) hasOwnUndo() bool {
	return e.appliesPatch() && !e.patch().NoUndo && e.restart == nil
}

// withVersions adds the object before and after each step, for a diff.
func withVersions(describe stepFunc) stepFunc {
	return func(r *Result, e *entry, step *planner.Step) {
		r.Before, r.After = e.target.plan.Versions(step)
		describe(r, e, step)
	}
}

func (r *Result) fail(err error) {
	if err != nil {
		r.Action, r.Err = Errored, errors.Join(r.Err, err)
	}
}

func (r *Result) addPlanError(ctx context.Context, plan *apply.Result) {
	switch plan.Outcome {
	case apply.NotWritten:
		r.fail(ExplainStop(ctx, plan.Err))
	case apply.Unconfirmed:
		// The object may have changed, so the user must hear of this error and the next even after a signal.
		r.fail(plan.Err)
	case apply.Written:
		r.Err = errors.Join(r.Err, plan.Err)
	}
}

// addWait gives the state to every entry of a target, but the rest only to its main entry, so that it is said once.
func (r *Result) addWait(e *entry) {
	if e.target == nil || e.target.waited == nil {
		return
	}
	waited := e.target.waited
	r.State, r.Message, r.Notes = waited.Verdict.State, waited.Verdict.Message, append(r.Notes, e.waitNotes()...)
	if r.Action == Skipped {
		r.Action = Unchanged
	}
	if e.isMain() {
		r.Diagnosis, r.Err = waited.Diagnosis, errors.Join(r.Err, waited.Err)
	}
}

func (e *entry) isMain() bool { return e == e.target.mainEntry() }

func (e *entry) waitNotes() []string {
	if e.target.waited == nil || !e.isMain() {
		return nil
	}
	return slices.Clone(e.target.waited.Verdict.Notes)
}
