// Package kinds holds facts about built-in kinds that no schema gives: old API versions, what cannot be undone,
// how a Job is replaced and a Pod resized. When an object is ready is for package readiness to say.
package kinds

import (
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// builtinGroups are listed one by one, since custom resources live under k8s.io too.
var builtinGroups = []string{
	"", "apps", "autoscaling", "batch", "extensions", "policy",
	"admissionregistration.k8s.io", "apiextensions.k8s.io", "apiregistration.k8s.io", "certificates.k8s.io",
	"coordination.k8s.io", "discovery.k8s.io", "events.k8s.io", "flowcontrol.apiserver.k8s.io",
	"internal.apiserver.k8s.io", "networking.k8s.io", "node.k8s.io", "rbac.authorization.k8s.io",
	"resource.k8s.io", "scheduling.k8s.io", "storage.k8s.io", "storagemigration.k8s.io",
}

// IsBuiltin reports whether Kubernetes itself defines a kind.
func IsBuiltin(kind schema.GroupKind) bool { return slices.Contains(builtinGroups, kind.Group) }

// RunsPods reports whether a kind is a pod, or has a template for pods that a built-in controller runs.
func RunsPods(kind schema.GroupKind) bool {
	return slices.Contains([]string{
		"Pod", "ReplicationController", "Deployment.apps", "ReplicaSet.apps", "StatefulSet.apps", "DaemonSet.apps", "Job.batch", "CronJob.batch",
	}, kind.String())
}
