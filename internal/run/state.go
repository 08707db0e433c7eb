package run

import (
	"context"
	"errors"
	"slices"
	"time"

	"kpatch.io/kpatch/internal/apply"
	"kpatch.io/kpatch/internal/cluster"
	"kpatch.io/kpatch/internal/manifest"
	"kpatch.io/kpatch/internal/object"
)

const (
	// lastAnswerTime is how long after the deadline a request that is under way may still be answered.
	lastAnswerTime = 5 * time.Second
	// lookOnceTime bounds the requests of a run with a timeout of 0.
	lookOnceTime = time.Minute
)

// state is all that one command knows and has done so far.
type state struct {
	Env
	Request
	Connection
	engine *apply.Engine
	// takesCarriers makes a query with no name look for the objects that carry a patch.
	takesCarriers bool
	// writes is the action of a step that changes its object.
	writes Action
	// deadline is the latest of the patches' deadlines.
	deadline time.Time

	// entries are in input order.
	entries []*entry
	targets []*target
	// errs belong to no object.
	errs []error
}

func newState(env Env, request Request) *state {
	s := &state{Env: env, Request: request, writes: Patched}
	s.engine = &apply.Engine{Secrets: env.Secrets, Announce: func(ref object.Ref, text string) {
		env.Observer.Warn(Warning{Ref: ref, Text: text})
	}}
	s.deadline = s.Began.Add(timeoutOf(s.Flags))
	return s
}

func timeoutOf(settings manifest.Settings) time.Duration {
	if settings.Timeout == nil {
		return DefaultTimeout
	}
	return *settings.Timeout
}

func (s *state) deadlineOf(patch *manifest.Patch) time.Time {
	return s.Began.Add(timeoutOf(s.Flags.Over(patch.Settings)))
}

func (s *state) fail(err error) {
	if err != nil && !slices.ContainsFunc(s.errs, func(known error) bool { return known.Error() == err.Error() }) {
		s.errs = append(s.errs, err)
	}
}

// skip reports queries that were never run.
func (s *state) skip(queries []*query) {
	for i, q := range queries {
		if q.ref.Kind != "" && q.typeName == "" {
			s.entries = append(s.entries, s.newEntry(q, i, q.ref))
		}
	}
}

func (s *state) connect() bool {
	connection, err := s.Connect()
	s.Connection, s.engine.Client = connection, connection.Client
	s.fail(err)
	return err == nil
}

// locate connects, and finds the objects of the queries. awaits says which of them to wait for if they are absent.
func (s *state) locate(ctx context.Context, queries []*query, awaits func(*query) bool) bool {
	if !s.connect() {
		s.skip(queries)
		return false
	}
	s.find(ctx, queries)
	excuseEmptyTypes(queries)
	s.awaitTargets(ctx, queries, awaits)
	if i := slices.IndexFunc(queries, func(q *query) bool { return errors.Is(q.err, cluster.ErrNoAccess) }); i >= 0 {
		s.fail(queries[i].err)
		s.skip(queries)
		return false
	}
	return true
}

func (s *state) awaitsTarget(*query) bool { return s.WaitForTarget }

// bounded returns the context for requests that have to be over soon after the deadline.
func (s *state) bounded(ctx context.Context) (context.Context, context.CancelFunc) {
	deadline := s.deadline
	if deadline.Equal(s.Began) {
		deadline = s.Began.Add(lookOnceTime)
	}
	return context.WithDeadline(cluster.RetryUntil(ctx, deadline), deadline.Add(lastAnswerTime))
}

// isBlocked reports whether anything has gone wrong so far.
func (s *state) isBlocked() bool {
	return len(s.errs) > 0 || slices.ContainsFunc(s.entries, func(e *entry) bool { return e.err != nil }) ||
		slices.ContainsFunc(s.targets, func(t *target) bool { return t.plan != nil && t.plan.Blocked() })
}
