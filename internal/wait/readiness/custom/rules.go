package custom

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"kpatch.io/kpatch/internal/kinds/view"
	"kpatch.io/kpatch/internal/kube/object"
	"kpatch.io/kpatch/internal/problem"
	"kpatch.io/kpatch/internal/wait/readiness/predicate"
	"kpatch.io/kpatch/internal/wait/readiness/verdict"
)

// Rules holds readiness rules written in CEL. A nil *Rules has none. It is safe for concurrent use.
type Rules struct {
	byKind map[schema.GroupKind]*celRule
}

// celRule is one entry of a rules file.
type celRule struct {
	// kind is in lower case, so that a rule for "database" is not passed over in silence.
	// It has no Kind if the rule is for a whole group, and its Group may start with "*.".
	kind schema.GroupKind
	at   problem.Position
	// fromUser is false for a shipped rule. The user's inProgress and failed must mean here what they do in Flux's healthCheckExprs:
	// one that needs a missing field lets nothing pass, and a status of an earlier generation fails nothing.
	fromUser bool
	// compile sets the expressions when it is first called. Those that the rule leaves out stay nil.
	compile func() error

	stale, held, inProgress, failed, unverified, current, failing, message *predicate.Expression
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
		for _, name := range []string{strings.ToLower(kind.Kind), ""} {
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
	return allowTimeToReact(s, rule.judge(s)), true
}

func (r *celRule) judge(s verdict.Subject) verdict.Verdict {
	if err := r.compile(); err != nil {
		return verdict.Failedf("%v", err)
	}
	old, isOld := r.behind(s)
	if !isOld {
		return withOldConditions(s, r.verdictOn(s, s))
	}
	// A paused controller may never catch up, so a pause in the spec counts. One in an old status does not.
	if v := r.verdictOn(withStatus(s, nil), s); v.State == verdict.Held {
		return v
	}
	// A condition that names this generation is enough to fail on. A pass may rest on other fields, which are old.
	if _, dated := behind(s, s.Status()); dated && namesGeneration(s) {
		if v := r.verdictOn(withCurrentConditions(s), s); v.State == verdict.Failed && !r.fromUser || v.Obstacle != "" {
			return v
		}
	}
	return withNewRemarks(s, old)
}

// behind gives the stale verdict if the generation, or the rule's own test, shows that the status is about an earlier spec.
func (r *celRule) behind(s verdict.Subject) (verdict.Verdict, bool) {
	if old, isOld := behind(s, s.Status()); isOld {
		return old, true
	}
	stale, err := r.stale.Holds(s.Object.Object)
	if err != nil && !object.RefOf(s.Object).IsSecret() {
		return verdict.Progressingf("the rule's stale cannot be evaluated: %s", view.Clip(err.Error())), true
	}
	return verdict.Progressingf("waiting for the controller to observe the change").AsStale(), stale || err != nil
}

// verdictOn decides by the part of a subject that is up to date. With no message in the rule, it describes the whole subject.
func (r *celRule) verdictOn(upToDate, whole verdict.Subject) verdict.Verdict {
	obj := upToDate.Object.Object
	state, decider, err := r.decide(obj)
	var missing error
	if errors.Is(err, predicate.ErrMissingField) {
		missing, err = err, nil
	}
	failing := false
	if err == nil && state == verdict.Progressing {
		if failing, err = r.failing.Holds(obj); err != nil {
			err = fmt.Errorf("the rule's failing cannot be evaluated: %w", err)
		} else if failing {
			decider = r.failing
		}
	}
	v := verdict.Verdict{State: state}
	switch {
	case object.RefOf(whole.Object).IsSecret():
		v.Message = predicate.SecretNotShown
	case err != nil:
		v.Message = view.Clip(err.Error())
	case missing != nil && !failing:
		v.Message = view.Clip(missing.Error() + "; if it may be absent, test it with has() first")
	case r.fromUser:
		seen := view.Join(": ", "by the rule at "+r.at.String(), decider.Seen(whole.Object.Object))
		v.Message = view.Clip(cmp.Or(r.ownMessage(obj), seen))
	default:
		// The user has no file to look a shipped rule up in, so the status has to explain the verdict.
		v.Message = view.Clip(cmp.Or(r.ownMessage(obj), describeCustom(whole, state)))
	}
	if failing {
		v.Obstacle = "the rule's failing holds"
	}
	return v
}

// decide takes the expressions in Flux's order, after held. One that cannot be evaluated ends the search, so that it lets nothing pass.
func (r *celRule) decide(obj view.Map) (verdict.State, *predicate.Expression, error) {
	steps := []struct {
		key   string
		test  *predicate.Expression
		state verdict.State
	}{
		{"held", r.held, verdict.Held}, {"inProgress", r.inProgress, verdict.Progressing}, {"failed", r.failed, verdict.Failed},
		{"unverified", r.unverified, verdict.Unverified}, {"current", r.current, verdict.Ready},
	}
	for _, step := range steps {
		holds, err := step.test.Test(obj)
		if errors.Is(err, predicate.ErrMissingField) {
			isGuard := step.state == verdict.Progressing || step.state == verdict.Failed
			if !r.fromUser || !isGuard {
				continue
			}
			// What keeps the object from being ready in any case is the better explanation.
			if current, _ := r.current.Holds(obj); !current {
				break
			}
		}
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
func (r *celRule) ownMessage(obj view.Map) string {
	if r.message == nil {
		return ""
	}
	result, _ := r.message.Evaluate(obj)
	message, _ := result.(string)
	return message
}
