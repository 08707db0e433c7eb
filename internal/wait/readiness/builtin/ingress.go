package builtin

import (
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"kpatch.io/kpatch/internal/kinds/view"
	"kpatch.io/kpatch/internal/wait/readiness/verdict"
)

func judgeIngress(s verdict.Subject) verdict.Verdict {
	v := judgeAddress(s, "waiting for an address")
	for _, ref := range ingressNeeds(s).Sets {
		switch found := s.Related.Sets[ref]; {
		case s.Awaiting(found) && v.State == verdict.Ready:
			return verdict.Progressingf("looking for %s %s", ref.Kind, ref.Name)
		case found.IsEmpty():
			v = v.WithNote("%s %s does not exist", ref.Kind, ref.Name)
		}
	}
	if v.State == verdict.Progressing {
		return v.WithNote("some ingress controllers never publish an address; use --for or --wait=false with those")
	}
	return v
}

// ingressNeeds asks for what this run made the Ingress refer to, and for its class if that may be why it has no address.
func ingressNeeds(s verdict.Subject) verdict.Needs {
	earlier, addressed := ingressReferences(s.Before), len(s.Status().Children("loadBalancer", "ingress")) > 0
	return verdict.Needs{Sets: slices.DeleteFunc(ingressReferences(s.Object), func(ref verdict.Set) bool {
		isNew := s.Before != nil && !slices.Contains(earlier, ref)
		return !isNew && (addressed || ref.Kind != "IngressClass")
	})}
}

func ingressReferences(ingress *unstructured.Unstructured) []verdict.Set {
	spec := view.Of(ingress).Child("spec")
	backends := []view.Map{spec.Child("defaultBackend")}
	for _, rule := range spec.Children("rules") {
		for _, path := range rule.Children("http", "paths") {
			backends = append(backends, path.Child("backend"))
		}
	}
	var refs []verdict.Set
	add := func(ref verdict.Set) {
		if ref.Name != "" && !slices.Contains(refs, ref) {
			refs = append(refs, ref)
		}
	}
	add(verdict.Set{APIVersion: "networking.k8s.io/v1", Kind: "IngressClass", ClusterScoped: true, Name: spec.Text("ingressClassName")})
	for _, backend := range backends {
		add(verdict.Set{APIVersion: "v1", Kind: "Service", Name: backend.Text("service", "name")})
	}
	return refs
}
