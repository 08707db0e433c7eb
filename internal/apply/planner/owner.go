package planner

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"kpatch.io/kpatch/internal/kinds"
	"kpatch.io/kpatch/internal/kube/fields"
)

const helmManager = "helm"

// An owner is the program behind a field manager, as its user knows it.
type owner struct {
	// name reads "the Helm release shop", and when "at its next upgrade".
	name, when string
}

// ownerBehind goes by the marks that the common tools leave on what they install. It reports false if there is none for the manager.
func ownerBehind(live *unstructured.Unstructured, manager string) (owner, bool) {
	labels, annotations := live.GetLabels(), live.GetAnnotations()
	application, _, _ := strings.Cut(annotations["argocd.argoproj.io/tracking-id"], ":")
	switch release, controller := annotations["meta.helm.sh/release-name"], metav1.GetControllerOf(live); {
	case manager == fluxManager && labels[fluxPrefix+"name"] != "":
		return owner{"the Flux Kustomization " + labels[fluxPrefix+"namespace"] + "/" + labels[fluxPrefix+"name"], "within its interval"}, true
	case strings.HasPrefix(manager, helmManager) && release != "":
		return owner{"the Helm release " + release, "at its next upgrade"}, true
	case strings.HasPrefix(manager, "argocd") && application != "":
		return owner{"the Argo CD Application " + application, "at its next sync"}, true
	case controller != nil && !strings.HasPrefix(manager, "kubectl"):
		return owner{"the controller of " + controller.Kind + " " + controller.Name, "perhaps within seconds"}, true
	}
	return owner{}, false
}

// willNotLast ends a message about a field that is taken from a manager. It is empty if the manager is no program that is known to return.
func willNotLast(t *trial, manager string, field fields.Path) string {
	behind, isKnown := ownerBehind(t.Live, manager)
	if !isKnown {
		return ""
	}
	does := "sets the field again"
	// Helm 4 applies without force.
	if slices.ContainsFunc(t.current.Owners[field], func(o fields.Owner) bool { return o.Manager == helmManager && o.Applies() }) && manager == helmManager {
		does = "fails on a changed field, and puts back a removed one,"
	}
	text := "; that manager is " + behind.name + ", which " + does + " " + behind.when
	if t.Ref.IsSecret() || kinds.IsPod(t.Ref.GroupKind()) || t.patch.Subresource != "" || field == fields.At("spec", "replicas") {
		return text
	}
	return text + ", unless you pass --pin"
}
