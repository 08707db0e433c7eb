package find

import (
	"context"
	"errors"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"kpatch.io/kpatch/internal/apply/marks"
	"kpatch.io/kpatch/internal/fleet/patchset"
	"kpatch.io/kpatch/internal/kube/cluster"
	"kpatch.io/kpatch/internal/kube/object"
	"kpatch.io/kpatch/internal/patch/manifest"
	"kpatch.io/kpatch/internal/problem"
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
	// Unfinished, if set, gives Patched and Scan a test for further objects of a namespace: those on which a revert has left work undone.
	Unfinished func(ctx context.Context, namespace string, wanted []object.Identity) func(*unstructured.Unstructured) bool
	// Wants, if set, makes Patched and Scan look for the objects whose metadata it accepts, and not for patched ones.
	Wants func(*unstructured.Unstructured) bool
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
	s, matches := &search{Finder: f}, make([]Match, len(queries))
	f.Client.Each(len(queries), func(i int) {
		matches[i] = f.resolve(ctx, queries[i])
		if matches[i].Err == nil && queries[i].Lists() {
			matches[i] = list(s, ctx, matches[i])
		}
	})
	reads := readsFor(matches)
	f.Client.ReadAll(ctx, reads)
	return f.withNamedObjects(matches, reads)
}

func (m Match) isNamed() bool { return m.Err == nil && !m.Query.Lists() }

// readsFor returns one read for each object that the matches name, however many of them do.
func readsFor(matches []Match) []*cluster.Read {
	var reads []*cluster.Read
	seen := map[object.Ref]bool{}
	for _, m := range matches {
		if m.isNamed() && !seen[m.Ref] {
			seen[m.Ref] = true
			reads = append(reads, &cluster.Read{Resource: m.Resource, Namespace: m.Ref.Namespace, Name: m.Ref.Name})
		}
	}
	return reads
}

// withNamedObjects gives each match that names an object the outcome of its read.
func (f Finder) withNamedObjects(matches []Match, reads []*cluster.Read) []Match {
	byRef := map[object.Ref]*cluster.Read{}
	for _, read := range reads {
		byRef[read.Resource.Ref(read.Namespace, read.Name)] = read
	}
	for i, m := range matches {
		switch read := byRef[m.Ref]; {
		case !m.isNamed():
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
	return marks.IsCompanion(obj) || patchset.IsInventory(obj)
}

func (f Finder) list(ctx context.Context, r cluster.Resource, namespace string, options metav1.ListOptions) ([]*unstructured.Unstructured, error) {
	list, err := f.Client.List(ctx, r, namespace, options)
	return targetsAmong(list, err, r, options)
}

// targetsAmong returns what a list request has found that may be a target, or else who is at fault.
func targetsAmong(list cluster.List, err error, r cluster.Resource, options metav1.ListOptions) ([]*unstructured.Unstructured, error) {
	switch {
	case apierrors.IsBadRequest(err) && options.FieldSelector != "":
		return nil, problem.New(problem.Invalid, "%w for %s: %w; every kind has metadata.name and metadata.namespace", errBadFieldSelector, r.Name(), err)
	case err != nil:
		return nil, err
	}
	return slices.DeleteFunc(list.Items, isOwn), nil
}
