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
	"kpatch.io/kpatch/internal/kube/cluster"
	"kpatch.io/kpatch/internal/kube/object"
	"kpatch.io/kpatch/internal/patch/manifest"
	"kpatch.io/kpatch/internal/problem"
)

// This file is where a run meets package pin. A run lists the policies if it is to pin or unpin a patch, or means a pin that an object has.
// Beyond that, it looks for pins that no object shows: in a scan, in a status or revert that misses an object, in a revert that
// finds nothing to take off one or meets any pin, and for a set that has lost an object or a member.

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
		m := c.Matches[e.order]
		scope := pin.Scope{Namespace: m.Ref.Namespace}
		if m.Query.Lists() {
			scope.Lists, scope.Name, scope.Selector, scope.NamespaceSelector = true, m.Query.Ref.Name, m.Query.Selector, m.Query.NamespaceSelector
		}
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
	})
	// The failure that stopped the run decides its exit code.
	if err := errors.Join(errs...); err != nil && succeeded {
		outcome.Err = errors.Join(err, problem.New(problem.ClassOf(err), "the objects are written, but their policies are not settled; run the command again to finish"))
	} else if err != nil {
		r.env.Observer.Warn(Warning{Text: "run the command again to settle its policies: " + err.Error()})
	}
	return outcome
}

// collectIdlePins gives status and revert an entry for each pin that they mean, and that no object shows.
// It looks only where there may be one: in a scan, or when an object or a patch is not found.
func (c *Cluster) collectIdlePins(ctx context.Context, action Action) {
	job := c.run.job
	isMissing := func(e *entry) bool {
		return e.target == nil || (action.undoes() || isSet(e.settings.Pin)) && e.manager != "" && !marks.Carries(e.target.live, *e.identity())
	}
	scans := !job.HasInput && len(job.Selection.Targets) == 0
	if len(c.errs) > 0 || len(c.entries) > 0 && !scans && !slices.ContainsFunc(c.entries, func(e *entry) bool { return isMissing(e) || e.target.hasPins() }) {
		return
	}
	for _, idle := range c.findIdlePins(ctx, action, func(idle pin.Idle) bool { return c.entryMeaning(idle, action) != nil }) {
		c.addIdle(c.entryMeaning(idle, action), idle)
	}
}

// findIdlePins fails a command that would end them if it cannot tell. For status that costs only a warning.
func (c *Cluster) findIdlePins(ctx context.Context, action Action, keep func(pin.Idle) bool) []pin.Idle {
	if !action.Changes() {
		ctx = cluster.RetryBriefly(ctx)
	}
	found, err := c.pins.FindIdle(ctx, keep)
	if action.Changes() {
		c.fail(err)
	} else if err != nil {
		c.warn(object.Ref{}, "could not "+err.Error())
	}
	return found
}

// entryMeaning returns a new entry for the first query that means an idle pin, or nil.
func (c *Cluster) entryMeaning(idle pin.Idle, action Action) *entry {
	for i, m := range c.Matches {
		if mayMean(m, c.run.job.Selection, idle) {
			e := c.run.newEntry(m.Query.Patch, idle.Ref, action)
			if e.order = i; e.manager == "" || marks.StandsFor(*e.identity(), idle.Mark.Identity()) || marks.IsRepeatOf(idle.Mark.Name, e.identity().Name) {
				return e
			}
		}
	}
	return nil
}

// endIdlePins lets --pin=false end a pin that has no object left, as after a run of it that was killed.
func (c *Cluster) endIdlePins(ctx context.Context) {
	unpins := func(e *entry) bool { return e != nil && e.settings.Pin != nil && !*e.settings.Pin }
	if slices.ContainsFunc(c.entries, unpins) {
		for _, idle := range c.findIdlePins(ctx, Patched, func(idle pin.Idle) bool { return unpins(c.entryMeaning(idle, Patched)) }) {
			c.fail(idle.End(c.entryMeaning(idle, Patched).subject))
		}
	}
}

// mayMean reports whether a query would have found the objects of an idle pin.
func mayMean(m find.Match, selection find.Selection, idle pin.Idle) bool {
	isNarrowed := selection.FieldSelector != "" || selection.Selector != "" && m.Query.Selector != idle.Scope.Selector ||
		selection.NamespaceSelector != nil && *selection.NamespaceSelector != "" && m.Query.NamespaceSelector != idle.Scope.NamespaceSelector
	return m.Ref.GroupKind() == idle.Ref.GroupKind() && !isNarrowed && (m.Ref.Namespace == "" || m.Ref.Namespace == idle.Ref.Namespace) &&
		(m.Ref.Name == "" || m.Ref.Name == cmp.Or(idle.Ref.Name, idle.Scope.Name) && m.Query.Lists() == idle.Scope.Lists)
}

// collectPinnedMembers adds what a set's inventory lacks: the pins that have no object, and the objects that came under a pin later.
// It looks only if an object of the set has a pin that the run does not give, has lost its members, or is gone.
func (c *Cluster) collectPinnedMembers(ctx context.Context, action Action, newMembers func(object.Ref) *entry) {
	mayLeadOn := func(e *entry) bool {
		return e.target != nil && planner.IsGroup(e.subject) && (e.target.hasPins() || !e.target.hasOrphans())
	}
	if !c.set.HasVacancies() && !slices.ContainsFunc(c.entries, mayLeadOn) {
		return
	}
	isOrphan := func(mark marks.Pin) bool {
		return mark.PatchSet == c.set.ID() && !slices.ContainsFunc(c.input().Patches, func(patch *manifest.Patch) bool {
			given := identityOf(patch, c.run.job.Flags)
			return given.Manager == mark.Manager || marks.IsRepeatOf(mark.Name, given.Name)
		})
	}
	for _, idle := range c.findIdlePins(ctx, action, func(idle pin.Idle) bool { return isOrphan(idle.Mark) }) {
		c.addIdle(newMembers(idle.Ref), idle)
	}
	reads, err := c.pins.ReadHolders(ctx, isOrphan, func(ref object.Ref) bool { return c.target(ref) != nil })
	c.fail(err)
	for _, read := range reads {
		e := newMembers(read.Resource.Ref(read.Namespace, read.Name))
		if e.err = read.Err; e.err == nil {
			c.add(e, read.Resource, read.Object)
		} else {
			c.entries = append(c.entries, e)
		}
	}
}

// addIdle puts an idle pin's entry in the place of the one that says that its object is missing.
func (c *Cluster) addIdle(e *entry, idle pin.Idle) {
	if e.idle, e.idleIn = &idle, c; e.action.undoes() {
		e.err = idle.End(e.subject)
	}
	c.entries = append(slices.DeleteFunc(c.entries, func(other *entry) bool {
		isAbsent := other.absence != "" || problem.ClassOf(other.err) == problem.NotFound
		return other.target == nil && other.idle == nil && isAbsent && other.order == e.order
	}), e)
}

// idleResult is what revert and status say of an idle pin.
func idleResult(ctx context.Context, e *entry) *Result {
	r := newResult(ctx, e)
	r.Patch, r.FieldManager, r.Policy = e.idle.Mark.Name, e.idle.Mark.Manager, e.idle.Mark.Policy
	switch {
	case r.Err != nil || e.action.undoes() && e.idleIn.run.blocked():
	case e.action.undoes():
		r.Action, r.Notes = Reverted, []string{"no object is under the pin, so only its policy goes"}
	case e.idle.Acts():
		r.Action, r.Standing, r.Notes = Unchanged, NotApplied, []string{"no object is under the pin, but it patches one that comes; revert the patch to end that"}
	default:
		r.Action, r.Standing, r.Notes = Unchanged, NotApplied, []string{"a run was cut short, and has left a policy that acts on nothing; run it again, or revert the patch"}
	}
	return r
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
