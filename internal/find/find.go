package find

import (
	"context"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"kpatch.io/kpatch/internal/apply"
	"kpatch.io/kpatch/internal/cluster"
	"kpatch.io/kpatch/internal/manifest"
	"kpatch.io/kpatch/internal/object"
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
	return excuseEmptyTypes(f.lookUp(ctx, queries, f.listSelected))
}

// lookUp reads named objects together, which takes few requests, and leaves each query with no name to list.
func (f Finder) lookUp(ctx context.Context, queries []*Query, list func(context.Context, Match) Match) []Match {
	matches := make([]Match, len(queries))
	f.Client.Each(len(queries), func(i int) {
		matches[i] = f.resolve(ctx, queries[i])
		if matches[i].Err == nil && matches[i].Ref.Name == "" {
			matches[i] = list(ctx, matches[i])
		}
	})
	var reads []*cluster.Read
	byRef := map[object.Ref]*cluster.Read{}
	for _, m := range matches {
		if m.Err == nil && m.Ref.Name != "" && byRef[m.Ref] == nil {
			byRef[m.Ref] = &cluster.Read{Resource: m.Resource, Namespace: m.Ref.Namespace, Name: m.Ref.Name}
			reads = append(reads, byRef[m.Ref])
		}
	}
	f.Client.ReadAll(ctx, reads)
	for i, m := range matches {
		switch read := byRef[m.Ref]; {
		case m.Err != nil || read == nil:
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

func (f Finder) listSelected(ctx context.Context, m Match) Match {
	list, err := f.Client.List(ctx, m.Resource, m.Ref.Namespace, metav1.ListOptions{LabelSelector: m.Query.Selector, Limit: manifest.MaxTargets + 1})
	if err != nil {
		m.Err = err
		return m
	}
	m.Objects = slices.DeleteFunc(list.Items, apply.IsCompanion)
	if len(m.Objects) == 0 {
		m.Err = f.noMatch(m)
	}
	return m
}

// excuseEmptyTypes follows kubectl: of deploy,sts -l app=web, one type with a match is enough.
func excuseEmptyTypes(matches []Match) []Match {
	matched := map[*manifest.Patch]bool{}
	for _, m := range matches {
		matched[m.Query.Patch] = matched[m.Query.Patch] || len(m.Objects) > 0
	}
	for i, m := range matches {
		if matched[m.Query.Patch] && errors.Is(m.Err, ErrNoMatch) {
			matches[i].Err = nil
		}
	}
	return matches
}

func (f Finder) missing(m Match) error {
	return problem.At(m.Query.Patch.Locate("metadata.name", nil), problem.NotFound,
		"%w%s; check the name, or pass --wait-for-target if it is yet to be created", ErrMissing, f.where(m.Ref))
}

func (f Finder) noMatch(m Match) error {
	what := "--all"
	if m.Query.Selector != "" {
		what = "the selector " + m.Query.Selector
	}
	return problem.At(m.Query.Patch.At, problem.NotFound, "%w %s%s; check it with kubectl get, or pass --wait-for-target", ErrNoMatch, what, f.where(m.Ref))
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
