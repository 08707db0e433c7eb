package wait

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"kpatch.io/kpatch/internal/cluster"
	"kpatch.io/kpatch/internal/kinds"
)

// reader answers a rule's need for related objects.
type reader func(interest) kinds.Listing

// stable returns a v1 resource that every supported server has.
func stable(group, kind string) cluster.Resource {
	resource, _ := cluster.StableKind(schema.GroupVersionKind{Group: group, Version: "v1", Kind: kind})
	return resource
}

func (w *waiter) withRelated(s kinds.Subject, read reader) kinds.Subject {
	if s.Object == nil {
		return s
	}
	needs, namespace := kinds.NeedsOf(s), s.Object.GetNamespace()
	if needs.ReplicaSets {
		sets := query{resource: stable("apps", "ReplicaSet"), namespace: namespace, labels: needs.Selector, index: byOwner}
		s.Related.ReplicaSets = read(interest{sets, string(s.Object.GetUID())})
		needs = kinds.NeedsOf(s)
	}
	pods := query{resource: stable("", "Pod"), namespace: namespace, labels: needs.Selector}
	if needs.AnyPods {
		s.Related.Pods = read(interest{query: pods})
	} else if needs.PodsOf != "" {
		pods.index = byOwner
		s.Related.Pods = read(interest{pods, string(needs.PodsOf)})
	}
	if name := needs.StorageClass; name != "" {
		class := query{resource: stable("storage.k8s.io", "StorageClass"), name: name, index: byName}
		s.Related.StorageClasses = read(interest{class, name})
	}
	return s
}

// mirrored reads from mirrors, which it starts when they are first needed.
func (w *waiter) mirrored(ctx context.Context) reader {
	return func(i interest) kinds.Listing {
		if w.crowded && i.index == byOwner {
			i.labels = ""
		}
		return w.join(i).listing(ctx, i.key)
	}
}

// direct reads from the server.
func (w *waiter) direct(ctx context.Context) reader {
	return func(i interest) kinds.Listing {
		list, err := w.client.List(ctx, i.resource, i.namespace, i.options())
		items := slices.DeleteFunc(list.Items, func(obj *unstructured.Unstructured) bool { return i.keyOf(obj) != i.key })
		return kinds.Listing{Items: items, Known: err == nil, Unreadable: err != nil}
	}
}
