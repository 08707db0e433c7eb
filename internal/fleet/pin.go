package fleet

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"kpatch.io/kpatch/internal/apply"
	"kpatch.io/kpatch/internal/apply/marks"
	"kpatch.io/kpatch/internal/apply/planner"
	"kpatch.io/kpatch/internal/fleet/find"
	"kpatch.io/kpatch/internal/fleet/pin"
	"kpatch.io/kpatch/internal/kube/object"
	"kpatch.io/kpatch/internal/problem"
)

// This file is where a run meets package pin. A run lists the policies if it is to pin or unpin a patch, or means a pin that an object has.

func (t *target) hasPins() bool { return t.live != nil && len(marks.PinsOn(t.live)) > 0 }

// withPins returns the operation for a request, which is the request itself unless pins are involved.
func (t *target) withPins(request planner.Request) planner.Operation {
	policies := map[*planner.Patch]*pin.Policy{}
	for _, e := range where(t.entries, func(e *entry) bool { return e.policy != nil }) {
		policies[e.patch()] = e.policy
	}
	if len(policies) == 0 && !t.hasPins() {
		return request
	}
	return pin.Operation{Pins: t.cluster.pins, Request: request, Policies: policies}
}

// loadPins reads the policies if the run means a pin that one of its objects has. An error shows on those objects.
// A revert then learns from them which workloads to restart.
func (c *Cluster) loadPins(ctx context.Context) {
	if slices.ContainsFunc(c.entries, func(e *entry) bool {
		return e.target != nil && e.target.hasPins() && (e.action.undoes() || pin.Concerns(e.subject, e.target.live))
	}) {
		_ = c.pins.Load(ctx)
		c.run.env.Secrets.AddPrivate(c.pins.Private()...)
	}
	for _, e := range where(c.entries, func(e *entry) bool { return e.trigger != nil && e.action.undoes() }) {
		e.trigger.Settings = c.pins.WithRestarts(e.trigger.Settings, e.subject, e.target.live)
	}
}

// choosePins gives a policy to each patch that is to be pinned. One that says nothing of pinning keeps the pin that it has,
// and a selector's pin is also for the objects that it has not reached yet.
func (c *Cluster) choosePins(ctx context.Context) {
	c.loadPins(ctx)
	patches := where(c.entries, func(e *entry) bool { return e.target != nil && e.appliesPatch() && len(e.patch().Body) > 0 })
	isPinned := map[int]bool{}
	for _, e := range patches {
		isPinned[e.order] = isPinned[e.order] || c.pins.Holds(e.target.live, *e.identity())
	}
	for _, e := range where(patches, func(e *entry) bool { return *cmp.Or(e.settings.Pin, new(isPinned[e.order])) }) {
		scope := scopeOf(c.Matches[e.order])
		if scope.Lists && c.run.job.Selection.FieldSelector != "" {
			e.err = problem.At(e.source.At, problem.Invalid, "cannot be pinned: a policy cannot select by --field-selector; select by labels, or name the objects")
		} else {
			e.policy, e.err = c.pins.Want(ctx, e.patch(), e.target.resource, scope, e.target.live)
		}
		if e.policy != nil && e.trigger != nil {
			c.pins.NoteRestart(e.policy, e.target.live, e.settings)
		}
		// A patch that cannot be pinned must not be planned as a plain one, whose conflicts would only mislead.
		e.isUnplanned = e.err != nil
	}
	c.endIdlePins(ctx)
}

func scopeOf(m find.Match) pin.Scope {
	scope := pin.Scope{Namespace: m.Ref.Namespace}
	if m.Query.Lists() {
		scope.Lists, scope.Name, scope.Selector, scope.NamespaceSelector = true, m.Query.Ref.Name, m.Query.Selector, m.Query.NamespaceSelector
	}
	return scope
}

// checkPins follows the last plan, and tries what the run will write to policies.
func (c *Cluster) checkPins(ctx context.Context) {
	for _, t := range where(c.targets, func(t *target) bool { return !t.plan.Blocked() }) {
		c.pins.Expect(t.plan.Plan)
	}
	c.fail(c.pins.Check(ctx))
}

// preparePins comes before a batch's writes, and reports whether they may go ahead. It acts once in each cluster.
func preparePins(ctx context.Context, d deadlines, targets []*target) bool {
	preparing, cancel := d.bound(ctx)
	defer cancel()
	groups := byCluster(targets)
	sideBySide(groups, func(group []*target) { group[0].cluster.fail(group[0].cluster.pins.Prepare(preparing)) })
	return !slices.ContainsFunc(groups, func(group []*target) bool { return len(group[0].cluster.errs) > 0 })
}

// checkPinsHold follows a target's write.
func (t *target) checkPinsHold() {
	if t.plan.Outcome == apply.Written && t.plan.Err == nil {
		pin.CheckWritten(t.plan.Plan, t.plan.Latest)
	}
}

// pinnedContent returns the object as its plan leaves it. The plan's own content is the owner's, which the policies have yet to patch.
func (t *target) pinnedContent() map[string]any {
	for _, step := range slices.Backward(t.plan.Steps) {
		if pin.Puts(step) {
			return step.After
		}
	}
	return t.plan.After.Content
}

// SettlePins follows the last write, whether or not the run has succeeded, and returns the outcome with any error in doing so.
// It is only here that a pin comes to cover new objects, and that a policy is deleted.
func (r *Run) SettlePins(ctx context.Context, outcome Outcome) Outcome {
	succeeded, errs := outcome.Class() == problem.None, make([]error, len(r.clusters))
	sideBySide(r.clusters, func(c *Cluster) {
		d := deadlines{start: time.Now(), longest: settleTime + c.pins.SettleTime()}
		if ctx.Err() == nil {
			d.longest = max(d.longest, r.deadlines.longest)
		}
		settling, cancel := d.bound(context.WithoutCancel(ctx))
		defer cancel()
		errs[slices.Index(r.clusters, c)] = c.naming(c.pins.Settle(settling, succeeded))
		for _, text := range c.pins.Warnings() {
			c.warn(object.Ref{}, text)
		}
	})
	// The failure that stopped the run decides its exit code.
	if err := errors.Join(errs...); err != nil && succeeded {
		outcome.Err = errors.Join(err, problem.New(problem.ClassOf(err), "the objects are written, but their policies are not settled; run the command again to finish"))
	} else if err != nil {
		r.env.Observer.Warn(Warning{Text: "run the command again to settle its policies: " + err.Error()})
	}
	return outcome
}

// addPinStanding is addStanding for a pinned patch.
func (r *Result) addPinStanding(ctx context.Context, t *target, step *planner.Step) {
	s := t.cluster.pins.Standing(ctx, t.plan.Live, step)
	r.Action, r.Applied, r.PatchSet, r.Reason, r.Source = Unchanged, s.Time, s.Mark.PatchSet, s.Reason, s.Source
	r.AppliedBy, r.Commit = s.AppliedBy, s.Commit
	r.Standing = map[pin.State]Standing{pin.Holds: InPlace, pin.Outdated: Outdated, pin.Lapsed: Lapsed, pin.Drifted: Drifted, pin.OtherVersion: NotApplied}[s.State]
	if s.Detail != "" {
		r.Notes = append(r.Notes, s.Detail)
	}
}

// patchedFields lists the fields of a step of an inspection, be it pinned or plain.
func (t *target) patchedFields(step *planner.Step) []PatchedField {
	if step.Pinned {
		return t.cluster.pins.PatchedFields(t.plan.Plan, step)
	}
	return t.plan.PatchedFields(step)
}

// policyOf names the policy that holds a step's patch once its plan is carried out, if any.
func policyOf(plan planner.Plan, step *planner.Step) string {
	for _, mark := range marks.PinsIn(plan.After.Content) {
		if step.Pinned && mark.Manager == step.Identity.Manager {
			return mark.Policy
		}
	}
	return ""
}
