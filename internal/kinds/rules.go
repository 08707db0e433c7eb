package kinds

import (
	"fmt"
	"maps"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"kpatch.io/kpatch/internal/object"
	"kpatch.io/kpatch/internal/problem"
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
	held, inProgress, failed, current, message *expression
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

// judgeByUser applies the user's rule for the subject's kind, if there is one.
func (r *Rules) judgeByUser(s Subject) (Verdict, bool) {
	rule := r.find(s.groupKind())
	if rule == nil {
		return Verdict{}, false
	}
	v := rule.judge(s, func(_ State, decider *expression) string {
		return joinText(": ", "by the rule at "+rule.at.String(), decider.seen(s.Object.Object))
	})
	return s.allowForLeftovers(v), true
}

// judge words its verdict with the rule's message, or else with what describe makes of the expression that decided.
func (r *celRule) judge(s Subject, describe func(state State, decider *expression) string) Verdict {
	rule, err := r.compiled()
	if err != nil {
		return failed("%v", err)
	}
	obj := s.Object.Object
	old, isOld := s.customBehind(s.status())
	if isOld {
		// A paused controller may never catch up, so a pause in the spec counts. One in an old status does not.
		obj = maps.Clone(obj)
		delete(obj, "status")
	}
	state, decider, err := rule.decide(obj)
	switch {
	case isOld && state != Held:
		return old
	case object.RefOf(s.Object).IsSecret():
		return verdict(state, secretNotShown)
	case err != nil:
		return progressing("%s", clipSeen(err.Error()))
	}
	message := rule.ownMessage(obj)
	if message == "" {
		message = describe(state, decider)
	}
	return verdict(state, "%s", clipSeen(message))
}

// decide takes the expressions in Flux's order, after held. One that cannot be evaluated ends the search, so that it lets nothing pass.
func (r compiledRule) decide(obj fields) (State, *expression, error) {
	steps := []struct {
		key   string
		test  *expression
		state State
	}{{"held", r.held, Held}, {"inProgress", r.inProgress, Progressing}, {"failed", r.failed, Failed}, {"current", r.current, Ready}}
	for _, step := range steps {
		holds, err := step.test.holds(obj)
		if err != nil {
			return Progressing, nil, fmt.Errorf("the rule's %s cannot be evaluated: %w", step.key, err)
		}
		if holds {
			return step.state, step.test, nil
		}
	}
	return Progressing, r.current, nil
}

// ownMessage is empty if the rule has no message, or the fields for it are not there yet.
func (r compiledRule) ownMessage(obj fields) string {
	if r.message == nil {
		return ""
	}
	result, _ := r.message.evaluate(obj)
	message, _ := result.(string)
	return message
}
