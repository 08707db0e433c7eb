package wait

import (
	"cmp"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"

	"kpatch.io/kpatch/internal/kube/object"
	"kpatch.io/kpatch/internal/wait/readiness/custom"
	"kpatch.io/kpatch/internal/wait/readiness/verdict"
)

// withCustomRelated gives a custom resource the workloads that it answers for, and the events about it if they can matter.
func withCustomRelated(s verdict.Subject, mayOwn bool, read reader) verdict.Subject {
	var events []interest
	if custom.NeedsEvents(s) {
		all := queryFor(object.Ref{APIVersion: "v1", Kind: "Event", Namespace: cmp.Or(s.Object.GetNamespace(), metav1.NamespaceDefault)}, "", together)
		all.fields = fields.OneTermEqualSelector("involvedObject.kind", s.Object.GetKind()).String()
		events = []interest{{query: all}}
	}
	// The events go side by side with the workloads. No reader lists a set twice.
	readBoth := func(wanted ...interest) []verdict.Listing {
		return read(slices.Concat(wanted, events)...)[:len(wanted)]
	}
	if workloads, hasInventory := custom.Inventory(s); hasInventory {
		s.Related.Owned = inventoried(s, workloads, readBoth)
	} else if mayOwn {
		s.Related.Owned = ownedBy(s, readBoth)
	}
	if len(events) > 0 {
		s.Related.Events = read(events...)[0]
	}
	return s
}

// inventoried reads some workloads, with one list for each kind and namespace however many they are.
func inventoried(s verdict.Subject, workloads []object.Ref, read reader) verdict.Owned {
	var wanted []interest
	isListed := map[object.Ref]bool{}
	for _, ref := range workloads {
		isListed[ref] = true
		pods := queryFor(object.Ref{APIVersion: "v1", Kind: "Pod", Namespace: ref.Namespace}, "", byOwner)
		ref.Name = ""
		for _, set := range []interest{{query: queryFor(ref, "", together)}, {query: pods}} {
			if !slices.Contains(wanted, set) {
				wanted = append(wanted, set)
			}
		}
	}
	fromWholeNamespace := func(more ...interest) []verdict.Listing {
		for i := range more {
			more[i] = more[i].sharedBy(true)
		}
		return read(more...)
	}
	var owned verdict.Owned
	var found []*unstructured.Unstructured
	for i, listing := range read(wanted...) {
		owned.Pending = owned.Pending || s.Awaiting(listing)
		if name := wanted[i].resource.Resource; listing.Unreadable && !slices.Contains(owned.Unread, name) {
			owned.Unread = append(owned.Unread, name)
		}
		found = append(found, slices.DeleteFunc(slices.Clone(listing.Items), func(obj *unstructured.Unstructured) bool { return !isListed[object.RefOf(obj)] })...)
	}
	slices.SortFunc(found, func(a, b *unstructured.Unstructured) int {
		return cmp.Or(cmp.Compare(a.GetNamespace(), b.GetNamespace()), cmp.Compare(a.GetName(), b.GetName()), cmp.Compare(a.GetKind(), b.GetKind()))
	})
	for _, obj := range found {
		part := verdict.Subject{Object: obj, First: obj, HasStatus: true, Elapsed: s.Elapsed}
		owned.Subjects = append(owned.Subjects, withPods(part, fromWholeNamespace))
	}
	return owned
}

// podPlaces knows the namespace of the pods that a target answers for, since those of an inventory may be anywhere.
type podPlaces struct {
	home      string
	elsewhere map[string]string
}

func (p *podPlaces) learn(owned verdict.Owned) {
	for _, part := range owned.Subjects {
		if namespace := part.Object.GetNamespace(); namespace != p.home {
			for _, pod := range part.Related.Pods.Items {
				p.elsewhere[string(pod.GetUID())] = namespace
			}
		}
	}
}

func (p *podPlaces) of(podUID string) string { return cmp.Or(p.elsewhere[podUID], p.home) }
