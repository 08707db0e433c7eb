package undo

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"kpatch.io/kpatch/internal/fields"
	"kpatch.io/kpatch/internal/object"
)

// The server gives every value that a JSON patch changes to the writer. So such a change takes two writes:
// the first stores the intended owners in an annotation, and the second hands them out and deletes it.
const (
	// PendingKey is an annotation of its own, because changing a record in the second write would disown it.
	PendingKey = object.UndoPrefix + "pending"
	// PendingManager holds the changed fields between the two writes.
	PendingManager = "kpatch-pending"
	// untrackedManager is who the server makes the owner of an object that had no managedFields.
	untrackedManager = "before-first-apply"
)

type storedPending struct {
	Version int `json:"version"`
	// Follows is the object's version before the write. It makes the note differ from any copy of an earlier one that
	// kubectl rollout undo has brought back: the server gives a field to its writer only if the value changes.
	Follows string                      `json:"follows,omitempty"`
	Give    []metav1.ManagedFieldsEntry `json:"give,omitempty"`
	Take    []metav1.ManagedFieldsEntry `json:"take,omitempty"`
	Resize  *Resize                     `json:"resize,omitempty"`
	// Removes has the name of each patch that the write takes off, by its manager. Their records go with the first write,
	// so nothing else says whose write this is. The first release leaves the key out.
	Removes map[string]string `json:"removes,omitzero"`
}

// A PendingWrite is one that has changed the values, and has yet to hand out their owners.
type PendingWrite struct {
	// Removes lists the patches that the write takes off the object.
	Removes []object.Identity
	// IsAnonymous is set when the note does not list them, so that the write may be the revert of any patch.
	IsAnonymous bool

	give, take fields.Owners
}

// RemovedBetween returns the patches that one state has and a later one lacks.
func RemovedBetween(before, after State) []object.Identity {
	staying := after.Patches()
	return slices.DeleteFunc(before.Patches(), func(patch object.Identity) bool {
		return slices.ContainsFunc(staying, func(other object.Identity) bool { return other.Manager == patch.Manager })
	})
}

// PendingNote returns the annotation that leads from the owners of live to the wanted ones, once content is written.
// dryRunResult is what a dry run made of content, in which the server may have changed more.
func PendingNote(live *unstructured.Unstructured, content, dryRunResult map[string]any, wanted fields.Owners, removed []object.Identity) (string, error) {
	current, _, err := finalOwners(live)
	if err != nil {
		return "", err
	}
	change := firstWrite{before: fields.NewFinder(live.Object), sent: fields.NewFinder(content), stored: fields.NewFinder(dryRunResult)}
	give, take := fields.Owners{}, change.leftToTake(current, wanted)
	for path, group := range wanted {
		// Those who stay when another owner goes are noted too. If they drop the field in between, nobody would be left to prune it.
		if len(group.Without(current[path]...)) > 0 || len(take[path]) > 0 || !path.Within(fields.At("status")) && change.mayChange(path) {
			give[path] = group
		}
	}
	keepUpdatersApart(fields.Writers(live), wanted, give, take)
	stored := storedPending{Version: firstFormat, Follows: live.GetResourceVersion(), Removes: map[string]string{}}
	for _, patch := range removed {
		stored.Removes[patch.Manager] = patch.Name
	}
	if stored.Give, err = give.Entries(nil, nil); err != nil {
		return "", err
	}
	if stored.Take, err = take.Entries(nil, nil); err != nil {
		return "", err
	}
	return encode(stored), nil
}

// firstWrite is an object before the first of two writes, as that write sends it, and as a dry run stored it.
type firstWrite struct{ before, sent, stored *fields.Finder }

func (w firstWrite) mayChange(path fields.Path) bool {
	before := w.before.Find(path)
	return !before.Equal(w.sent.Find(path)) || !before.Equal(w.stored.Find(path))
}

// leftToTake leaves out what the first write takes by itself, so that an owner who sets it again between the two keeps it.
func (w firstWrite) leftToTake(current, wanted fields.Owners) fields.Owners {
	take, shape := current.Minus(wanted), fields.Shape{}.Learn(current.Paths()...).Learn(wanted.Paths()...)
	maps.DeleteFunc(take, func(path fields.Path, _ fields.Group) bool {
		before, sent, stored := w.before.Find(path), w.sent.Find(path), w.stored.Find(path)
		_, isMap := before.Value.(map[string]any)
		isRemoved := !sent.Present && !stored.Present
		return (isRemoved || !isMap && shape.IsLeaf(path)) && !before.Equal(sent) && !before.Equal(stored)
	})
	return take
}

// FirstManagedFields returns managedFields that make the server track the first write to an object that has none.
func FirstManagedFields(apiVersion string) ([]metav1.ManagedFieldsEntry, error) {
	owner := fields.Owner{Manager: PendingManager, Operation: metav1.ManagedFieldsOperationUpdate, APIVersion: apiVersion}
	return fields.Owners{annotationPath(PendingKey): {owner}}.Entries(nil, nil)
}

// FinalManagedFields returns the managedFields that finish a pending write.
func FinalManagedFields(live *unstructured.Unstructured, now metav1.Time) ([]metav1.ManagedFieldsEntry, error) {
	owners, _, err := finalOwners(live)
	if err != nil {
		return nil, err
	}
	entries, err := owners.Entries(live.GetManagedFields(), earliestTime(live))
	stampPatches(entries, live, now)
	if !slices.ContainsFunc(entries, func(e metav1.ManagedFieldsEntry) bool { return e.Manager != untrackedManager }) {
		// One empty entry is how the server is told to stop tracking.
		return []metav1.ManagedFieldsEntry{{}}, err
	}
	return entries, err
}

// stampPatches gives each patch whose record the first write changed the server's time of that write. A revert compares it
// with the other owners' times to tell who has applied since. For the same reason, an owner whose entry kpatch makes
// anew gets the earliest time that the object has.
func stampPatches(entries []metav1.ManagedFieldsEntry, live *unstructured.Unstructured, now metav1.Time) {
	for _, first := range live.GetManagedFields() {
		if first.Manager != PendingManager || first.FieldsV1 == nil {
			continue
		}
		for i, entry := range entries {
			if bytes.Contains(first.FieldsV1.GetRawBytes(), []byte(AnnotationKey(entry.Manager))) {
				entries[i].Time = cmp.Or(first.Time, &now)
			}
		}
	}
}

func earliestTime(live *unstructured.Unstructured) *metav1.Time {
	earliest := new(live.GetCreationTimestamp())
	// An object that was restored with its managedFields is younger than they are.
	for _, entry := range live.GetManagedFields() {
		if entry.Time.Before(earliest) {
			earliest = entry.Time
		}
	}
	return earliest
}

// WithFirstOwner gives the fields of an object with no owners to the manager that server-side apply would invent for them.
func (s State) WithFirstOwner(paths []fields.Path, apiVersion string) State {
	s.Owners = maps.Clone(s.Owners)
	for _, path := range paths {
		s.Owners[path] = fields.Group{{Manager: untrackedManager, Operation: metav1.ManagedFieldsOperationUpdate, APIVersion: apiVersion}}
	}
	return s
}

// finalOwners returns the owners of an object as they will be when its pending write, if it has one, is finished.
func finalOwners(live *unstructured.Unstructured) (owners fields.Owners, pending *PendingWrite, err error) {
	if owners, err = fields.OwnersIn(live); err != nil {
		return nil, nil, err
	}
	if !slices.ContainsFunc(owners[annotationPath(PendingKey)], isPendingWriter) {
		return owners, nil, nil
	}
	if pending, err = decodePending(live.GetAnnotations()[PendingKey]); err != nil {
		return nil, nil, fmt.Errorf("annotation %s %w", PendingKey, err)
	}
	for path, group := range owners {
		owners.Set(path, slices.DeleteFunc(group.Without(pending.take[path]...), isPendingWriter))
	}
	handOut(owners, pending.give, live)
	return owners, pending, nil
}

// handOut adds the owners that a note gives, with regard to what others have done between the two writes.
func handOut(owners, give fields.Owners, live *unstructured.Unstructured) {
	finder := fields.NewFinder(live.Object)
	for path, group := range give {
		// Whoever has changed the field keeps it.
		if len(owners[path].Without(group...)) > 0 {
			continue
		}
		// Nobody gets a list entry that has been removed, or a field of one. Those of another API version cannot be looked up.
		if path.IsEntry() && !finder.Find(path).Present || !finder.Find(enclosingEntry(path)).Present {
			group = slices.DeleteFunc(slices.Clone(group), func(owner fields.Owner) bool { return owner.APIVersion == live.GetAPIVersion() })
		}
		owners.Set(path, group)
	}
}

func isPendingWriter(owner fields.Owner) bool { return owner.Manager == PendingManager }

func decodePending(text string) (*PendingWrite, error) {
	var stored storedPending
	err := decodeVersioned(text, &stored)
	if err != nil {
		return nil, err
	}
	pending := &PendingWrite{IsAnonymous: stored.Removes == nil}
	for _, manager := range slices.Sorted(maps.Keys(stored.Removes)) {
		pending.Removes = append(pending.Removes, object.Identity{Name: stored.Removes[manager], Manager: manager})
	}
	if pending.give, err = fields.ReadOwners(stored.Give); err == nil {
		pending.take, err = fields.ReadOwners(stored.Take)
	}
	if err != nil {
		return nil, fmt.Errorf("is damaged: %w", err)
	}
	return pending, nil
}
