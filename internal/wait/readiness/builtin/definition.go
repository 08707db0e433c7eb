package builtin

import (
	"reflect"

	"kpatch.io/kpatch/internal/kinds/view"
	"kpatch.io/kpatch/internal/wait/readiness/verdict"
)

// judgeDefinition is the rule for CustomResourceDefinitions.
func judgeDefinition(s verdict.Subject) verdict.Verdict {
	status := s.Status()
	names := status.Condition("NamesAccepted")
	for _, part := range []view.Map{status, names.Fields} {
		if v, isStale := s.Behind(part); isStale {
			return v
		}
	}
	switch {
	case names.IsFalse() && s.Changed("spec", "names") && s.Inherited(names):
		return blockedBy(verdict.Progressingf("waiting for the new names to be accepted"), names)
	case names.IsFalse():
		return verdict.Failedf("the names are not accepted: %s", names.Cause())
	case !names.IsTrue() || !reflect.DeepEqual(s.Spec().Value("names"), status.Value("acceptedNames")):
		return verdict.Progressingf("waiting for the names to be accepted")
	case !status.Condition("Established").IsTrue():
		return verdict.Progressingf("waiting to be established")
	}
	if c := status.Condition("NonStructuralSchema"); c.IsTrue() {
		return verdict.Readyf("established").WithNote("the schema is not structural: %s", c.Message)
	}
	return verdict.Readyf("established")
}
