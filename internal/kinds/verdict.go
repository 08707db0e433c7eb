// Package kinds holds what is particular to a kind of object. Nothing in it uses the network or the clock.
package kinds

import (
	"fmt"
	"reflect"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// State is how far an object has come.
type State string

// The five states. Their spelling is part of the JSON output.
const (
	Ready       State = "ready"
	Held        State = "held"
	Unverified  State = "unverified"
	Progressing State = "progressing"
	Failed      State = "failed"
)

// Verdict is what a rule makes of one snapshot of an object.
type Verdict struct {
	State   State
	Message string
	Notes   []string
	// Done and Total feed a progress bar. Total is 0 when there is nothing to count.
	Done, Total int64
	// Obstacle names a problem that turns a progressing verdict into a failure once it has lasted for the grace.
	// It stays the same while the problem does, so it holds no counts or times.
	Obstacle string
	// SettlesAt is the Subject.Elapsed at which the same snapshot gets another verdict, or 0.
	SettlesAt time.Duration
	// Stale says that the status describes an earlier generation, so it proves neither success nor failure.
	Stale bool
	// Pods lists what is wrong with the object's pods, worst first.
	Pods []PodProblem
}

// Subject is everything that a rule may look at.
type Subject struct {
	Object *unstructured.Unstructured
	// Before is the object before this run's write, and Written the write's response. Both are nil if nothing was written.
	Before, Written *unstructured.Unstructured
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

func ready(format string, args ...any) Verdict       { return verdict(Ready, format, args...) }
func held(format string, args ...any) Verdict        { return verdict(Held, format, args...) }
func unverified(format string, args ...any) Verdict  { return verdict(Unverified, format, args...) }
func progressing(format string, args ...any) Verdict { return verdict(Progressing, format, args...) }
func failed(format string, args ...any) Verdict      { return verdict(Failed, format, args...) }

func verdict(state State, format string, args ...any) Verdict {
	return Verdict{State: state, Message: fmt.Sprintf(format, args...)}
}

// failing is progressing now, and failed if the obstacle lasts for the grace.
func failing(obstacle, format string, args ...any) Verdict {
	v := progressing(format, args...)
	v.Obstacle = obstacle
	return v
}

// stale is the verdict on a status that was written for an earlier generation.
func stale(observed, generation int64) Verdict {
	v := progressing("waiting for the controller to observe generation %d (it has seen %d)", generation, observed)
	return v.asStale()
}

func (v Verdict) asStale() Verdict {
	v.Stale = true
	return v
}

func (v Verdict) withNote(format string, args ...any) Verdict {
	v.Notes = append(slices.Clip(v.Notes), fmt.Sprintf(format, args...))
	return v
}

func (v Verdict) withProgress(done, total int64) Verdict {
	v.Done, v.Total = min(done, total), total
	return v
}

// settle is progressing, with the given message, until the wait has lasted for period. Then it is the verdict then.
func (s Subject) settle(period time.Duration, meanwhile string, then Verdict) Verdict {
	if s.Local || s.Elapsed >= period {
		return then
	}
	return Verdict{State: Progressing, Message: meanwhile, SettlesAt: period}
}

// raisedGeneration reports whether this run's write gave the controller something new to do.
func (s Subject) raisedGeneration() bool {
	return s.Before != nil && s.Written != nil && s.Written.GetGeneration() > s.Before.GetGeneration()
}

// changed reports whether this run's write changed the field at path.
func (s Subject) changed(path ...string) bool {
	return s.Before != nil && s.Written != nil &&
		!reflect.DeepEqual(fieldsOf(s.Before).value(path...), fieldsOf(s.Written).value(path...))
}

// inherited reports whether the object has had this very condition since the wait began.
func (s Subject) inherited(c condition) bool {
	return reflect.DeepEqual(c.fields, fieldsOf(s.First).child("status").condition(c.Type).fields)
}
