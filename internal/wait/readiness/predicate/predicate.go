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

// objectTest says whether something holds of an object, and what it saw.
type objectTest func(*unstructured.Unstructured) (holds bool, seen string)

// Parse reads condition=T[=V], jsonpath={..}[=v], cel=EXPR, endpoints, create or delete.
func Parse(text string) (Predicate, error) {
	p := Predicate{text: strings.TrimSpace(text)}
	if p.IsAboutExistence() {
		return p, nil
	}
	if p.IsEndpoints() {
		// The object does not show them, so the wait checks them beside the conditions.
		p.test = func(*unstructured.Unstructured) (bool, string) { return true, "" }
		return p, nil
	}
	var err error
	if p.test, p.guard, err = parseObjectTest(p.text); err != nil {
		return Predicate{}, problem.New(problem.Invalid, "bad condition %q: %w", view.Clip(text), err)
	}
	return p, nil
}

func parseObjectTest(text string) (test, guard objectTest, err error) {
	switch form, rest, _ := strings.Cut(text, "="); strings.ToLower(form) {
	case "condition":
		test, err = parseConditionTest(rest)
	case "jsonpath":
		test, guard, err = parseJSONPathTest(rest)
	case "cel":
		test, err = parseCELTest(rest)
	default:
		err = errors.New("write condition=TYPE[=VALUE], jsonpath={.path}[=VALUE], cel=EXPRESSION, endpoints, create or delete" +
			problem.DidYouMean(form, []string{"condition", "jsonpath", "cel", "endpoints", "create", "delete"}))
	}
	return test, guard, err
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

// Holds tests an object, which is nil if it does not exist. seen gives the values that decided, but none of a Secret's.
func (p Predicate) Holds(obj *unstructured.Unstructured) (holds bool, seen string) {
	switch {
	case obj == nil:
		return p.IsDelete(), "the object does not exist"
	case p.test == nil:
		return p.IsCreate(), "the object exists"
	}
	holds, seen = p.test(obj)
	if object.RefOf(obj).IsSecret() {
		return holds, SecretNotShown
	}
	return holds, view.Clip(seen)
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
	return func(obj *unstructured.Unstructured) (bool, string) {
		return conditionIs(verdict.Subject{Object: obj}, name, want)
	}, nil
}

// conditionIs follows kubectl: case is ignored, and a condition's own observedGeneration wins over the status's.
func conditionIs(s verdict.Subject, name, want string) (bool, string) {
	for _, c := range s.Status().Conditions() {
		if !strings.EqualFold(c.Type, name) {
			continue
		}
		dated := s.Status()
		if c.Fields.Has("observedGeneration") {
			dated = c.Fields
		}
		if _, old := s.Behind(dated); old {
			return false, c.Type + "=" + c.Status + " is from an earlier generation"
		}
		return strings.EqualFold(c.Status, want), c.String()
	}
	return false, view.Join("; there are ", "no condition "+name, view.ListConditions(s.Status().Conditions()))
}
