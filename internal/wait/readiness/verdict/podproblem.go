package verdict

import (
	"cmp"
	"slices"
	"time"

	"kpatch.io/kpatch/internal/kinds/view"
)

// Severity says how likely a pod is to get over a problem by itself.
type Severity int

// The severities, mildest first.
const (
	// Starting is what every pod goes through. It is mentioned only when the wait ends badly.
	Starting Severity = iota
	// Passing often recovers. It is shown at once and never fails the wait.
	Passing
	// Lasting rarely recovers. It is shown at once and fails the wait after the grace.
	Lasting
	// Fatal cannot recover.
	Fatal
)

// PodProblem is one reason why a pod is not ready, or has not succeeded.
type PodProblem struct {
	Namespace, Pod, PodUID, Node, Container string
	Reason, Message                         string
	Severity                                Severity
	// Cause is the same for all the states that one problem alternates between, such as ErrImagePull and ImagePullBackOff.
	Cause string
	// Vague marks a state that does not say why it came about, so what an earlier state of the same cause said still stands.
	Vague bool
	// ExitCode is that of the container's last run, if it has ended.
	ExitCode *int64
	// ExitReason is why that run ended, as in OOMKilled, if that says more than Reason.
	ExitReason string
	Restarts   int64
	// HasLog says that the container has run, and LogIsPrevious that the run of interest is not the current one.
	HasLog, LogIsPrevious bool
	// Created is when the pod was made.
	Created time.Time
	// Occurrence names this one crash or rejection. It is set if the problem fails the wait by happening again and again.
	Occurrence string
	// Replaced says that the controller makes another pod, in which the problem may recur.
	Replaced bool
}

// String reads "pod web-1 container app: CrashLoopBackOff: exited with code 1".
func (p PodProblem) String() string { return view.Join(": ", p.Subject(), p.Reason, p.Message) }

// Subject reads "pod web-1 container app".
func (p PodProblem) Subject() string { return view.Join(" container ", "pod "+p.Pod, p.Container) }

// CauseCrash is the Cause of every state that a container in a crash loop goes through.
const CauseCrash = "crash"

// WorstFirst sorts problems in place, and keeps the order of those that are equally bad.
func WorstFirst(problems []PodProblem) {
	slices.SortStableFunc(problems, func(a, b PodProblem) int { return cmp.Compare(b.Severity, a.Severity) })
}
