package kinds

import (
	"cmp"
	"embed"
	"io/fs"
	"reflect"
	"slices"
	"sync"
	"time"
)

const (
	// firstStatusWait is how long a controller gets to write a status before kpatch concludes that none will.
	firstStatusWait = 15 * time.Second
	// reactionWait is how long a controller that reports no generation gets to react to a new one.
	reactionWait = 5 * time.Second

	noStatusYet = "waiting for a controller to write its status"
)

//go:embed families/*.yaml
var familyFiles embed.FS

// shippedRules reads the families when the first custom resource is judged.
var shippedRules = sync.OnceValues(func() (*Rules, error) {
	names, err := fs.Glob(familyFiles, "families/*.yaml")
	if err != nil {
		return nil, err
	}
	var all *Rules
	for _, name := range names {
		data, err := familyFiles.ReadFile(name)
		if err != nil {
			return nil, err
		}
		family, err := rulesFile(name).read(data)
		if err != nil {
			return nil, err
		}
		all = all.Merge(family)
	}
	return all, nil
})

// judgeCustom judges a kind that has neither a built-in rule nor one of the user's.
func judgeCustom(s Subject) Verdict {
	if v, ok := judgeGatewayAPI(s); ok {
		return v
	}
	families, err := shippedRules()
	if err != nil {
		return failed("%v", err)
	}
	if rule := families.find(s.groupKind()); rule != nil {
		return judgeByFamily(s, rule)
	}
	return s.allowForLeftovers(judgeByConventions(s))
}

// judgeByFamily adds what the conventions know and a rule cannot say: the words for a status, and the errors that fail if they last.
func judgeByFamily(s Subject, rule *celRule) Verdict {
	v := rule.judge(s, func(state State, _ *expression) string { return describeCustom(s, state) })
	if v.State == Progressing && !v.Stale {
		if conventional := judgeByConventions(s); conventional.Obstacle != "" {
			return conventional
		}
	}
	return s.allowForLeftovers(v)
}

// customBehind is behind for custom resources. With no status subresource a status write raises the generation, so it proves nothing.
func (s Subject) customBehind(part fields) (Verdict, bool) {
	if !s.HasStatus {
		return Verdict{}, false
	}
	return s.behind(part)
}

// allowForLeftovers doubts a verdict on a status that may have been written before the patch and cannot show otherwise.
func (s Subject) allowForLeftovers(v Verdict) Verdict {
	if v.State == Progressing || !s.mayHaveLeftovers() {
		return v
	}
	if v.State == Failed {
		return failing("reports failure", "%s", v.Message)
	}
	return s.allowTimeToReact(v)
}

// awaitReaction does the same for the user's conditions, which count as soon as the controller has written anything.
func (s Subject) awaitReaction(v Verdict) Verdict {
	if s.isBuiltin() || !s.mayHaveLeftovers() || !s.hasStatusAsWritten() {
		return v
	}
	return s.allowTimeToReact(v)
}

func (s Subject) allowTimeToReact(v Verdict) Verdict {
	if (v.State == Ready || v.State == Failed) && s.hasStatusAsWritten() {
		v = v.withNote("its status has not changed since the patch and names no generation, so it may describe the earlier spec")
	}
	return s.settle(reactionWait, "giving the controller time to react: "+v.Message, v)
}

func (s Subject) mayHaveLeftovers() bool {
	return s.raisedGeneration() && hasCustomStatus(s) && (!s.HasStatus || !namesGeneration(s))
}

func (s Subject) hasStatusAsWritten() bool {
	return reflect.DeepEqual(s.status(), fieldsOf(s.Written).child("status"))
}

// namesGeneration reports whether the status, or a condition in it, says that it is about this generation.
func namesGeneration(s Subject) bool {
	current := func(part fields) bool { return part.count("observedGeneration") >= s.Object.GetGeneration() }
	return current(s.status()) || slices.ContainsFunc(s.status().children("conditions"), current)
}

// hasCustomStatus is false for a status that holds only empty lists and maps.
func hasCustomStatus(s Subject) bool {
	for _, value := range s.status() {
		part := reflect.ValueOf(value)
		isCollection := part.Kind() == reflect.Slice || part.Kind() == reflect.Map
		if value != nil && (!isCollection || part.Len() > 0) {
			return true
		}
	}
	return false
}

// describeCustom sums up a status for a family's rule that has no message of its own.
func describeCustom(s Subject, state State) string {
	status := s.status()
	summary := describeSignals(status)
	switch {
	case state == Held && pauseInSpec(s) != "":
		return pauseInSpec(s)
	case state == Ready:
		return cmp.Or(summary, "nothing to wait for")
	case !hasCustomStatus(s):
		return noStatusYet
	case summary == "":
		return "status is " + showValue(status)
	}
	var cause string
	if i := slices.IndexFunc(status.conditions(), isBadNews); i >= 0 {
		cause = status.conditions()[i].cause()
	}
	return joinText(": ", summary, cmp.Or(cause, status.text("message"), status.text("reason")))
}

func describeSignals(status fields) string {
	return joinText(", ", describePhases(phasesOf(status)), listConditions(status.conditions()))
}
