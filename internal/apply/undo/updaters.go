package undo

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kpatch.io/kpatch/internal/kube/fields"
)

const (
	// The server tracks this many managers that do not apply. To make room for one more, it merges the oldest into MergedManager.
	maxUpdaters = 10
	// MergedManager is the server's name for the managers that it has merged.
	MergedManager = "ancient-changes"
)

// isCrowded reports whether the first of two writes will make the server merge some managers.
func isCrowded(entries []metav1.ManagedFieldsEntry) bool {
	updaters := slices.DeleteFunc(slices.Clone(entries), func(entry metav1.ManagedFieldsEntry) bool { return fields.OwnerOf(entry).Applies() })
	return len(updaters) >= maxUpdaters
}

// backdateOldest makes sure that the server merges the two oldest updaters, and not the writer of the note, which would then not count.
// Times are whole seconds, and among those of one second the server goes by name.
func backdateOldest(entries []metav1.ManagedFieldsEntry) {
	var updaters []*metav1.ManagedFieldsEntry
	for i, entry := range entries {
		if !fields.OwnerOf(entry).Applies() && entry.Time != nil && entry.Manager != MergedManager && entry.Manager != PendingManager {
			updaters = append(updaters, &entries[i])
		}
	}
	slices.SortStableFunc(updaters, func(a, b *metav1.ManagedFieldsEntry) int { return a.Time.Compare(b.Time.Time) })
	for _, entry := range updaters[:min(len(updaters), 2)] {
		entry.Time = &metav1.Time{Time: entry.Time.Add(-time.Second)}
	}
}

// keepUpdatersApart adds to a pending note what undoes that merging, where the first of two writes will cause it.
func keepUpdatersApart(entries []metav1.ManagedFieldsEntry, wanted, give, take fields.Owners) {
	if !isCrowded(entries) {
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
