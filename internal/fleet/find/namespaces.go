package find

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"kpatch.io/kpatch/internal/kube/cluster"
	"kpatch.io/kpatch/internal/patch/manifest"
)

// Up to this many namespaces are listed one by one. More are listed in one request for the whole cluster, and then filtered.
const fewNamespaces = 16

// A search is one look at a cluster. It reads the namespaces of each selector once, however many queries ask.
type search struct {
	Finder
	namespaces cluster.Memo[string, []string]
}

// namespacesMatching returns the sorted names of the namespaces that a label selector matches.
func (s *search) namespacesMatching(ctx context.Context, selector string) ([]string, error) {
	return s.namespaces.Get(selector, func() ([]string, error) {
		listed, err := s.Client.ListMetadata(ctx, cluster.Namespaces, "", selector, func(*unstructured.Unstructured) bool { return true })
		if err != nil {
			return nil, fmt.Errorf("find the namespaces that match %s: %w", selector, err)
		}
		names := make([]string, len(listed))
		for i, namespace := range listed {
			names[i] = namespace.GetName()
		}
		slices.Sort(names)
		return names, nil
	})
}

// A listFunc lists a collection in one namespace, or with "" in all.
type listFunc func(namespace string) ([]*unstructured.Unstructured, error)

// listIn lists the collection of a match, narrowed to the namespaces that a label selector matches.
// A Namespace counts as being in itself. Any other cluster-scoped kind is not narrowed.
func (s *search) listIn(ctx context.Context, m Match, selector string, list listFunc) ([]*unstructured.Unstructured, error) {
	if selector == "" || !m.hasNamespaces() {
		return list(m.Ref.Namespace)
	}
	names, err := s.namespacesMatching(ctx, selector)
	if err != nil {
		return nil, err
	}
	if !m.listsByNamespace(len(names)) {
		objects, err := list(m.Ref.Namespace)
		if !m.fallsBackOnNamespaces(len(objects), err) {
			return slices.DeleteFunc(objects, func(obj *unstructured.Unstructured) bool { return !isIn(names, obj) }), err
		}
	}
	return s.listEach(names, list)
}

func (m Match) isClusterWide() bool { return m.Resource.Namespaced && m.Ref.Namespace == "" }

// listsByNamespace reports whether so many chosen namespaces are best listed one by one.
func (m Match) listsByNamespace(chosen int) bool { return m.isClusterWide() && chosen <= fewNamespaces }

// fallsBackOnNamespaces reports whether they have to be after all, given how the one list for all of them went.
// The user may have rights in the chosen namespaces alone, and a list that was cut short may lack some of them.
func (m Match) fallsBackOnNamespaces(listed int, err error) bool {
	return m.isClusterWide() && (apierrors.IsForbidden(err) || listed > manifest.MaxTargets)
}

func (s *search) listEach(namespaces []string, list listFunc) ([]*unstructured.Unstructured, error) {
	lists, errs := make([][]*unstructured.Unstructured, len(namespaces)), make([]error, len(namespaces))
	s.Client.Each(len(namespaces), func(i int) { lists[i], errs[i] = list(namespaces[i]) })
	if err := cmp.Or(errs...); err != nil {
		return nil, err
	}
	return slices.Concat(lists...), nil
}

// hasNamespaces reports whether a namespace selector means anything for the match's kind.
func (m Match) hasNamespaces() bool {
	return m.Resource.Namespaced || m.Resource.GroupResource() == cluster.Namespaces.GroupResource()
}

func (m Match) hasNamespaceSelector() bool {
	return m.Query.NamespaceSelector != "" && m.hasNamespaces()
}

func isIn(sortedNamespaces []string, obj *unstructured.Unstructured) bool {
	_, found := slices.BinarySearch(sortedNamespaces, cmp.Or(obj.GetNamespace(), obj.GetName()))
	return found
}
