package predict

import (
	"cmp"
	"encoding/json"
	"reflect"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	storagev1 "k8s.io/api/storage/v1"
	"sigs.k8s.io/structured-merge-diff/v6/schema"

	"kpatch.io/kpatch/internal/kinds/view"
	"kpatch.io/kpatch/internal/kube/fields"
)

// fillSchemaDefaults is for a custom resource, whose schema has its defaults.
func fillSchemaDefaults(v any, types *schema.Schema, ref schema.TypeRef) {
	atom, _ := types.Resolve(ref)
	if entries, isList := v.([]any); isList && atom.List != nil {
		for _, entry := range entries {
			fillSchemaDefaults(entry, types, atom.List.ElementType)
		}
	}
	content, isMap := v.(map[string]any)
	if !isMap || atom.Map == nil {
		return
	}
	for _, field := range atom.Fields {
		if _, isGiven := content[field.Name]; !isGiven && field.Default != nil {
			content[field.Name] = encoded(field.Default)
		}
	}
	for key, below := range content {
		field, _ := atom.FindField(key)
		fillSchemaDefaults(below, types, cmp.Or(field.Type, atom.Map.ElementType))
	}
}

const (
	fileMode       = `{"defaultMode": 420}`
	tcp            = `{"protocol": "TCP"}`
	matchesAll     = `"matchPolicy": "Equivalent", "namespaceSelector": {}, "objectSelector": {}`
	anyWebhook     = matchesAll + `, "failurePolicy": "Fail", "timeoutSeconds": 10`
	rollsByDefault = `{"type": "RollingUpdate"}`
)

// The defaults of built-in kinds are in the server's code, and neither its schema nor any client library has them.
// These are the ones of the kinds that people patch, which are the same in every supported version.
var fixedDefaults = map[reflect.Type]string{
	reflect.TypeFor[corev1.PodSpec](): `{"dnsPolicy": "ClusterFirst", "restartPolicy": "Always", "schedulerName": "default-scheduler",
		"securityContext": {}, "terminationGracePeriodSeconds": 30}`,
	reflect.TypeFor[corev1.Container]():                     `{"terminationMessagePath": "/dev/termination-log", "terminationMessagePolicy": "File"}`,
	reflect.TypeFor[corev1.ContainerPort]():                 tcp,
	reflect.TypeFor[corev1.Probe]():                         `{"timeoutSeconds": 1, "periodSeconds": 10, "successThreshold": 1, "failureThreshold": 3}`,
	reflect.TypeFor[corev1.HTTPGetAction]():                 `{"path": "/", "scheme": "HTTP"}`,
	reflect.TypeFor[corev1.GRPCAction]():                    `{"service": ""}`,
	reflect.TypeFor[corev1.ObjectFieldSelector]():           `{"apiVersion": "v1"}`,
	reflect.TypeFor[corev1.SecretVolumeSource]():            fileMode,
	reflect.TypeFor[corev1.ConfigMapVolumeSource]():         fileMode,
	reflect.TypeFor[corev1.DownwardAPIVolumeSource]():       fileMode,
	reflect.TypeFor[corev1.ProjectedVolumeSource]():         fileMode,
	reflect.TypeFor[corev1.HostPathVolumeSource]():          `{"type": ""}`,
	reflect.TypeFor[corev1.ServiceAccountTokenProjection](): `{"expirationSeconds": 3600}`,
	reflect.TypeFor[corev1.PersistentVolumeClaimSpec]():     `{"volumeMode": "Filesystem"}`,
	reflect.TypeFor[corev1.PersistentVolumeSpec]():          `{"volumeMode": "Filesystem", "persistentVolumeReclaimPolicy": "Retain"}`,
	reflect.TypeFor[corev1.Secret]():                        `{"type": "Opaque"}`,
	reflect.TypeFor[corev1.ServiceSpec]():                   `{"type": "ClusterIP", "sessionAffinity": "None"}`,
	reflect.TypeFor[corev1.ServicePort]():                   tcp,
	reflect.TypeFor[corev1.SessionAffinityConfig]():         `{"clientIP": {}}`,
	reflect.TypeFor[corev1.ClientIPConfig]():                `{"timeoutSeconds": 10800}`,
	reflect.TypeFor[corev1.EndpointPort]():                  tcp,

	reflect.TypeFor[appsv1.DeploymentSpec]():                                  `{"replicas": 1, "revisionHistoryLimit": 10, "progressDeadlineSeconds": 600}`,
	reflect.TypeFor[appsv1.DeploymentStrategy]():                              rollsByDefault,
	reflect.TypeFor[appsv1.RollingUpdateDeployment]():                         `{"maxSurge": "25%", "maxUnavailable": "25%"}`,
	reflect.TypeFor[appsv1.ReplicaSetSpec]():                                  `{"replicas": 1}`,
	reflect.TypeFor[appsv1.DaemonSetSpec]():                                   `{"revisionHistoryLimit": 10}`,
	reflect.TypeFor[appsv1.DaemonSetUpdateStrategy]():                         rollsByDefault,
	reflect.TypeFor[appsv1.RollingUpdateDaemonSet]():                          `{"maxSurge": 0, "maxUnavailable": 1}`,
	reflect.TypeFor[appsv1.RollingUpdateStatefulSetStrategy]():                `{"partition": 0}`,
	reflect.TypeFor[appsv1.StatefulSetPersistentVolumeClaimRetentionPolicy](): `{"whenDeleted": "Retain", "whenScaled": "Retain"}`,
	reflect.TypeFor[appsv1.StatefulSetSpec](): `{"replicas": 1, "revisionHistoryLimit": 10, "podManagementPolicy": "OrderedReady",
		"persistentVolumeClaimRetentionPolicy": {}}`,

	reflect.TypeFor[batchv1.CronJobSpec](): `{"concurrencyPolicy": "Allow", "suspend": false, "successfulJobsHistoryLimit": 3, "failedJobsHistoryLimit": 1}`,
	reflect.TypeFor[autoscalingv2.HorizontalPodAutoscalerSpec](): `{"minReplicas": 1,
		"metrics": [{"type": "Resource", "resource": {"name": "cpu", "target": {"type": "Utilization", "averageUtilization": 80}}}]}`,
	reflect.TypeFor[autoscalingv2.HorizontalPodAutoscalerBehavior](): `{"scaleUp": {}, "scaleDown": {}}`,

	reflect.TypeFor[networkingv1.NetworkPolicyPort](): tcp,
	reflect.TypeFor[rbacv1.RoleRef]():                 `{"apiGroup": "rbac.authorization.k8s.io"}`,
	reflect.TypeFor[storagev1.StorageClass]():         `{"reclaimPolicy": "Delete", "volumeBindingMode": "Immediate"}`,
	reflect.TypeFor[admissionv1.ValidatingWebhook]():  `{` + anyWebhook + `}`,
	reflect.TypeFor[admissionv1.MutatingWebhook]():    `{` + anyWebhook + `, "reinvocationPolicy": "Never"}`,
	reflect.TypeFor[admissionv1.MatchResources]():     `{` + matchesAll + `}`,
	reflect.TypeFor[admissionv1.Rule]():               `{"scope": "*"}`,
	reflect.TypeFor[admissionv1.ServiceReference]():   `{"port": 443}`,
}

// fillDefaults fills in those of one struct, which has no zero values left. What it adds gets its own defaults afterwards.
func fillDefaults(content, live view.Map, goType reflect.Type) {
	if defaults, hasAny := fixedDefaults[goType]; hasAny {
		fill(content, defaults)
	}
	switch goType {
	case reflect.TypeFor[corev1.PodSpec]():
		if name := cmp.Or(content.Text("serviceAccountName"), content.Text("serviceAccount")); name != "" {
			content["serviceAccountName"], content["serviceAccount"] = name, name
		}
	case reflect.TypeFor[corev1.Container]():
		content["imagePullPolicy"] = cmp.Or(content.Text("imagePullPolicy"), pullPolicyOf(content.Text("image")))
	case reflect.TypeFor[corev1.Volume]():
		if len(content) == 1 {
			fill(content, `{"emptyDir": {}}`)
		}
	case reflect.TypeFor[corev1.ServiceSpec]():
		completeService(content, live)
	case reflect.TypeFor[corev1.ServicePort]():
		if target := content["targetPort"]; target == nil || reflect.ValueOf(target).IsZero() {
			content["targetPort"] = content["port"]
		}
	case reflect.TypeFor[corev1.Namespace]():
		if metadata := content.Child("metadata"); metadata != nil {
			fill(metadata, `{"labels": {}}`)
			fill(metadata.Child("labels"), fields.JSON(map[string]any{corev1.LabelMetadataName: metadata["name"]}))
		}
	case reflect.TypeFor[corev1.LimitRangeItem]():
		if content.Text("type") == string(corev1.LimitTypeContainer) {
			fillFrom(content, "default", "max")
			fillFrom(content, "defaultRequest", "default", "min")
		}
	case reflect.TypeFor[appsv1.DeploymentStrategy](), reflect.TypeFor[appsv1.DaemonSetUpdateStrategy]():
		if content.Text("type") == "RollingUpdate" {
			fill(content, `{"rollingUpdate": {}}`)
		}
	case reflect.TypeFor[appsv1.StatefulSetUpdateStrategy]():
		if !content.Has("type") {
			fill(content, `{"type": "RollingUpdate", "rollingUpdate": {}}`)
		}
	case reflect.TypeFor[autoscalingv2.HorizontalPodAutoscalerBehavior]():
		const doubling = `{"type": "Percent", "value": 100, "periodSeconds": 15}`
		fill(content.Child("scaleUp"), `{"selectPolicy": "Max", "stabilizationWindowSeconds": 0, "policies": [{"type": "Pods", "value": 4, "periodSeconds": 15}, `+doubling+`]}`)
		fill(content.Child("scaleDown"), `{"selectPolicy": "Max", "policies": [`+doubling+`]}`)
	case reflect.TypeFor[networkingv1.NetworkPolicySpec]():
		if content.Has("egress") {
			fill(content, `{"policyTypes": ["Ingress", "Egress"]}`)
		}
		fill(content, `{"policyTypes": ["Ingress"]}`)
	case reflect.TypeFor[rbacv1.Subject]():
		if content.Text("kind") != rbacv1.ServiceAccountKind {
			fill(content, `{"apiGroup": "rbac.authorization.k8s.io"}`)
		}
	}
}

// fill gives content those fields of a JSON object that it lacks. content is nil where the patch has something else than a map.
func fill(content view.Map, defaults string) {
	values, _ := encoded(json.RawMessage(defaults)).(map[string]any)
	for key, v := range values {
		if content != nil && content[key] == nil {
			content[key] = v
		}
	}
}

// fillFrom gives one map of content the keys that it lacks, and that the maps beside it have.
func fillFrom(content view.Map, name string, sources ...string) {
	for _, source := range sources {
		if content.Has(source) {
			fill(content, `{"`+name+`": {}}`)
			fill(content.Child(name), fields.JSON(content[source]))
		}
	}
}

func pullPolicyOf(image string) string {
	name, _, hasDigest := strings.Cut(image[strings.LastIndex(image, "/")+1:], "@")
	if _, tag, hasTag := strings.Cut(name, ":"); tag == "latest" || !hasTag && !hasDigest {
		return string(corev1.PullAlways)
	}
	return string(corev1.PullIfNotPresent)
}
