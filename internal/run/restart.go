package run

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"kpatch.io/kpatch/internal/cluster"
	"kpatch.io/kpatch/internal/find"
	"kpatch.io/kpatch/internal/kinds"
	"kpatch.io/kpatch/internal/manifest"
	"kpatch.io/kpatch/internal/object"
	"kpatch.io/kpatch/internal/planner"
	"kpatch.io/kpatch/internal/problem"
	"kpatch.io/kpatch/internal/restart"
)

// A derivedRestart is the patch that rolls one workload for one patch of a ConfigMap or Secret.
type derivedRestart struct {
	// parent is the entry of that patch, and manager is its manager.
	parent  *entry
	manager string
	cause   restart.Cause
	// token is empty if the restart is to be taken back.
	token    string
	workload *unstructured.Unstructured
}

// A restartsFunc returns the restarts that go with one step on a ConfigMap or Secret.
type restartsFunc func(context.Context, *entry, *planner.Step) []derivedRestart

// A restarter adds to a cluster's run the restarts that go with its patches of ConfigMaps and Secrets.
type restarter struct {
	*clusterRun
	workloads *find.Workloads
}

func newRestarter(c *clusterRun) restarter { return restarter{c, &find.Workloads{Client: c.Client}} }

// eachConfig visits the targets that are ConfigMaps or Secrets, side by side.
func (c restarter) eachConfig(visit func(*target)) {
	configs := where(c.targets, func(t *target) bool { return t.live != nil && kinds.HoldsData(t.ref.GroupKind()) })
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
	if len(missing) > 0 {
		return nil, problem.At(e.source.At, problem.NotFound,
			"kpatch.io/restart names %s, which namespace %q does not have; check the name", strings.Join(missing, ", "), e.ref.Namespace)
	}
	request := &restart.Request{Token: restart.NewToken(), Named: named}
	if !isSet(e.settings.Restart) {
		return request, nil
	}
	all := c.workloads.Rolling(ctx, e.ref.Namespace)
	if all.Err != nil {
		return nil, fmt.Errorf("find the workloads to restart (with no right to list them, name them in kpatch.io/restart): %w", all.Err)
	}
	request.Readers = all.Readers
	return request, nil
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
		resource, _ := cluster.StableKind(r.workload.GroupVersionKind())
		c.add(r.entry(), resource, r.workload)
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
	patch := &planner.Patch{Patch: source, Identity: r.cause.Identity(), Force: true}
	e := &entry{source: source, order: r.parent.order, ref: ref, settings: settings, action: Reverted, patch: patch, manager: patch.Identity.Manager, derived: &r}
	if r.token != "" {
		source.Body, e.action = r.cause.Body(r.token), r.parent.action
	}
	return e
}

// takeWrittenTokens plans a workload again if its configuration was written with other tokens than planned,
// as when a second run of the same patch came first. The two runs then make one rollout.
func (t *target) takeWrittenTokens(ctx context.Context) {
	changed := false
	for _, e := range t.entries {
		r := e.derived
		if r == nil || r.token == "" {
			continue
		}
		if record := r.parent.target.plan.After.Record(r.manager); record != nil {
			token := cmp.Or(record.Restart.Workloads[t.ref.String()], r.token)
			changed, r.token, e.source.Body = changed || token != r.token, token, r.cause.Body(token)
		}
	}
	if changed {
		t.plan = planPatches(ctx, t)
	}
}
