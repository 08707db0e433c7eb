package wait

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"kpatch.io/kpatch/internal/cluster"
	"kpatch.io/kpatch/internal/object"
	"kpatch.io/kpatch/internal/readiness/builtin"
	"kpatch.io/kpatch/internal/readiness/verdict"
)

// reader answers a rule's need for related objects.
type reader func(interest) verdict.Listing

// queryFor names built-in objects, all of a kind or just one, without asking discovery.
func queryFor(ref object.Ref, labels string, by index) query {
	plural, _ := meta.UnsafeGuessKindToResource(schema.FromAPIVersionAndKind(ref.APIVersion, ref.Kind))
	resource := cluster.Resource{GroupVersionResource: plural, Kind: ref.Kind, Namespaced: ref.Namespace != ""}
	return query{resource: resource, namespace: ref.Namespace, name: ref.Name, labels: labels, index: by}
}

func (w *waiter) withRelated(s verdict.Subject, read reader) verdict.Subject {
	if s.Object == nil {
		return s
	}
	needs, namespace := builtin.NeedsOf(s), s.Object.GetNamespace()
	if needs.ReplicaSets {
		sets := object.Ref{APIVersion: "apps/v1", Kind: "ReplicaSet", Namespace: namespace}
		s.Related.ReplicaSets = read(interest{queryFor(sets, needs.Selector, byOwner), string(s.Object.GetUID())})
		needs = builtin.NeedsOf(s)
	}
	switch pods := (object.Ref{APIVersion: "v1", Kind: "Pod", Namespace: namespace}); {
	case needs.AnyPods:
		s.Related.Pods = read(interest{query: queryFor(pods, needs.Selector, together)})
	case needs.PodsOf != "":
		s.Related.Pods = read(interest{queryFor(pods, needs.Selector, byOwner), string(needs.PodsOf)})
	}
	s.Related.Named = make(map[object.Ref]verdict.Listing, len(needs.Named))
	for _, ref := range needs.Named {
		s.Related.Named[ref] = read(interest{queryFor(ref, "", byName), ref.Name})
	}
	return s
}

// mirrored reads from mirrors, which it starts when they are first needed.
func (w *waiter) mirrored(ctx context.Context) reader {
	return func(i interest) verdict.Listing {
		if w.crowded && i.index == byOwner {
			i.labels = ""
		}
		return w.join(i).listing(ctx, i.key)
	}
}

// direct reads from the server.
func (w *waiter) direct(ctx context.Context) reader {
	return func(i interest) verdict.Listing {
		list, err := w.client.List(ctx, i.resource, i.namespace, i.options())
		items := slices.DeleteFunc(list.Items, func(obj *unstructured.Unstructured) bool { return i.keyOf(obj) != i.key })
		return verdict.Listing{Items: items, Known: err == nil, Unreadable: err != nil}
	}
}
