package wait

import (
	"context"
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"kpatch.io/kpatch/internal/wait/readiness/verdict"
)

// fewTargets is the most targets of one resource and namespace that each get a watch by name, and lists by their own selector.
// That needs no access to their neighbours, and never lists a huge collection.
const fewTargets = 16

// mirrorPool keeps a mirror for as long as somebody reads it.
type mirrorPool struct {
	ownerChains *ownerChains
	feeds       sync.WaitGroup
	mu          sync.Mutex
	mirrors     map[query]*mirror
}

func (p *mirrorPool) join(i subset, wake chan struct{}) *mirror {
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

func (p *mirrorPool) leave(i subset, wake chan struct{}) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if stopped := p.mirrors[i.query].removeReader(i.key, wake); stopped {
		delete(p.mirrors, i.query)
	}
}

func collectionOf(target Target) query {
	return query{resource: target.Resource, namespace: target.Ref.Namespace, index: byName}
}

// markSharing tells each waiter whether its resource and namespace have so many targets that they share mirrors and lists.
func markSharing(waiters []*waiter) {
	sizes := map[query]int{}
	for _, w := range waiters {
		sizes[collectionOf(w.target)]++
	}
	for _, w := range waiters {
		w.sharesLists = sizes[collectionOf(w.target)] > fewTargets
	}
}

// watches are the mirrors that one waiter reads.
type watches struct {
	pool        *mirrorPool
	sharesLists bool
	// wake gets a signal when one of them has news.
	wake   chan struct{}
	own    *mirror
	joined map[subset]*mirror
}

// startWatching joins the mirror of the target itself, which is to start from the given snapshot.
func startWatching(pool *mirrorPool, target Target, latest *unstructured.Unstructured, sharesLists bool) *watches {
	w := &watches{pool: pool, sharesLists: sharesLists, wake: make(chan struct{}, 1), joined: map[subset]*mirror{}}
	own := subset{collectionOf(target), target.Ref.Name}
	if !sharesLists {
		own.name = own.key
	}
	w.own = w.join(own)
	w.own.seed(latest)
	return w
}

// reader reads from mirrors, which it starts when they are first needed.
func (w *watches) reader(ctx context.Context) reader {
	return func(wanted ...subset) []verdict.Listing {
		listings := make([]verdict.Listing, len(wanted))
		for n, i := range wanted {
			listings[n] = w.join(i.sharedBy(w.sharesLists)).listing(ctx, i.key)
		}
		return listings
	}
}

func (w *watches) join(i subset) *mirror {
	if w.joined[i] == nil {
		w.joined[i] = w.pool.join(i, w.wake)
	}
	return w.joined[i]
}

func (w *watches) leave() {
	for i := range w.joined {
		w.pool.leave(i, w.wake)
	}
}
