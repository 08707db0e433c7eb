package wait

import (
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
	"kpatch.io/kpatch/internal/kube/object"
	"kpatch.io/kpatch/internal/wait/readiness/builtin"
)

// index says by what the readers of a set look objects up.
type index int

const (
	together index = iota
	byName
	// byOwner is by the controller's uid, and for a Deployment's pod also by that Deployment. byLineage adds the owners above.
	byOwner
	byLineage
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

// interest is the part of a set that has one key.
type interest struct {
	query
	key string
}

// queryFor names built-in objects, all of a kind or just one, without asking discovery.
func queryFor(ref object.Ref, labels string, by index) query {
	plural, _ := meta.UnsafeGuessKindToResource(schema.FromAPIVersionAndKind(ref.APIVersion, ref.Kind))
	resource := cluster.Resource{GroupVersionResource: plural, Kind: ref.Kind, Namespaced: ref.Namespace != ""}
	return query{resource: resource, namespace: ref.Namespace, name: ref.Name, labels: labels, index: by}
}

// sharedBy drops the labels for a target in a crowd, so that the whole crowd asks for the same set.
func (i interest) sharedBy(crowd bool) interest {
	if crowd && (i.index == byOwner || i.index == byService) {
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
	if q.resource.Kind == "Pod" && (q.index == byOwner || q.index == byLineage) {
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

func (q query) entryOf(ctx context.Context, owners *lineage, obj *unstructured.Unstructured) entry {
	e := entry{object: obj, keys: []string{""}}
	switch q.index {
	case together:
	case byName:
		e.keys = []string{obj.GetName()}
	case bySubject:
		e.keys = []string{view.Of(obj).Text("involvedObject", "uid")}
	case byService:
		e.keys = []string{obj.GetLabels()[discoveryv1.LabelServiceName]}
	case byOwner, byLineage:
		e.keys = nil
		if owner := metav1.GetControllerOfNoCopy(obj); owner != nil {
			e.keys = slices.DeleteFunc([]string{string(owner.UID), builtin.DeploymentKey(obj)}, func(key string) bool { return key == "" })
		}
		if q.index == byLineage {
			e.keys = append(e.keys, owners.above(ctx, obj)...)
		}
	}
	return e
}

func (q query) entriesOf(ctx context.Context, owners *lineage, objects []*unstructured.Unstructured) []entry {
	entries := make([]entry, len(objects))
	// Finding a lineage can take requests.
	owners.client.Each(len(objects), func(i int) { entries[i] = q.entryOf(ctx, owners, objects[i]) })
	return entries
}
