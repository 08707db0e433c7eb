package fleet

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"kpatch.io/kpatch/internal/apply/planner"
	"kpatch.io/kpatch/internal/apply/restart"
	"kpatch.io/kpatch/internal/apply/undo"
	"kpatch.io/kpatch/internal/kube/cluster"
	"kpatch.io/kpatch/internal/kube/object"
)

// addRestartsToWrite serves apply, diff and revert. The targets have to be planned again afterwards.
func (c restarter) addRestartsToWrite(ctx context.Context) {
	c.addRestarts(ctx, c.restartsToWrite)
	c.noteWhatIsOwed()
}

func (c restarter) restartsToWrite(ctx context.Context, e *entry, step *planner.Step) []derivedRestart {
	var restarts []derivedRestart
	plan := e.target.plan
	earlier := plan.Before.Record(step.Identity.Manager)
	// A member that is pruned may leave its name to another patch.
	switch later := plan.After.Record(step.Identity.Manager); {
	case earlier != nil && (later == nil || step.Reverts && !later.SameRun(earlier)):
		restarts = c.restartsToTakeBack(ctx, e, step, earlier)
	case step.Reverts && !step.Patch.All:
		restarts = c.restartsLeftBehind(ctx, e, step.Identity)
	case step.Patch != nil && step.Patch.Restart != nil:
		restarts, e.err = c.restartsInRecord(ctx, e, step)
	}
	if e.err != nil {
		return nil
	}
	return append(restarts, c.restartsWithNoRecord(ctx, e, step, restarts)...)
}

// restartsToInspect serves status.
func (c restarter) restartsToInspect(ctx context.Context, e *entry, step *planner.Step) []derivedRestart {
	restarts, err := c.restartsInRecord(ctx, e, step)
	if err != nil {
		e.notes = append(e.notes, "its restarts were not checked: "+err.Error())
	}
	return restarts
}

// restartsInRecord passes over a workload that has been deleted since.
func (c restarter) restartsInRecord(ctx context.Context, e *entry, step *planner.Step) ([]derivedRestart, error) {
	if step.Record == nil {
		return nil, nil
	}
	tokens := step.Record.Restart.Workloads
	workloads, _, err := c.workloads.Named(ctx, e.ref.Namespace, slices.Collect(maps.Keys(tokens)))
	if err != nil {
		return nil, fmt.Errorf("read a workload that it restarts: %w", err)
	}
	var restarts []derivedRestart
	for _, workload := range workloads {
		restarts = append(restarts, derivedRestart{
			parent: e, manager: step.Identity.Manager, cause: restart.CauseOf(e.ref, step.Identity, step.Record),
			token: tokens[restart.NameOf(workload)], workload: workload,
		})
	}
	return restarts, nil
}

func (c restarter) restartsToTakeBack(ctx context.Context, e *entry, step *planner.Step, record *undo.Record) []derivedRestart {
	workloads, _, err := c.workloads.Named(ctx, e.ref.Namespace, slices.Collect(maps.Keys(record.Restart.Workloads)))
	if err != nil {
		e.err = fmt.Errorf("read a workload that it has restarted: %w", err)
	}
	var restarts []derivedRestart
	cause := restart.CauseOf(e.ref, step.Identity, record)
	for _, workload := range workloads {
		if planner.Carries(workload, cause.Identity()) {
			restarts = append(restarts, derivedRestart{parent: e, cause: cause, workload: workload})
		}
	}
	return restarts
}

// restartsLeftBehind finishes a revert that was killed once it had restored the configuration, and with it removed the record.
// patch is zero for an entry that stands for many patches. What may not be read is passed over.
func (c restarter) restartsLeftBehind(ctx context.Context, e *entry, patch object.Identity) []derivedRestart {
	names := slices.Concat(e.settings.RestartNamed, restart.OwedOn(e.target.live).TakeBack)
	isNamed := func(obj *unstructured.Unstructured) bool { return slices.Contains(names, restart.NameOf(obj)) }
	named, _, _ := c.workloads.Named(ctx, e.ref.Namespace, names)
	others := slices.DeleteFunc(slices.Clone(c.workloads.Rolling(cluster.RetryBriefly(ctx), e.ref.Namespace).Objects), isNamed)
	revert := restart.Revert{Config: e.ref, Records: e.target.plan.Before.Records, Patch: patch, ByName: len(e.source.Body) == 0}
	var restarts []derivedRestart
	for _, workload := range slices.Concat(named, others) {
		// Most workloads have no patch, which is cheap to see.
		if !planner.Carries(workload) {
			continue
		}
		for _, cause := range revert.LeftOn(workload) {
			restarts = append(restarts, derivedRestart{parent: e, cause: cause, workload: workload})
		}
	}
	return restarts
}
