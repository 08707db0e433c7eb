package kinds

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"
)

// shortNames holds the kinds of the group apps that roll out a change to their pod template.
var shortNames = map[string]string{"Deployment": "deploy", "StatefulSet": "sts", "DaemonSet": "ds"}

// ArgoRollout is the one custom kind that is known to roll out a change to its pod template, as a Deployment does.
var ArgoRollout = schema.GroupVersionKind{Group: "argoproj.io", Version: "v1alpha1", Kind: "Rollout"}

// RollsOut reports whether a kind of the group apps has rollouts.
func RollsOut(kind string) bool { return shortNames[kind] != "" }

// HoldsData reports whether a kind is one whose keys pods read: a ConfigMap or a Secret.
func HoldsData(kind schema.GroupKind) bool {
	return kind.Group == "" && (kind.Kind == "ConfigMap" || kind.Kind == "Secret")
}

// ParseWorkload turns any of kubectl's spellings of a workload that rolls out, such as deploy/web, into deployment.apps/web.
func ParseWorkload(text string) (string, bool) {
	written, name, _ := strings.Cut(text, "/")
	written = strings.ToLower(written)
	if len(validation.IsDNS1123Subdomain(name)) > 0 {
		return "", false
	}
	if slices.Contains([]string{"rollout", "rollouts", "ro"}, strings.TrimSuffix(written, "."+ArgoRollout.Group)) {
		return strings.ToLower(ArgoRollout.GroupKind().String()) + "/" + name, true
	}
	written = strings.TrimSuffix(strings.TrimSuffix(written, ".apps"), ".v1")
	for kind, short := range shortNames {
		kind = strings.ToLower(kind)
		if slices.Contains([]string{kind, kind + "s", short}, written) {
			return kind + ".apps/" + name, true
		}
	}
	return "", false
}

// HasScale reports whether a built-in kind has the scale subresource. For all that do, it stands for spec.replicas.
func HasScale(kind schema.GroupKind) bool {
	switch kind.String() {
	case "Deployment.apps", "ReplicaSet.apps", "StatefulSet.apps", "ReplicationController":
		return true
	}
	return false
}
