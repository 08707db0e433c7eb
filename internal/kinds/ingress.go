package kinds

import (
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"kpatch.io/kpatch/internal/object"
)

func judgeIngress(s Subject) Verdict {
	v := judgeAddress(s, "waiting for an address")
	for _, ref := range ingressNeeds(s).Named {
		switch found := s.Related.Named[ref]; {
		case s.awaiting(found) && v.State == Ready:
			return progressing("looking for %s %s", ref.Kind, ref.Name)
		case found.isEmpty():
			v = v.withNote("%s %s does not exist", ref.Kind, ref.Name)
		}
	}
	if v.State == Progressing {
		return v.withNote("some ingress controllers never publish an address; use --for or --wait=false with those")
	}
	return v
}

// ingressNeeds asks for what this run made the Ingress refer to, and for its class if that may be why it has no address.
func ingressNeeds(s Subject) Needs {
	earlier, addressed := ingressReferences(s.Before), len(s.status().children("loadBalancer", "ingress")) > 0
	return Needs{Named: slices.DeleteFunc(ingressReferences(s.Object), func(ref object.Ref) bool {
		isNew := s.Before != nil && !slices.Contains(earlier, ref)
		return !isNew && (addressed || ref.Kind != "IngressClass")
	})}
}

func ingressReferences(ingress *unstructured.Unstructured) []object.Ref {
	spec := fieldsOf(ingress).child("spec")
	backends := []fields{spec.child("defaultBackend")}
	for _, rule := range spec.children("rules") {
		for _, path := range rule.children("http", "paths") {
			backends = append(backends, path.child("backend"))
		}
	}
	var refs []object.Ref
	add := func(ref object.Ref) {
		if ref.Name != "" && !slices.Contains(refs, ref) {
			refs = append(refs, ref)
		}
	}
	add(object.Ref{APIVersion: "networking.k8s.io/v1", Kind: "IngressClass", Name: spec.text("ingressClassName")})
	for _, backend := range backends {
		add(object.Ref{APIVersion: "v1", Kind: "Service", Namespace: fieldsOf(ingress).text("metadata", "namespace"), Name: backend.text("service", "name")})
	}
	return refs
}
