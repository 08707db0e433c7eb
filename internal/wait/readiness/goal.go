package readiness

import (
	"slices"
	"strconv"
	"strings"

	"kpatch.io/kpatch/internal/kinds/view"
	"kpatch.io/kpatch/internal/kube/object"
	"kpatch.io/kpatch/internal/wait/readiness/builtin"
	"kpatch.io/kpatch/internal/wait/readiness/custom"
	"kpatch.io/kpatch/internal/wait/readiness/predicate"
	"kpatch.io/kpatch/internal/wait/readiness/verdict"
)

// Goal is what a wait is for: the kind's rule, changed by --for, --fail-on and --rules.
type Goal struct {
	For, FailOn []predicate.Predicate
	Rules       *custom.Rules
}

// Judge gives the verdict on one snapshot. Subject.Object is nil for an object that does not exist yet.
func (g Goal) Judge(s verdict.Subject) verdict.Verdict {
	switch {
	case s.Object == nil && g.AwaitsDeletion():
		return verdict.Readyf("does not exist")
	case s.Object == nil:
		return verdict.Progressingf("does not exist yet")
	case s.Local:
		return g.judge(s).AsIfItLasted()
	}
	return g.judge(s)
}

// JudgeGone gives the verdict on an object that was deleted during the wait. Subject.Object is its last snapshot.
func (g Goal) JudgeGone(s verdict.Subject, recreated bool) verdict.Verdict {
	if g.AwaitsDeletion() {
		return verdict.Readyf("deleted")
	}
	what := "was deleted during the wait"
	if recreated {
		what = "was deleted and created again during the wait"
	}
	v := g.combine(s, builtin.JudgeGone(s, what))
	if v.State == verdict.Progressing {
		return verdict.Failedf("%s; it was last %s", what, v.Message)
	}
	return v
}

// AwaitsDeletion reports whether the wait is for the object to go.
func (g Goal) AwaitsDeletion() bool { return slices.ContainsFunc(g.For, predicate.Predicate.IsDelete) }

func (g Goal) judge(s verdict.Subject) verdict.Verdict {
	switch {
	case g.AwaitsDeletion() && s.IsDeleting():
		return g.unlessFailOn(s, verdict.Progressingf("%s", view.Join("; ", "is being deleted", s.Finalizers())))
	case g.AwaitsDeletion():
		return g.unlessFailOn(s, verdict.Progressingf("still exists"))
	case len(g.For) > 0 && len(g.conditions()) == 0:
		return g.unlessFailOn(s, verdict.Readyf("exists"))
	}
	return g.combine(s, judgeByKind(s, g.Rules))
}

// combine lays the user's conditions over the kind's own verdict.
func (g Goal) combine(s verdict.Subject, own verdict.Verdict) verdict.Verdict {
	switch {
	case own.Stale:
		return own
	case len(g.For) == 0:
		return g.unlessFailOn(s, own)
	case own.State == verdict.Failed && !g.asksForFailure():
		return own
	}
	if v, isBehind := s.Behind(s.Status()); isBehind && s.HasStatus && !s.IsBuiltin() && !g.checksGeneration() {
		if own.State == verdict.Progressing && own.Obstacle != "" {
			return own
		}
		v.Pods = own.Pods
		return v
	}
	return g.unlessFailOn(s, g.judgeConditions(s, own))
}

func (g Goal) judgeConditions(s verdict.Subject, own verdict.Verdict) verdict.Verdict {
	// After a write, a workload's conditions may hold on its old pods, so they come on top of its own rule and do not replace it.
	keepsOwnRule := s.Applying && builtin.KeepsPods(s.GroupKind()) && !g.asksForFailure()
	if keepsOwnRule && own.State == verdict.Progressing {
		return own
	}
	var met []string
	for i, p := range g.conditions() {
		found := p.Test(s.Object)
		if !found.Holds && own.Final && p.IsAboutStatus() {
			return verdict.Failedf("has finished, so it will never meet %s; %s", describePredicate(s, "--for", i, p, found.Seen), own.Message)
		}
		if !found.Holds {
			return g.unmet(own, describePredicate(s, "--for", i, p, found.Seen))
		}
		met = append(met, describePredicate(s, "--for", i, p, ""))
	}
	if keepsOwnRule {
		return own
	}
	v := verdict.Readyf("met %s", strings.Join(met, " and "))
	v.Final = own.Final
	return custom.AwaitReaction(s, v)
}

// unmet keeps the kind's reasons to give up early, unless the user is waiting for things to go wrong.
func (g Goal) unmet(own verdict.Verdict, condition string) verdict.Verdict {
	v := verdict.Progressingf("waiting for %s", condition).WithProgress(own.Done, own.Total)
	v.SettlesAt, v.Blocker = own.SettlesAt, own.Blocker
	if !g.asksForFailure() {
		v.Obstacle, v.Pods = own.Obstacle, own.Pods
	}
	if own.State == verdict.Failed || v.Obstacle != "" {
		v.Message += "; " + own.Message
	}
	return v
}

func (g Goal) unlessFailOn(s verdict.Subject, otherwise verdict.Verdict) verdict.Verdict {
	for i, p := range g.FailOn {
		switch found := p.AsFailure().Test(s.Object); {
		case found.Holds:
			v := verdict.Failedf("met the failure condition %s", describePredicate(s, "--fail-on", i, p, found.Seen))
			v.Pods = otherwise.Pods
			return custom.AwaitReaction(s, v)
		case found.Unevaluable && otherwise.Passes():
			// A guard that cannot be evaluated must not let the wait pass.
			otherwise = verdict.Failingf(p.String(), "cannot rule out the failure condition %s", describePredicate(s, "--fail-on", i, p, found.Seen))
		}
	}
	return otherwise
}

// conditions returns the --for entries that look at the object's content.
func (g Goal) conditions() []predicate.Predicate {
	return slices.DeleteFunc(slices.Clone(g.For), predicate.Predicate.IsCreate)
}

// checksGeneration reports whether every condition finds out by itself which generation the status is about.
func (g Goal) checksGeneration() bool {
	return !slices.ContainsFunc(slices.Concat(g.conditions(), g.FailOn), func(p predicate.Predicate) bool { return !p.ChecksGeneration() })
}

func (g Goal) asksForFailure() bool {
	return slices.ContainsFunc(g.For, predicate.Predicate.AsksForFailure)
}

// describePredicate only numbers a condition on a Secret: both its text and what it saw may be secret values.
func describePredicate(s verdict.Subject, flag string, index int, p predicate.Predicate, seen string) string {
	switch {
	case object.RefOf(s.Object).IsSecret():
		return flag + " number " + strconv.Itoa(index+1)
	case seen == "":
		return p.String()
	}
	return p.String() + " (" + seen + ")"
}
