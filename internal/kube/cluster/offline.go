package cluster

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"kpatch.io/kpatch/internal/kinds"
	"kpatch.io/kpatch/internal/kinds/view"
)

// shortNames has those of the built-in kinds that are not among the stable resources.
var shortNames = map[string]string{
	"Endpoints": "ep", "LimitRange": "limits", "ReplicationController": "rc", "ResourceQuota": "quota",
	"HorizontalPodAutoscaler": "hpa", "PodDisruptionBudget": "pdb", "NetworkPolicy": "netpol", "PriorityClass": "pc",
	"CustomResourceDefinition": "crd,crds", "CertificateSigningRequest": "csr", "VolumeAttributesClass": "vac",
}

// clusterScoped lists such kinds if they are in no namespace.
var clusterScoped = []string{
	"APIService", "CertificateSigningRequest", "ClusterRole", "ClusterRoleBinding", "CustomResourceDefinition", "DeviceClass",
	"FlowSchema", "IngressClass", "MutatingAdmissionPolicy", "MutatingAdmissionPolicyBinding", "MutatingWebhookConfiguration",
	"PriorityClass", "PriorityLevelConfiguration", "RuntimeClass", "ServiceCIDR", "ValidatingAdmissionPolicy",
	"ValidatingAdmissionPolicyBinding", "ValidatingWebhookConfiguration", "VolumeAttributesClass",
}

// Offline is what a set of manifests tells of their resources, with no cluster. It has each kind once, built-in ones first.
type Offline []Resource

// ResourcesOfManifests takes the names and scope of a custom kind from its CRD, and guesses them where the manifests have none.
func ResourcesOfManifests(objects []*unstructured.Unstructured) Offline {
	definitions := map[schema.GroupKind]view.Map{}
	for _, obj := range objects {
		if kind, defines := kinds.DefinedBy(obj.Object); defines {
			definitions[kind] = view.Map(obj.Object).Child("spec")
		}
	}
	builtin, custom, seen := slices.Clone(stableResources), Offline{}, map[schema.GroupKind]bool{}
	for _, r := range builtin {
		seen[r.groupKind()] = true
	}
	for _, obj := range objects {
		switch kind := obj.GroupVersionKind(); {
		case seen[kind.GroupKind()]:
		case kinds.IsBuiltin(kind.GroupKind()):
			r := guessResource(kind)
			r.shortNames, r.Namespaced = shortNames[r.Kind], !slices.Contains(clusterScoped, r.Kind)
			builtin = append(builtin, r)
		default:
			custom = append(custom, definedResource(kind, definitions[kind.GroupKind()]))
		}
		seen[obj.GroupVersionKind().GroupKind()] = true
	}
	return append(builtin, custom...)
}

func guessResource(kind schema.GroupVersionKind) Resource {
	plural, _ := meta.UnsafeGuessKindToResource(kind)
	// The library makes "gatewaies" of Gateway.
	if stem, found := strings.CutSuffix(plural.Resource, "ies"); found && strings.TrimRight(stem, "aeou") != stem {
		plural.Resource = stem + "ys"
	}
	return Resource{GroupVersionResource: plural, Kind: kind.Kind}
}

// definedResource takes the spec of a CRD, or nil.
func definedResource(kind schema.GroupVersionKind, spec view.Map) Resource {
	r := guessResource(kind)
	r.Resource, r.Namespaced = cmp.Or(spec.Text("names", "plural"), r.Resource), spec.Text("scope") != "Cluster"
	names, _, _ := unstructured.NestedStringSlice(spec, "names", "shortNames")
	r.shortNames, r.singular = strings.Join(names, ","), spec.Text("names", "singular")
	return r
}

func (r Resource) groupKind() schema.GroupKind { return schema.GroupKind{Group: r.Group, Kind: r.Kind} }

// ByKind finds the resource of a kind, in whichever API version.
func (o Offline) ByKind(kind schema.GroupKind) (Resource, bool) {
	return first(o, func(r Resource) bool { return r.groupKind() == kind })
}

// ByName finds a resource by a name from the command line.
func (o Offline) ByName(name string) (Resource, bool) {
	wanted := parseTypeName(name)
	if r, found := wanted.findIn(o); found {
		return r, true
	}
	return wanted.findByGroupPrefix(o)
}
