// Package readiness says how far an object has come, by the rule for its kind and the user's conditions.
// Nothing in it or beneath it uses the network or the clock.
package readiness

import (
	"kpatch.io/kpatch/internal/kinds/view"
	"kpatch.io/kpatch/internal/wait/readiness/builtin"
	"kpatch.io/kpatch/internal/wait/readiness/custom"
	"kpatch.io/kpatch/internal/wait/readiness/verdict"
)

// Judge says how far an object has come, by the first rule that knows its kind. rules may be nil.
func Judge(s verdict.Subject, rules *custom.Rules) verdict.Verdict {
	return Goal{Rules: rules}.Judge(s)
}

func judgeByKind(s verdict.Subject, rules *custom.Rules) verdict.Verdict {
	if s.IsDeleting() {
		return builtin.JudgeGone(s, view.Join("; ", "is being deleted", s.Finalizers()))
	}
	return builtin.UnlessTemplateIsUntried(s, builtin.WithPods(s, firstRule(s, rules)))
}

func firstRule(s verdict.Subject, rules *custom.Rules) verdict.Verdict {
	if v, ok := rules.Judge(s); ok {
		return v
	}
	if s.IsBuiltin() {
		return builtin.Judge(s)
	}
	return custom.Judge(s)
}

// EarlierTrouble says what was already wrong with an object before this run's write, if anything was.
func EarlierTrouble(s verdict.Subject, rules *custom.Rules) (string, bool) {
	// What came before a rollback is the patch's own doing, and an object with no status has shown nothing.
	if s.Before == nil || s.Undone != nil || s.Before.GetUID() != s.Object.GetUID() || !s.IsBuiltin() && len(view.Of(s.Before).Child("status")) == 0 {
		return "", false
	}
	v := Judge(verdict.Subject{Object: s.Before, Applying: s.Applying, Local: true, HasStatus: s.HasStatus}, rules)
	unready := v.State == verdict.Progressing && !v.Stale && !builtin.RunsOnce(s)
	return v.Message, v.State == verdict.Failed || unready
}
