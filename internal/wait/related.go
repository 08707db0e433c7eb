package wait

import (
	"slices"
	"sync"

	discoveryv1 "k8s.io/api/discovery/v1"

	"kpatch.io/kpatch/internal/wait/readiness/builtin"
	"kpatch.io/kpatch/internal/wait/readiness/endpoints"
	"kpatch.io/kpatch/internal/wait/readiness/verdict"
)

// reader answers a rule's needs for related objects, in order.
type reader func(...subset) []verdict.Listing

// readNothing has no answers yet.
func readNothing(wanted ...subset) []verdict.Listing { return make([]verdict.Listing, len(wanted)) }

// withRelated gives a subject the other objects that its rule can use.
func withRelated(s verdict.Subject, goal endpoints.Goal, read reader) verdict.Subject {
	if s.Object == nil {
		return s
	}
	s = withCustomRelated(s, builtin.NeedsOf(s).Owned, read)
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
	wanted := make([]subset, len(sets))
	for i, set := range sets {
		wanted[i] = interestIn(set, namespace)
	}
	return read(wanted...)
}

func interestIn(set verdict.Set, namespace string) subset {
	if set.ClusterScoped {
		namespace = ""
	}
	q := setOf(set.APIVersion, set.Kind, namespace)
	switch {
	case set.Name != "":
		q.name = set.Name
		return q.under(byName, set.Name)
	case set.Service != "":
		return q.labelled(discoveryv1.LabelServiceName+"="+set.Service).under(byService, set.Service)
	}
	return subset{query: q.labelled(set.Selector)}
}

// withPods asks for the needs until nothing new is wanted: ReplicaSets decide which pods to read, and pods can call for ReplicaSets.
func withPods(s verdict.Subject, read reader) verdict.Subject {
	sets, pods := setOf("apps/v1", "ReplicaSet", s.Object.GetNamespace()), podsIn(s.Object.GetNamespace())
	selector := sync.OnceValue(func() string { return builtin.PodSelector(s) })
	for answered := (verdict.Needs{}); ; {
		switch needs := builtin.NeedsOf(s); {
		case needs.ReplicaSets && !answered.ReplicaSets:
			answered.ReplicaSets = true
			s.Related.ReplicaSets = read(sets.labelled(selector()).under(byOwner, string(s.Object.GetUID())))[0]
		case needs.PodsOf != "" && needs.PodsOf != answered.PodsOf:
			answered.PodsOf = needs.PodsOf
			s.Related.Pods = read(pods.labelled(selector()).under(byOwner, needs.PodsOf))[0]
		case needs.AnyPods:
			s.Related.Pods = read(subset{query: pods.labelled(selector())})[0]
			return s
		default:
			return s
		}
	}
}
