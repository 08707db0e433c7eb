package run

import (
	"context"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"kpatch.io/kpatch/internal/apply"
	"kpatch.io/kpatch/internal/cluster"
	"kpatch.io/kpatch/internal/manifest"
	"kpatch.io/kpatch/internal/object"
	"kpatch.io/kpatch/internal/problem"
)

var (
	errMissing = errors.New("not found")
	errNoMatch = errors.New("nothing matches")
)

// find reads the objects of some queries, or gives each its error.
func (s *state) find(ctx context.Context, queries []*query) {
	s.Client.Each(len(queries), func(i int) {
		q := queries[i]
		q.objects, q.carriers = nil, nil
		if q.err = s.resolve(ctx, q); q.err == nil && q.ref.Name == "" {
			q.err = s.findMatches(ctx, q)
		}
	})
	named := slices.DeleteFunc(slices.Clone(queries), func(q *query) bool { return q.err != nil || q.ref.Name == "" })
	var reads readSet
	for _, q := range named {
		reads.add(q.resource, q.ref)
	}
	s.Client.ReadAll(ctx, reads.all)
	for _, q := range named {
		switch read := reads.byRef[q.ref]; {
		case apierrors.IsNotFound(read.Err):
			q.err = problem.At(q.patch.Locate("metadata.name", nil), problem.NotFound,
				"%w%s; check the name, or pass --wait-for-target if it is yet to be created", errMissing, s.where(q.ref))
		case read.Err != nil:
			q.err = read.Err
		default:
			q.objects = []*unstructured.Unstructured{read.Object}
		}
	}
}

func (s *state) resolve(ctx context.Context, q *query) error {
	resource, err := s.resourceFor(ctx, q)
	if errors.Is(err, cluster.ErrNotServed) && q.typeName == "" {
		return problem.At(q.patch.Locate("kind", nil), problem.NotFound, "%w", err)
	}
	if err != nil {
		return err
	}
	return s.bind(q, resource, s.Connection.Namespace)
}

// resourceFor prefers the patch's own API version, since its fields are that version's.
func (s *state) resourceFor(ctx context.Context, q *query) (cluster.Resource, error) {
	written := schema.FromAPIVersionAndKind(q.patch.Ref.APIVersion, q.patch.Ref.Kind)
	if q.typeName == "" {
		return s.Client.Resolve(ctx, written)
	}
	resource, err := s.Client.ResolveName(ctx, q.typeName)
	if err != nil || written.Version == "" || written.Group != resource.Group || written.Version == resource.Version {
		return resource, err
	}
	return s.Client.Resolve(ctx, written.GroupVersion().WithKind(resource.Kind))
}

func (s *state) findMatches(ctx context.Context, q *query) error {
	if s.takesCarriers {
		return s.findCarriers(ctx, q)
	}
	list, err := s.Client.List(ctx, q.resource, q.ref.Namespace, metav1.ListOptions{LabelSelector: q.selector, Limit: manifest.MaxTargets + 1})
	if err != nil {
		return err
	}
	if q.objects = slices.DeleteFunc(list.Items, apply.IsCompanion); len(q.objects) == 0 {
		return s.noMatch(q)
	}
	return nil
}

// excuseEmptyTypes follows kubectl: of deploy,sts -l app=web, one type with a match is enough.
func excuseEmptyTypes(queries []*query) {
	matched := map[*manifest.Patch]bool{}
	for _, q := range queries {
		matched[q.patch] = matched[q.patch] || len(q.objects) > 0
	}
	for _, q := range queries {
		if matched[q.patch] && errors.Is(q.err, errNoMatch) {
			q.err = nil
		}
	}
}

func (s *state) noMatch(q *query) error {
	what := "--all"
	if q.selector != "" {
		what = "the selector " + q.selector
	}
	return problem.At(q.patch.At, problem.NotFound, "%w %s%s; check it with kubectl get, or pass --wait-for-target", errNoMatch, what, s.where(q.ref))
}

// where reads ` in namespace "shop" of context "prod"`.
func (s *state) where(ref object.Ref) string {
	switch {
	case ref.Namespace != "" && s.Context != "":
		return fmt.Sprintf(" in namespace %q of context %q", ref.Namespace, s.Context)
	case ref.Namespace != "":
		return fmt.Sprintf(" in namespace %q", ref.Namespace)
	case s.Context != "":
		return fmt.Sprintf(" in context %q", s.Context)
	}
	return ""
}

// readSet collects the objects to read, each once.
type readSet struct {
	all   []*cluster.Read
	byRef map[object.Ref]*cluster.Read
}

func (r *readSet) add(resource cluster.Resource, ref object.Ref) {
	if r.byRef == nil {
		r.byRef = map[object.Ref]*cluster.Read{}
	}
	if r.byRef[ref] == nil {
		r.byRef[ref] = &cluster.Read{Resource: resource, Namespace: ref.Namespace, Name: ref.Name}
		r.all = append(r.all, r.byRef[ref])
	}
}
