// Package verdict holds what a readiness rule looks at, and what it answers.
package verdict

import (
	"fmt"
	"slices"
	"time"

	"kpatch.io/kpatch/internal/kinds/view"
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
	// MustHold is how long a passing verdict has to last, without a break, before it counts.
	MustHold time.Duration
	// Reading names the objects that are still to be read before a passing verdict counts, as in "its endpoints".
	Reading string
	// Lagging says that the verdict will pass, or be ready, once a controller has published what the pods already show.
	Lagging bool
	// Provisional says that the other objects of the wait may yet make an unverified verdict ready.
	Provisional bool
	// Stale says that the status describes an earlier generation, so it proves neither success nor failure.
	Stale bool
	// Pods lists what is wrong with the object's pods, worst first.
	Pods []PodProblem
	// Culprit is the problem that Message ends with, or nil. Summary is then the rest of Message.
	Culprit *PodProblem
	Summary string
	// Running describes the pods that are meant to keep running. It is nil if the verdict does not rest on any.
	Running *Running
	// Blocker is nil unless a StatefulSet's rollout waits for a pod that it will not replace.
	Blocker *Blocker
	// Final says that the object has run to its end, so its status will not change any more.
	Final bool
}

// Passes reports whether the verdict ends a wait well, unless --strict objects.
func (v Verdict) Passes() bool { return v.State != Progressing && v.State != Failed }

func Readyf(format string, args ...any) Verdict       { return newf(Ready, format, args...) }
func Heldf(format string, args ...any) Verdict        { return newf(Held, format, args...) }
func Unverifiedf(format string, args ...any) Verdict  { return newf(Unverified, format, args...) }
func Progressingf(format string, args ...any) Verdict { return newf(Progressing, format, args...) }
func Failedf(format string, args ...any) Verdict      { return newf(Failed, format, args...) }

func newf(state State, format string, args ...any) Verdict {
	return Verdict{State: state, Message: fmt.Sprintf(format, args...)}
}

// Failingf is progressing now, and failed if the obstacle lasts for the grace.
func Failingf(obstacle, format string, args ...any) Verdict {
	v := Progressingf(format, args...)
	v.Obstacle = obstacle
	return v
}

// stale is the verdict on a status that was written for an earlier generation.
func stale(observed, generation int64) Verdict {
	return Progressingf("waiting for the controller to observe generation %d (it has seen %d)", generation, observed).AsStale()
}

func (v Verdict) AsStale() Verdict {
	v.Stale = true
	return v
}

// Because adds a cause to the message, unless the cause is empty.
func (v Verdict) Because(cause string) Verdict {
	v.Message = view.Join(": ", v.Message, cause)
	return v
}

func (v Verdict) WithNote(format string, args ...any) Verdict {
	v.Notes = append(slices.Clip(v.Notes), fmt.Sprintf(format, args...))
	return v
}

// Doubted turns a ready verdict into an unverified one, and says why. To any other it adds a note.
func (v Verdict) Doubted(format string, args ...any) Verdict {
	if v.State != Ready {
		return v.WithNote(format, args...)
	}
	v.State, v.Message = Unverified, v.Message+", but "+fmt.Sprintf(format, args...)
	return v
}

// Blaming adds a pod's problem, which may be nil, to the message.
func (v Verdict) Blaming(culprit *PodProblem) Verdict {
	if culprit != nil {
		v.Culprit, v.Summary, v.Message = culprit, v.Message, v.Message+"; "+culprit.String()
	}
	return v
}

func (v Verdict) WithProgress(done, total int64) Verdict {
	v.Done, v.Total = min(done, total), total
	return v
}

func NothingToWaitFor() Verdict { return Readyf("nothing to wait for") }

// AsIfItLasted is the verdict once the grace is over and nothing has changed.
func (v Verdict) AsIfItLasted() Verdict {
	if v.State != Progressing {
		return v
	}
	if v.Obstacle != "" {
		v.State = Failed
	}
	if len(v.Pods) > 0 && v.Pods[0].Severity > Starting {
		v = v.Blaming(&v.Pods[0])
		if v.Pods[0].Severity >= Lasting {
			v.State = Failed
		}
	}
	return v
}
