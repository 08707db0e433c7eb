package wait

import (
	"slices"
	"time"

	"kpatch.io/kpatch/internal/wait/readiness/verdict"
)

// recurrences finds the problems that are never there for long, but keep coming back: pods that their node turns away,
// each soon replaced, and containers that are restarted so promptly that they are never seen to wait.
type recurrences struct {
	byCause map[problemKey]*recurrence
	// furthest is the most progress that the rollout has shown.
	furthest int64
}

type recurrence struct {
	seen map[string]bool
	// since is when the problem first came back. What was there at the first sight may be long past, and once can be chance.
	since time.Time
	// overdue is the occurrence that came after the grace.
	overdue *verdict.PodProblem
}

// observe returns the verdict's problems, with those that have recurred for longer than the grace made fatal.
func (s *recurrences) observe(v verdict.Verdict, grace time.Duration, now time.Time) []verdict.PodProblem {
	if s.byCause == nil || v.Passes() {
		s.byCause = map[problemKey]*recurrence{}
	}
	if v.Done > s.furthest {
		s.furthest = v.Done
		s.forgiveReplacedPods()
	}
	problems, begun := slices.Clone(v.Pods), map[problemKey]bool{}
	for i, p := range problems {
		if p.Occurrence == "" {
			continue
		}
		key := keyOf(p)
		if p.Replaced {
			key.podUID = ""
		}
		if s.byCause[key] == nil {
			s.byCause[key], begun[key] = &recurrence{seen: map[string]bool{}}, true
		}
		if cameBack := s.byCause[key].add(p, begun[key], grace, now); cameBack {
			problems[i].Severity = max(p.Severity, verdict.Passing)
		}
	}
	for _, recurrence := range s.byCause {
		if recurrence.overdue != nil {
			problems = slices.DeleteFunc(problems, func(p verdict.PodProblem) bool { return keyOf(p) == keyOf(*recurrence.overdue) })
			problems = append(problems, *recurrence.overdue)
		}
	}
	return problems
}

// forgiveReplacedPods is for a rollout that gets ahead although pods are being evicted.
func (s *recurrences) forgiveReplacedPods() {
	for key, recurrence := range s.byCause {
		if key.podUID == "" {
			recurrence.since, recurrence.overdue = time.Time{}, nil
		}
	}
}

// add takes in an occurrence, and reports whether the problem has come back.
func (s *recurrence) add(p verdict.PodProblem, isFirstSight bool, grace time.Duration, now time.Time) bool {
	isNew := !s.seen[p.Occurrence] && !isFirstSight
	s.seen[p.Occurrence] = true
	switch {
	case !isNew:
	case s.since.IsZero():
		s.since = now
	case now.Sub(s.since) > grace:
		p.Severity = verdict.Fatal
		s.overdue = &p
	}
	return !s.since.IsZero()
}
