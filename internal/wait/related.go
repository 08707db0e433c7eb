package wait

import (
	"cmp"
	"slices"

	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"kpatch.io/kpatch/internal/kube/object"
	"kpatch.io/kpatch/internal/wait/readiness/builtin"
	"kpatch.io/kpatch/internal/wait/readiness/endpoints"
	"kpatch.io/kpatch/internal/wait/readiness/verdict"
)

// reader answers a rule's needs for related objects, in order.
type reader func(...interest) []verdict.Listing

// readNothing has no answers yet.
func readNothing(wanted ...interest) []verdict.Listing { return make([]verdict.Listing, len(wanted)) }

// withRelated gives a subject the other objects that its rule can use.
func withRelated(s verdict.Subject, goal endpoints.Goal, read reader) verdict.Subject {
	if s.Object == nil {
		return s
	}
	needs := builtin.NeedsOf(s)
	s = withCustomRelated(s, needs.Owned, read)
	s.Related.Named = make(map[object.Ref]verdict.Listing, len(needs.Named))
	for _, ref := range needs.Named {
		s.Related.Named[ref] = read(interest{queryFor(ref, "", byName), ref.Name})[0]
	}
	return withPods(withSets(s, goal, read), read)
}

// withSets asks for the needs until no new set is wanted, since one answer can lead to the next question.
func withSets(s verdict.Subject, goal endpoints.Goal, read reader) verdict.Subject {
	s.Related.Sets = map[verdict.Set]verdict.Listing{}
	isAnswered := func(set verdict.Set) bool {
		_, answered := s.Related.Sets[set]
		return answered
	}
	for {
		sets := slices.DeleteFunc(slices.Concat(builtin.NeedsOf(s).Sets, goal.Needs(s)), isAnswered)
		if len(sets) == 0 {
			return s
		}
		for i, listing := range read.sets(s.Object.GetNamespace(), sets...) {
			s.Related.Sets[sets[i]] = listing
		}
	}
}

func (read reader) sets(namespace string, sets ...verdict.Set) []verdict.Listing {
	wanted := make([]interest, len(sets))
	for i, set := range sets {
		wanted[i] = interestIn(set, namespace)
	}
	return read(wanted...)
}

func interestIn(set verdict.Set, namespace string) interest {
	ref := object.Ref{APIVersion: set.APIVersion, Kind: set.Kind, Namespace: namespace, Name: set.Name}
	switch {
	case set.Name != "":
		return interest{queryFor(ref, "", byName), set.Name}
	case set.Service != "":
		return interest{queryFor(ref, discoveryv1.LabelServiceName+"="+set.Service, byService), set.Service}
	}
	return interest{query: queryFor(ref, set.Selector, together)}
}

// withPods asks for the needs until nothing new is wanted: ReplicaSets decide which pods to read, and pods can call for ReplicaSets.
func withPods(s verdict.Subject, read reader) verdict.Subject {
	namespace := s.Object.GetNamespace()
	sets, pods := object.Ref{APIVersion: "apps/v1", Kind: "ReplicaSet", Namespace: namespace}, object.Ref{APIVersion: "v1", Kind: "Pod", Namespace: namespace}
	for answered := (verdict.Needs{}); ; {
		switch needs := builtin.NeedsOf(s); {
		case needs.ReplicaSets && !answered.ReplicaSets:
			answered.ReplicaSets = true
			s.Related.ReplicaSets = read(interest{queryFor(sets, needs.Selector, byOwner), string(s.Object.GetUID())})[0]
		case needs.PodsOf != "" && needs.PodsOf != answered.PodsOf:
			answered.PodsOf = needs.PodsOf
			s.Related.Pods = read(interest{queryFor(pods, needs.Selector, byOwner), needs.PodsOf})[0]
		case needs.AnyPods:
			s.Related.Pods = read(interest{query: queryFor(pods, needs.Selector, together)})[0]
			return s
		default:
			return s
		}
	}
}

// ownedBy reads what a custom resource controls. Nothing says which labels that has, so each set is the whole namespace's.
func ownedBy(s verdict.Subject, read reader) verdict.Owned {
	var wanted []interest
	for _, ref := range []object.Ref{
		{APIVersion: "apps/v1", Kind: "Deployment"}, {APIVersion: "apps/v1", Kind: "StatefulSet"}, {APIVersion: "apps/v1", Kind: "DaemonSet"},
		{APIVersion: "apps/v1", Kind: "ReplicaSet"}, {APIVersion: "v1", Kind: "Pod"},
	} {
		ref.Namespace = s.Object.GetNamespace()
		wanted = append(wanted, interest{queryFor(ref, "", byLineage), string(s.Object.GetUID())})
	}
	// The workloads find their own ReplicaSets and pods in the same sets.
	fromSameSets := func(more ...interest) []verdict.Listing {
		for i := range more {
			more[i].labels, more[i].index = "", byLineage
		}
		return read(more...)
	}
	var owned verdict.Owned
	for i, listing := range read(wanted...) {
		owned.Pending = owned.Pending || s.Awaiting(listing)
		if listing.Unreadable {
			owned.Unread = append(owned.Unread, wanted[i].resource.Resource)
		}
		inNameOrder := func(a, b *unstructured.Unstructured) int { return cmp.Compare(a.GetName(), b.GetName()) }
		for _, obj := range slices.SortedFunc(slices.Values(listing.Items), inNameOrder) {
			part := verdict.Subject{Object: obj, First: obj, HasStatus: true, Elapsed: s.Elapsed}
			owned.Subjects = append(owned.Subjects, withPods(part, fromSameSets))
		}
	}
	return owned
}
