// Package find works out which objects a command is about. Queries pairs the patches with the command line and needs
// no cluster; a Finder then reads the objects of those queries in one cluster. It never writes or prints.
package find

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"kpatch.io/kpatch/internal/manifest"
	"kpatch.io/kpatch/internal/object"
	"kpatch.io/kpatch/internal/problem"
)

// Selection is what the command line says about the targets.
type Selection struct {
	// Targets are the arguments: deploy/web, or deployment web api.
	Targets []string
	// Namespace is the value of -n, or empty.
	Namespace          string
	Selector           string
	All, AllNamespaces bool
	// BareTypes lets a type stand for its objects with no name, selector or --all, as in "kpatch status deploy".
	BareTypes bool
}

// Query asks for the objects of one patch: one by name, or those that match a selector. It is the same for every cluster.
type Query struct {
	// Patch is never nil. Where the command has none, it is empty.
	Patch *manifest.Patch
	// TypeName is set when the command line names the kind.
	TypeName string
	// Ref holds as much as the input says. Without a name, every object that matches Selector is meant.
	Ref      object.Ref
	Selector string

	selection *Selection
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
	return queries, errors.Join(append(errs, selection.check(queries))...)
}

// CheckCount refuses more targets than a run can hold.
func CheckCount(targets int) error {
	if targets > manifest.MaxTargets {
		return problem.New(problem.Invalid, "more than %d targets; narrow the selector, or split the run", manifest.MaxTargets)
	}
	return nil
}

func newQuery(patch *manifest.Patch, given argument, selection *Selection) *Query {
	q := &Query{
		Patch: patch, TypeName: given.typeName, Ref: patch.Ref,
		Selector: bothSelectors(patch.Selector, selection.Selector), selection: selection,
	}
	q.Ref.Name, q.Ref.Namespace = cmp.Or(given.name, q.Ref.Name), cmp.Or(q.Ref.Namespace, selection.Namespace)
	return q
}

func bothSelectors(a, b string) string { return strings.Trim(a+","+b, ",") }

// hasPatch reports whether the query comes from a file or -p.
func (q *Query) hasPatch() bool { return q.Patch.At.File != "" }

func (q *Query) invalid(format string, args ...any) error {
	return problem.At(q.Patch.At, problem.Invalid, format, args...)
}

func (q *Query) check(given argument) error {
	switch written := q.Patch.Ref.Name; {
	case written != "" && written != q.Ref.Name:
		return q.invalid("the patch is for %q, but the target is %q; leave metadata.name out of the patch, or the target out of the command", written, given.name)
	case given.name != "" && q.Patch.Selector != "":
		return q.invalid("the patch has a selector, but the target %q has a name; leave one of them out", given.name)
	case q.Ref.Name != "" || q.Selector != "" || q.selection.All || q.selection.BareTypes:
		return nil
	case given.typeName != "":
		return problem.New(problem.Invalid, "which %s? Add a name, -l SELECTOR or --all", given.typeName)
	}
	return q.invalid("no object is named; add metadata.name or the annotation kpatch.io/selector, or pass -l or --all")
}

func (s Selection) check(queries []*Query) error {
	allNamed := !slices.ContainsFunc(queries, func(q *Query) bool { return q.Ref.Name == "" })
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
