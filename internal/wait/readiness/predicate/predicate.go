// Package predicate is the language of --for and --fail-on: conditions, JSONPath and CEL.
package predicate

import (
	"errors"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"kpatch.io/kpatch/internal/kinds/view"
	"kpatch.io/kpatch/internal/kube/object"
	"kpatch.io/kpatch/internal/problem"
	"kpatch.io/kpatch/internal/wait/readiness/verdict"
)

// Predicate is one value of --for or --fail-on. It is safe for concurrent use.
type Predicate struct {
	text string
	test objectTest
	// guard takes the place of test in a failure condition, if the two differ.
	guard objectTest
}

// An Outcome is what a predicate has found in an object.
type Outcome struct {
	Holds bool
	// Seen gives the values that decided, but none of a Secret's.
	Seen string
	// Unevaluable says that the test ended in an error, so that it proves nothing either way.
	Unevaluable bool
}

type objectTest func(*unstructured.Unstructured) Outcome

// Parse reads condition=T[=V], jsonpath={..}[=v], cel=EXPR, endpoints, create or delete.
func Parse(text string) (Predicate, error) {
	p := Predicate{text: strings.TrimSpace(text)}
	var err error
	word, rest, _ := strings.Cut(p.text, "=")
	switch form := strings.ToLower(word); {
	case p.IsAboutExistence():
	case p.IsEndpoints():
		// The object does not show them, so the wait checks them beside the conditions.
		p.test = func(*unstructured.Unstructured) Outcome { return Outcome{Holds: true} }
	case form == "condition":
		p.test, err = parseConditionTest(rest)
	case form == "jsonpath":
		p.test, p.guard, err = parseJSONPathTest(rest)
	case form == "cel":
		p.test, err = parseCELTest(rest)
	default:
		err = errors.New("write condition=TYPE[=VALUE], jsonpath={.path}[=VALUE], cel=EXPRESSION, endpoints, create or delete" +
			problem.DidYouMean(word, []string{"condition", "jsonpath", "cel", "endpoints", "create", "delete"}))
	}
	if err != nil {
		return Predicate{}, problem.New(problem.Invalid, "bad condition %q: %w", view.Clip(text), err)
	}
	return p, nil
}

// AsFailure returns the predicate as --fail-on means it: of the values that a path selects, one that matches is enough.
func (p Predicate) AsFailure() Predicate {
	if p.guard != nil {
		p.test = p.guard
	}
	return p
}

// String returns the predicate as it was written.
func (p Predicate) String() string { return p.text }

// IsCreate reports whether the predicate only asks that the object exists.
func (p Predicate) IsCreate() bool { return strings.EqualFold(p.text, "create") }

// IsDelete reports whether the predicate asks that the object is gone.
func (p Predicate) IsDelete() bool { return strings.EqualFold(p.text, "delete") }

// IsEndpoints reports whether the predicate asks that a Service has a ready endpoint.
func (p Predicate) IsEndpoints() bool { return strings.EqualFold(p.text, "endpoints") }

// IsAboutExistence reports whether the predicate is create or delete.
func (p Predicate) IsAboutExistence() bool { return p.IsCreate() || p.IsDelete() }

// ChecksGeneration reports whether the predicate itself refuses a status that is about an earlier generation.
func (p Predicate) ChecksGeneration() bool {
	return strings.HasPrefix(strings.ToLower(p.text), "condition=")
}

// Test tests an object, which is nil if it does not exist.
func (p Predicate) Test(obj *unstructured.Unstructured) Outcome {
	switch {
	case obj == nil:
		return Outcome{Holds: p.IsDelete(), Seen: "the object does not exist"}
	case p.test == nil:
		return Outcome{Holds: p.IsCreate(), Seen: "the object exists"}
	}
	outcome := p.test(obj)
	if outcome.Seen = view.Clip(outcome.Seen); object.RefOf(obj).IsSecret() {
		outcome.Seen = SecretNotShown
	}
	return outcome
}

// SecretNotShown takes the place of any message that could quote a Secret.
const SecretNotShown = "a Secret's values are not shown"

func parseConditionTest(text string) (objectTest, error) {
	name, want, hasValue := strings.Cut(text, "=")
	if !hasValue {
		want = "True"
	}
	if name == "" || want == "" || strings.ContainsAny(name, "!,") {
		return nil, errors.New("write condition=TYPE or condition=TYPE=VALUE, such as condition=Ready, and repeat the flag for several")
	}
	return func(obj *unstructured.Unstructured) Outcome {
		return conditionIs(verdict.Subject{Object: obj}, name, want)
	}, nil
}

// conditionIs follows kubectl: case is ignored, and a condition's own observedGeneration wins over the status's.
func conditionIs(s verdict.Subject, name, want string) Outcome {
	for _, c := range s.Status().Conditions() {
		if !strings.EqualFold(c.Type, name) {
			continue
		}
		dated := s.Status()
		if c.Fields.Has("observedGeneration") {
			dated = c.Fields
		}
		if _, old := s.Behind(dated); old {
			return Outcome{Seen: c.Type + "=" + c.Status + " is from an earlier generation"}
		}
		return Outcome{Holds: strings.EqualFold(c.Status, want), Seen: c.String()}
	}
	return Outcome{Seen: view.Join("; there are ", "no condition "+name, view.ListConditions(s.Status().Conditions()))}
}
