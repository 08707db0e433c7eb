package find

import (
	"context"
	"slices"
	"time"

	"kpatch.io/kpatch/internal/kube/cluster"
	"kpatch.io/kpatch/internal/problem"
)

// Await looks again for the absent matches, until all are there or the first of their deadlines has come.
// deadlineOf reports false for a match that is not to be waited for.
func (f Finder) Await(ctx context.Context, matches []Match, deadlineOf func(Match) (time.Time, bool)) []Match {
	matches = slices.Clone(matches)
	for backoff := cluster.NewBackoff(); !slices.ContainsFunc(matches, Match.IsHopeless); {
		absent, deadline := stillAwaited(matches, deadlineOf)
		if len(absent) == 0 {
			break
		}
		if timedOut := !time.Now().Before(deadline); timedOut || ctx.Err() != nil {
			for _, i := range absent {
				matches[i].Err = f.giveUp(matches[i], timedOut)
			}
			break
		}
		cluster.Pause(cluster.RetryUntil(ctx, deadline), backoff())
		f.Client.Discovery.Rediscover()
		matches = f.lookAgain(ctx, matches, absent)
		if absent, _ = stillAwaited(matches, deadlineOf); len(absent) == 0 {
			// What was there from the start may have changed meanwhile.
			queries := make([]*Query, len(matches))
			for i, m := range matches {
				queries[i] = m.Query
			}
			matches = f.Objects(ctx, queries)
		}
	}
	return matches
}

// stillAwaited returns the positions of the absent matches that are waited for, and the earliest of their deadlines.
func stillAwaited(matches []Match, deadlineOf func(Match) (time.Time, bool)) (positions []int, earliest time.Time) {
	for i, m := range matches {
		deadline, awaited := deadlineOf(m)
		if !awaited || !m.IsAbsent() {
			continue
		}
		if len(positions) == 0 || deadline.Before(earliest) {
			earliest = deadline
		}
		positions = append(positions, i)
	}
	return positions, earliest
}

func (f Finder) lookAgain(ctx context.Context, matches []Match, positions []int) []Match {
	queries := make([]*Query, len(positions))
	for i, position := range positions {
		queries[i] = matches[position].Query
	}
	for i, m := range f.lookUp(ctx, queries, (*search).listSelected) {
		matches[positions[i]] = m
	}
	return excuseEmptyTypes(matches)
}

func (f Finder) giveUp(m Match, timedOut bool) error {
	if !timedOut {
		return context.Canceled
	}
	return problem.At(m.Query.Patch.At, problem.TimedOut, "timed out waiting for %s%s", m.Awaiting(), f.where(m.Ref))
}
