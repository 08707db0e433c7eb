package find

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"kpatch.io/kpatch/internal/apply"
	"kpatch.io/kpatch/internal/fleet/patchset"
	"kpatch.io/kpatch/internal/kube/cluster"
	"kpatch.io/kpatch/internal/kube/object"
	"kpatch.io/kpatch/internal/patch/manifest"
	"kpatch.io/kpatch/internal/problem"
)

var (
	// ErrMissing marks an object that is named, and is not there.
	ErrMissing = errors.New("not found")
	// ErrNoMatch marks a selector that no object matches.
	ErrNoMatch = errors.New("nothing matches")
)

// Finder reads the objects of queries in one cluster.
type Finder struct {
	Client *cluster.Client
	// Context names the cluster in errors. It is empty inside a cluster.
	Context string
	// Namespace is that of the queries which name none.
	Namespace string
	// CanWait is set for a command that has --wait-for-target, so that errors may offer it.
	CanWait bool
	// FinishesReverts makes Patched also take a ConfigMap or Secret whose patch is gone, if a workload still has its restart.
	FinishesReverts bool
	// Reverts makes Patched and Scan fall back on the objects whose patch has nearly the wanted name.
	Reverts bool
}

// Match is what one cluster has for one query.
type Match struct {
	Query    *Query
	Resource cluster.Resource
	// Ref is the query's own, completed with the kind and the namespace as far as they were found.
	Ref     object.Ref
	Objects []*unstructured.Unstructured
	// Deselected are objects that have some patch on them, but do not match the selector. Only Patched looks for them.
	Deselected []*unstructured.Unstructured
	Err        error
}

// Objects reads the objects that the queries name or select. It returns one match for each query, in order.
func (f Finder) Objects(ctx context.Context, queries []*Query) []Match {
	return excuseEmptyTypes(f.lookUp(ctx, queries, (*search).listSelected))
}

// lookUp reads named objects together, which takes few requests, and leaves the other queries to list.
func (f Finder) lookUp(ctx context.Context, queries []*Query, list func(*search, context.Context, Match) Match) []Match {
	s, matches := f.newSearch(), make([]Match, len(queries))
	f.Client.Each(len(queries), func(i int) {
		matches[i] = f.resolve(ctx, queries[i])
		if matches[i].Err == nil && queries[i].Lists() {
			matches[i] = list(s, ctx, matches[i])
		}
	})
	var reads []*cluster.Read
	byRef := map[object.Ref]*cluster.Read{}
	for _, m := range matches {
		if m.Err == nil && !m.Query.Lists() && byRef[m.Ref] == nil {
			byRef[m.Ref] = &cluster.Read{Resource: m.Resource, Namespace: m.Ref.Namespace, Name: m.Ref.Name}
			reads = append(reads, byRef[m.Ref])
		}
	}
	f.Client.ReadAll(ctx, reads)
	for i, m := range matches {
		switch read := byRef[m.Ref]; {
		case m.Err != nil || m.Query.Lists():
		case apierrors.IsNotFound(read.Err):
			matches[i].Err = f.missing(m)
		case read.Err != nil:
			matches[i].Err = read.Err
		default:
			matches[i].Objects = []*unstructured.Unstructured{read.Object}
		}
	}
	return matches
}

func (s *search) listSelected(ctx context.Context, m Match) Match {
	options := m.Query.ListOptions()
	options.Limit = manifest.MaxTargets + 1
	m.Objects, m.Err = s.listIn(ctx, m, m.Query.NamespaceSelector, func(namespace string) ([]*unstructured.Unstructured, error) {
		return s.list(ctx, m.Resource, namespace, options)
	})
	if m.Err == nil && len(m.Objects) == 0 {
		m.Err = s.noMatch(m)
	}
	return m
}

// errBadFieldSelector marks a field that the server cannot select a kind by.
var errBadFieldSelector = errors.New("bad --field-selector")

// isOwn reports whether kpatch keeps its own data in an object, which a selector must then never make a target.
func isOwn(obj *unstructured.Unstructured) bool {
	return apply.IsCompanion(obj) || patchset.IsInventory(obj)
}

func (f Finder) list(ctx context.Context, r cluster.Resource, namespace string, options metav1.ListOptions) ([]*unstructured.Unstructured, error) {
	list, err := f.Client.List(ctx, r, namespace, options)
	switch {
	case apierrors.IsBadRequest(err) && options.FieldSelector != "":
		return nil, problem.New(problem.Invalid, "%w for %s: %w; every kind has metadata.name and metadata.namespace", errBadFieldSelector, r.Name(), err)
	case err != nil:
		return nil, err
	}
	return slices.DeleteFunc(list.Items, isOwn), nil
}

// excuseEmptyTypes follows kubectl: of deploy,sts -l app=web, one type with a match is enough.
func excuseEmptyTypes(matches []Match) []Match {
	matched := map[*manifest.Patch]bool{}
	for _, m := range matches {
		matched[m.Query.Patch] = matched[m.Query.Patch] || len(m.Objects) > 0
	}
	for i, m := range matches {
		if matched[m.Query.Patch] && m.Ref.Name == "" && errors.Is(m.Err, ErrNoMatch) {
			matches[i].Err = nil
		}
	}
	return matches
}

// IsSkipped reports whether the query found nothing, and is allowed to.
func (m Match) IsSkipped() bool { return m.Query.Optional && m.IsAbsent() }

// Absence says what an absent match lacks.
func (m Match) Absence() string {
	switch {
	case errors.Is(m.Err, cluster.ErrNotServed):
		return "the cluster does not serve its kind"
	case errors.Is(m.Err, ErrNoMatch):
		return "nothing matches " + m.Query.criteria()
	}
	return "not found"
}

func (f Finder) missing(m Match) error {
	return problem.At(m.Query.Patch.LocateHeader("name"), problem.NotFound,
		"%w%s; check the name%s", ErrMissing, f.where(m.Ref), f.offerFlags("if it is yet to be created"))
}

func (f Finder) noMatch(m Match) error {
	return problem.At(m.Query.Patch.At, problem.NotFound,
		"%w %s%s; check it with kubectl get%s", ErrNoMatch, m.Query.criteria(), f.where(m.Ref), f.offerFlags("if it is yet to come"))
}

// offerFlags ends an error with the flags that the command has for something absent.
func (f Finder) offerFlags(whenToWait string) string {
	if f.CanWait {
		return ", or pass --wait-for-target " + whenToWait + ", or --ignore-not-found to skip it"
	}
	return ", or pass --ignore-not-found to skip it"
}

// criteria reads "the selector app=web and the namespace selector team=a".
func (q *Query) criteria() string {
	var parts []string
	for _, part := range [][2]string{
		{"the name", q.Ref.Name}, {"the selector", q.Selector},
		{"the field selector", q.selection.FieldSelector},
	} {
		if part[1] != "" {
			parts = append(parts, part[0]+" "+part[1])
		}
	}
	objects := cmp.Or(strings.Join(parts, " and "), "--all")
	if q.NamespaceSelector == "" {
		return objects
	}
	return objects + " and the namespace selector " + q.NamespaceSelector
}

// where reads ` in namespace "shop" of context "prod"`.
func (f Finder) where(ref object.Ref) string {
	switch {
	case ref.Namespace != "" && f.Context != "":
		return fmt.Sprintf(" in namespace %q of context %q", ref.Namespace, f.Context)
	case ref.Namespace != "":
		return fmt.Sprintf(" in namespace %q", ref.Namespace)
	case f.Context != "":
		return fmt.Sprintf(" in context %q", f.Context)
	}
	return ""
}
