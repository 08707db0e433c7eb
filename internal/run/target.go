package run

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"kpatch.io/kpatch/internal/apply"
	"kpatch.io/kpatch/internal/cluster"
	"kpatch.io/kpatch/internal/manifest"
	"kpatch.io/kpatch/internal/object"
	"kpatch.io/kpatch/internal/wait"
)

// target is one object, and all that the run does to it.
type target struct {
	resource cluster.Resource
	ref      object.Ref
	// live is nil for an object whose creation or deletion is awaited, and that is not there.
	live    *unstructured.Unstructured
	entries []*entry

	plan *apply.Plan
	// waited is nil until a wait has ended.
	waited *wait.Result
	// rollback is the same object, on its way back.
	rollback *target
}

// entry is one patch on one object, or on none if it found none.
type entry struct {
	*query
	// order is the query's place in the input.
	order    int
	ref      object.Ref
	settings manifest.Settings
	// step is nil where the command neither has a patch nor names one. manager is its manager before repeats are numbered.
	step    *apply.Patch
	manager string
	target  *target
	err     error
}

// patches returns the patches of the target, in input order.
func (t *target) patches() []*apply.Patch {
	var patches []*apply.Patch
	for _, e := range t.entries {
		if e.step != nil {
			patches = append(patches, e.step)
		}
	}
	return patches
}

// identityOf is zero for a command that has no patch and names none.
func identityOf(patch *manifest.Patch, flags manifest.Settings) object.Identity {
	switch settings := flags.Over(patch.Settings); {
	case settings.FieldManager != "":
		return object.ManagedBy(settings.FieldManager)
	case settings.Name != "":
		return object.Named(settings.Name)
	}
	return patch.Identity
}

type targetKey struct {
	schema.GroupKind
	namespace, name string
}

// collect turns what the queries found into entries, and groups those by object.
func (s *state) collect(queries []*query) {
	targets := map[targetKey]*target{}
	for i, q := range queries {
		if q.err != nil {
			e := s.newEntry(q, i, q.ref)
			e.err, s.entries = q.err, append(s.entries, e)
		}
		for _, live := range q.objects {
			s.join(targets, s.newEntry(q, i, refOf(q, live)), live, false)
		}
	}
	// Afterwards, so that the patches which match keep the numbers that apply gave them.
	for i, q := range queries {
		for _, live := range q.carriers {
			s.join(targets, s.newEntry(q, i, refOf(q, live)), live, true)
		}
	}
	slices.SortStableFunc(s.entries, func(a, b *entry) int { return a.order - b.order })
	if len(s.targets) > manifest.MaxTargets {
		s.entries, s.targets = nil, nil
		s.fail(errTooManyTargets())
	}
}

func refOf(q *query, live *unstructured.Unstructured) object.Ref {
	if live == nil {
		return q.ref
	}
	return q.resource.Ref(live.GetNamespace(), live.GetName())
}

func (s *state) newEntry(q *query, order int, ref object.Ref) *entry {
	e := &entry{query: q, order: order, ref: ref, settings: s.Flags.Over(q.patch.Settings)}
	patch, err := q.patch.As(ref.GroupKind())
	if e.err = err; err != nil {
		patch = q.patch
	}
	if ref.IsSecret() {
		s.Secrets.Learn(patch.Body)
	}
	if identity := identityOf(patch, s.Flags); identity.Manager != "" {
		e.manager = identity.Manager
		e.step = &apply.Patch{
			Patch: patch, Identity: identity, NoUndo: s.NoUndo,
			Force: isSet(e.settings.Force), ReplaceUnready: isSet(e.settings.ReplaceUnready),
		}
	}
	return e
}

func isSet(option *bool) bool { return option != nil && *option }

// join adds an entry to its target. With ifCarried, it does so only if the patch is on the object.
func (s *state) join(targets map[targetKey]*target, e *entry, live *unstructured.Unstructured, ifCarried bool) {
	key := targetKey{e.ref.GroupKind(), e.ref.Namespace, e.ref.Name}
	t := cmp.Or(targets[key], &target{resource: e.resource, ref: e.ref, live: live})
	repeat := 1
	for _, other := range t.entries {
		if other.patch == e.patch {
			return
		}
		if other.manager == e.manager {
			repeat++
		}
	}
	if e.step != nil {
		e.step.Identity = e.step.Identity.Nth(repeat)
	}
	if ifCarried && !apply.Carries(live, e.step.Identity) {
		return
	}
	if t.resource.Version != e.resource.Version && e.err == nil {
		e.err = e.invalid("an earlier patch has this object as %s, and this one as %s; use one API version, or two runs", t.ref.APIVersion, e.ref.APIVersion)
	}
	if s.entries = append(s.entries, e); e.err != nil {
		return
	}
	if targets[key] == nil {
		targets[key], s.targets = t, append(s.targets, t)
	}
	e.target, t.entries = t, append(t.entries, e)
}
