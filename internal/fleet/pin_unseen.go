package fleet

import (
	"cmp"
	"context"
	"slices"

	"kpatch.io/kpatch/internal/apply/marks"
	"kpatch.io/kpatch/internal/apply/planner"
	"kpatch.io/kpatch/internal/fleet/find"
	"kpatch.io/kpatch/internal/fleet/pin"
	"kpatch.io/kpatch/internal/kube/cluster"
	"kpatch.io/kpatch/internal/kube/object"
	"kpatch.io/kpatch/internal/problem"
)

// A run looks for the pins that its objects do not show only where there may be one: in a scan, in a status or revert that misses
// an object, in a revert that finds nothing to take off one or meets any pin, and for a set that has a pin or has lost a member.

// collectIdlePins gives status and revert an entry for each pin that they mean, and that no object shows.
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
	// An object that has stopped matching shows its pin to status, and to a run that has it as a target.
	found = slices.DeleteFunc(found, func(idle pin.Idle) bool {
		return len(idle.Strayed) > 0 && (!action.Changes() || c.set != nil || slices.ContainsFunc(idle.Strayed, func(ref object.Ref) bool { return c.target(ref) != nil }))
	})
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
// It looks only if an object of the set has a pin, has lost its members, or is gone.
func (c *Cluster) collectPinnedMembers(ctx context.Context, action Action, newMembers func(object.Ref) *entry) {
	mayLeadOn := func(e *entry) bool {
		return e.target != nil && planner.IsGroup(e.subject) && (e.target.hasPins() || !e.target.hasOrphans())
	}
	hasPinnedMember := func(t *target) bool { return t.live != nil && pin.HasOrphans(t.live, c.set.ID(), nil) }
	if !c.set.HasVacancies() && !slices.ContainsFunc(c.entries, mayLeadOn) && !slices.ContainsFunc(c.targets, hasPinnedMember) {
		return
	}
	// The documents of a file share their name, so only the scope and the object tell which of them a pin is for.
	isOrphan := func(r pin.Record, name string) bool {
		return r.Mark.PatchSet == c.set.ID() && !slices.ContainsFunc(c.Matches, func(m find.Match) bool {
			given := identityOf(m.Query.Patch, c.run.job.Flags)
			isSamePatch := given.Manager == r.Mark.Manager || marks.IsRepeatOf(r.Mark.Name, given.Name)
			return isSamePatch && m.Ref.GroupKind() == r.Kind() && r.HasScope(scopeOf(m)) && (r.Scope.Lists || m.Ref.Name == name)
		})
	}
	for _, idle := range c.findIdlePins(ctx, action, func(idle pin.Idle) bool { return isOrphan(idle.Record, idle.Ref.Name) }) {
		c.addIdle(newMembers(idle.Ref), idle)
	}
	reads, err := c.pins.ReadHolders(ctx, func(r pin.Record) bool { return isOrphan(r, "") }, func(ref object.Ref) bool { return c.target(ref) != nil })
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
	case e.action.undoes() && len(e.idle.Strayed) > 0:
		r.Action, r.Notes = Reverted, []string{"no object matches the pin, so it only stops taking new ones"}
	case e.action.undoes():
		r.Action, r.Notes = Reverted, []string{"no object is under the pin, so only its policy goes"}
	case e.idle.Acts():
		r.Action, r.Standing, r.Notes = Unchanged, NotApplied, []string{"no object is under the pin, but it patches one that comes; revert the patch to end that"}
	default:
		r.Action, r.Standing, r.Notes = Unchanged, NotApplied, []string{"a run was cut short, and has left a policy that acts on nothing; run it again, or revert the patch"}
	}
	return r
}
