package find

import (
	"cmp"
	"context"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"kpatch.io/kpatch/internal/apply/marks"
	"kpatch.io/kpatch/internal/kube/cluster"
	"kpatch.io/kpatch/internal/kube/object"
)

// Patched is Objects for revert and status, which are about the objects that have a patch on them.
// A query with neither a patch nor a name takes the objects with one of the wanted patches, or with any if none is wanted.
func (f Finder) Patched(ctx context.Context, queries []*Query, wanted []object.Identity) []Match {
	matches := f.lookUp(ctx, queries, func(s *search, ctx context.Context, m Match) Match {
		m = s.listPatched(ctx, m, wanted)
		if m.Err == nil && m.Query.Optional && m.Query.hasPatch() && len(m.Objects)+len(m.Deselected) == 0 {
			m.Err = f.noMatch(m)
		}
		return m
	})
	for i, m := range matches {
		if err := checkNarrowed(m); f.Reverts && m.Err == nil && err != nil {
			matches[i] = Match{Query: m.Query, Resource: m.Resource, Ref: m.Ref, Err: err}
		}
	}
	return f.withoutNearNames(matches, wanted)
}

// checkNarrowed keeps a revert that is meant for some namespaces from taking a file's patch off an object of the whole cluster.
func checkNarrowed(m Match) error {
	flag := m.Query.selection.NamespaceSelector
	if flag == nil || *flag == "" || m.Query.TypeName != "" || m.hasNamespaces() {
		return nil
	}
	return m.Query.invalid("is in no namespace, so --namespace-selector cannot narrow its revert; leave this file out, and revert it in a run of its own if that is meant")
}

// withoutNearNames drops the objects that a revert has listed only for a patch with nearly the wanted name, once that name itself
// is found. Otherwise they stay, and their plans say what was probably meant.
func (f Finder) withoutNearNames(matches []Match, wanted []object.Identity) []Match {
	if !f.Reverts || len(wanted) == 0 {
		return matches
	}
	isExact := func(obj *unstructured.Unstructured) bool { return marks.Carries(obj, wanted...) }
	if !slices.ContainsFunc(matches, func(m Match) bool { return slices.ContainsFunc(m.Objects, isExact) }) {
		return matches
	}
	for i, m := range matches {
		if m.Query.Lists() && !m.Query.hasPatch() {
			matches[i].Objects = slices.DeleteFunc(m.Objects, func(obj *unstructured.Unstructured) bool {
				return !isExact(obj) && marks.CarriesNearName(obj, wanted)
			})
		}
	}
	return matches
}

// listPatched finds patched objects by their metadata. With no patch, the selectors narrow them. With a patch, its label and
// namespace selectors add to them, since an object may have stopped matching those. --namespace-selector and --field-selector
// always narrow, so that a patch can be taken off some of its objects.
func (s *search) listPatched(ctx context.Context, m Match, wanted []object.Identity) Match {
	filter := patchedFilter{Match: m, wanted: wanted, nearNames: s.Reverts, wants: s.Wants}
	var err error
	if filter.labels, err = labels.Parse(m.Query.Selector); err != nil {
		m.Err = m.Query.invalid("bad selector: %w", err)
	} else if m.hasNamespaceSelector() {
		filter.namespaces, m.Err = s.namespacesMatching(ctx, m.Query.NamespaceSelector)
	}
	if m.Err != nil {
		return m
	}
	list := func(namespace string) ([]*unstructured.Unstructured, error) {
		isUnfinished := func(*unstructured.Unstructured) bool { return false }
		if s.Unfinished != nil {
			isUnfinished = s.Unfinished(ctx, namespace, wanted)
		}
		keep := func(obj *unstructured.Unstructured) bool { return filter.keeps(obj, isUnfinished) }
		return s.readWhere(ctx, m.Resource, namespace, m.Query.ListOptions().FieldSelector, keep)
	}
	for _, selector := range m.Query.namespacesToSearch() {
		var found []*unstructured.Unstructured
		found, m.Err = s.listIn(ctx, m, selector, list)
		if m.Objects, m.Deselected = filter.divide(found); !apierrors.IsForbidden(m.Err) {
			break
		}
	}
	return m
}

// namespacesToSearch returns the namespace selectors under which to look for patched objects, each if the one before is forbidden.
// The patch's own comes last, since a namespace may have stopped matching it.
func (q *Query) namespacesToSearch() []string {
	return slices.Compact([]string{*cmp.Or(q.selection.NamespaceSelector, new("")), q.NamespaceSelector})
}

// A patchedFilter decides, by their metadata, which objects of a collection a revert or a status is about.
type patchedFilter struct {
	Match
	labels labels.Selector
	// namespaces are the sorted names that the namespace selector matches.
	namespaces []string
	wanted     []object.Identity
	nearNames  bool
	wants      func(*unstructured.Unstructured) bool
}

// selects reports whether an object has the labels that the match asks for, and is in one of its namespaces.
func (f patchedFilter) selects(obj *unstructured.Unstructured) bool {
	return f.labels.Matches(labels.Set(obj.GetLabels())) && (!f.hasNamespaceSelector() || isIn(f.namespaces, obj))
}

func (f patchedFilter) keeps(obj *unstructured.Unstructured, isUnfinished func(*unstructured.Unstructured) bool) bool {
	switch {
	case isOwn(obj):
		return false
	case f.wants != nil:
		return f.selects(obj) && f.wants(obj)
	case f.Query.hasPatch():
		return f.selects(obj) || marks.Carries(obj)
	}
	return f.selects(obj) && (marks.Carries(obj, f.wanted...) || f.nearNames && marks.CarriesNearName(obj, f.wanted) || isUnfinished(obj))
}

func (f patchedFilter) divide(kept []*unstructured.Unstructured) (selected, deselected []*unstructured.Unstructured) {
	for _, obj := range kept {
		if f.selects(obj) {
			selected = append(selected, obj)
		} else {
			deselected = append(deselected, obj)
		}
	}
	return selected, deselected
}

// readWhere reads the objects that keep accepts. Unless the server narrows the list by a field, it lists only their metadata first.
func (f Finder) readWhere(ctx context.Context, r cluster.Resource, namespace, fieldSelector string,
	keep func(*unstructured.Unstructured) bool,
) ([]*unstructured.Unstructured, error) {
	if fieldSelector == "" {
		return f.Client.ReadWhere(ctx, r, namespace, keep)
	}
	objects, err := f.list(ctx, r, namespace, metav1.ListOptions{FieldSelector: fieldSelector})
	return slices.DeleteFunc(objects, func(obj *unstructured.Unstructured) bool { return !keep(obj) }), err
}
