package find

import (
	"context"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"kpatch.io/kpatch/internal/apply/planner"
	"kpatch.io/kpatch/internal/apply/restart"
	"kpatch.io/kpatch/internal/apply/undo"
	"kpatch.io/kpatch/internal/kinds"
	"kpatch.io/kpatch/internal/kube/cluster"
	"kpatch.io/kpatch/internal/kube/object"
)

// configKey is a ConfigMap or Secret, whose name is spelt as configmap/coredns.
type configKey struct{ namespace, name string }

// unfinishedReverts returns a test of whether a ConfigMap or Secret has lost one of the wanted patches, or with none any,
// to a revert that was killed before it had taken the restarts back. The first test that needs the workloads reads them.
func (f Finder) unfinishedReverts(ctx context.Context, namespace string, wanted []object.Identity) func(*unstructured.Unstructured) bool {
	workloadsByConfig := sync.OnceValue(func() map[configKey][]*unstructured.Unstructured {
		return f.patchedWorkloads(cluster.RetryBriefly(ctx), namespace)
	})
	if len(wanted) == 0 {
		wanted = []object.Identity{{}}
	}
	return func(config *unstructured.Unstructured) bool {
		ref := object.RefOf(config)
		if kinds.HoldsData(ref.GroupKind()) && slices.ContainsFunc(wanted, restart.OwedOn(config).IsFor) {
			return true
		}
		if !f.FinishesReverts || !kinds.HoldsData(ref.GroupKind()) {
			return false
		}
		return slices.ContainsFunc(workloadsByConfig()[configKey{ref.Namespace, ref.String()}], func(workload *unstructured.Unstructured) bool {
			// An object that cannot be decoded is a target already, for its error.
			state, _ := undo.Load(config)
			return slices.ContainsFunc(wanted, func(patch object.Identity) bool {
				return len(restart.Revert{Config: ref, Records: state.Records, Patch: patch, ByName: true}.LeftOn(workload)) > 0
			})
		})
	}
}

// patchedWorkloads passes over a kind that cannot be listed, since a revert with no restarts needs no such right.
func (f Finder) patchedWorkloads(ctx context.Context, namespace string) map[configKey][]*unstructured.Unstructured {
	byConfig := map[configKey][]*unstructured.Unstructured{}
	for _, name := range rollingResources {
		resource, _ := cluster.ResolveStable(name)
		workloads, _ := f.readWhere(ctx, resource, namespace, "", func(obj *unstructured.Unstructured) bool { return planner.Carries(obj) })
		for _, workload := range workloads {
			for _, config := range restart.ConfigsOf(workload) {
				key := configKey{workload.GetNamespace(), config}
				byConfig[key] = append(byConfig[key], workload)
			}
		}
	}
	return byConfig
}
