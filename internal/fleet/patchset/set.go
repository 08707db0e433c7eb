package patchset

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"kpatch.io/kpatch/internal/kube/cluster"
	"kpatch.io/kpatch/internal/kube/object"
)

// Set is one run's hold on a patch set in one cluster. The run calls Claim before its first write, and Settle after its last.
type Set struct {
	store store
	// opened is the inventory as the run first saw it.
	opened inventory
	// began tells this run's claims from those of others.
	began time.Time
	// vacated are the listed objects that are gone, or have no member and nothing to wait for.
	vacated []object.Ref
	// hasClaimed is set once the run may have written to the inventory.
	hasClaimed bool
}

// Open reads the inventory of a set, which is empty for a new one.
func Open(ctx context.Context, client *cluster.Client, namespace, name string) (*Set, error) {
	s := store{client: client, namespace: namespace, name: name}
	read, err := s.read(ctx)
	return &Set{store: s, opened: read.objects, began: client.Now().UTC()}, err
}

// ID is what the records of the set's members hold. It has the namespace, so that two teams may use one name.
func (s *Set) ID() string { return s.store.namespace + "/" + s.store.name }

// IsClaimed reports whether a run that has not ended has said that it would write to an object.
func (s *Set) IsClaimed(ref object.Ref) bool { return !s.opened[keyOf(ref)].claimed.IsZero() }

// HasVacancies reports whether Others has met a listed object that is gone, or has no member.
func (s *Set) HasVacancies() bool { return len(s.vacated) > 0 }

// Listed is an object of the inventory, as the cluster has it.
type Listed struct {
	Ref      object.Ref
	Resource cluster.Resource
	// Live is nil if the object is gone, or its kind is.
	Live *unstructured.Unstructured
	Err  error
}

// Others reads the listed objects that the run does not know yet, and returns those that it has to look at.
// reverts is set for a run that takes their members off.
func (s *Set) Others(ctx context.Context, known func(object.Ref) bool, reverts bool) []Listed {
	return s.toVisit(s.readAll(ctx, slices.DeleteFunc(s.opened.sorted(), func(l listing) bool { return known(l.ref) })), reverts)
}

func (s *Set) readAll(ctx context.Context, listings []listing) []Listed {
	listed, reads := make([]Listed, len(listings)), map[int]*cluster.Read{}
	// A kind that is no longer served costs a request each time it is looked up.
	var resources cluster.Memo[schema.GroupVersionKind, cluster.Resource]
	for i, l := range listings {
		kind := schema.FromAPIVersionAndKind(l.ref.APIVersion, l.ref.Kind)
		resource, err := resources.Get(kind, func() (cluster.Resource, error) { return resolve(ctx, s.store.client, kind) })
		listed[i] = Listed{Ref: l.ref, Resource: resource}
		if err == nil {
			listed[i].Ref = resource.Ref(l.ref.Namespace, l.ref.Name)
			reads[i] = &cluster.Read{Resource: resource, Namespace: l.ref.Namespace, Name: l.ref.Name}
		} else if !errors.Is(err, cluster.ErrNotServed) {
			listed[i].Err = err
		}
	}
	s.store.client.ReadAll(ctx, slices.Collect(maps.Values(reads)))
	for i, read := range reads {
		if !apierrors.IsNotFound(read.Err) {
			listed[i].Live, listed[i].Err = read.Object, read.Err
		}
	}
	return listed
}

// resolve takes another version of the kind, if the one that was listed is no longer served.
func resolve(ctx context.Context, client *cluster.Client, kind schema.GroupVersionKind) (cluster.Resource, error) {
	resource, err := client.Discovery.Resolve(ctx, kind)
	if errors.Is(err, cluster.ErrNotServed) {
		return client.Discovery.ResolveKind(ctx, kind.GroupKind())
	}
	return resource, err
}

// Claim lists the objects to which the run is about to write members, so that none is lost if the run is killed.
func (s *Set) Claim(ctx context.Context, writes []Write, mayRollBack, dryRun bool) (err error) {
	if refs := s.toClaim(writes, mayRollBack); len(refs) > 0 {
		err = s.store.update(ctx, dryRun, func(objects inventory) error {
			objects.claim(refs, s.began)
			return nil
		})
	}
	s.hasClaimed = !dryRun && err == nil
	return err
}

// Settle lists the objects that have members, and drops those of the emptied ones that still have none.
// The emptied ones are read after the inventory, so a run that adds a member meanwhile either is seen or makes the write fail.
func (s *Set) Settle(ctx context.Context, writes []Write, succeeded bool) error {
	next := s.toSettle(writes, succeeded)
	if !s.hasClaimed || !next.isNeeded {
		return nil
	}
	err := s.store.update(ctx, false, func(objects inventory) error {
		for _, ref := range next.withMembers {
			objects[keyOf(ref)] = listing{ref: ref}
		}
		var leaving []listing
		for _, ref := range next.emptied {
			if l, listed := objects[keyOf(ref)]; listed && !l.isClaimed(s.began, s.store.client.Now()) {
				leaving = append(leaving, l)
			}
		}
		for _, listed := range s.readAll(ctx, leaving) {
			switch {
			case listed.Err != nil:
				return fmt.Errorf("read %s: %w", listed.Ref, listed.Err)
			case listed.Live == nil || !s.mayHaveMember(listed.Live):
				delete(objects, keyOf(listed.Ref))
			}
		}
		return nil
	})
	if err != nil {
		return fmt.Errorf("the patches are written, but the list of the objects in set %s is not; run the command again to finish: %w", s.store.name, err)
	}
	return nil
}
