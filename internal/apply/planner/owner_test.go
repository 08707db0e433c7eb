package planner

import (
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"
)

func TestOwnerIsNamedInTheUsersTerms(t *testing.T) {
	const helm, controlled = "annotations: {meta.helm.sh/release-name: shop}", "ownerReferences: [{kind: Prometheus, name: main, controller: true}]"
	for _, c := range []struct{ manager, metadata, want string }{
		{"helm", helm, "the Helm release shop"},
		{"kubectl-edit", helm, ""},
		{"helm", "name: web", ""},
		{"kustomize-controller", "labels: {kustomize.toolkit.fluxcd.io/name: apps, kustomize.toolkit.fluxcd.io/namespace: flux}", "the Flux Kustomization flux/apps"},
		{"argocd-controller", `annotations: {argocd.argoproj.io/tracking-id: "shop:apps/Deployment:shop/web"}`, "the Argo CD Application shop"},
		{"operator", controlled, "the controller of Prometheus main"},
		{"kubectl-set", controlled, ""},
	} {
		live := &unstructured.Unstructured{}
		if err := yaml.Unmarshal([]byte("metadata: {"+c.metadata+"}"), &live.Object); err != nil {
			t.Fatal(err)
		}
		if got, isKnown := ownerBehind(live, c.manager); got.name != c.want || isKnown != (c.want != "") {
			t.Errorf("%s with %s is %q, want %q", c.manager, c.metadata, got.name, c.want)
		}
	}
}
