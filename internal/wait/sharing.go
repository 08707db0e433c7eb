package wait

import (
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"

	"kpatch.io/kpatch/internal/cluster"
)

// fewTargets is the most targets of one resource and namespace that each get a watch by name.
// That needs no access to their neighbours, and never lists a huge collection.
const fewTargets = 16

// index says by what the readers of a mirror look objects up.
type index int

const (
	together index = iota
	byName
	byOwner
)

// query is a set of objects. Those who ask for the same set share one mirror.
type query struct {
	resource                cluster.Resource
	namespace, name, labels string
	index                   index
}

// interest is the part of a set that has one key.
type interest struct {
	query
	key string
}

func (q query) options() metav1.ListOptions {
	options := metav1.ListOptions{LabelSelector: q.labels}
	if q.name != "" {
		options.FieldSelector = fields.OneTermEqualSelector("metadata.name", q.name).String()
	}
	return options
}

func (q query) keyOf(obj *unstructured.Unstructured) string {
	if q.index == byName {
		return obj.GetName()
	}
	if owner := metav1.GetControllerOfNoCopy(obj); owner != nil && q.index == byOwner {
		return string(owner.UID)
	}
	return ""
}

// mirrorPool keeps a mirror for as long as somebody reads it.
type mirrorPool struct {
	client  *cluster.Client
	feeds   sync.WaitGroup
	mu      sync.Mutex
	mirrors map[query]*mirror
}

func newMirrorPool(client *cluster.Client) *mirrorPool {
	return &mirrorPool{client: client, mirrors: map[query]*mirror{}}
}

func (p *mirrorPool) join(i interest, wake chan struct{}) *mirror {
	p.mu.Lock()
	defer p.mu.Unlock()
	m := p.mirrors[i.query]
	if m == nil {
		m = newMirror(p, i.query)
		p.mirrors[i.query] = m
	}
	m.addReader(i.key, wake)
	return m
}

func (p *mirrorPool) leave(i interest, wake chan struct{}) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if stopped := p.mirrors[i.query].removeReader(i.key, wake); stopped {
		delete(p.mirrors, i.query)
	}
}

// shareMirrors gives each open wait the mirror of its own object. All are seeded before any starts.
func shareMirrors(waiters []*waiter) {
	collections := map[query][]*waiter{}
	for _, w := range waiters {
		if w.isOpen() {
			collection := query{resource: w.target.Resource, namespace: w.target.Ref.Namespace, index: byName}
			collections[collection] = append(collections[collection], w)
		}
	}
	for collection, members := range collections {
		for _, w := range members {
			own := interest{collection, w.target.Ref.Name}
			if w.crowded = len(members) > fewTargets; !w.crowded {
				own.name = own.key
			}
			w.wake, w.joined = make(chan struct{}, 1), map[interest]*mirror{}
			w.own = w.join(own)
			w.own.seed(w.target.Live)
		}
	}
}

func (w *waiter) join(i interest) *mirror {
	if w.joined[i] == nil {
		w.joined[i] = w.mirrors.join(i, w.wake)
	}
	return w.joined[i]
}

func (w *waiter) leaveMirrors() {
	for i := range w.joined {
		w.mirrors.leave(i, w.wake)
	}
}
