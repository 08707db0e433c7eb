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

	"kpatch.io/kpatch/internal/kinds"
	"kpatch.io/kpatch/internal/wait/readiness/verdict"
)

// denialTime is how long a refusal must last to be believed. A server that is starting refuses until it has read the roles.
const denialTime = 5 * time.Second

// mirror is the local copy of a query's objects. Its feed starts with the first read and stops when the last reader leaves.
type mirror struct {
	query
	pool *mirrorPool

	mu   sync.Mutex
	stop context.CancelFunc
	// entries are by namespace and name, and so are the objects under each key.
	entries map[string]entry
	byKey   map[string]map[string]*unstructured.Unstructured
	readers map[string]map[chan struct{}]bool
	// known is true once the whole set has been read, and err is the outcome of the latest attempt.
	known       bool
	err         error
	deniedSince time.Time
	// oldestSeed is where the first watch starts, unless a target came with no snapshot.
	oldestSeed *unstructured.Unstructured
	unseeded   bool
}

func newMirror(pool *mirrorPool, q query) *mirror {
	return &mirror{
		query: q, pool: pool, entries: map[string]entry{},
		byKey: map[string]map[string]*unstructured.Unstructured{}, readers: map[string]map[chan struct{}]bool{},
	}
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
	delete(m.readers[key], wake)
	if len(m.readers[key]) == 0 {
		delete(m.readers, key)
	}
	if len(m.readers) == 0 && m.stop != nil {
		m.stop()
	}
	return len(m.readers) == 0
}

// seed hands over a snapshot that was read elsewhere, so that the watch misses nothing since. It may be nil.
func (m *mirror) seed(live *unstructured.Unstructured) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if live == nil {
		m.unseeded = true
		return
	}
	if m.oldestSeed == nil || isOlder(live, m.oldestSeed) {
		m.oldestSeed = live
	}
	m.storeIfNewer(entry{object: live, keys: []string{live.GetName()}})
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
	listing := verdict.Listing{Known: m.known && m.err == nil, Unreadable: m.err != nil, Forbidden: apierrors.IsForbidden(m.err)}
	if listing.Known {
		listing.Items = slices.Collect(maps.Values(m.byKey[key]))
	}
	return listing
}

func (m *mirror) start(ctx context.Context) {
	if m.stop != nil {
		return
	}
	f := &feed{mirror: m, client: m.pool.ownerChains.client, silence: firstSilence}
	if m.oldestSeed != nil && !m.unseeded {
		f.version, m.known = m.oldestSeed.GetResourceVersion(), true
	}
	ctx, m.stop = context.WithCancel(ctx)
	m.pool.feeds.Go(func() { f.run(ctx) })
}

// update takes in one change.
func (m *mirror) update(e entry) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.storeIfNewer(e)
}

// storeIfNewer is needed because a shared watch starts at the oldest seed, and replays changes that newer seeds have behind them.
func (m *mirror) storeIfNewer(e entry) {
	if !isOlder(e.object, m.entries[m.nameOf(e.object)].object) {
		m.store(e)
	}
}

// replace takes in a list of the whole set.
func (m *mirror) replace(entries []entry) {
	m.mu.Lock()
	defer m.mu.Unlock()
	missing := maps.Clone(m.entries)
	for _, e := range entries {
		delete(missing, m.nameOf(e.object))
		m.store(e)
	}
	for _, e := range missing {
		e.deleted = true
		m.store(e)
	}
}

// remove takes in the news that a name is gone.
func (m *mirror) remove(name string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if e, ok := m.entries[name]; ok {
		e.deleted = true
		m.store(e)
	}
}

// nameOf adds the namespace where the set may span several.
func (m *mirror) nameOf(obj *unstructured.Unstructured) string {
	if m.index == unindexed {
		return obj.GetNamespace() + "/" + obj.GetName()
	}
	return obj.GetName()
}

func (m *mirror) store(e entry) {
	name := m.nameOf(e.object)
	for _, key := range m.entries[name].keys {
		delete(m.byKey[key], name)
		if len(m.byKey[key]) == 0 {
			delete(m.byKey, key)
		}
		m.notify(key)
	}
	if m.index == byName && m.readers[name] == nil || m.index != byName && e.deleted {
		delete(m.entries, name)
		return
	}
	if m.index != byName && !kinds.RollsOut(m.resource.Kind) {
		e.object.SetManagedFields(nil) // Half of a pod's size, and only those of a workload are ever read.
	}
	m.entries[name] = e
	for _, key := range e.keys {
		m.notify(key)
		if e.deleted {
			continue
		}
		if m.byKey[key] == nil {
			m.byKey[key] = map[string]*unstructured.Unstructured{}
		}
		m.byKey[key][name] = e.object
	}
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
		signal(wake)
	}
}

// signal leaves a signal, unless one is already waiting.
func signal(wake chan struct{}) {
	select {
	case wake <- struct{}{}:
	default:
	}
}

// sleep returns after the pause, or sooner if wake gets a signal or the context ends.
func sleep(ctx context.Context, pause time.Duration, wake <-chan struct{}) {
	select {
	case <-wake:
	case <-time.After(pause):
	case <-ctx.Done():
	}
}

func (m *mirror) wantedKeys() []string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Collect(maps.Keys(m.readers))
}
