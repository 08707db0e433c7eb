package find

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"kpatch.io/kpatch/internal/kube/cluster"
	"kpatch.io/kpatch/internal/kube/object"
	"kpatch.io/kpatch/internal/problem"
)

// resolve finds the resource and the namespace of a query. It reads no object.
func (f Finder) resolve(ctx context.Context, q *Query) Match {
	resource, err := f.resourceFor(ctx, q)
	if errors.Is(err, cluster.ErrNotServed) && q.TypeName == "" {
		err = problem.At(q.Patch.LocateHeader("kind"), problem.NotFound, "%w%s", err, f.offerFlags("if its CRD is yet to come"))
	}
	if err != nil {
		return Match{Query: q, Ref: q.Ref, Err: err}
	}
	return q.in(resource, f.Namespace)
}

// resourceFor prefers the patch's own API version, since its fields are that version's.
func (f Finder) resourceFor(ctx context.Context, q *Query) (cluster.Resource, error) {
	written := schema.FromAPIVersionAndKind(q.Patch.Ref.APIVersion, q.Patch.Ref.Kind)
	if q.TypeName == "" {
		return f.Client.Discovery.Resolve(ctx, written)
	}
	resource, err := f.Client.Discovery.ResolveName(ctx, q.TypeName)
	if err != nil || written.Version == "" || written.Group != resource.Group || written.Version == resource.Version {
		return resource, err
	}
	asWritten, err := f.Client.Discovery.Resolve(ctx, written.GroupVersion().WithKind(resource.Kind))
	if errors.Is(err, cluster.ErrNotServed) && q.ignoresKind() {
		return resource, nil
	}
	return asWritten, err
}

// Offline resolves a query with no cluster. It knows the common built-in kinds, and takes any other as it is written.
func Offline(q *Query) Match {
	resource, known := cluster.ResolveStable(q.TypeName)
	if q.TypeName == "" {
		resource, known = cluster.StableKind(schema.FromAPIVersionAndKind(q.Ref.APIVersion, q.Ref.Kind))
	}
	if known {
		return q.in(resource, "")
	}
	m := Match{Query: q, Ref: q.Ref}
	m.Ref = m.Label()
	return m
}

// Label is Ref with the type as the user wrote it, where the kind was not found.
func (m Match) Label() object.Ref {
	m.Ref.Kind = cmp.Or(m.Ref.Kind, m.Query.TypeName)
	return m.Ref
}

// Caveat says how a flag does less for this match than the user may expect, or is empty.
func (m Match) Caveat() string {
	switch q := m.Query; {
	case m.Resource.Namespaced && q.selection.AllNamespaces && q.Ref.Name != "" && m.Ref.Namespace != "":
		return "-A does not widen a patch that names its object or namespace; to take that name in every namespace, " +
			"leave metadata.namespace out and pass --namespace-selector=''"
	case m.Resource.Kind != "" && q.NamespaceSelector != "" && !m.hasNamespaces():
		return "is in no namespace, so the namespace selector does not narrow it"
	case m.Resource.Kind != "" && q.ignoresKind() && q.Patch.Ref.Kind != "" && q.Patch.Ref.Kind != m.Resource.Kind:
		return fmt.Sprintf("the patch at %s says kind: %s; the target on the command line counts, as in kubectl", q.Patch.At, q.Patch.Ref.Kind)
	}
	return ""
}

// in places the query in a resource, and checks that its patch belongs there.
func (q *Query) in(resource cluster.Resource, defaultNamespace string) Match {
	written, flag := q.Patch.Ref, q.selection.Namespace
	namespace := q.Ref.Namespace
	if namespace == "" && !q.spansNamespaces {
		namespace = defaultNamespace
	}
	m := Match{Query: q, Resource: resource, Ref: resource.Ref(namespace, q.Ref.Name)}
	switch {
	case q.ignoresKind():
	case written.Kind != "" && written.Kind != resource.Kind, written.APIVersion != "" && written.GroupKind().Group != resource.Group:
		m.Err = q.invalid("the patch is for %s, but the target is %s %s; leave apiVersion and kind out of the patch, or name another target",
			strings.TrimSpace(written.APIVersion+" "+written.Kind), resource.APIVersion(), resource.Kind)
	case resource.Namespaced && written.Namespace != "" && flag != "" && written.Namespace != flag:
		m.Err = problem.At(q.Patch.LocateHeader("namespace"), problem.Invalid,
			"the patch is for namespace %q, but -n says %q; leave one of them out", written.Namespace, flag)
	}
	return m
}
