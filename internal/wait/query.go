package wait

import (
	"cmp"
	"context"
	"slices"

	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"kpatch.io/kpatch/internal/kinds/view"
	"kpatch.io/kpatch/internal/kube/cluster"
	"kpatch.io/kpatch/internal/wait/readiness/builtin"
)

// index says which key the readers of a set use to look its objects up.
type index int

const (
	// unindexed has every object under the empty key.
	unindexed index = iota
	byName
	// byOwner is by the controller's uid, and for a Deployment's pod also by that Deployment. byOwnerChain adds the owners above.
	byOwner
	byOwnerChain
	// bySubject is by the uid that an event is about.
	bySubject
	// byService is by the name of the Service that an EndpointSlice belongs to.
	byService
)

// query is a set of objects. Those who ask for the same set share one mirror, or one list.
type query struct {
	resource                        cluster.Resource
	namespace, name, labels, fields string
	index                           index
}

// subset is the part of a set that has one key.
type subset struct {
	query
	key string
}

// setOf names the objects of a built-in kind without asking discovery. The namespace is empty for a cluster-scoped kind.
func setOf(apiVersion, kind, namespace string) query {
	plural, _ := meta.UnsafeGuessKindToResource(schema.FromAPIVersionAndKind(apiVersion, kind))
	return query{resource: cluster.Resource{GroupVersionResource: plural, Kind: kind, Namespaced: namespace != ""}, namespace: namespace}
}

func podsIn(namespace string) query { return setOf("v1", "Pod", namespace) }

// eventsIn looks in the default namespace for the events about cluster-scoped objects.
func eventsIn(namespace, fieldSelector string) query {
	q := setOf("v1", "Event", cmp.Or(namespace, metav1.NamespaceDefault))
	q.fields = fieldSelector
	return q
}

func (q query) labelled(selector string) query {
	q.labels = selector
	return q
}

func (q query) under(by index, key string) subset {
	q.index = by
	return subset{q, key}
}

// sharedBy drops the labels for a target that shares its lists, so that all such targets ask for the same set.
func (i subset) sharedBy(sharing bool) subset {
	if sharing && (i.index == byOwner || i.index == byService) {
		i.labels = ""
	}
	return i
}

func (q query) options() metav1.ListOptions {
	options := metav1.ListOptions{LabelSelector: q.labels, FieldSelector: q.fields}
	if q.name != "" {
		options.FieldSelector = fields.OneTermEqualSelector("metadata.name", q.name).String()
	}
	return options
}

// list reads the set. Pods that are looked up by their owner are asked only how they are doing.
func (q query) list(ctx context.Context, client *cluster.Client) (cluster.List, error) {
	if q.resource.Kind == "Pod" && (q.index == byOwner || q.index == byOwnerChain) {
		return client.ListPodStates(ctx, q.namespace, q.labels)
	}
	return client.List(ctx, q.resource, q.namespace, q.options())
}

// entry is an object's latest snapshot, with the keys that it is found by. A mirror by name keeps it after a deletion, for a Job's outcome.
type entry struct {
	object  *unstructured.Unstructured
	keys    []string
	deleted bool
}

func (q query) entryOf(ctx context.Context, owners *ownerChains, obj *unstructured.Unstructured) entry {
	e := entry{object: obj, keys: []string{""}}
	switch q.index {
	case unindexed:
	case byName:
		e.keys = []string{obj.GetName()}
	case bySubject:
		e.keys = []string{view.Of(obj).Text("involvedObject", "uid")}
	case byService:
		e.keys = []string{obj.GetLabels()[discoveryv1.LabelServiceName]}
	case byOwner, byOwnerChain:
		e.keys = nil
		if owner := metav1.GetControllerOfNoCopy(obj); owner != nil {
			e.keys = slices.DeleteFunc([]string{string(owner.UID), builtin.DeploymentKey(obj)}, func(key string) bool { return key == "" })
		}
		if q.index == byOwnerChain {
			e.keys = append(e.keys, owners.above(ctx, obj)...)
		}
	}
	return e
}

func (q query) entriesOf(ctx context.Context, owners *ownerChains, objects []*unstructured.Unstructured) []entry {
	entries := make([]entry, len(objects))
	// Following a chain of owners can take requests.
	owners.client.Each(len(objects), func(i int) { entries[i] = q.entryOf(ctx, owners, objects[i]) })
	return entries
}
