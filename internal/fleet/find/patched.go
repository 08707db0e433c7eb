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
	"k8s.io/apimachinery/pkg/labels"

	"kpatch.io/kpatch/internal/apply/planner"
	"kpatch.io/kpatch/internal/kube/cluster"
	"kpatch.io/kpatch/internal/kube/object"
	"kpatch.io/kpatch/internal/patch/manifest"
)

// A warning names this many of the kinds that could not be read.
const namedKinds = 40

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
	isExact := func(obj *unstructured.Unstructured) bool { return planner.Carries(obj, wanted...) }
	if !slices.ContainsFunc(matches, func(m Match) bool { return slices.ContainsFunc(m.Objects, isExact) }) {
		return matches
	}
	for i, m := range matches {
		if m.Query.Lists() && !m.Query.hasPatch() {
			matches[i].Objects = slices.DeleteFunc(m.Objects, func(obj *unstructured.Unstructured) bool {
				return !isExact(obj) && planner.CarriesNearName(obj, wanted)
			})
		}
	}
	return matches
}

// listPatched finds patched objects by their metadata. With no patch, the selectors narrow them. With a patch, its label and
// namespace selectors add to them, since an object may have stopped matching those. --namespace-selector and --field-selector
// always narrow, so that a patch can be taken off some of its objects.
func (s *search) listPatched(ctx context.Context, m Match, wanted []object.Identity) Match {
	selected, err := s.selectorOf(ctx, m)
	if err != nil {
		m.Err = err
		return m
	}
	list := func(namespace string) ([]*unstructured.Unstructured, error) {
		isUnfinished := s.unfinishedReverts(ctx, namespace, wanted)
		return s.readWhere(ctx, m.Resource, namespace, m.Query.ListOptions().FieldSelector, func(obj *unstructured.Unstructured) bool {
			if m.Query.hasPatch() {
				return selected(obj) || planner.Carries(obj)
			}
			return selected(obj) && (planner.Carries(obj, wanted...) || s.Reverts && planner.CarriesNearName(obj, wanted) || isUnfinished(obj))
		})
	}
	flag := *cmp.Or(m.Query.selection.NamespaceSelector, new(""))
	found, err := s.listIn(ctx, m, flag, list)
	if apierrors.IsForbidden(err) && flag != m.Query.NamespaceSelector {
		found, err = s.listIn(ctx, m, m.Query.NamespaceSelector, list)
	}
	for _, obj := range found {
		if selected(obj) {
			m.Objects = append(m.Objects, obj)
		} else {
			m.Deselected = append(m.Deselected, obj)
		}
	}
	m.Err = err
	return m
}

// selectorOf returns a test of whether an object has the labels that a match asks for, and is in one of its namespaces.
func (s *search) selectorOf(ctx context.Context, m Match) (func(*unstructured.Unstructured) bool, error) {
	selector, err := labels.Parse(m.Query.Selector)
	if err != nil {
		return nil, m.Query.invalid("bad selector: %w", err)
	}
	hasLabels := func(obj *unstructured.Unstructured) bool { return selector.Matches(labels.Set(obj.GetLabels())) }
	if m.Query.NamespaceSelector == "" || !m.hasNamespaces() {
		return hasLabels, nil
	}
	namespaces, err := s.namespacesMatching(ctx, m.Query.NamespaceSelector)
	return func(obj *unstructured.Unstructured) bool { return hasLabels(obj) && isIn(namespaces, obj) }, err
}

// readWhere reads the objects that keep accepts. Unless the server narrows the list by a field, it lists only their metadata first.
func (f Finder) readWhere(ctx context.Context, r cluster.Resource, namespace, fieldSelector string,
	keep func(*unstructured.Unstructured) bool,
) ([]*unstructured.Unstructured, error) {
	if fieldSelector != "" {
		objects, err := f.list(ctx, r, namespace, metav1.ListOptions{FieldSelector: fieldSelector})
		return slices.DeleteFunc(objects, func(obj *unstructured.Unstructured) bool { return !keep(obj) }), err
	}
	listed, err := f.Client.ListMetadata(ctx, r, namespace, "", keep)
	if err != nil {
		return nil, err
	}
	var reads []*cluster.Read
	for _, metadata := range slices.DeleteFunc(listed, isOwn) {
		reads = append(reads, &cluster.Read{Resource: r, Namespace: metadata.GetNamespace(), Name: metadata.GetName()})
	}
	f.Client.ReadAll(ctx, reads)
	var found []*unstructured.Unstructured
	for _, read := range reads {
		if read.Err == nil {
			found = append(found, read.Object)
		} else if !apierrors.IsNotFound(read.Err) {
			return nil, read.Err
		}
	}
	return found, nil
}

// Scan is Patched for a command with no file and no target: it looks through every kind, and warns of those that it cannot read.
// Cluster-scoped kinds count under -A, and also when a patch is wanted by name, since all of that patch is meant.
// A namespace selector leaves them out.
func (f Finder) Scan(ctx context.Context, selection Selection, wanted []object.Identity) (matches []Match, warnings []string, err error) {
	catalog, err := f.Client.Catalog(ctx)
	if err != nil {
		return nil, nil, err
	}
	q := newQuery(&manifest.Patch{}, argument{}, &selection)
	takesClusterScoped := (q.spansNamespaces || len(wanted) > 0) && q.NamespaceSelector == ""
	resources := slices.DeleteFunc(slices.Clone(catalog.Resources), func(r cluster.Resource) bool {
		return r.Kind == "Event" || !r.Namespaced && !takesClusterScoped
	})
	s, all := f.newSearch(), make([]Match, len(resources))
	f.Client.Each(len(all), func(i int) {
		all[i] = s.listPatched(cluster.RetryBriefly(ctx), q.in(resources[i], f.Namespace), wanted)
	})
	matches = slices.DeleteFunc(slices.Clone(all), func(m Match) bool { return m.Err != nil })
	switch {
	case len(matches) == 0 && len(all) > 0:
		return nil, nil, fmt.Errorf("cannot list any kind; name the targets instead: %w", all[0].Err)
	case ctx.Err() != nil:
		return matches, nil, ctx.Err()
	}
	return f.withoutNearNames(matches, wanted), describeUnread(catalog.Unreachable, all), nil
}

func describeUnread(unreachable []string, matches []Match) []string {
	var warnings, forbidden []string
	for _, m := range matches {
		if apierrors.IsForbidden(m.Err) {
			forbidden = append(forbidden, m.Resource.Name())
		} else if m.Err != nil && !errors.Is(m.Err, errBadFieldSelector) {
			warnings = append(warnings, fmt.Sprintf("could not read %s: %v", m.Resource.Name(), m.Err))
		}
	}
	if len(forbidden) > namedKinds {
		forbidden = append(forbidden[:namedKinds], fmt.Sprintf("and %d more", len(forbidden)-namedKinds))
	}
	if len(forbidden) > 0 {
		warnings = append(warnings, "could not read these kinds, for lack of permission: "+strings.Join(forbidden, ", "))
	}
	if len(unreachable) > 0 {
		warnings = append(warnings, "could not read these APIs, which do not answer: "+strings.Join(unreachable, ", "))
	}
	return warnings
}
