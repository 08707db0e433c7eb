package run

import (
	"cmp"
	"context"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"kpatch.io/kpatch/internal/cluster"
)

// rehearse is the client dry run: it reads the input, and says what each patch asks for.
func (s *state) rehearse(ctx context.Context) Outcome {
	if !s.hasInput() {
		s.fail(errNoPatch())
	} else if queries, ok := s.readQueries(ctx); ok {
		for _, q := range queries {
			if q.err = s.resolveOffline(q); q.err == nil {
				q.objects = append(q.objects, nil)
			}
		}
		s.collect(queries)
	}
	outcome := s.outcome(ctx, view{})
	if s.isBlocked() {
		return outcome
	}
	for i, e := range s.entries {
		if outcome.Results[i].Action = s.writes; s.writes == Patched && !mayBeSecret(e) {
			outcome.Results[i].Changes = s.engine.Asked(e.ref, e.step.Body)
		}
	}
	return outcome
}

// mayBeSecret allows for a misspelt kind, which only a cluster would refuse.
func mayBeSecret(e *entry) bool {
	return e.resource.Kind == "" && (e.step.Body["data"] != nil || e.step.Body["stringData"] != nil)
}

// resolveOffline knows the common built-in kinds, and takes any other as it is written.
func (s *state) resolveOffline(q *query) error {
	resource, known := cluster.ResolveStable(q.typeName)
	if q.typeName == "" {
		resource, known = cluster.StableKind(schema.FromAPIVersionAndKind(q.ref.APIVersion, q.ref.Kind))
	}
	if !known {
		q.ref.Kind = cmp.Or(q.ref.Kind, q.typeName)
		return nil
	}
	return s.bind(q, resource, "")
}
