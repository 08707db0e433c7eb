package fleet

import (
	"context"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"kpatch.io/kpatch/internal/apply"
	"kpatch.io/kpatch/internal/apply/planner"
	"kpatch.io/kpatch/internal/apply/restart"
	"kpatch.io/kpatch/internal/kinds"
	"kpatch.io/kpatch/internal/kube/object"
	"kpatch.io/kpatch/internal/patch/manifest"
)

// This file is about restarts for a change that leaves no record on its ConfigMap or Secret: a revert, or a patch that says kpatch.io/once.

// restartsWithNoRecord rolls the readers as kubectl would, but for those that roll anyway. It also finishes what a killed run owes.
func (c restarter) restartsWithNoRecord(ctx context.Context, e *entry, step *planner.Step, rolling []derivedRestart) []derivedRestart {
	owed := restart.OwedOn(e.target.live)
	workloads, _, err := c.workloads.Named(ctx, e.ref.Namespace, owed.Roll)
	if err != nil {
		e.err = fmt.Errorf("read a workload that an earlier run has yet to restart: %w", err)
		return nil
	}
	if keys := step.ChangedKeys(); len(keys) > 0 && step.Record == nil && asksForRestart(e.settings) {
		request, err := c.restartRequest(ctx, e)
		if err != nil {
			e.err = err
			return nil
		}
		workloads, owed.At = append(workloads, request.Workloads(keys)...), c.began.UTC().Format(time.RFC3339Nano)
	}
	var restarts []derivedRestart
	for _, workload := range workloads {
		if !isAmong(workload, slices.Concat(rolling, restarts, where(e.restarts, func(r derivedRestart) bool { return r.once }))) {
			restarts = append(restarts, derivedRestart{parent: e, cause: restart.CauseOf(e.ref, step.Identity, nil), token: owed.At, once: true, workload: workload})
		}
	}
	return restarts
}

func isAmong(workload *unstructured.Unstructured, restarts []derivedRestart) bool {
	return slices.ContainsFunc(restarts, func(r derivedRestart) bool { return r.workload.GetUID() == workload.GetUID() })
}

// noteWhatIsOwed adds to the write of each configuration the note from which a rerun would finish its restarts.
func (c restarter) noteWhatIsOwed() {
	for _, t := range where(c.targets, (*target).holdsData) {
		owed, isNew := restart.OwedOn(t.live), false
		for _, e := range t.entries {
			for _, r := range e.restarts {
				more := restart.Owed{Patches: []string{r.cause.Patch.Name}}
				switch {
				case r.once:
					more.Roll, more.At = []string{restart.NameOf(r.workload)}, r.token
				case r.token == "" && restart.IsRollout(r.workload):
					more.TakeBack = []string{restart.NameOf(r.workload)}
				default:
					continue
				}
				owed, isNew = owed.With(more), true
			}
		}
		if isNew && t.plan.Changes() {
			e := &entry{ref: t.ref, order: t.entries[0].order, settings: t.entries[0].settings, action: Patched, patch: owedPatch(t.ref, owed), isBookkeeping: true}
			e.source, e.manager, e.settings.For, e.settings.FailOn = e.patch.Patch, e.patch.Identity.Manager, nil, nil
			e.source.Settings.Timeout = t.entries[0].source.Settings.Timeout
			c.add(e, t.resource, t.live)
		}
	}
}

func (t *target) holdsData() bool { return t.live != nil && kinds.HoldsData(t.ref.GroupKind()) }

func owedPatch(config object.Ref, owed restart.Owed) *planner.Patch {
	source := &manifest.Patch{Ref: config, Body: owed.Body(), Settings: manifest.Settings{Once: new(true)}}
	return &planner.Patch{Patch: source, Identity: object.Named("owed restarts"), Force: true}
}

// settleWhatIsOwed removes each such note whose workloads are written. One that stays does no harm: a rerun finds them unchanged.
func (clusters clusterRuns) settleWhatIsOwed(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), settleTime)
	defer cancel()
	var settled []*target
	for _, c := range clusters {
		settled = append(settled, where(c.targets, (*target).hasPaidWhatIsOwed)...)
	}
	eachTarget(settled, func(t *target) {
		engine := t.cluster.engine
		request := planner.Request{Apply: []*planner.Patch{owedPatch(t.ref, restart.Owed{})}}
		if removed := engine.Commit(ctx, engine.Plan(ctx, t.resource, t.plan.Latest, request)); removed.Blocked() {
			t.cluster.warn(t.ref, "its readers are restarted, but its note of that stays; run the command again to remove it")
		}
	})
}

func (t *target) hasPaidWhatIsOwed() bool {
	if !t.holdsData() || t.plan == nil || t.writeBegan.IsZero() || t.plan.Blocked() {
		return false
	}
	owed := restart.OwedOn(t.plan.Latest).Workloads()
	return len(owed) > 0 && !slices.ContainsFunc(t.cluster.targets, func(other *target) bool {
		isUnwritten := other.plan.Blocked() || other.plan.Changes() && other.plan.Outcome != apply.Written
		return isUnwritten && other.ref.Namespace == t.ref.Namespace && slices.Contains(owed, other.ref.String())
	})
}
