package custom

import (
	"strings"

	"kpatch.io/kpatch/internal/kinds"
	"kpatch.io/kpatch/internal/kube/object"
	"kpatch.io/kpatch/internal/wait/readiness/verdict"
)

// Inventory returns the workloads that a Flux Kustomization has applied. It controls none of them, and unless it has health checks
// it is ready as soon as they are written. hasOne is false for every other kind.
func Inventory(s verdict.Subject) (workloads []object.Ref, hasOne bool) {
	if s.GroupKind().String() != "Kustomization.kustomize.toolkit.fluxcd.io" {
		return nil, false
	}
	// With a kubeConfig, its objects are in another cluster.
	if s.Spec().Has("kubeConfig") {
		return nil, true
	}
	for _, entry := range s.Status().Children("inventory", "entries") {
		// An id reads NAMESPACE_NAME_GROUP_KIND, and a workload's name has no underscore.
		if id := strings.Split(entry.Text("id"), "_"); len(id) == 4 && id[0] != "" && id[2] == "apps" && kinds.RollsOut(id[3]) {
			workloads = append(workloads, object.Ref{APIVersion: "apps/v1", Kind: id[3], Namespace: id[0], Name: id[1]})
		}
	}
	return workloads, true
}
