package kinds

import "reflect"

// judgeDefinition is the rule for CustomResourceDefinitions.
func judgeDefinition(s Subject) Verdict {
	status := s.status()
	names := status.condition("NamesAccepted")
	for _, part := range []fields{status, names.fields} {
		if v, isStale := s.behind(part); isStale {
			return v
		}
	}
	switch {
	case names.isFalse() && s.changed("spec", "names") && s.inherited(names):
		return progressing("waiting for the new names to be accepted").blockedBy(names)
	case names.isFalse():
		return failed("the names are not accepted: %s", names.cause())
	case !names.isTrue() || !reflect.DeepEqual(s.spec().value("names"), status.value("acceptedNames")):
		return progressing("waiting for the names to be accepted")
	case !status.condition("Established").isTrue():
		return progressing("waiting to be established")
	}
	if c := status.condition("NonStructuralSchema"); c.isTrue() {
		return ready("established").withNote("the schema is not structural: %s", c.Message)
	}
	return ready("established")
}
