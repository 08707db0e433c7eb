package restart

import (
	"context"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"kpatch.io/kpatch/internal/apply/marks"
	"kpatch.io/kpatch/internal/apply/undo"
	"kpatch.io/kpatch/internal/kinds"
	"kpatch.io/kpatch/internal/kube/cluster"
	"kpatch.io/kpatch/internal/kube/object"
)

// A killedRevert is a revert that may have been killed between the configuration and the workloads. The record that named
// the workloads went with the first write, so only they can tell what is left to do.
type killedRevert struct {
	config object.Ref
	// records are those that the configuration still has.
	records []*undo.Record
	// patch is zero for a revert of every patch.
	patch object.Identity
	// byName is set when the run has only the patch's name, from which its manager does not always follow.
	byName bool
}

// leftOn returns the causes of the restarts that the revert has yet to take back from a workload.
func (r killedRevert) leftOn(workload *unstructured.Unstructured) []Cause {
	var causes []Cause
	patches := patchesOn(workload)
	for _, patch := range patches {
		name, isRestart := decodeName(patch.Name)
		if isRestart && name.config == r.config.String() && r.covers(name.patch) && !r.hasCauseOf(patch) {
			causes = append(causes, Cause{Config: r.config, Patch: object.Identity{Name: name.patch}, manager: patch.Manager})
		}
	}
	own := Cause{Config: r.config, Patch: r.patch}
	manager := own.Identity().Manager
	if len(causes) == 0 && slices.ContainsFunc(patches, func(patch object.Identity) bool { return patch.Manager == manager }) {
		return []Cause{own}
	}
	return causes
}

// covers reports whether the revert is meant for a patch of which only the name is known. A name also stands for name#2 and so on.
func (r killedRevert) covers(name string) bool {
	return r.patch.Manager == "" || r.byName && (name == r.patch.Name || strings.HasPrefix(name, r.patch.Name+"#"))
}

// hasCauseOf reports whether the configuration still has the patch that a restart was made for.
func (r killedRevert) hasCauseOf(restart object.Identity) bool {
	return slices.ContainsFunc(r.records, func(record *undo.Record) bool {
		return CauseOf(r.config, object.ManagedBy(record.Manager), record).Identity().Manager == restart.Manager
	})
}

// patchesOn finds none on a workload that cannot be decoded.
func patchesOn(workload *unstructured.Unstructured) []object.Identity {
	state, _ := undo.Load(workload)
	return state.PatchesAndLeaving()
}

// Unfinished returns a test of whether a ConfigMap or Secret has lost one of the wanted patches, or with none any, to a revert
// that was killed before it had dealt with the workloads. The test goes by the object's note of what is owed.
// With asksWorkloads it also goes by their records, which the first test that needs them reads.
func (r *Restarter) Unfinished(ctx context.Context, namespace string, wanted []object.Identity, asksWorkloads bool) func(*unstructured.Unstructured) bool {
	restarted := sync.OnceValue(func() map[configKey][]*unstructured.Unstructured {
		return r.restartedWorkloads(cluster.RetryBriefly(ctx), namespace)
	})
	if len(wanted) == 0 {
		wanted = []object.Identity{{}}
	}
	return func(config *unstructured.Unstructured) bool {
		ref := object.RefOf(config)
		if !kinds.HoldsData(ref.GroupKind()) {
			return false
		}
		hasRestartLeft := func(workload *unstructured.Unstructured) bool {
			// An object that cannot be decoded is a target already, for its error.
			state, _ := undo.Load(config)
			return slices.ContainsFunc(wanted, func(patch object.Identity) bool {
				return len(killedRevert{config: ref, records: state.Records, patch: patch, byName: true}.leftOn(workload)) > 0
			})
		}
		return slices.ContainsFunc(wanted, OwedOn(config).isFor) ||
			asksWorkloads && slices.ContainsFunc(restarted()[configKey{ref.Namespace, ref.String()}], hasRestartLeft)
	}
}

// configKey is a ConfigMap or Secret, whose name is spelt as configmap/coredns.
type configKey struct{ namespace, name string }

// restartedWorkloads passes over a kind that cannot be listed, since a revert with no restarts needs no such right.
func (r *Restarter) restartedWorkloads(ctx context.Context, namespace string) map[configKey][]*unstructured.Unstructured {
	byConfig := map[configKey][]*unstructured.Unstructured{}
	for _, kind := range rollingResources {
		workloads, _ := r.Client.ReadWhere(ctx, resourceOf(kind), namespace, func(obj *unstructured.Unstructured) bool { return marks.Carries(obj) })
		for _, workload := range workloads {
			for _, patch := range patchesOn(workload) {
				if name, isRestart := decodeName(patch.Name); isRestart {
					key := configKey{workload.GetNamespace(), name.config}
					byConfig[key] = append(byConfig[key], workload)
				}
			}
		}
	}
	return byConfig
}
