package undo

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kpatch.io/kpatch/internal/kube/fields"
)

// lastWrite is an entry of managedFields without its fields. The server sets its time whenever its owner changes a value.
type lastWrite struct {
	owner fields.Owner
	time  time.Time
}

// A writeLog tells when each of an object's owners last wrote.
type writeLog []lastWrite

func lastWrites(entries []metav1.ManagedFieldsEntry) writeLog {
	writes := make(writeLog, len(entries))
	for i, entry := range entries {
		writes[i].owner = fields.OwnerOf(entry)
		if entry.Time != nil {
			writes[i].time = entry.Time.Time
		}
	}
	return writes
}

func (log writeLog) lastBy(owner fields.Owner) (lastWrite, bool) {
	if i := slices.IndexFunc(log, func(w lastWrite) bool { return w.owner.Is(owner) }); i >= 0 {
		return log[i], true
	}
	return lastWrite{}, false
}

// timeOf returns when a patch was written. It takes the latest of the client's and the server's times,
// so that a clock that is wrong never makes an earlier write by somebody else look like a later one.
func (log writeLog) timeOf(record *Record) time.Time {
	latest := record.Time
	for _, w := range log {
		if (w.owner.Is(record.Owner()) || isPendingWriter(w.owner)) && w.time.After(latest) {
			latest = w.time
		}
	}
	return latest
}

func (log writeLog) latest() time.Time {
	var latest time.Time
	for _, w := range log {
		if w.time.After(latest) {
			latest = w.time
		}
	}
	return latest
}
