package run

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"kpatch.io/kpatch/internal/cluster"
	"kpatch.io/kpatch/internal/object"
	"kpatch.io/kpatch/internal/planner"
	"kpatch.io/kpatch/internal/restart"
	"kpatch.io/kpatch/internal/undo"
)

// namedReaders is the most readers that one note lists.
const namedReaders = 20

// restartsToWrite serves apply, diff and revert. With namesReaders it says who would miss a change even if no restart is asked for.
func (c restarter) restartsToWrite(namesReaders bool) restartsFunc {
	return func(ctx context.Context, e *entry, step *planner.Step) []derivedRestart {
		var restarts []derivedRestart
		plan, isAsked := e.target.plan, step.Patch != nil && step.Patch.Restart != nil
		earlier := plan.Before.Record(step.Identity.Manager)
		// A member that is pruned may leave its name to another patch.
		switch later := plan.After.Record(step.Identity.Manager); {
		case earlier != nil && (later == nil || step.Reverts && !later.SameRun(earlier)):
			restarts, isAsked = c.restartsToTakeBack(ctx, e, step, earlier), earlier.Restart.Token != ""
		case step.Reverts && !step.Patch.All:
			restarts = c.restartsLeftBehind(ctx, e, step.Identity)
		case isAsked:
			restarts, e.err = c.restartsInRecord(ctx, e, step)
		}
		if keys := step.ChangedKeys(); len(keys) > 0 && e.err == nil && (isAsked || namesReaders) {
			e.notes = append(e.notes, c.readerNotes(cluster.RetryBriefly(ctx), e.ref, keys, restarts, isAsked)...)
		}
		return restarts
	}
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
	isNamed := func(obj *unstructured.Unstructured) bool {
		return slices.Contains(e.settings.RestartNamed, restart.NameOf(obj))
	}
	named, _, _ := c.workloads.Named(ctx, e.ref.Namespace, e.settings.RestartNamed)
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

// readerNotes names those who read a changed key and are not restarted. What may not be listed is passed over.
func (c restarter) readerNotes(ctx context.Context, config object.Ref, keys []string, restarts []derivedRestart, isAsked bool) []string {
	readers := c.workloads.Rolling(ctx, config.Namespace).Readers.Of(config, keys)
	var missed []string
	for _, reader := range where(readers, restart.Rolls) {
		name := restart.NameOf(reader)
		if !slices.ContainsFunc(restarts, func(r derivedRestart) bool { return restart.NameOf(r.workload) == name }) {
			missed = append(missed, name)
		}
	}
	remedy := "; pass --restart to roll them"
	if isAsked {
		remedy = "; kubectl rollout restart rolls them"
	}
	left := restart.LeftAlone(slices.Concat(readers, c.workloads.Others(ctx, config.Namespace).Readers.Of(config, keys)))
	var notes []string
	if len(missed) > 0 {
		notes = append(notes, "these read a changed key, and may not see the change until they are restarted: "+listSome(missed)+remedy)
	}
	if len(left) > 0 {
		notes = append(notes, "these read a changed key, and cannot be restarted: "+listSome(left))
	}
	return notes
}

func listSome(names []string) string {
	if len(names) <= namedReaders {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:namedReaders], ", "), len(names)-namedReaders)
}
