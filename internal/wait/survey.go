package wait

import (
	"context"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"kpatch.io/kpatch/internal/kube/cluster"
	"kpatch.io/kpatch/internal/wait/readiness/verdict"
)

// survey reads from the server, and lists each set once for all who ask.
type survey struct {
	client  *cluster.Client
	lineage *lineage
	mu      sync.Mutex
	lists   map[query]func() (map[string][]*unstructured.Unstructured, error)
}

func newSurvey(client *cluster.Client, owners *lineage) *survey {
	return &survey{client: client, lineage: owners, lists: map[query]func() (map[string][]*unstructured.Unstructured, error){}}
}

// A SetReader lists some sets of a namespace side by side. It is safe for concurrent use, and lists each set only once.
type SetReader func(namespace string, sets ...verdict.Set) []verdict.Listing

// NewSetReader returns a reader for the sets that concern so many Services. If they are many, they share their lists.
func NewSetReader(ctx context.Context, client *cluster.Client, services int) SetReader {
	return newSurvey(client, newLineage(client, nil)).reader(ctx, services > fewTargets).sets
}

// reader lists side by side the sets that one call asks for.
func (s *survey) reader(ctx context.Context, crowded bool) reader {
	return func(wanted ...interest) []verdict.Listing {
		listings := make([]verdict.Listing, len(wanted))
		var reads sync.WaitGroup
		for n, i := range wanted {
			reads.Go(func() {
				byKey, err := s.listOnce(ctx, i.sharedBy(crowded).query)()
				listings[n] = verdict.Listing{Items: byKey[i.key], Known: err == nil, Unreadable: err != nil, Forbidden: apierrors.IsForbidden(err)}
			})
		}
		reads.Wait()
		return listings
	}
}

func (s *survey) listOnce(ctx context.Context, q query) func() (map[string][]*unstructured.Unstructured, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.lists[q] == nil {
		s.lists[q] = sync.OnceValues(func() (map[string][]*unstructured.Unstructured, error) {
			ctx, cancel := context.WithTimeout(ctx, readTime)
			defer cancel()
			list, err := q.list(ctx, s.client)
			if err != nil {
				return nil, err
			}
			byKey := map[string][]*unstructured.Unstructured{}
			for _, e := range q.entriesOf(ctx, s.lineage, list.Items) {
				for _, key := range e.keys {
					byKey[key] = append(byKey[key], e.object)
				}
			}
			return byKey, nil
		})
	}
	return s.lists[q]
}
