package cluster

import (
	"k8s.io/apimachinery/pkg/runtime/schema"

	"kpatch.io/kpatch/internal/kinds"
	"kpatch.io/kpatch/internal/kube/object"
)

// Resource is a kind as the cluster serves it.
type Resource struct {
	schema.GroupVersionResource
	Kind       string
	Namespaced bool
	// HasStatus is set when the kind has a /status subresource.
	HasStatus bool
	// shortNames is comma-separated, so that a Resource can be a map key.
	shortNames string
	// singular is empty where it is not known, and is then taken to be the kind.
	singular string
}

// APIVersion returns the resource's group and version as a manifest spells them.
func (r Resource) APIVersion() string { return r.GroupVersion().String() }

// Name returns the plural name with its group: deployments.apps.
func (r Resource) Name() string { return r.GroupResource().String() }

// Ref names an object of this resource. A cluster-scoped one has no namespace.
func (r Resource) Ref(namespace, name string) object.Ref {
	if !r.Namespaced {
		namespace = ""
	}
	return object.Ref{APIVersion: r.APIVersion(), Kind: r.Kind, Namespace: namespace, Name: name}
}

// HasStatusAsField reports whether the status is written with the rest of the object, as for a custom kind with no such subresource.
func (r Resource) HasStatusAsField() bool {
	return r.Kind != "" && !r.HasStatus && !kinds.IsBuiltin(r.groupKind())
}

func (r Resource) path(namespace string, rest ...string) []string {
	segments := []string{groupVersionPath(r.GroupVersion())}
	if r.Namespaced && namespace != "" {
		segments = append(segments, "namespaces", namespace)
	}
	return append(append(segments, r.Resource), rest...)
}

func groupVersionPath(gv schema.GroupVersion) string {
	if gv.Group == "" {
		return "/api/" + gv.Version
	}
	return "/apis/" + gv.String()
}

// stableResources are served alike by every supported cluster, so looking them up would waste a round trip.
var stableResources = listStableResources()

func listStableResources() []Resource {
	const namespaced, status = 1, 2
	stable := func(group, kind, plural, shortNames string, traits int) Resource {
		return Resource{
			GroupVersionResource: schema.GroupVersionResource{Group: group, Version: "v1", Resource: plural},
			Kind:                 kind, Namespaced: traits&namespaced != 0, HasStatus: traits&status != 0, shortNames: shortNames,
		}
	}
	return []Resource{
		stable("", "ConfigMap", "configmaps", "cm", namespaced),
		stable("", "Secret", "secrets", "", namespaced),
		stable("", "ServiceAccount", "serviceaccounts", "sa", namespaced),
		stable("", "Service", "services", "svc", namespaced|status),
		stable("", "Pod", "pods", "po", namespaced|status),
		stable("", "Event", "events", "ev", namespaced),
		stable("", "PersistentVolumeClaim", "persistentvolumeclaims", "pvc", namespaced|status),
		stable("", "PersistentVolume", "persistentvolumes", "pv", status),
		stable("", "Namespace", "namespaces", "ns", status),
		stable("", "Node", "nodes", "no", status),
		stable("apps", "Deployment", "deployments", "deploy", namespaced|status),
		stable("apps", "StatefulSet", "statefulsets", "sts", namespaced|status),
		stable("apps", "DaemonSet", "daemonsets", "ds", namespaced|status),
		stable("apps", "ReplicaSet", "replicasets", "rs", namespaced|status),
		stable("apps", "ControllerRevision", "controllerrevisions", "", namespaced),
		stable("batch", "Job", "jobs", "", namespaced|status),
		stable("batch", "CronJob", "cronjobs", "cj", namespaced|status),
		stable("networking.k8s.io", "Ingress", "ingresses", "ing", namespaced|status),
		stable("storage.k8s.io", "StorageClass", "storageclasses", "sc", 0),
		stable("storage.k8s.io", "CSIDriver", "csidrivers", "", 0),
	}
}

// The resources that kpatch reads of its own accord.
var (
	Pods, _       = ResolveStable("pods")
	Namespaces, _ = ResolveStable("namespaces")
)

// ResolveStable finds a common built-in resource by a name from the command line, with no cluster.
func ResolveStable(name string) (Resource, bool) {
	return parseTypeName(name).findIn(stableResources)
}

// StableKind finds a common built-in resource by its kind, with no cluster.
func StableKind(gvk schema.GroupVersionKind) (Resource, bool) {
	return first(stableResources, func(r Resource) bool { return r.Kind == gvk.Kind && r.GroupVersion() == gvk.GroupVersion() })
}
