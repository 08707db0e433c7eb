package custom

import (
	"fmt"
	"maps"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"kpatch.io/kpatch/internal/object"
	"kpatch.io/kpatch/internal/problem"
	"kpatch.io/kpatch/internal/readiness/predicate"
	"kpatch.io/kpatch/internal/readiness/verdict"
	"kpatch.io/kpatch/internal/view"
)

// Rules holds readiness rules written in CEL. A nil *Rules has none. It is safe for concurrent use.
type Rules struct {
	byKind map[schema.GroupKind]*celRule
}

// celRule is one entry of a rules file.
type celRule struct {
	// kind has no Kind if the rule is for a whole group, and its Group may start with "*.".
	kind     schema.GroupKind
	at       problem.Position
	compiled func() (compiledRule, error)
}

// compiledRule has nil for each expression that the rule leaves out.
type compiledRule struct {
	held, inProgress, failed, current, message *predicate.Expression
}

// Merge returns the rules of both. Where both have one for a kind, that of later wins.
func (r *Rules) Merge(later *Rules) *Rules {
	merged := &Rules{byKind: map[schema.GroupKind]*celRule{}}
	for _, rules := range []*Rules{r, later} {
		if rules != nil {
			maps.Copy(merged.byKind, rules.byKind)
		}
	}
	return merged
}

// find prefers the nearest group, and in a group the rule that names the kind.
func (r *Rules) find(kind schema.GroupKind) *celRule {
	if r == nil {
		return nil
	}
	for group, rest, more := kind.Group, kind.Group, true; more; group = "*." + rest {
		for _, name := range []string{kind.Kind, ""} {
			if rule := r.byKind[schema.GroupKind{Group: group, Kind: name}]; rule != nil {
				return rule
			}
		}
		_, rest, more = strings.Cut(rest, ".")
	}
	return nil
}

// Judge applies the user's rule for the subject's kind, if there is one.
func (r *Rules) Judge(s verdict.Subject) (verdict.Verdict, bool) {
	rule := r.find(s.GroupKind())
	if rule == nil {
		return verdict.Verdict{}, false
	}
	v := rule.judge(s, func(_ verdict.State, decider *predicate.Expression) string {
		return view.Join(": ", "by the rule at "+rule.at.String(), decider.Seen(s.Object.Object))
	})
	return allowForLeftovers(s, v), true
}

// judge words its verdict with the rule's message, or else with what describe makes of the expression that decided.
func (r *celRule) judge(s verdict.Subject, describe func(state verdict.State, decider *predicate.Expression) string) verdict.Verdict {
	rule, err := r.compiled()
	if err != nil {
		return verdict.Failedf("%v", err)
	}
	obj := s.Object.Object
	old, isOld := customBehind(s, s.Status())
	if isOld {
		// A paused controller may never catch up, so a pause in the spec counts. One in an old status does not.
		obj = maps.Clone(obj)
		delete(obj, "status")
	}
	state, decider, err := rule.decide(obj)
	switch {
	case isOld && state != verdict.Held:
		return old
	case object.RefOf(s.Object).IsSecret():
		return verdict.Newf(state, predicate.SecretNotShown)
	case err != nil:
		return verdict.Progressingf("%s", view.Clip(err.Error()))
	}
	message := rule.ownMessage(obj)
	if message == "" {
		message = describe(state, decider)
	}
	return verdict.Newf(state, "%s", view.Clip(message))
}

// decide takes the expressions in Flux's order, after held. One that cannot be evaluated ends the search, so that it lets nothing pass.
func (r compiledRule) decide(obj view.Map) (verdict.State, *predicate.Expression, error) {
	steps := []struct {
		key   string
		test  *predicate.Expression
		state verdict.State
	}{{"held", r.held, verdict.Held}, {"inProgress", r.inProgress, verdict.Progressing}, {"failed", r.failed, verdict.Failed}, {"current", r.current, verdict.Ready}}
	for _, step := range steps {
		holds, err := step.test.Holds(obj)
		if err != nil {
			return verdict.Progressing, nil, fmt.Errorf("the rule's %s cannot be evaluated: %w", step.key, err)
		}
		if holds {
			return step.state, step.test, nil
		}
	}
	return verdict.Progressing, r.current, nil
}

// ownMessage is empty if the rule has no message, or the fields for it are not there yet.
func (r compiledRule) ownMessage(obj view.Map) string {
	if r.message == nil {
		return ""
	}
	result, _ := r.message.Evaluate(obj)
	message, _ := result.(string)
	return message
}
