package fleet

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"kpatch.io/kpatch/internal/apply/planner"
	"kpatch.io/kpatch/internal/apply/restart"
	"kpatch.io/kpatch/internal/fleet/find"
	"kpatch.io/kpatch/internal/kinds"
	"kpatch.io/kpatch/internal/kube/object"
	"kpatch.io/kpatch/internal/patch/manifest"
	"kpatch.io/kpatch/internal/problem"
)

// A derivedRestart is the patch that rolls one workload for one patch of a ConfigMap or Secret.
type derivedRestart struct {
	// parent is the entry of that patch, and manager is its manager.
	parent  *entry
	manager string
	cause   restart.Cause
	// token is empty if the restart is to be taken back.
	token string
	// once is set for a restart that no record keeps. Its token is then the time of the restart.
	once     bool
	workload *unstructured.Unstructured
}

// A restartsFunc returns the restarts that go with one step on a ConfigMap or Secret.
type restartsFunc func(context.Context, *entry, *planner.Step) []derivedRestart

// A restarter adds to a cluster's run the restarts that go with its patches of ConfigMaps and Secrets.
type restarter struct{ *clusterRun }

// eachConfig visits the targets that are ConfigMaps or Secrets, side by side.
func (c restarter) eachConfig(visit func(*target)) {
	configs := where(c.targets, (*target).holdsData)
	c.Client.Each(len(configs), func(i int) { visit(configs[i]) })
}

func asksForRestart(s manifest.Settings) bool { return isSet(s.Restart) || len(s.RestartNamed) > 0 }

// requestRestarts tells the patches that ask for a restart which workloads there are. It comes before they are planned.
func (c restarter) requestRestarts(ctx context.Context) {
	for _, e := range c.entries {
		if e.target != nil && !kinds.HoldsData(e.ref.GroupKind()) && asksForRestart(e.source.Settings) {
			c.warn(e.ref, "ignores kpatch.io/restart, which restarts the readers of a ConfigMap or Secret")
		}
	}
	c.eachConfig(func(t *target) {
		for _, e := range t.entries {
			if e.patch != nil && !e.action.undoes() && asksForRestart(e.settings) {
				e.patch.Restart, e.err = c.restartRequest(ctx, e)
			}
		}
	})
}

func (c restarter) restartRequest(ctx context.Context, e *entry) (*restart.Request, error) {
	named, missing, err := c.workloads.Named(ctx, e.ref.Namespace, e.settings.RestartNamed)
	if err != nil {
		return nil, fmt.Errorf("read a workload to restart: %w", err)
	}
	// A workload that has been deleted since is no reason to refuse a revert.
	if len(missing) > 0 && !e.action.undoes() {
		return nil, problem.At(e.source.At, problem.NotFound,
			"kpatch.io/restart names %s, which namespace %q does not have; check the name", strings.Join(missing, ", "), e.ref.Namespace)
	}
	request := &restart.Request{Token: restart.NewToken(), Named: named}
	if isSet(e.settings.Restart) {
		request.ReadersOf = func(keys []string) []*unstructured.Unstructured { return c.readersToRestart(ctx, e, keys) }
	}
	return request, nil
}

// readersToRestart fails the entry if the workloads cannot be listed. Most users have no right to list Rollouts, since most clusters
// have none, so that is no failure. The pods of one are then named among the readers that were missed.
func (c restarter) readersToRestart(ctx context.Context, e *entry, keys []string) []*unstructured.Unstructured {
	rolling, rollouts := c.listSideBySide(ctx, e.ref.Namespace, c.workloads.Rollouts)
	if apierrors.IsNotFound(rollouts.Err) || apierrors.IsForbidden(rollouts.Err) {
		rollouts.Err = nil
	}
	if err := cmp.Or(rolling.Err, rollouts.Err); err != nil {
		e.err = fmt.Errorf("find the workloads to restart (with no right to list them, name them in kpatch.io/restart): %w", err)
		return nil
	}
	return slices.Concat(rolling.Readers.Of(e.ref, keys), rollouts.Readers.Of(e.ref, keys))
}

// listSideBySide returns the built-in workloads of a namespace, and one more list.
func (c *clusterRun) listSideBySide(ctx context.Context, namespace string, listOthers func(context.Context, string) find.Listed) (rolling, others find.Listed) {
	var listing sync.WaitGroup
	listing.Go(func() { others = listOthers(ctx, namespace) })
	rolling = c.workloads.Rolling(ctx, namespace)
	listing.Wait()
	return rolling, others
}

// addRestarts gives the workloads an entry for each restart that the plans call for. They have to be planned afterwards.
func (c restarter) addRestarts(ctx context.Context, restartsFor restartsFunc) {
	c.eachConfig(func(t *target) {
		for _, e := range where(t.entries, func(e *entry) bool { return e.err == nil }) {
			for _, step := range where(t.plan.Steps, func(step *planner.Step) bool { return step.Patch == e.patch && step.Err == nil }) {
				e.restarts = append(e.restarts, restartsFor(ctx, e, step)...)
			}
			if e.patch != nil && e.patch.All && e.action.undoes() && e.target.plan.Live != nil {
				e.restarts = append(e.restarts, c.restartsLeftBehind(ctx, e, object.Identity{})...)
			}
		}
	})
	// A workload that the command has found by itself may have the restart among its steps already.
	var wanted []derivedRestart
	for _, e := range c.entries {
		wanted = append(wanted, where(e.restarts, func(r derivedRestart) bool { return !c.covers(r) })...)
	}
	for _, r := range wanted {
		c.add(r.entry(), find.WorkloadResource(restart.NameOf(r.workload)), r.workload)
	}
}

// covers reports whether the workload is a target whose plan has this restart. An entry with no patch stands for all that are there.
func (c restarter) covers(r derivedRestart) bool {
	t := c.byKey[keyOf(object.RefOf(r.workload))]
	if t == nil || t.plan == nil {
		return false
	}
	manager := r.cause.Identity().Manager
	return len(t.patches()) < len(t.entries) || slices.ContainsFunc(t.plan.Steps, func(step *planner.Step) bool { return step.Identity.Manager == manager })
}

// entry is awaited on its parent's terms, but for the conditions, which describe the configuration.
func (r derivedRestart) entry() *entry {
	settings := r.parent.settings
	settings.For, settings.FailOn = nil, nil
	ref := object.RefOf(r.workload)
	source := &manifest.Patch{Ref: ref, Settings: r.parent.source.Settings, At: r.parent.source.At}
	// The annotation is this patch's alone, even when kubectl rollout undo has brought an old one back under another owner.
	patch := &planner.Patch{Patch: source, Identity: r.cause.Identity(), Force: true, TakeOver: r.parent.patch != nil && r.parent.patch.TakeOver}
	e := &entry{source: source, order: r.parent.order, ref: ref, settings: settings, action: Reverted, patch: patch, manager: patch.Identity.Manager, derived: &r}
	source.Settings.Once = &r.once
	switch {
	case r.once:
		source.Body, e.action = restart.AsKubectl(r.token), Patched
	case r.token != "":
		source.Body, e.action = r.cause.Body(r.workload, r.token), r.parent.action
	}
	return e
}

// takeWrittenTokens plans a workload again if its configuration was written with other tokens than planned,
// as when a second run of the same patch came first. The two runs then make one rollout.
func (t *target) takeWrittenTokens(ctx context.Context) {
	changed := false
	for _, e := range t.entries {
		r := e.derived
		if r == nil || r.token == "" || r.once {
			continue
		}
		if record := r.parent.target.plan.After.Record(r.manager); record != nil {
			token := cmp.Or(record.Restart.Workloads[t.ref.String()], r.token)
			changed, r.token, e.source.Body = changed || token != r.token, token, r.cause.Body(r.workload, token)
		}
	}
	if changed {
		t.plan = planPatches(ctx, t)
	}
}
