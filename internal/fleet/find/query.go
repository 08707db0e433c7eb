// Package find works out which objects a command is about. Queries pairs the patches with the command line and needs
// no cluster; a Finder then reads the objects of those queries in one cluster. It never writes or prints.
package find

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"

	"kpatch.io/kpatch/internal/kube/object"
	"kpatch.io/kpatch/internal/patch/manifest"
	"kpatch.io/kpatch/internal/problem"
)

// Selection is what the command line says about the targets.
type Selection struct {
	// Targets are the arguments: deploy/web, or deployment web api.
	Targets []string
	// Namespace is the value of -n, or empty.
	Namespace               string
	Selector, FieldSelector string
	// NamespaceSelector is nil without the flag. An empty one means every namespace.
	NamespaceSelector  *string
	All, AllNamespaces bool
	// IgnoreNotFound is nil without the flag, which leaves it to each patch.
	IgnoreNotFound *bool
	// BareTypes lets a type stand for its objects with no name, selector or --all, as in "kpatch status deploy".
	BareTypes bool
}

// Query asks for the objects of one patch: one by name, or those that match a selector.
type Query struct {
	// Patch is never nil. Where the command has none, it is empty.
	Patch *manifest.Patch
	// TypeName is set when the command line names the kind.
	TypeName string
	// Ref holds as much as the input says. Without a name, every object that the selectors match is meant.
	Ref object.Ref
	// Selector and NamespaceSelector join the patch's own with the flag's. An object has to match both.
	Selector, NamespaceSelector string
	// Optional is set when it is no error that nothing is found.
	Optional bool

	selection *Selection
	// spansNamespaces is set when the query is not confined to the default namespace.
	spansNamespaces bool
}

// Queries pairs each patch with each target of the command line. With an error it still returns what it could pair.
func Queries(patches []*manifest.Patch, selection Selection) ([]*Query, error) {
	arguments, err := parseArguments(selection.Targets)
	if err != nil {
		return nil, err
	}
	if len(arguments) == 0 {
		arguments = []argument{{}}
	}
	if err := CheckCount(len(patches) * len(arguments)); err != nil {
		return nil, err
	}
	var queries []*Query
	var errs []error
	for _, patch := range patches {
		for _, argument := range arguments {
			q := newQuery(patch, argument, &selection)
			queries, errs = append(queries, q), append(errs, q.check(argument))
		}
	}
	return queries, errors.Join(append(errs, selection.checkAgainst(queries))...)
}

// Check refuses flags that contradict each other, whatever the input.
func (s Selection) Check() error {
	if s.Namespace != "" && s.NamespaceSelector != nil && !s.AllNamespaces {
		return problem.New(problem.Invalid, "-n and --namespace-selector contradict each other; leave one out")
	}
	return nil
}

// CheckCount refuses more targets than a run can hold.
func CheckCount(targets int) error {
	if targets > manifest.MaxTargets {
		return problem.New(problem.Invalid, "more than %d targets; narrow the selector, or split the run", manifest.MaxTargets)
	}
	return nil
}

func newQuery(patch *manifest.Patch, given argument, selection *Selection) *Query {
	patch = withoutPlaceholders(patch, given, selection)
	q := &Query{
		Patch: patch, TypeName: given.typeName, Ref: patch.Ref,
		Selector: bothSelectors(patch.Selector, selection.Selector), selection: selection,
	}
	q.Ref.Name, q.Ref.Namespace = cmp.Or(given.name, q.Ref.Name), cmp.Or(q.Ref.Namespace, selection.Namespace)
	q.Optional = *cmp.Or(selection.IgnoreNotFound, patch.Optional, new(false))
	for _, selector := range []*string{patch.NamespaceSelector, selection.NamespaceSelector} {
		if selector != nil {
			q.NamespaceSelector, q.spansNamespaces = bothSelectors(q.NamespaceSelector, *selector), true
		}
	}
	// A file that names its object stays in one namespace, so that -A can serve the selectors of the files beside it.
	if selection.AllNamespaces && (q.Ref.Name == "" || given.name != "") {
		q.spansNamespaces = true
	}
	if q.spansNamespaces && selection.AllNamespaces {
		q.Ref.Namespace = patch.Ref.Namespace
	}
	return q
}

// Lists reports whether the query's objects are found by a list, and so may be any number.
func (q *Query) Lists() bool { return q.Ref.Name == "" || q.spansNamespaces }

// CouldSpanNamespaces reports whether the query stays in the run's namespace only for lack of -A.
func (q *Query) CouldSpanNamespaces() bool {
	return !q.spansNamespaces && q.Patch.Ref.Namespace == "" && q.Patch.Ref.Name == ""
}

// ListOptions returns the label and field selectors of a query that lists.
func (q *Query) ListOptions() metav1.ListOptions {
	options := metav1.ListOptions{LabelSelector: q.Selector, FieldSelector: q.selection.FieldSelector}
	if q.Ref.Name != "" {
		options.FieldSelector = bothSelectors(options.FieldSelector, fields.OneTermEqualSelector("metadata.name", q.Ref.Name).String())
	}
	return options
}

func bothSelectors(a, b string) string { return strings.Trim(a+","+b, ",") }

// hasPatch reports whether the query comes from a file or -p.
func (q *Query) hasPatch() bool { return q.Patch.At.File != "" }

func (q *Query) invalid(format string, args ...any) error {
	return problem.At(q.Patch.At, problem.Invalid, format, args...)
}

func (q *Query) check(given argument) error {
	switch written := q.Patch.Ref.Name; {
	case q.Patch.IsElsewhere:
		return nil
	case written != "" && written != q.Ref.Name:
		return q.invalid("the patch is for %q, but the target is %q; leave metadata.name out of the patch, or the target out of the command", written, given.name)
	case given.name != "" && q.Patch.Selector != "":
		return q.invalid("the patch has a selector, but the target %q has a name; leave one of them out", given.name)
	case q.Ref.Name != "" || q.Selector != "" || q.selection.FieldSelector != "" || q.selection.All || q.selection.BareTypes:
		return nil
	case given.typeName != "":
		return problem.New(problem.Invalid, "which %s? Add a name, -l SELECTOR or --all", given.typeName)
	}
	return q.invalid("no object is named; add metadata.name or the annotation kpatch.io/selector, or pass -l or --all")
}

func (s Selection) checkAgainst(queries []*Query) error {
	allNamed := !slices.ContainsFunc(queries, func(q *Query) bool { return q.Ref.Name == "" })
	anyLists := slices.ContainsFunc(queries, (*Query).Lists)
	switch {
	case s.All && s.Selector != "":
		return problem.New(problem.Invalid, "--all and -l contradict each other; leave one out")
	case allNamed && s.All, !anyLists && s.Selector != "":
		return problem.New(problem.Invalid, "-l and --all choose among the objects of a kind, but every target here has a name; leave the flag or the names out")
	case !anyLists && s.FieldSelector != "":
		return problem.New(problem.Invalid, "--field-selector chooses among the objects of a kind, but every target here has a name; leave the flag or the names out")
	}
	return nil
}
