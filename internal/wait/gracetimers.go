package wait

import (
	"fmt"
	"slices"
	"time"

	"kpatch.io/kpatch/internal/wait/readiness/verdict"
)

// shortestMemory is how long, at least, a pod's problem must stay away before its timer starts afresh.
// A container in a crash loop looks healthy for a moment after each restart.
const shortestMemory = 30 * time.Second

// graceTimers times the problems that fail a wait if they last.
type graceTimers struct {
	grace time.Duration
	// podsCanFail is false when no pod may fail the wait.
	podsCanFail bool

	obstacle      string
	obstacleSince time.Time
	histories     map[problemKey]*history
	recurrences   recurrences
	// headline is the problem to show. It stays while its cause does, so that alternating states are not news.
	headline *verdict.PodProblem
}

type problemKey struct{ podUID, container, cause string }

type history struct {
	last verdict.PodProblem
	// since is when the problem was first serious, and absentSince when it was first missed. Either may be zero.
	since, absentSince time.Time
}

func keyOf(p verdict.PodProblem) problemKey { return problemKey{p.PodUID, p.Container, p.Cause} }

// observe starts and stops timers. It returns the verdict's pod problems, worst first, with vague ones replaced by what is known.
func (p *graceTimers) observe(v verdict.Verdict, now time.Time) []verdict.PodProblem {
	if v.Obstacle != p.obstacle {
		p.obstacle, p.obstacleSince = v.Obstacle, now
	}
	p.forget(now)
	if p.podsCanFail {
		v.Pods = p.recurrences.observe(v, p.grace, now)
	}
	problems := make([]verdict.PodProblem, len(v.Pods))
	for i, problem := range v.Pods {
		problems[i] = p.remember(problem, now)
	}
	verdict.WorstFirst(problems)
	p.pickHeadline(problems)
	return problems
}

// forget marks every problem absent, for remember to undo, and drops those that have long been so.
func (p *graceTimers) forget(now time.Time) {
	for key, h := range p.histories {
		if h.absentSince.IsZero() {
			h.absentSince = now
		} else if now.Sub(h.absentSince) > max(p.grace, shortestMemory) {
			delete(p.histories, key)
		}
	}
}

func (p *graceTimers) remember(problem verdict.PodProblem, now time.Time) verdict.PodProblem {
	h, known := p.histories[keyOf(problem)]
	if !known {
		if p.histories == nil {
			p.histories = map[problemKey]*history{}
		}
		h = &history{}
		p.histories[keyOf(problem)] = h
	}
	if known && problem.Vague {
		problem.Reason, problem.Message, problem.Severity = h.last.Reason, h.last.Message, min(problem.Severity, h.last.Severity)
	}
	if problem.Severity >= verdict.Lasting && h.since.IsZero() {
		h.since = now
	}
	h.last, h.absentSince = problem, time.Time{}
	return problem
}

func (p *graceTimers) pickHeadline(problems []verdict.PodProblem) {
	isHeadline := func(problem verdict.PodProblem) bool { return keyOf(problem) == keyOf(*p.headline) }
	if p.headline == nil || !slices.ContainsFunc(problems, isHeadline) || problems[0].Severity > p.headline.Severity {
		p.headline = headlineOf(problems)
	}
}

func headlineOf(problems []verdict.PodProblem) *verdict.PodProblem {
	if len(problems) == 0 || problems[0].Severity == verdict.Starting {
		return nil
	}
	return &problems[0]
}

// next returns when the first of the observed verdict's problems fails the wait, and which. A nil problem stands for the obstacle.
func (p *graceTimers) next(v verdict.Verdict) (due time.Time, culprit *verdict.PodProblem, ok bool) {
	if v.Obstacle != "" {
		due, ok = p.obstacleSince.Add(p.grace), true
	}
	for i, problem := range v.Pods {
		if !p.podsCanFail || problem.Severity < verdict.Lasting {
			break
		}
		at := p.histories[keyOf(problem)].since
		if problem.Severity == verdict.Lasting {
			at = at.Add(p.grace)
		}
		if !ok || at.Before(due) {
			due, culprit, ok = at, &v.Pods[i], true
		}
	}
	return due, culprit, ok
}

// overdue returns the failure that the observed verdict has become, if it has.
func (p *graceTimers) overdue(v verdict.Verdict, now time.Time) (verdict.Verdict, bool) {
	due, culprit, ok := p.next(v)
	if !ok || now.Before(due) {
		return v, false
	}
	v = v.Blaming(culprit)
	v.State = verdict.Failed
	if culprit == nil || culprit.Severity == verdict.Lasting || culprit.Occurrence != "" {
		remark := fmt.Sprintf(" (did not recover within the grace of %s)", p.grace)
		v.Message, v.Summary = v.Message+remark, v.Summary+remark
	}
	return v, true
}
