package run

import (
	"context"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"kpatch.io/kpatch/internal/apply"
	"kpatch.io/kpatch/internal/cluster"
	"kpatch.io/kpatch/internal/manifest"
	"kpatch.io/kpatch/internal/object"
)

// A warning names this many of the kinds that could not be read.
const namedKinds = 40

// findCarriers finds patched objects by their metadata. With a patch, the selector adds to them, since an object
// may have stopped matching it. With none, the selector narrows them.
func (s *state) findCarriers(ctx context.Context, q *query) error {
	selector, err := labels.Parse(q.selector)
	if err != nil {
		return q.invalid("bad selector: %w", err)
	}
	var wanted []object.Identity
	if identity := identityOf(q.patch, s.Flags); !q.hasPatch() && identity.Manager != "" {
		wanted = append(wanted, identity)
	}
	matches := func(obj *unstructured.Unstructured) bool { return selector.Matches(labels.Set(obj.GetLabels())) }
	found, err := s.readWhere(ctx, q, func(obj *unstructured.Unstructured) bool {
		if q.hasPatch() {
			return matches(obj) || apply.Carries(obj)
		}
		return matches(obj) && apply.Carries(obj, wanted...)
	})
	for _, obj := range found {
		if matches(obj) {
			q.objects = append(q.objects, obj)
		} else {
			q.carriers = append(q.carriers, obj)
		}
	}
	return err
}

// readWhere reads the objects of a query's collection whose metadata keep accepts.
func (s *state) readWhere(ctx context.Context, q *query, keep func(*unstructured.Unstructured) bool) ([]*unstructured.Unstructured, error) {
	listed, err := s.Client.ListMetadata(ctx, q.resource, q.ref.Namespace, "", keep)
	if err != nil {
		return nil, err
	}
	var reads readSet
	for _, metadata := range slices.DeleteFunc(listed, apply.IsCompanion) {
		reads.add(q.resource, object.RefOf(metadata))
	}
	s.Client.ReadAll(ctx, reads.all)
	var found []*unstructured.Unstructured
	for _, read := range reads.all {
		if read.Err == nil {
			found = append(found, read.Object)
		} else if !apierrors.IsNotFound(read.Err) {
			return nil, read.Err
		}
	}
	return found, nil
}

// scan looks for patches on every kind. Cluster-scoped kinds count under -A, and for a patch with a name, all of which is wanted.
func (s *state) scan(ctx context.Context) ([]*query, error) {
	catalog, err := s.Client.Catalog(ctx)
	if err != nil {
		return nil, err
	}
	noPatch := &manifest.Patch{}
	resources := slices.DeleteFunc(slices.Clone(catalog.Resources), func(r cluster.Resource) bool {
		return r.Kind == "Event" || !r.Namespaced && !s.AllNamespaces && !s.namesPatch()
	})
	queries := make([]*query, len(resources))
	s.Client.Each(len(queries), func(i int) {
		q := &query{patch: noPatch, selector: s.Selector}
		if queries[i], q.err = q, s.bind(q, resources[i], s.Connection.Namespace); q.err == nil {
			q.err = s.findCarriers(cluster.RetryBriefly(ctx), q)
		}
	})
	read := slices.DeleteFunc(slices.Clone(queries), func(q *query) bool { return q.err != nil })
	if len(read) == 0 && len(queries) > 0 {
		return nil, fmt.Errorf("cannot list any kind; name the targets instead: %w", queries[0].err)
	}
	if ctx.Err() == nil {
		s.warnOfUnread(catalog.Unreachable, queries)
	}
	return read, ctx.Err()
}

func (s *state) warnOfUnread(unreachable []string, queries []*query) {
	var forbidden []string
	for _, q := range queries {
		if apierrors.IsForbidden(q.err) {
			forbidden = append(forbidden, q.resource.Name())
		} else if q.err != nil {
			s.Observer.Warn(Warning{Text: fmt.Sprintf("could not read %s: %v", q.resource.Name(), q.err)})
		}
	}
	if len(forbidden) > namedKinds {
		forbidden = append(forbidden[:namedKinds], fmt.Sprintf("and %d more", len(forbidden)-namedKinds))
	}
	if len(forbidden) > 0 {
		s.Observer.Warn(Warning{Text: "could not read these kinds, for lack of permission: " + strings.Join(forbidden, ", ")})
	}
	if len(unreachable) > 0 {
		s.Observer.Warn(Warning{Text: "could not read these APIs, which do not answer: " + strings.Join(unreachable, ", ")})
	}
}
