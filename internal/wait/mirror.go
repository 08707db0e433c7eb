package wait

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/resourceversion"

	"kpatch.io/kpatch/internal/readiness/verdict"
)

// denialTime is how long a refusal must last to be believed. A server that is starting refuses until it has read the roles.
const denialTime = 5 * time.Second

// mirror is the local copy of a query's objects. Its feed starts with the first read and stops when the last reader leaves.
type mirror struct {
	query
	pool *mirrorPool

	mu      sync.Mutex
	stop    context.CancelFunc
	entries map[string]entry
	readers map[string]map[chan struct{}]bool
	// known is true once the whole set has been read, and err is the outcome of the latest attempt.
	known       bool
	err         error
	deniedSince time.Time
	// oldestSeed is where the first watch starts, unless a target came with no snapshot.
	oldestSeed *unstructured.Unstructured
	unseeded   bool
}

// entry is an object's latest snapshot. A mirror by name keeps it after a deletion, for a Job's outcome.
type entry struct {
	object  *unstructured.Unstructured
	key     string
	deleted bool
}

func newMirror(pool *mirrorPool, q query) *mirror {
	return &mirror{query: q, pool: pool, entries: map[string]entry{}, readers: map[string]map[chan struct{}]bool{}}
}

// isOlder is false when the versions cannot be compared, as with some aggregated APIs.
func isOlder(a, b *unstructured.Unstructured) bool {
	if a == nil || b == nil {
		return false
	}
	order, err := resourceversion.CompareResourceVersion(a.GetResourceVersion(), b.GetResourceVersion())
	return err == nil && order < 0
}

func (m *mirror) addReader(key string, wake chan struct{}) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.readers[key] == nil {
		m.readers[key] = map[chan struct{}]bool{}
	}
	m.readers[key][wake] = true
}

func (m *mirror) removeReader(key string, wake chan struct{}) (stopped bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if delete(m.readers[key], wake); len(m.readers[key]) == 0 {
		delete(m.readers, key)
	}
	if len(m.readers) == 0 && m.stop != nil {
		m.stop()
	}
	return len(m.readers) == 0
}

// seed hands over a snapshot that was read elsewhere, so that the watch misses nothing since. It may be nil.
func (m *mirror) seed(live *unstructured.Unstructured) {
	if live == nil {
		m.unseeded = true
		return
	}
	if m.oldestSeed == nil || isOlder(live, m.oldestSeed) {
		m.oldestSeed = live
	}
	m.update(live, false)
}

// object returns what is known of one name, and the server's refusal to tell more, if that has lasted.
func (m *mirror) object(ctx context.Context, name string) (entry, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.start(ctx)
	if !m.deniedSince.IsZero() && time.Since(m.deniedSince) >= denialTime {
		return m.entries[name], m.err
	}
	return m.entries[name], nil
}

func (m *mirror) listing(ctx context.Context, key string) verdict.Listing {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.start(ctx)
	listing := verdict.Listing{Known: m.known && m.err == nil, Unreadable: m.err != nil}
	for _, e := range m.entries {
		if listing.Known && e.key == key && !e.deleted {
			listing.Items = append(listing.Items, e.object)
		}
	}
	return listing
}

func (m *mirror) start(ctx context.Context) {
	if m.stop != nil {
		return
	}
	f := &feed{mirror: m, client: m.pool.client, silence: firstSilence}
	if m.oldestSeed != nil && !m.unseeded {
		f.version, m.known = m.oldestSeed.GetResourceVersion(), true
	}
	ctx, m.stop = context.WithCancel(ctx)
	m.pool.feeds.Go(func() { f.run(ctx) })
}

// update takes in one change. A shared watch starts at the oldest seed, so it replays changes that newer seeds have behind them.
func (m *mirror) update(obj *unstructured.Unstructured, deleted bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if !isOlder(obj, m.entries[obj.GetName()].object) {
		m.store(obj, deleted)
	}
}

// replace takes in a list of the whole set.
func (m *mirror) replace(items []*unstructured.Unstructured) {
	m.mu.Lock()
	defer m.mu.Unlock()
	missing := maps.Clone(m.entries)
	for _, obj := range items {
		delete(missing, obj.GetName())
		m.store(obj, false)
	}
	for _, e := range missing {
		m.store(e.object, true)
	}
}

// remove takes in the news that a name is gone.
func (m *mirror) remove(name string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if e, ok := m.entries[name]; ok {
		m.store(e.object, true)
	}
}

func (m *mirror) store(obj *unstructured.Unstructured, deleted bool) {
	name, key := obj.GetName(), m.keyOf(obj)
	if old, ok := m.entries[name]; ok && old.key != key {
		m.notify(old.key)
	}
	switch {
	case m.index == byName && m.readers[key] == nil, m.index != byName && deleted:
		delete(m.entries, name)
	case m.index == byName:
		m.entries[name] = entry{obj, key, deleted}
	default:
		obj.SetManagedFields(nil) // Half of a pod's size, and no rule reads them.
		m.entries[name] = entry{obj, key, false}
	}
	m.notify(key)
}

// finishRead records the outcome of a full read.
func (m *mirror) finishRead(err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.err, m.known = err, m.known || err == nil
	if !apierrors.IsForbidden(err) && !apierrors.IsUnauthorized(err) {
		m.deniedSince = time.Time{}
	} else if m.deniedSince.IsZero() {
		m.deniedSince = time.Now()
	}
	for key := range m.readers {
		m.notify(key)
	}
}

func (m *mirror) notify(key string) {
	for wake := range m.readers[key] {
		select {
		case wake <- struct{}{}:
		default:
		}
	}
}

func (m *mirror) wantedKeys() []string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Collect(maps.Keys(m.readers))
}
