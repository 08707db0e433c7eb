package kinds

import (
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// This file has what an admission policy must know of a kind, so as not to make the server refuse a write.

// EscapesPolicies reports whether the server exempts a kind from admission policies, or serves it elsewhere.
func EscapesPolicies(kind schema.GroupKind) bool {
	return slices.Contains([]string{"admissionregistration.k8s.io", "apiregistration.k8s.io", "apiextensions.k8s.io"}, kind.Group)
}

// PodTemplate returns the keys that lead to the pod template of a built-in kind, or nil.
func PodTemplate(kind schema.GroupKind) []string {
	switch {
	case !RunsPods(kind) || IsPod(kind):
		return nil
	case kind.Kind == "CronJob":
		return []string{"spec", "jobTemplate", "spec", "template"}
	}
	return []string{"spec", "template"}
}

// IsAlwaysThere reports whether a map of this name, once an object of the kind has it, is in every valid version of that object.
func IsAlwaysThere(kind schema.GroupKind, key string) bool {
	return key == "metadata" && IsBuiltin(kind) ||
		PodTemplate(kind) != nil && slices.Contains([]string{"spec", "template", "jobTemplate", "resources", "strategy", "updateStrategy"}, key)
}

// HasOnlyOptionalFields reports whether a map of this name is valid with any few of its fields, in whichever kind.
func HasOnlyOptionalFields(key string) bool {
	return slices.Contains([]string{"metadata", "resources", "securityContext", "capabilities", "affinity", "lifecycle", "dnsConfig", "rollingUpdate"}, key)
}

// HasNoDefault reports whether the server never fills in a field of this name.
func HasNoDefault(key string) bool { return key == "image" || key == "value" }

// MayBeRequired reports whether the server demands a field of this name in some list entry or map, apart from the keys of a list.
func MayBeRequired(key string) bool {
	return slices.Contains([]string{"name", "image", "port", "secretName", "claimName"}, key)
}

// DefaultedFrom lists the fields that the server fills in beside a field, depending on its value. parent is spelt as in spec.strategy.
func DefaultedFrom(kind schema.GroupKind, parent, key string) []string {
	switch isService := kind.String() == "Service" && parent == "spec"; {
	case isService && key == "type":
		return []string{"externalTrafficPolicy", "allocateLoadBalancerNodePorts"}
	case isService && key == "sessionAffinity":
		return []string{"sessionAffinityConfig"}
	case RunsPods(kind) && key == "type" && (parent == "spec.strategy" || parent == "spec.updateStrategy"):
		return []string{"rollingUpdate"}
	}
	return nil
}

// RefusedBeside returns the key that the server fills into a map by default, and refuses beside the given fields of it.
func RefusedBeside(kind schema.GroupKind, parent string, given map[string]any) (key string, isRefused bool) {
	strategy, _ := given["type"].(string)
	return "rollingUpdate", strategy != "" && strategy != "RollingUpdate" && slices.Contains(DefaultedFrom(kind, parent, "type"), "rollingUpdate")
}

// RollingUpdateDefaults returns the field of spec that has a kind's strategy, and the defaults of its rollingUpdate that are not zero.
func RollingUpdateDefaults(kind schema.GroupKind) (field string, defaults map[string]any) {
	switch kind.String() {
	case "Deployment.apps":
		return "strategy", map[string]any{"maxSurge": "25%", "maxUnavailable": "25%"}
	case "DaemonSet.apps":
		return "updateStrategy", map[string]any{"maxUnavailable": int64(1)}
	}
	return "", nil
}

var immutable = map[string][]string{
	"Deployment.apps":  {"spec.selector"},
	"ReplicaSet.apps":  {"spec.selector"},
	"DaemonSet.apps":   {"spec.selector"},
	"StatefulSet.apps": {"spec.selector", "spec.serviceName", "spec.volumeClaimTemplates", "spec.podManagementPolicy"},
	"Job.batch":        {"spec.selector", "spec.template", "spec.completions", "spec.completionMode", "spec.podFailurePolicy", "spec.successPolicy"},
	"Service":          {"spec.clusterIP", "spec.clusterIPs", "spec.ipFamilies", "spec.loadBalancerClass", "spec.healthCheckNodePort"},
	"ConfigMap":        {"immutable"},
	"Node":             {"spec.podCIDR", "spec.podCIDRs", "spec.providerID"},
	"PersistentVolume": {"spec.csi", "spec.hostPath", "spec.local", "spec.nfs", "spec.volumeMode", "spec.nodeAffinity"},
	// A claim's size can grow, but a pin that lapses would shrink it.
	"PersistentVolumeClaim":                        {"spec"},
	"StorageClass.storage.k8s.io":                  {"provisioner", "parameters", "reclaimPolicy", "volumeBindingMode"},
	"CSIDriver.storage.k8s.io":                     {"spec.attachRequired", "spec.volumeLifecycleModes"},
	"PriorityClass.scheduling.k8s.io":              {"value", "preemptionPolicy"},
	"RuntimeClass.node.k8s.io":                     {"handler"},
	"IngressClass.networking.k8s.io":               {"spec.controller"},
	"EndpointSlice.discovery.k8s.io":               {"addressType"},
	"ResourceQuota":                                {"spec.scopes", "spec.scopeSelector"},
	"RoleBinding.rbac.authorization.k8s.io":        {"roleRef"},
	"ClusterRoleBinding.rbac.authorization.k8s.io": {"roleRef"},
}

// Immutable lists the fields of a built-in kind that the server does not let a write change freely, spelt as in spec.selector.
func Immutable(kind schema.GroupKind) []string { return immutable[kind.String()] }
