package find

import (
	"context"
	"fmt"
	"slices"
	"sync"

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
	mutex      sync.Mutex
	namespaces map[string]func() ([]string, error)
}

func (f Finder) newSearch() *search {
	return &search{Finder: f, namespaces: map[string]func() ([]string, error){}}
}

func namespaceResource() cluster.Resource {
	resource, _ := cluster.ResolveStable("namespaces")
	return resource
}

// namespacesMatching returns the sorted names of the namespaces that a label selector matches.
func (s *search) namespacesMatching(ctx context.Context, selector string) ([]string, error) {
	s.mutex.Lock()
	if s.namespaces[selector] == nil {
		s.namespaces[selector] = sync.OnceValues(func() ([]string, error) { return s.readNamespaces(ctx, selector) })
	}
	read := s.namespaces[selector]
	s.mutex.Unlock()
	return read()
}

func (f Finder) readNamespaces(ctx context.Context, selector string) ([]string, error) {
	listed, err := f.Client.ListMetadata(ctx, namespaceResource(), "", selector, func(*unstructured.Unstructured) bool { return true })
	if err != nil {
		return nil, fmt.Errorf("find the namespaces that match %s: %w", selector, err)
	}
	names := make([]string, len(listed))
	for i, namespace := range listed {
		names[i] = namespace.GetName()
	}
	slices.Sort(names)
	return names, nil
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
	if m.Resource.Namespaced && m.Ref.Namespace == "" && len(names) <= fewNamespaces {
		return s.listEach(names, list)
	}
	objects, err := list(m.Ref.Namespace)
	// The user may have rights in the chosen namespaces alone, and a list that was cut short may lack some of them.
	if m.Resource.Namespaced && m.Ref.Namespace == "" && (apierrors.IsForbidden(err) || len(objects) > manifest.MaxTargets) {
		return s.listEach(names, list)
	}
	return slices.DeleteFunc(objects, func(obj *unstructured.Unstructured) bool { return !isIn(names, obj) }), err
}

func (s *search) listEach(namespaces []string, list listFunc) ([]*unstructured.Unstructured, error) {
	lists, errs := make([][]*unstructured.Unstructured, len(namespaces)), make([]error, len(namespaces))
	s.Client.Each(len(namespaces), func(i int) { lists[i], errs[i] = list(namespaces[i]) })
	if i := slices.IndexFunc(errs, func(err error) bool { return err != nil }); i >= 0 {
		return nil, errs[i]
	}
	return slices.Concat(lists...), nil
}

// hasNamespaces reports whether a namespace selector means anything for the match's kind.
func (m Match) hasNamespaces() bool {
	return m.Resource.Namespaced || m.Resource.GroupResource() == namespaceResource().GroupResource()
}

func isIn(sortedNamespaces []string, obj *unstructured.Unstructured) bool {
	name := obj.GetNamespace()
	if name == "" {
		name = obj.GetName()
	}
	_, found := slices.BinarySearch(sortedNamespaces, name)
	return found
}
