package verdict

import (
	"reflect"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"kpatch.io/kpatch/internal/kinds"
	"kpatch.io/kpatch/internal/kinds/view"
)

// Subject is everything that a rule may look at.
type Subject struct {
	Object *unstructured.Unstructured
	// Before is the object before this run's write, and Written the write's response. Both are nil if nothing was written.
	Before, Written *unstructured.Unstructured
	// Since is when this run began to write, by the cluster's clock and in whole seconds. It is zero if nothing was written.
	Since time.Time
	// Recorded is zero unless the run applies patches that have a record.
	Recorded Recorded
	// Undone and UndoneSince are Written and Since of the write that a rollback has taken back.
	Undone      *unstructured.Unstructured
	UndoneSince time.Time
	// First is the snapshot that the wait began with, or nil.
	First *unstructured.Unstructured
	// Applying is true for apply and revert, and false for a plain wait.
	Applying bool
	// Local means that the object is judged once, with no timers: settle times are over and obstacles have lasted.
	Local bool
	// HasStatus says that discovery lists a /status subresource. It is true when Local.
	HasStatus bool
	// Elapsed is the time since the wait began.
	Elapsed time.Duration
	// Related holds the other objects that could be read. Rules work without them, in less detail.
	Related Related
}

func (s Subject) Spec() view.Map { return view.Of(s.Object).Child("spec") }

func (s Subject) Status() view.Map { return view.Of(s.Object).Child("status") }

func (s Subject) GroupKind() schema.GroupKind { return s.Object.GroupVersionKind().GroupKind() }

func (s Subject) IsBuiltin() bool { return kinds.IsBuiltin(s.GroupKind()) }

func (s Subject) IsDeleting() bool { return view.Of(s.Object).Has("metadata", "deletionTimestamp") }

// Settle delays a verdict: until the wait has lasted for period, the object is progressing, with the message meanwhile.
func (s Subject) Settle(period time.Duration, meanwhile string, then Verdict) Verdict {
	if s.Local || s.Elapsed >= period {
		return then
	}
	return Verdict{State: Progressing, Message: meanwhile, SettlesAt: period}
}

// RaisedGeneration reports whether this run's write gave the controller something new to do.
func (s Subject) RaisedGeneration() bool {
	return s.Before != nil && s.Written != nil && s.Written.GetGeneration() > s.Before.GetGeneration()
}

// Changed reports whether this run's write changed the field at path.
func (s Subject) Changed(path ...string) bool {
	return s.Before != nil && s.Written != nil &&
		!reflect.DeepEqual(view.Of(s.Before).Value(path...), view.Of(s.Written).Value(path...))
}

// Inherited reports whether the object has had this very condition since the wait began.
func (s Subject) Inherited(c view.Condition) bool {
	return reflect.DeepEqual(c.Fields, view.Of(s.First).Child("status").Condition(c.Type).Fields)
}

// Behind gives the stale verdict if part, a status or a condition's fields, has an observedGeneration below the object's generation.
func (s Subject) Behind(part view.Map) (Verdict, bool) {
	observed, present := part.Number("observedGeneration")
	if generation := s.Object.GetGeneration(); present && observed < generation {
		return stale(observed, generation), true
	}
	return Verdict{}, false
}

// Unobserved is Behind for the kinds whose controller always writes status.observedGeneration: there, absence is stale too.
func (s Subject) Unobserved() (Verdict, bool) {
	if !s.Status().Has("observedGeneration") {
		return stale(0, max(1, s.Object.GetGeneration())), true
	}
	return s.Behind(s.Status())
}

// Finalizers reads "finalizers: a, b", and is empty if there are none.
func (s Subject) Finalizers() string {
	finalizers := s.Object.GetFinalizers()
	if len(finalizers) == 0 {
		return ""
	}
	return "finalizers: " + strings.Join(finalizers, ", ")
}
