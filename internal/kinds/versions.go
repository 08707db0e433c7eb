package kinds

import (
	"slices"
)

// Removal says what became of a kind in an API version that Kubernetes no longer serves.
type Removal struct {
	// Successor is the apiVersion to use, or empty if the kind is gone.
	Successor string
	// Change says why a patch cannot go to the successor as it is. It is empty if it can.
	Change string
}

var (
	rbacKinds    = []string{"Role", "RoleBinding", "ClusterRole", "ClusterRoleBinding"}
	flowVersions = []string{"flowcontrol.apiserver.k8s.io/v1beta1", "flowcontrol.apiserver.k8s.io/v1beta2", "flowcontrol.apiserver.k8s.io/v1beta3"}
)

var removals = []struct {
	versions, kinds   []string
	successor, change string
}{
	{[]string{"extensions/v1beta1"}, []string{"Deployment", "DaemonSet", "ReplicaSet"}, "apps/v1", ""},
	{[]string{"apps/v1beta1"}, []string{"Deployment", "StatefulSet", "ControllerRevision"}, "apps/v1", ""},
	{[]string{"apps/v1beta2"}, []string{"Deployment", "StatefulSet", "ControllerRevision", "DaemonSet", "ReplicaSet"}, "apps/v1", ""},
	{[]string{"batch/v1beta1", "batch/v2alpha1"}, []string{"CronJob"}, "batch/v1", ""},
	{[]string{"autoscaling/v2beta2"}, []string{"HorizontalPodAutoscaler"}, "autoscaling/v2", ""},
	{[]string{"extensions/v1beta1"}, []string{"NetworkPolicy"}, "networking.k8s.io/v1", ""},
	{[]string{"networking.k8s.io/v1beta1"}, []string{"IngressClass"}, "networking.k8s.io/v1", ""},
	{[]string{"storage.k8s.io/v1beta1"}, []string{"StorageClass", "CSIDriver", "CSINode", "CSIStorageCapacity", "VolumeAttachment"}, "storage.k8s.io/v1", ""},
	{[]string{"rbac.authorization.k8s.io/v1beta1"}, rbacKinds, "rbac.authorization.k8s.io/v1", ""},
	{[]string{"scheduling.k8s.io/v1alpha1", "scheduling.k8s.io/v1beta1"}, []string{"PriorityClass"}, "scheduling.k8s.io/v1", ""},
	{[]string{"coordination.k8s.io/v1beta1"}, []string{"Lease"}, "coordination.k8s.io/v1", ""},
	{[]string{"node.k8s.io/v1beta1"}, []string{"RuntimeClass"}, "node.k8s.io/v1", ""},
	{[]string{"apiregistration.k8s.io/v1beta1"}, []string{"APIService"}, "apiregistration.k8s.io/v1", ""},
	{flowVersions, []string{"FlowSchema"}, "flowcontrol.apiserver.k8s.io/v1", ""},

	{[]string{"extensions/v1beta1", "networking.k8s.io/v1beta1"}, []string{"Ingress"}, "networking.k8s.io/v1",
		"backends are spelt service.name and service.port, and each path needs a pathType"},
	{[]string{"policy/v1beta1"}, []string{"PodDisruptionBudget"}, "policy/v1",
		"an empty selector matches every pod instead of none"},
	{[]string{"autoscaling/v2beta1"}, []string{"HorizontalPodAutoscaler"}, "autoscaling/v2",
		"each metric has its goal under target"},
	{[]string{"apiextensions.k8s.io/v1beta1"}, []string{"CustomResourceDefinition"}, "apiextensions.k8s.io/v1",
		"schemas, subresources and printer columns stand under each of spec.versions"},
	{[]string{"admissionregistration.k8s.io/v1beta1"}, []string{"MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"},
		"admissionregistration.k8s.io/v1", "failurePolicy, matchPolicy and timeoutSeconds have other defaults"},
	{[]string{"certificates.k8s.io/v1beta1"}, []string{"CertificateSigningRequest"}, "certificates.k8s.io/v1",
		"signerName and usages are required"},
	{[]string{"discovery.k8s.io/v1beta1"}, []string{"EndpointSlice"}, "discovery.k8s.io/v1",
		"nodeName and zone take the place of topology"},
	{[]string{"events.k8s.io/v1beta1"}, []string{"Event"}, "events.k8s.io/v1",
		"eventTime, action, reason and the reporter are required"},
	{flowVersions, []string{"PriorityLevelConfiguration"}, "flowcontrol.apiserver.k8s.io/v1",
		"shares are spelt nominalConcurrencyShares, and 0 no longer stands for the default"},

	{[]string{"extensions/v1beta1", "policy/v1beta1"}, []string{"PodSecurityPolicy"}, "",
		"Pod Security Admission, set by labels on a Namespace, takes its place"},
}

// Removed reports whether Kubernetes has stopped serving a kind in an API version.
func Removed(apiVersion, kind string) (Removal, bool) {
	for _, removal := range removals {
		if slices.Contains(removal.versions, apiVersion) && slices.Contains(removal.kinds, kind) {
			return Removal{Successor: removal.successor, Change: removal.change}, true
		}
	}
	return Removal{}, false
}
