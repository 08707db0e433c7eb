package run

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"kpatch.io/kpatch/internal/cluster"
	"kpatch.io/kpatch/internal/manifest"
	"kpatch.io/kpatch/internal/object"
	"kpatch.io/kpatch/internal/problem"
)

// query asks for the objects of one patch: one by name, or those that match a selector.
type query struct {
	// patch is never nil. Where the command has none, it is empty.
	patch *manifest.Patch
	// typeName is set when the command line names the kind.
	typeName string
	// ref holds as much as is known. Without a name, every object that matches selector is meant.
	ref      object.Ref
	selector string

	resource cluster.Resource
	// carriers have some patch on them, but do not match the selector.
	objects, carriers []*unstructured.Unstructured
	err               error
}

func (q *query) invalid(format string, args ...any) error {
	return problem.At(q.patch.At, problem.Invalid, format, args...)
}

// hasPatch reports whether the query comes from a file or -p.
func (q *query) hasPatch() bool { return q.patch.At.File != "" }

// queriesFor pairs each patch with each target of the command line. It needs no cluster.
func (s *state) queriesFor(patches []*manifest.Patch) ([]*query, error) {
	arguments, err := parseArguments(s.Targets)
	if err != nil {
		return nil, err
	}
	if len(arguments) == 0 {
		arguments = []argument{{}}
	}
	if len(patches)*len(arguments) > manifest.MaxTargets {
		return nil, errTooManyTargets()
	}
	var queries []*query
	var errs []error
	for _, patch := range patches {
		for _, argument := range arguments {
			q := &query{patch: patch, typeName: argument.typeName, ref: patch.Ref, selector: bothSelectors(patch.Selector, s.Selector)}
			q.ref.Name, q.ref.Namespace = cmp.Or(argument.name, q.ref.Name), cmp.Or(q.ref.Namespace, s.Env.Namespace)
			queries, errs = append(queries, q), append(errs, s.checkQuery(q, argument))
		}
	}
	return queries, errors.Join(append(errs, s.checkSelection(queries))...)
}

func bothSelectors(a, b string) string { return strings.Trim(a+","+b, ",") }

func errTooManyTargets() error {
	return problem.New(problem.Invalid, "more than %d targets; narrow the selector, or split the run", manifest.MaxTargets)
}

func (s *state) checkQuery(q *query, given argument) error {
	switch written := q.patch.Ref.Name; {
	case written != "" && written != q.ref.Name:
		return q.invalid("the patch is for %q, but the target is %q; leave metadata.name out of the patch, or the target out of the command", written, given.name)
	case given.name != "" && q.patch.Selector != "":
		return q.invalid("the patch has a selector, but the target %q has a name; leave one of them out", given.name)
	case q.ref.Name != "" || q.selector != "" || s.All || s.takesCarriers && !q.hasPatch():
		return nil
	case given.typeName != "":
		return problem.New(problem.Invalid, "which %s? Add a name, -l SELECTOR or --all", given.typeName)
	}
	return q.invalid("no object is named; add metadata.name or the annotation kpatch.io/selector, or pass -l or --all")
}

func (s *state) checkSelection(queries []*query) error {
	allNamed := !slices.ContainsFunc(queries, func(q *query) bool { return q.ref.Name == "" })
	switch {
	case s.All && s.Selector != "":
		return problem.New(problem.Invalid, "--all and -l contradict each other; leave one out")
	case allNamed && (s.All || s.Selector != ""):
		return problem.New(problem.Invalid, "-l and --all choose among the objects of a kind, but every target here has a name; leave the flag or the names out")
	case s.AllNamespaces && len(s.Targets) > 0 && allNamed:
		return problem.New(problem.Invalid, "-A cannot find an object by its name; pass -n, or use -l or --all")
	}
	return nil
}

// bind completes the query once its resource is known. namespace is the one to use where none is given.
func (s *state) bind(q *query, resource cluster.Resource, namespace string) error {
	written := q.patch.Ref
	if q.ref.Name == "" && s.AllNamespaces {
		q.ref.Namespace, namespace = written.Namespace, ""
	}
	q.resource, q.ref = resource, resource.Ref(cmp.Or(q.ref.Namespace, namespace), q.ref.Name)
	switch {
	case written.Kind != "" && written.Kind != resource.Kind, written.APIVersion != "" && written.GroupKind().Group != resource.Group:
		return q.invalid("the patch is for %s, but the target is %s %s; leave apiVersion and kind out of the patch, or name another target",
			strings.TrimSpace(written.APIVersion+" "+written.Kind), resource.APIVersion(), resource.Kind)
	case resource.Namespaced && written.Namespace != "" && s.Env.Namespace != "" && written.Namespace != s.Env.Namespace:
		return problem.At(q.patch.Locate("metadata.namespace", nil), problem.Invalid,
			"the patch is for namespace %q, but -n says %q; leave one of them out", written.Namespace, s.Env.Namespace)
	}
	return nil
}
