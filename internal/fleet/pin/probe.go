package pin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"kpatch.io/kpatch/internal/kube/cluster"
	"kpatch.io/kpatch/internal/kube/object"
	"kpatch.io/kpatch/internal/problem"
)

// This file asks the API server, in dry runs, which revision of a policy it has loaded.

const (
	// probeInterval is the pause between two dry runs.
	probeInterval = 100 * time.Millisecond
	// loadTime is ample for an API server to load a policy, which mostly takes a second.
	loadTime = time.Minute
	// blindTime is the wait where there is no object to ask with, and none may be created.
	blindTime = 2 * time.Second
	// probeName is for an object that only a dry run creates.
	probeName = "kpatch-probe"
)

var (
	speltRevision = regexp.MustCompile(probeManager + `([0-9a-f]+)-(\d+)`)
	errNoAnswer   = errors.New("no dry run reaches the policy")
)

// revisionIn returns nil for a text that has none.
func revisionIn(text string) *Revision {
	parts := speltRevision.FindStringSubmatch(text)
	if parts == nil {
		return nil
	}
	number, _ := strconv.Atoi(parts[2])
	return &Revision{parts[1], number}
}

// awaitLoaded returns once a dry run on an object shows that the API server has the policy's revision, or fails when ctx's time for retries ends.
// With mayBeSilent, it also does when the policy does not act on the object at all.
func (s store) awaitLoaded(ctx context.Context, r Record, ref object.Ref, mayBeSilent bool) error {
	for {
		switch seen, err := s.probe(ctx, r, ref); {
		case errors.Is(err, errNoAnswer):
			cluster.Pause(ctx, blindTime)
			return ctx.Err()
		case err != nil:
			return fmt.Errorf("try the policy on %s: %w", ref, err)
		case seen == nil && mayBeSilent, seen != nil && seen.includes(r.Revision):
			return nil
		}
		if !cluster.Pause(ctx, probeInterval) {
			return cmp.Or(ctx.Err(), problem.New(problem.TimedOut,
				"the API server has not loaded the policy in time; check that its admission plugin MutatingAdmissionPolicy is on, or raise --timeout"))
		}
	}
}

// awaitDropped returns once a deleted policy no longer takes new objects.
func (s store) awaitDropped(ctx context.Context, r Record, ref object.Ref) error {
	// The server never had this revision, so only silence ends the wait.
	r.Revision = newRevision()
	return s.awaitLoaded(ctx, r, ref, true)
}

// toProbe returns one of some objects whose namespace the policy's binding selects, or else an object that could be created in such a namespace.
func (ps *Pins) toProbe(ctx context.Context, r Record, known []object.Ref) object.Ref {
	if i := slices.IndexFunc(known, func(ref object.Ref) bool { return ps.selectsNamespaceOf(ctx, r.Scope, ref) }); i >= 0 {
		return known[i]
	}
	namespace := r.Scope.Namespace
	if r.Scope.Namespaced && namespace == "" {
		// Without a namespace, the probe gets no answer.
		isLive := func(one *unstructured.Unstructured) bool { return one.GetDeletionTimestamp() == nil }
		if found, _ := ps.store.client.ListMetadata(ctx, cluster.Namespaces, "", r.Scope.NamespaceSelector, isLive); len(found) > 0 {
			namespace = found[0].GetName()
		}
	}
	return r.resource().Ref(namespace, cmp.Or(r.Scope.Name, probeName))
}

// probe returns the revision of the policy that acts on an object, or nil if none does.
func (s store) probe(ctx context.Context, r Record, ref object.Ref) (*Revision, error) {
	if r.Scope.Namespaced && ref.Namespace == "" {
		return nil, errNoAnswer
	}
	options := cluster.WriteOptions{Manager: probeManager + r.Mark.Policy, DryRun: true}
	answer, err := s.client.Patch(ctx, r.resource(), ref.Namespace, ref.Name, []cluster.Operation{}, options)
	if err == nil {
		return revisionIn(answer.GetAnnotations()[r.Mark.Key()]), nil
	} else if !apierrors.IsNotFound(err) {
		return nil, err
	}
	// An empty object is invalid for most kinds. So the policy answers with an invalid label, which the server's error quotes.
	empty := &unstructured.Unstructured{Object: map[string]any{"apiVersion": r.Mark.APIVersion, "kind": r.Mark.Kind}}
	empty.SetNamespace(ref.Namespace)
	empty.SetName(ref.Name)
	if _, err = s.client.Create(ctx, r.resource(), empty, options); err != nil && !apierrors.IsInvalid(err) {
		return nil, errNoAnswer
	}
	return revisionIn(fmt.Sprint(err)), nil
}
