// Package custom judges custom resources: by rules files, shipped or the user's, and otherwise by common conventions.
package custom

import (
	"cmp"
	"embed"
	"io/fs"
	"reflect"
	"slices"
	"sync"
	"time"

	"kpatch.io/kpatch/internal/readiness/predicate"
	"kpatch.io/kpatch/internal/readiness/verdict"
	"kpatch.io/kpatch/internal/view"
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

// Judge judges a kind that has neither a built-in rule nor one of the user's.
func Judge(s verdict.Subject) verdict.Verdict {
	if v, ok := judgeGatewayAPI(s); ok {
		return v
	}
	families, err := shippedRules()
	if err != nil {
		return verdict.Failedf("%v", err)
	}
	if rule := families.find(s.GroupKind()); rule != nil {
		return judgeByFamily(s, rule)
	}
	return allowForLeftovers(s, judgeByConventions(s))
}

// judgeByFamily adds what the conventions know and a rule cannot say: the words for a status, and the errors that fail if they last.
func judgeByFamily(s verdict.Subject, rule *celRule) verdict.Verdict {
	v := rule.judge(s, func(state verdict.State, _ *predicate.Expression) string { return describeCustom(s, state) })
	if v.State == verdict.Progressing && !v.Stale {
		if conventional := judgeByConventions(s); conventional.Obstacle != "" {
			return conventional
		}
	}
	return allowForLeftovers(s, v)
}

// customBehind is behind for custom resources. With no status subresource a status write raises the generation, so it proves nothing.
func customBehind(s verdict.Subject, part view.Map) (verdict.Verdict, bool) {
	if !s.HasStatus {
		return verdict.Verdict{}, false
	}
	return s.Behind(part)
}

// allowForLeftovers doubts a verdict on a status that may have been written before the patch and cannot show otherwise.
func allowForLeftovers(s verdict.Subject, v verdict.Verdict) verdict.Verdict {
	if v.State == verdict.Progressing || !mayHaveLeftovers(s) {
		return v
	}
	if v.State == verdict.Failed {
		return verdict.Failingf("reports failure", "%s", v.Message)
	}
	return allowTimeToReact(s, v)
}

// AwaitReaction does the same for the user's conditions, which count as soon as the controller has written anything.
func AwaitReaction(s verdict.Subject, v verdict.Verdict) verdict.Verdict {
	if s.IsBuiltin() || !mayHaveLeftovers(s) || !hasStatusAsWritten(s) {
		return v
	}
	return allowTimeToReact(s, v)
}

func allowTimeToReact(s verdict.Subject, v verdict.Verdict) verdict.Verdict {
	if (v.State == verdict.Ready || v.State == verdict.Failed) && hasStatusAsWritten(s) {
		v = v.WithNote("its status has not changed since the patch and names no generation, so it may describe the earlier spec")
	}
	return s.Settle(reactionWait, "giving the controller time to react: "+v.Message, v)
}

func mayHaveLeftovers(s verdict.Subject) bool {
	return s.RaisedGeneration() && hasCustomStatus(s) && (!s.HasStatus || !namesGeneration(s))
}

func hasStatusAsWritten(s verdict.Subject) bool {
	return reflect.DeepEqual(s.Status(), view.Of(s.Written).Child("status"))
}

// namesGeneration reports whether the status, or a condition in it, says that it is about this generation.
func namesGeneration(s verdict.Subject) bool {
	current := func(part view.Map) bool { return part.Count("observedGeneration") >= s.Object.GetGeneration() }
	return current(s.Status()) || slices.ContainsFunc(s.Status().Children("conditions"), current)
}

// hasCustomStatus is false for a status that holds only empty lists and maps.
func hasCustomStatus(s verdict.Subject) bool {
	for _, value := range s.Status() {
		part := reflect.ValueOf(value)
		isCollection := part.Kind() == reflect.Slice || part.Kind() == reflect.Map
		if value != nil && (!isCollection || part.Len() > 0) {
			return true
		}
	}
	return false
}

// describeCustom sums up a status for a family's rule that has no message of its own.
func describeCustom(s verdict.Subject, state verdict.State) string {
	status := s.Status()
	summary := describeSignals(status)
	switch {
	case state == verdict.Held && pauseInSpec(s) != "":
		return pauseInSpec(s)
	case state == verdict.Ready:
		return cmp.Or(summary, "nothing to wait for")
	case !hasCustomStatus(s):
		return noStatusYet
	case summary == "":
		return "status is " + view.Show(status)
	}
	var cause string
	if i := slices.IndexFunc(status.Conditions(), isBadNews); i >= 0 {
		cause = status.Conditions()[i].Cause()
	}
	return view.Join(": ", summary, cmp.Or(cause, status.Text("message"), status.Text("reason")))
}

func describeSignals(status view.Map) string {
	return view.Join(", ", describePhases(phasesOf(status)), view.ListConditions(status.Conditions()))
}
