package fleet

import (
	"context"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"kpatch.io/kpatch/internal/apply"
	"kpatch.io/kpatch/internal/apply/planner"
	"kpatch.io/kpatch/internal/fleet/restart"
	"kpatch.io/kpatch/internal/kinds"
	"kpatch.io/kpatch/internal/kube/object"
	"kpatch.io/kpatch/internal/patch/manifest"
)

// This file is where a run meets package restart: it turns the restarts that its entries call for into further entries.

// eachTrigger visits the entries on ConfigMaps and Secrets that have no error. It takes the objects side by side.
func eachTrigger(targets []*target, visit func(*entry)) {
	eachTarget(where(targets, (*target).holdsData), func(t *target) {
		for _, e := range t.entries {
			if e.trigger != nil && e.failure() == nil {
				visit(e)
			}
		}
	})
}

func (t *target) holdsData() bool { return t.live != nil && kinds.HoldsData(t.ref.GroupKind()) }

// requestRestarts comes before the patches are planned.
func (c *Cluster) requestRestarts(ctx context.Context) {
	for _, e := range c.entries {
		if e.target != nil && !kinds.HoldsData(e.ref.GroupKind()) && restart.IsAskedFor(e.source.Settings) {
			c.warn(e.ref, "ignores kpatch.io/restart, which restarts the readers of a ConfigMap or Secret")
		}
	}
	eachTrigger(c.targets, func(e *entry) { e.trigger.Request(ctx) })
}

// addRestartsToWrite also adds to the write of each configuration the note from which a rerun would finish its restarts.
func (c *Cluster) addRestartsToWrite(ctx context.Context) {
	eachTrigger(c.targets, func(e *entry) {
		if e.restarts = e.trigger.ToWrite(ctx, e.target.plan.Plan); e.restores != nil {
			e.restarts = e.trigger.Confirmed(e.restarts)
		}
	})
	c.addRestarts()
	for _, t := range where(c.targets, (*target).holdsData) {
		var restarts []*restart.Restart
		for _, e := range t.entries {
			restarts = append(restarts, e.restarts...)
		}
		if owed, isNeeded := restart.OwedFor(t.live, restarts); isNeeded && t.plan.Changes() {
			note := owed.Patch(t.ref)
			note.Settings.Timeout = t.entries[0].source.Settings.Timeout
			e := t.entries[0].derive(note.Patch, note)
			e.isBookkeeping = true
			c.add(e, t.resource, t.live)
		}
	}
}

// addRestarts gives the workloads an entry for each restart that the entries call for. They have to be planned afterwards.
func (c *Cluster) addRestarts() {
	var wanted []*entry
	for _, parent := range c.entries {
		for _, r := range parent.restarts {
			e := parent.derive(r.Source, r.Subject)
			e.restart, e.config = r, parent.target
			if r.TakesBack() {
				e.action = Reverted
			}
			if t := c.target(e.ref); t == nil || !t.hasStepFor(e.manager) {
				wanted = append(wanted, e)
			}
		}
	}
	for _, e := range wanted {
		c.add(e, e.restart.Resource, e.restart.Workload)
	}
}

// hasStepFor finds a restart on a workload that the command has found by itself. An entry with no subject stands for every patch.
func (t *target) hasStepFor(manager string) bool {
	return t.plan != nil && (slices.ContainsFunc(t.entries, func(e *entry) bool { return e.subject == nil }) ||
		slices.ContainsFunc(t.plan.Steps, func(step *planner.Step) bool { return step.Identity.Manager == manager }))
}

// derive returns an entry for a patch of kpatch's own. It is awaited on this entry's terms, but for the conditions, which describe the user's patch.
func (e *entry) derive(source *manifest.Patch, subject planner.Subject) *entry {
	derived := &entry{source: source, subject: subject, order: e.order, ref: source.Ref, settings: e.settings, action: Patched}
	derived.manager, derived.settings.For, derived.settings.FailOn = derived.identity().Manager, nil, nil
	return derived
}

// takeWrittenTokens plans a workload again if its configuration was written with other tokens than planned.
func (t *target) takeWrittenTokens(ctx context.Context) {
	changed := false
	for _, e := range t.entries {
		if e.restart != nil && e.restart.TakeWrittenToken(e.config.plan.After) {
			changed = true
		}
	}
	if changed {
		t.plan = t.cluster.engine.Plan(ctx, t.resource, t.live, t.withPins(t.request()))
	}
}

// prefetchReaders begins the requests of nameMissedReaders, and returns a function that waits for them.
func prefetchReaders(ctx context.Context, targets []*target) (wait func()) {
	changing := where(targets, func(t *target) bool {
		return t.isFirst() && slices.ContainsFunc(t.entries, func(e *entry) bool { return e.trigger != nil && e.trigger.ChangesKeys(t.plan) })
	})
	var listing sync.WaitGroup
	listing.Go(func() { eachTarget(changing, func(t *target) { t.cluster.restarter.Prefetch(ctx, t.ref.Namespace) }) })
	return listing.Wait
}

// nameMissedReaders tells, of each ConfigMap or Secret, who is running with a key that it changes and is not rolled by the run.
func nameMissedReaders(ctx context.Context, targets []*target) {
	eachTrigger(where(targets, (*target).isFirst), func(e *entry) {
		t := e.target
		notes, stale := e.trigger.Missed(ctx, t.plan, func(ref object.Ref) (*unstructured.Unstructured, *apply.Result) {
			if workload := t.cluster.target(ref); workload != nil {
				return workload.live, workload.plan
			}
			return nil, nil
		})
		e.notes, t.staleReaders = append(e.notes, notes...), append(t.staleReaders, stale...)
	})
}

// settleOwedRestarts removes each note of owed restarts whose workloads are written. One that stays does no harm: a rerun finds them unchanged.
func settleOwedRestarts(ctx context.Context, targets []*target) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), settleTime)
	defer cancel()
	eachTarget(where(targets, (*target).hasWrittenOwedRestarts), func(t *target) {
		engine := t.cluster.engine
		request := planner.Request{Apply: []*planner.Patch{restart.Owed{}.Patch(t.ref)}}
		if removed := engine.Commit(ctx, engine.Plan(ctx, t.resource, t.plan.Latest, request)); removed.Blocked() {
			t.cluster.warn(t.ref, "its readers are restarted, but its note of that stays; run the command again to remove it")
		}
	})
}

func (t *target) hasWrittenOwedRestarts() bool {
	if !t.holdsData() || t.writeBegan.IsZero() || t.plan.Blocked() {
		return false
	}
	owed := restart.OwedOn(t.plan.Latest).Workloads()
	return len(owed) > 0 && !slices.ContainsFunc(t.neighbours(), func(other *target) bool {
		isUnwritten := other.plan.Blocked() || other.plan.Changes() && other.plan.Outcome != apply.Written
		return isUnwritten && slices.Contains(owed, other.ref.String())
	})
}
