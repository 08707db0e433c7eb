package kinds

import (
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"kpatch.io/kpatch/internal/kinds/view"
)

// This file tells what others add to a manifest from what its author has written. A default that it lacks only makes a captured patch longer.

// defaults holds those of the built-in kinds, by the name of the map or list that has the field.
var defaults = func() map[string]view.Map {
	container := view.Map{"terminationMessagePath": "/dev/termination-log", "terminationMessagePolicy": "File", "resources": map[string]any{}}
	probe := view.Map{"timeoutSeconds": int64(1), "periodSeconds": int64(10), "successThreshold": int64(1), "failureThreshold": int64(3)}
	files, strategy := view.Map{"defaultMode": int64(0o644)}, view.Map{"type": "RollingUpdate"}
	return map[string]view.Map{
		"containers": container, "initContainers": container, "livenessProbe": probe, "readinessProbe": probe, "startupProbe": probe,
		"configMap": files, "secret": files, "projected": files, "downwardAPI": files, "strategy": strategy, "updateStrategy": strategy,
		"httpGet": {"scheme": "HTTP", "path": "/"}, "grpc": {"service": ""}, "hostPath": {"type": ""}, "ports": {"protocol": "TCP"},
		"fieldRef": {"apiVersion": "v1"}, "resourceFieldRef": {"divisor": "0"}, "serviceAccountToken": {"expirationSeconds": int64(3600)},
		"subjects": {"apiGroup": "rbac.authorization.k8s.io"}, "service": {"port": int64(443)}, "conversion": {"strategy": "None"},
		"rollingUpdate":                        {"maxSurge": "25%", "maxUnavailable": "25%"},
		"persistentVolumeClaimRetentionPolicy": {"whenDeleted": "Retain", "whenScaled": "Retain"},
		"volumeClaimTemplates":                 {"apiVersion": "v1", "kind": "PersistentVolumeClaim", "status": map[string]any{"phase": "Pending"}},
		"webhooks": {
			"failurePolicy": "Fail", "matchPolicy": "Equivalent", "timeoutSeconds": int64(10), "reinvocationPolicy": "Never",
			"namespaceSelector": map[string]any{}, "objectSelector": map[string]any{},
		},
		"rules": {"scope": "*"},
		"spec": {
			"dnsPolicy": "ClusterFirst", "restartPolicy": "Always", "schedulerName": "default-scheduler", "securityContext": map[string]any{},
			"terminationGracePeriodSeconds": int64(30), "enableServiceLinks": true, "replicas": int64(1), "revisionHistoryLimit": int64(10),
			"progressDeadlineSeconds": int64(600), "podManagementPolicy": "OrderedReady", "volumeMode": "Filesystem", "minReplicas": int64(1),
			"type": "ClusterIP", "sessionAffinity": "None", "internalTrafficPolicy": "Cluster", "externalTrafficPolicy": "Cluster", "allocateLoadBalancerNodePorts": true,
			"metrics": []any{map[string]any{"type": "Resource", "resource": map[string]any{
				"name": "cpu", "target": map[string]any{"type": "Utilization", "averageUtilization": int64(80)},
			}}},
			"backoffLimit": int64(6), "completions": int64(1), "parallelism": int64(1), "completionMode": "NonIndexed", "suspend": false, "manualSelector": false,
			"podReplacementPolicy": "TerminatingOrFailed", "concurrencyPolicy": "Allow", "successfulJobsHistoryLimit": int64(3), "failedJobsHistoryLimit": int64(1),
		},
		"": {"type": "Opaque", "reclaimPolicy": "Delete", "volumeBindingMode": "Immediate", "preemptionPolicy": "PreemptLowerPriority"},
	}
}()

// IsDefault reports whether the server gives a field of a built-in kind this value when a manifest leaves it out.
// holder is the name of the map or list that has the field, and beside is that map or entry as the manifest gives it.
func IsDefault(kind schema.GroupKind, holder string, beside view.Map, key string, value any) bool {
	switch {
	case !IsBuiltin(kind):
		return false
	case key == "imagePullPolicy":
		return value == defaultPullPolicy(beside.Text("image"))
	case key == "targetPort":
		return reflect.DeepEqual(value, beside["port"])
	case key == "policyTypes":
		return reflect.DeepEqual(value, []any{"Ingress", "Egress"}[:1+min(len(beside.Children("egress")), 1)])
	case key == "serviceAccount":
		return value == beside.Text("serviceAccountName")
	case key == "serviceAccountName":
		return value == beside.Text("serviceAccount")
	case holder == "names":
		return key == "listKind" && value == beside.Text("kind")+"List" || key == "singular" && value == strings.ToLower(beside.Text("kind"))
	case holder == "rollingUpdate" && kind.Kind != "Deployment":
		return key == "maxUnavailable" && value == int64(1) || key != "maxUnavailable" && value == int64(0)
	}
	known, hasDefault := defaults[holder][key]
	return hasDefault && reflect.DeepEqual(value, known)
}

func defaultPullPolicy(image string) string {
	name, _, hasDigest := strings.Cut(image[strings.LastIndex(image, "/")+1:], "@")
	if strings.HasSuffix(name, ":latest") || !hasDigest && !strings.Contains(name, ":") {
		return "Always"
	}
	return "IfNotPresent"
}

// trackingPrefixes start the labels and annotations with which the server and deployment tools keep track of an object.
var trackingPrefixes = []string{
	"kubernetes.io/metadata.name", "app.kubernetes.io/managed-by", "meta.helm.sh/",
	"kustomize.toolkit.fluxcd.io/", "helm.toolkit.fluxcd.io/", "argocd.argoproj.io/tracking-id",
}

// IsTrackingKey reports whether a label or annotation that a manifest lacks comes from the way it was deployed.
func IsTrackingKey(key string) bool {
	return slices.ContainsFunc(trackingPrefixes, func(prefix string) bool { return strings.HasPrefix(key, prefix) })
}

// controllerTaints start the keys of the taints that tell a Node's condition, or that an autoscaler is about to remove it.
var controllerTaints = []string{
	"node.kubernetes.io/", "node.cloudprovider.kubernetes.io/", "karpenter.sh/", "ToBeDeletedByClusterAutoscaler", "DeletionCandidateOfClusterAutoscaler",
}

// IsControllersTaint reports whether a Node's taint is one that a controller adds and removes.
func IsControllersTaint(taint any) bool {
	content, _ := taint.(map[string]any)
	return slices.ContainsFunc(controllerTaints, func(prefix string) bool { return strings.HasPrefix(view.Map(content).Text("key"), prefix) })
}
