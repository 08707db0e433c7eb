package run

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"kpatch.io/kpatch/internal/cluster"
	"kpatch.io/kpatch/internal/problem"
	"kpatch.io/kpatch/internal/readiness/verdict"
)

func isAbsent(q *query) bool { return problem.ClassOf(q.err) == problem.NotFound }

// awaitTargets looks again for what the queries have not found, until all of it is there.
func (s *state) awaitTargets(ctx context.Context, queries []*query, awaits func(*query) bool) {
	isLost := func(q *query) bool { return q.err != nil && !isAbsent(q) }
	absent := func() []*query {
		return slices.DeleteFunc(slices.Clone(queries), func(q *query) bool { return !isAbsent(q) || !awaits(q) })
	}
	awaited := absent()
	if len(awaited) == 0 || slices.ContainsFunc(queries, isLost) {
		return
	}
	s.announceAbsent(awaited)
	defer s.Observer.WaitEnded()
	for attempt, missing := 0, awaited; len(missing) > 0 && !slices.ContainsFunc(queries, isLost); attempt, missing = attempt+1, absent() {
		deadline := s.earliestDeadline(missing)
		if timedOut := !time.Now().Before(deadline); timedOut || ctx.Err() != nil {
			s.giveUp(missing, timedOut)
			return
		}
		cluster.Backoff(cluster.RetryUntil(ctx, deadline), attempt)
		s.Client.Rediscover()
		if s.find(ctx, missing); len(absent()) == 0 {
			// What was there from the start may have changed meanwhile.
			s.find(ctx, queries)
		}
		excuseEmptyTypes(queries)
	}
	for i, q := range awaited {
		if q.err == nil {
			s.Observer.Progress(i, verdict.Verdict{State: verdict.Ready, Message: "exists"})
		}
	}
}

func (s *state) earliestDeadline(queries []*query) time.Time {
	earliest := s.deadline
	for _, q := range queries {
		if deadline := s.deadlineOf(q.patch); deadline.Before(earliest) {
			earliest = deadline
		}
	}
	return earliest
}

func (s *state) announceAbsent(queries []*query) {
	awaited := make([]Awaited, len(queries))
	for i, q := range queries {
		awaited[i].Ref = q.ref
		awaited[i].Kind = cmp.Or(q.ref.Kind, q.typeName)
	}
	s.Observer.WaitBegan(awaited)
	for i, q := range queries {
		s.Observer.Progress(i, verdict.Verdict{State: verdict.Progressing, Message: "waiting for " + absence(q)})
	}
}

func absence(q *query) string {
	switch {
	case errors.Is(q.err, cluster.ErrNotServed):
		return "the cluster to serve its kind"
	case q.selector != "" && q.ref.Name == "":
		return "an object that matches " + q.selector
	}
	return "it to be created"
}

func (s *state) giveUp(queries []*query, timedOut bool) {
	for _, q := range queries {
		if timedOut {
			q.err = problem.At(q.patch.At, problem.TimedOut, "timed out waiting for %s%s", absence(q), s.where(q.ref))
		} else {
			q.err = context.Canceled
		}
	}
}
