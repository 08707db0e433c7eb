package wait

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"

	"kpatch.io/kpatch/internal/kube/object"
	"kpatch.io/kpatch/internal/wait/readiness/custom"
	"kpatch.io/kpatch/internal/wait/readiness/verdict"
)

// withCustomRelated gives a custom resource the workloads that it answers for, and the events about it if they can matter.
func withCustomRelated(s verdict.Subject, mayOwn bool, read reader) verdict.Subject {
	var events []subset
	if custom.NeedsEvents(s) {
		events = []subset{{query: eventsIn(s.Object.GetNamespace(), fields.OneTermEqualSelector("involvedObject.kind", s.Object.GetKind()).String())}}
	}
	// The events go side by side with the workloads. No reader lists a set twice.
	readBoth := func(wanted ...subset) []verdict.Listing {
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

// ownedBy reads what a custom resource controls. Nothing says which labels that has, so each set is the whole namespace's.
func ownedBy(s verdict.Subject, read reader) verdict.Owned {
	var wanted []subset
	namespace, uid := s.Object.GetNamespace(), string(s.Object.GetUID())
	for _, kind := range []string{"Deployment", "StatefulSet", "DaemonSet", "ReplicaSet"} {
		wanted = append(wanted, setOf("apps/v1", kind, namespace).under(byOwnerChain, uid))
	}
	wanted = append(wanted, podsIn(namespace).under(byOwnerChain, uid))
	owned, found := readParts(s, wanted, read)
	// The workloads find their own ReplicaSets and pods in the same sets.
	owned.Subjects = partsOf(s, found, read, func(i subset) subset { return i.labelled("").under(byOwnerChain, i.key) })
	return owned
}

// inventoried reads some workloads, with one list for each kind and namespace however many they are.
func inventoried(s verdict.Subject, workloads []object.Ref, read reader) verdict.Owned {
	var wanted []subset
	isListed := map[object.Ref]bool{}
	for _, ref := range workloads {
		isListed[ref] = true
		for _, set := range []subset{{query: setOf(ref.APIVersion, ref.Kind, ref.Namespace)}, podsIn(ref.Namespace).under(byOwner, "")} {
			if !slices.Contains(wanted, set) {
				wanted = append(wanted, set)
			}
		}
	}
	owned, found := readParts(s, wanted, read)
	found = slices.DeleteFunc(found, func(obj *unstructured.Unstructured) bool { return !isListed[object.RefOf(obj)] })
	slices.SortFunc(found, func(a, b *unstructured.Unstructured) int {
		return cmp.Or(cmp.Compare(a.GetNamespace(), b.GetNamespace()), cmp.Compare(a.GetName(), b.GetName()), cmp.Compare(a.GetKind(), b.GetKind()))
	})
	owned.Subjects = partsOf(s, found, read, func(i subset) subset { return i.sharedBy(true) })
	return owned
}

// readParts returns the objects of some sets, each set in the order of names, and what is still to be read or cannot be.
func readParts(s verdict.Subject, wanted []subset, read reader) (owned verdict.Owned, found []*unstructured.Unstructured) {
	inNameOrder := func(a, b *unstructured.Unstructured) int { return cmp.Compare(a.GetName(), b.GetName()) }
	for i, listing := range read(wanted...) {
		owned.Pending = owned.Pending || s.Awaiting(listing)
		if name := wanted[i].resource.Resource; listing.Unreadable && !slices.Contains(owned.Unread, name) {
			owned.Unread = append(owned.Unread, name)
		}
		found = append(found, slices.SortedFunc(slices.Values(listing.Items), inNameOrder)...)
	}
	return owned, found
}

// partsOf gives each workload of a custom resource its pods. widen turns a workload's own set into one that all of them share.
func partsOf(s verdict.Subject, workloads []*unstructured.Unstructured, read reader, widen func(subset) subset) []verdict.Subject {
	readShared := func(wanted ...subset) []verdict.Listing {
		for i := range wanted {
			wanted[i] = widen(wanted[i])
		}
		return read(wanted...)
	}
	var parts []verdict.Subject
	for _, obj := range workloads {
		parts = append(parts, withPods(verdict.Subject{Object: obj, First: obj, HasStatus: true, Elapsed: s.Elapsed}, readShared))
	}
	return parts
}
