package restart

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"kpatch.io/kpatch/internal/apply/marks"
	"kpatch.io/kpatch/internal/apply/planner"
	"kpatch.io/kpatch/internal/apply/undo"
	"kpatch.io/kpatch/internal/kube/cluster"
	"kpatch.io/kpatch/internal/kube/object"
	"kpatch.io/kpatch/internal/patch/manifest"
	"kpatch.io/kpatch/internal/problem"
)

// A Trigger is a patch that a run puts on a ConfigMap or Secret, takes off it, or looks up there.
type Trigger struct {
	Restarter *Restarter
	Config    object.Ref
	Live      *unstructured.Unstructured
	// Source is the patch as it was read, and Subject tells its steps from the others in a plan.
	Source   *manifest.Patch
	Subject  planner.Subject
	Settings manifest.Settings
	Reverts  bool

	// Err says why the workloads are not known. It stops the run, and may also be set while the patch is planned.
	Err error
}

// Request tells a patch that asks for a restart which workloads there are. It comes before the patch is planned.
func (t *Trigger) Request(ctx context.Context) {
	if patch, isPatch := t.Subject.(*planner.Patch); isPatch && !t.Reverts && IsAskedFor(t.Settings) {
		if request := t.newRequest(ctx); request != nil {
			patch.Restart = request
		}
	}
}

// newRequest returns nil if it has set Err.
func (t *Trigger) newRequest(ctx context.Context) *Request {
	named, missing, err := t.Restarter.named(ctx, t.Config.Namespace, t.Settings.RestartNamed)
	if err != nil {
		t.Err = fmt.Errorf("read a workload to restart: %w", err)
		return nil
	}
	// A workload that has been deleted since is no reason to refuse a revert.
	if len(missing) > 0 && !t.Reverts {
		t.Err = problem.At(t.Source.At, problem.NotFound,
			"kpatch.io/restart names %s, which namespace %q does not have; check the name", strings.Join(missing, ", "), t.Config.Namespace)
		return nil
	}
	request := &Request{Token: strings.ToLower(rand.Text()[:16]), Named: named}
	if restartsReaders(t.Settings) {
		request.ReadersOf = func(keys []string) []*unstructured.Unstructured { return t.readersOf(ctx, keys) }
	}
	return request
}

// readersOf sets Err if the workloads cannot be listed. Most users have no right to list Rollouts, since most clusters
// have none, so that is no failure. The pods of one are then named among the readers that were missed.
func (t *Trigger) readersOf(ctx context.Context, keys []string) []*unstructured.Unstructured {
	rolling, argo := t.Restarter.listRollingAnd(ctx, t.Config.Namespace, rollouts.Resource)
	if apierrors.IsNotFound(argo.err) || apierrors.IsForbidden(argo.err) {
		argo.err = nil
	}
	if err := cmp.Or(rolling.err, argo.err); err != nil {
		t.Err = fmt.Errorf("find the workloads to restart (with no right to list them, name them in kpatch.io/restart): %w", err)
		return nil
	}
	return slices.Concat(rolling.readers.Of(t.Config, keys), argo.readers.Of(t.Config, keys))
}

// stepsIn returns those of the trigger's steps that have no error.
func (t *Trigger) stepsIn(plan planner.Plan) []*planner.Step {
	return slices.DeleteFunc(slices.Clone(plan.Steps), func(step *planner.Step) bool { return step.Subject != t.Subject || step.Err != nil })
}

// ToWrite returns the restarts that an apply or a revert has to write along with the plan of the configuration.
func (t *Trigger) ToWrite(ctx context.Context, plan planner.Plan) []*Restart {
	var all []*Restart
	for _, step := range t.stepsIn(plan) {
		recorded := t.recorded(ctx, plan, step)
		if t.Err != nil {
			return all
		}
		rolling := slices.Concat(recorded, slices.DeleteFunc(slices.Clone(all), func(r *Restart) bool { return !r.once }))
		all = slices.Concat(all, recorded, t.unrecorded(ctx, step, rolling))
	}
	if planner.IsGroup(t.Subject) && t.Reverts && plan.Live != nil {
		all = append(all, t.leftBehind(ctx, plan, object.Identity{})...)
	}
	return all
}

// ToInspect returns the restarts that the records of a status call for, and a note on any that could not be looked up.
func (t *Trigger) ToInspect(ctx context.Context, plan planner.Plan) (all []*Restart, notes []string) {
	for _, step := range t.stepsIn(plan) {
		restarts, err := t.inRecord(ctx, step, step.Record, false)
		if all = append(all, restarts...); err != nil {
			notes = append(notes, "its restarts were not checked: "+err.Error())
		}
	}
	return all, notes
}

// IsOwed reports whether the trigger asks for a restart that its record has never had, so that applying it again would write.
func (t *Trigger) IsOwed(record *undo.Record) bool {
	return IsAskedFor(t.Settings) && len(unrestartedKeys(record)) > 0
}

// recorded returns the restarts of a step that come and go with the record of its patch.
func (t *Trigger) recorded(ctx context.Context, plan planner.Plan, step *planner.Step) (restarts []*Restart) {
	var err error
	patch, _ := t.Subject.(*planner.Patch)
	earlier, later := plan.Before.Record(step.Identity.Manager), plan.After.Record(step.Identity.Manager)
	switch {
	// A pin has no record to keep a token in. The restarts of a plain patch stay when it is pinned, so that nothing rolls.
	case step.Pinned && !step.Reverts && !step.Unpins:
	// A member that is pruned may leave its name to another patch.
	case earlier != nil && (later == nil || step.Reverts && !later.SameRun(earlier)):
		restarts, err = t.inRecord(ctx, step, earlier, true)
	case step.Reverts && !planner.IsGroup(t.Subject):
		restarts = t.leftBehind(ctx, plan, step.Identity)
	case patch != nil && patch.Restart != nil:
		restarts, err = t.inRecord(ctx, step, step.Record, false)
	}
	// An error from an earlier step must stay.
	t.Err = cmp.Or(t.Err, err)
	return restarts
}

// inRecord returns the restarts that a step's record names, or with takesBack their removal from the workloads that have them.
// It passes over a workload that has been deleted since.
func (t *Trigger) inRecord(ctx context.Context, step *planner.Step, record *undo.Record, takesBack bool) (restarts []*Restart, err error) {
	if record == nil {
		return nil, nil
	}
	tokens, cause := record.Restart.Workloads, CauseOf(t.Config, step.Identity, record)
	workloads, _, err := t.Restarter.named(ctx, t.Config.Namespace, slices.Collect(maps.Keys(tokens)))
	if err != nil && takesBack {
		return nil, fmt.Errorf("read a workload that it has restarted: %w", err)
	}
	if err != nil {
		return nil, fmt.Errorf("read a workload that it restarts: %w", err)
	}
	for _, workload := range workloads {
		if !takesBack {
			restarts = append(restarts, t.complete(Restart{Workload: workload, cause: cause, manager: step.Identity.Manager, token: tokens[NameOf(workload)]}))
		} else if marks.Carries(workload, cause.Identity()) {
			restarts = append(restarts, t.complete(Restart{Workload: workload, cause: cause}))
		}
	}
	return restarts, nil
}

// leftBehind finishes a revert that was killed once it had restored the configuration, and with it removed the record.
// patch is zero for a trigger that stands for many patches. What may not be read is passed over.
func (t *Trigger) leftBehind(ctx context.Context, plan planner.Plan, patch object.Identity) []*Restart {
	names := slices.Concat(t.Settings.RestartNamed, OwedOn(t.Live).TakeBack)
	isNamed := func(obj *unstructured.Unstructured) bool { return slices.Contains(names, NameOf(obj)) }
	named, _, _ := t.Restarter.named(ctx, t.Config.Namespace, names)
	rolling := t.Restarter.list(cluster.RetryBriefly(ctx), t.Config.Namespace, rollingResources...)
	revert := killedRevert{config: t.Config, records: plan.Before.Records, patch: patch, byName: len(t.Source.Body) == 0}
	var restarts []*Restart
	for _, workload := range slices.Concat(named, slices.DeleteFunc(slices.Clone(rolling.objects), isNamed)) {
		// Most workloads have no patch, which is cheap to see.
		if !marks.Carries(workload) {
			continue
		}
		for _, cause := range revert.leftOn(workload) {
			restarts = append(restarts, t.complete(Restart{Workload: workload, cause: cause}))
		}
	}
	return restarts
}

// unrecorded serves a change that leaves no record on its configuration: a revert, a pin, or a patch that says kpatch.io/once.
// It rolls the readers as kubectl would, but for those that are rolling anyway. It also finishes what a killed run owes.
func (t *Trigger) unrecorded(ctx context.Context, step *planner.Step, rolling []*Restart) []*Restart {
	owed := OwedOn(t.Live)
	workloads, _, err := t.Restarter.named(ctx, t.Config.Namespace, owed.Roll)
	if err != nil {
		t.Err = fmt.Errorf("read a workload that an earlier run has yet to restart: %w", err)
		return nil
	}
	if keys := step.ChangedKeys(); len(keys) > 0 && (step.Record == nil || step.Pinned && !step.Unpins) && IsAskedFor(t.Settings) {
		request := t.newRequest(ctx)
		if request == nil {
			return nil
		}
		workloads, owed.At = append(workloads, request.Workloads(keys)...), t.Restarter.Began.UTC().Format(time.RFC3339Nano)
	}
	var restarts []*Restart
	for _, workload := range workloads {
		if !slices.ContainsFunc(slices.Concat(rolling, restarts), func(r *Restart) bool { return r.Workload.GetUID() == workload.GetUID() }) {
			restarts = append(restarts, t.complete(Restart{Workload: workload, cause: CauseOf(t.Config, step.Identity, nil), token: owed.At, once: true}))
		}
	}
	return restarts
}
