package kinds

import (
	"slices"
	"strconv"
	"strings"

	"kpatch.io/kpatch/internal/object"
)

// Goal is what a wait is for: the kind's rule, changed by --for, --fail-on and --rules.
type Goal struct {
	For, FailOn []Predicate
	Rules       *Rules
}

// Judge gives the verdict on one snapshot. Subject.Object is nil for an object that does not exist yet.
func (g Goal) Judge(s Subject) Verdict {
	switch {
	case s.Object == nil && g.awaitsDeletion():
		return ready("does not exist")
	case s.Object == nil:
		return progressing("does not exist yet")
	case s.Local:
		return g.judge(s).asIfItLasted()
	}
	return g.judge(s)
}

// JudgeGone gives the verdict on an object that was deleted during the wait. Subject.Object is its last snapshot.
func (g Goal) JudgeGone(s Subject, recreated bool) Verdict {
	if g.awaitsDeletion() {
		return ready("deleted")
	}
	what := "was deleted during the wait"
	if recreated {
		what = "was deleted and created again during the wait"
	}
	v := g.combine(s, judgeGone(s, what))
	if v.State == Progressing {
		return failed("%s; it was last %s", what, v.Message)
	}
	return v
}

func (g Goal) awaitsDeletion() bool { return slices.ContainsFunc(g.For, Predicate.IsDelete) }

func (g Goal) judge(s Subject) Verdict {
	switch {
	case g.awaitsDeletion() && s.isDeleting():
		return g.unlessFailOn(s, progressing("%s", joinText("; ", "is being deleted", finalizersOf(s))))
	case g.awaitsDeletion():
		return g.unlessFailOn(s, progressing("still exists"))
	case len(g.For) > 0 && len(g.conditions()) == 0:
		return g.unlessFailOn(s, ready("exists"))
	}
	return g.combine(s, judgeByKind(s, g.Rules))
}

// combine lays the user's conditions over the kind's own verdict.
func (g Goal) combine(s Subject, own Verdict) Verdict {
	switch {
	case own.Stale:
		return own
	case len(g.For) == 0:
		return g.unlessFailOn(s, own)
	case own.State == Failed && !g.asksForFailure():
		return own
	}
	if v, isBehind := s.behind(s.status()); isBehind && s.HasStatus && !s.isBuiltin() {
		return v
	}
	return g.unlessFailOn(s, g.judgeConditions(s, own))
}

func (g Goal) judgeConditions(s Subject, own Verdict) Verdict {
	adds := s.Applying && builtinRules[s.groupKind()].keepsPods && !g.asksForFailure()
	if adds && own.State == Progressing {
		return own
	}
	var met []string
	for i, p := range g.conditions() {
		holds, seen := p.Holds(s.Object)
		if !holds {
			return g.unmet(own, describePredicate(s, "--for", i, p, seen))
		}
		met = append(met, describePredicate(s, "--for", i, p, ""))
	}
	if adds {
		return own
	}
	return s.awaitReaction(ready("met %s", strings.Join(met, " and ")))
}

// unmet keeps the kind's reasons to give up early, unless the user is waiting for things to go wrong.
func (g Goal) unmet(own Verdict, condition string) Verdict {
	v := progressing("waiting for %s", condition).withProgress(own.Done, own.Total)
	v.SettlesAt = own.SettlesAt
	if !g.asksForFailure() {
		v.Obstacle, v.Pods = own.Obstacle, own.Pods
	}
	if own.State == Failed || v.Obstacle != "" {
		v.Message += "; " + own.Message
	}
	return v
}

func (g Goal) unlessFailOn(s Subject, otherwise Verdict) Verdict {
	for i, p := range g.FailOn {
		switch holds, seen := p.Holds(s.Object); {
		case holds:
			v := failed("met the failure condition %s", describePredicate(s, "--fail-on", i, p, seen))
			v.Pods = otherwise.Pods
			return s.awaitReaction(v)
		case strings.HasPrefix(seen, unevaluable) && otherwise.State != Progressing && otherwise.State != Failed:
			// A guard that cannot be evaluated must not let the wait pass.
			otherwise = failing(p.String(), "cannot rule out the failure condition %s", describePredicate(s, "--fail-on", i, p, seen))
		}
	}
	return otherwise
}

// conditions returns the --for entries that look at the object's content.
func (g Goal) conditions() []Predicate {
	return slices.DeleteFunc(slices.Clone(g.For), Predicate.IsCreate)
}

func (g Goal) asksForFailure() bool {
	return slices.ContainsFunc(g.For, Predicate.asksForFailure)
}

// describePredicate only numbers a condition on a Secret: both its text and what it saw may be secret values.
func describePredicate(s Subject, flag string, index int, p Predicate, seen string) string {
	switch {
	case object.RefOf(s.Object).IsSecret():
		return flag + " number " + strconv.Itoa(index+1)
	case seen == "":
		return p.String()
	}
	return p.String() + " (" + seen + ")"
}

// asIfItLasted is the verdict once the grace is over and nothing has changed.
func (v Verdict) asIfItLasted() Verdict {
	if v.State != Progressing {
		return v
	}
	if v.Obstacle != "" {
		v.State = Failed
	}
	if len(v.Pods) > 0 && v.Pods[0].Severity > Starting {
		v.Message += "; " + v.Pods[0].String()
		if v.Pods[0].Severity >= Lasting {
			v.State = Failed
		}
	}
	return v
}
