package wait

import (
	"context"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"kpatch.io/kpatch/internal/kube/cluster"
	"kpatch.io/kpatch/internal/wait/readiness/verdict"
)

// directReads reads from the server, and lists each set once for all who ask.
type directReads struct {
	ownerChains *ownerChains
	lists       cluster.Memo[query, map[string][]*unstructured.Unstructured]
}

func newDirectReads(owners *ownerChains) *directReads { return &directReads{ownerChains: owners} }

// A SetReader lists some sets of a namespace side by side. It is safe for concurrent use, and lists each set only once.
type SetReader func(namespace string, sets ...verdict.Set) []verdict.Listing

// NewSetReader returns a reader for the sets that concern so many Services. If they are many, they share their lists.
func NewSetReader(ctx context.Context, client *cluster.Client, services int) SetReader {
	return newDirectReads(newOwnerChains(client, nil)).reader(ctx, services > fewTargets).sets
}

// reader lists side by side the sets that one call asks for.
func (s *directReads) reader(ctx context.Context, sharesLists bool) reader {
	return func(wanted ...subset) []verdict.Listing {
		listings := make([]verdict.Listing, len(wanted))
		var reads sync.WaitGroup
		for n, i := range wanted {
			reads.Go(func() {
				q := i.sharedBy(sharesLists).query
				byKey, err := s.lists.Get(q, func() (map[string][]*unstructured.Unstructured, error) { return s.list(ctx, q) })
				listings[n] = verdict.Listing{Items: byKey[i.key], Known: err == nil, Unreadable: err != nil, Forbidden: apierrors.IsForbidden(err)}
			})
		}
		reads.Wait()
		return listings
	}
}

func (s *directReads) list(ctx context.Context, q query) (map[string][]*unstructured.Unstructured, error) {
	ctx, cancel := context.WithTimeout(ctx, readTime)
	defer cancel()
	list, err := q.list(ctx, s.ownerChains.client)
	if err != nil {
		return nil, err
	}
	byKey := map[string][]*unstructured.Unstructured{}
	for _, e := range q.entriesOf(ctx, s.ownerChains, list.Items) {
		for _, key := range e.keys {
			byKey[key] = append(byKey[key], e.object)
		}
	}
	return byKey, nil
}
