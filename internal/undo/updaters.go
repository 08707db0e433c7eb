package undo

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kpatch.io/kpatch/internal/fields"
)

const (
	// The server tracks this many managers that do not apply. To make room for one more, it merges the oldest into MergedManager.
	maxUpdaters = 10
	// MergedManager is the server's name for the managers that it has merged.
	MergedManager = "ancient-changes"
)

// keepUpdatersApart adds to a pending note what undoes that merging, where the first of two writes will cause it.
func keepUpdatersApart(entries []metav1.ManagedFieldsEntry, wanted, give, take fields.Owners) {
	updaters := slices.DeleteFunc(slices.Clone(entries), func(entry metav1.ManagedFieldsEntry) bool { return fields.OwnerOf(entry).Applies() })
	if len(updaters) < maxUpdaters {
		return
	}
	for path, group := range wanted {
		for _, owner := range group {
			if !owner.Applies() {
				give[path] = group
				take[path] = take[path].With(fields.Owner{Manager: MergedManager, Operation: owner.Operation, APIVersion: owner.APIVersion})
			}
		}
	}
}
