package undo

import (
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
	Version int                         `json:"version"`
	Give    []metav1.ManagedFieldsEntry `json:"give,omitempty"`
	Take    []metav1.ManagedFieldsEntry `json:"take,omitempty"`
}

// PendingNote returns the annotation that leads from the owners of live to the wanted ones, once content is written.
// foreseen is what a dry run made of content, in which the server may have changed more.
func PendingNote(live *unstructured.Unstructured, content, foreseen map[string]any, wanted fields.Owners) (string, error) {
	current, _, err := finalOwners(live)
	if err != nil {
		return "", err
	}
	give := fields.Owners{}
	for path, group := range wanted {
		if len(group.Without(current[path]...)) > 0 || !path.Within(fields.At("status")) && (!sameAt(live.Object, content, path) || !sameAt(live.Object, foreseen, path)) {
			give[path] = group
		}
	}
	stored := storedPending{Version: firstFormat}
	if stored.Give, err = give.Entries(nil, nil); err != nil {
		return "", err
	}
	if stored.Take, err = toTake(live.Object, content, foreseen, current, wanted).Entries(nil, nil); err != nil {
		return "", err
	}
	return encode(stored), nil
}

// toTake leaves out what the first write takes by itself, so that an owner who sets its value again between the two keeps it.
func toTake(live, content, foreseen map[string]any, current, wanted fields.Owners) fields.Owners {
	take, shape := current.Minus(wanted), fields.Shape{}.Learn(current.Paths()...).Learn(wanted.Paths()...)
	maps.DeleteFunc(take, func(path fields.Path, _ fields.Group) bool {
		v, _ := fields.Lookup(live, path)
		_, isMap := v.(map[string]any)
		return !isMap && shape.IsLeaf(path) && !sameAt(live, content, path) && !sameAt(live, foreseen, path)
	})
	return take
}

func sameAt(a, b map[string]any, path fields.Path) bool {
	return fields.Read(a, path, fields.Leaf, nil).Equal(fields.Read(b, path, fields.Leaf, nil))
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
	entries, err := owners.Entries(live.GetManagedFields(), &now)
	if !slices.ContainsFunc(entries, func(e metav1.ManagedFieldsEntry) bool { return e.Manager != untrackedManager }) {
		// One empty entry is how the server is told to stop tracking.
		return []metav1.ManagedFieldsEntry{{}}, err
	}
	return entries, err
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
func finalOwners(live *unstructured.Unstructured) (owners fields.Owners, pending bool, err error) {
	if owners, err = fields.ReadOwners(live.GetManagedFields()); err != nil {
		return nil, false, err
	}
	if !slices.ContainsFunc(owners[annotationPath(PendingKey)], isPendingWriter) {
		return owners, false, nil
	}
	give, take, err := decodePending(live.GetAnnotations()[PendingKey])
	if err != nil {
		return nil, false, fmt.Errorf("annotation %s %w", PendingKey, err)
	}
	for path, group := range owners {
		owners.Set(path, slices.DeleteFunc(group.Without(take[path]...), isPendingWriter))
	}
	for path, group := range give {
		// Whoever has changed the field between the two writes keeps it.
		if newcomers := owners[path].Without(group...); len(newcomers) == 0 {
			owners[path] = group
		}
	}
	return owners, true, nil
}

func isPendingWriter(owner fields.Owner) bool { return owner.Manager == PendingManager }

func decodePending(text string) (give, take fields.Owners, err error) {
	var stored storedPending
	if err := decodeVersioned(text, &stored); err != nil {
		return nil, nil, err
	}
	if give, err = fields.ReadOwners(stored.Give); err == nil {
		take, err = fields.ReadOwners(stored.Take)
	}
	if err != nil {
		return nil, nil, fmt.Errorf("is damaged: %w", err)
	}
	return give, take, nil
}
