package kinds

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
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
	Pod, PodUID, Node, Container string
	Reason, Message              string
	Severity                     Severity
	// Cause is the same for all the states that one problem alternates between, such as ErrImagePull and ImagePullBackOff.
	Cause string
	// Vague marks a state that does not say why it came about, so what an earlier state of the same cause said still stands.
	Vague bool
	// ExitCode is that of the container's last run, if it has ended.
	ExitCode *int64
	Restarts int64
	// HasLog says that the container has run, and LogIsPrevious that the run of interest is not the current one.
	HasLog, LogIsPrevious bool
}

// String reads "pod web-1 container app: CrashLoopBackOff: exited with code 1".
func (p PodProblem) String() string {
	who := "pod " + p.Pod
	if p.Container != "" {
		who += " container " + p.Container
	}
	return joinText(": ", who, p.Reason, p.Message)
}

const (
	causePull  = "pull"
	causeCrash = "crash"
)

// The wording of a pull error depends on the runtime and the registry. Numbers count only as words, not inside a tag or digest.
var (
	passingPullError = regexp.MustCompile(`(?i)too ?many ?requests|rate.?limit|qps exceeded|i/o timeout|timeout exceeded|` +
		`handshake timeout|timed out|deadline exceeded|context canceled|connection (refused|reset)|temporar|unexpected EOF|: EOF|` +
		`service unavailable|bad gateway|gateway time.?out|internal server error|\s(429|50[0234])(\s|$)`)
	barePullBackOff = regexp.MustCompile(`^(Back-off pulling image "[^"]*")?$`)
)

// podProblems lists what is wrong with a pod. A container's problem explains the pod's conditions, so it comes instead of them.
func podProblems(pod fields) []PodProblem {
	problems := containerProblems(pod)
	if len(problems) == 0 {
		if p, ok := wholePodProblem(pod.child("status")); ok {
			problems = append(problems, p)
		}
	}
	for i := range problems {
		p := &problems[i]
		p.Pod, p.PodUID, p.Node = pod.text("metadata", "name"), pod.text("metadata", "uid"), pod.text("spec", "nodeName")
		p.Cause = cmp.Or(p.Cause, p.Reason)
	}
	return problems
}

func containerProblems(pod fields) []PodProblem {
	var problems []PodProblem
	for _, container := range containerStatuses(pod) {
		if p, ok := containerProblem(container); ok {
			p.Container, p.Restarts = container.text("name"), container.count("restartCount")
			problems = append(problems, p)
		}
	}
	return problems
}

func containerStatuses(pod fields) []fields {
	return slices.Concat(pod.children("status", "initContainerStatuses"), pod.children("status", "containerStatuses"))
}

func containerProblem(container fields) (PodProblem, bool) {
	state := container.child("state")
	switch {
	case state.text("waiting", "reason") == "CrashLoopBackOff":
		p := crashProblem("CrashLoopBackOff", container.child("lastState", "terminated"), Lasting)
		p.LogIsPrevious = true
		return p, true
	case state.has("waiting"):
		return waitingProblem(state.text("waiting", "reason"), state.text("waiting", "message"))
	case state.count("terminated", "exitCode") != 0 && container.count("restartCount") > 0:
		// Only the first restart is immediate, so this one is backing off, whether or not the kubelet has said so yet.
		return crashProblem("CrashLoopBackOff", state.child("terminated"), Lasting), true
	case state.count("terminated", "exitCode") != 0:
		return crashProblem(cmp.Or(state.text("terminated", "reason"), "Error"), state.child("terminated"), Passing), true
	case state.has("running") && !container.flag("ready"):
		return runningProblem(container.child("lastState", "terminated")), true
	}
	return PodProblem{}, false
}

func crashProblem(reason string, run fields, severity Severity) PodProblem {
	p := PodProblem{Reason: reason, Cause: causeCrash, Severity: severity, HasLog: true}
	if code, ended := run.number("exitCode"); ended {
		p.ExitCode = &code
		p.Message = fmt.Sprintf("exited with code %d", code)
		if why := run.text("reason"); why != "" && why != "Error" && why != reason {
			p.Message += " (" + why + ")"
		}
		p.Message = joinText(": ", p.Message, run.text("message"))
	}
	return p
}

// runningProblem never fails the wait, even after a crash: this may be the run that works.
func runningProblem(lastRun fields) PodProblem {
	if lastRun.count("exitCode") == 0 {
		return PodProblem{Reason: "NotReady", Message: "running, but not ready", HasLog: true}
	}
	p := crashProblem("Restarted", lastRun, Passing)
	p.LogIsPrevious = true
	return p
}

func waitingProblem(reason, message string) (PodProblem, bool) {
	p := PodProblem{Reason: reason, Message: message, Severity: Passing}
	switch reason {
	case "", "PodInitializing":
		return p, false
	case "ContainerCreating":
		p.Severity = Starting
	case "InvalidImageName":
		p.Severity = Fatal
	case "ErrImagePull", "ImagePullBackOff":
		p.Cause, p.Vague = causePull, reason == "ImagePullBackOff" && barePullBackOff.MatchString(message)
		if !passingPullError.MatchString(message) {
			p.Severity = Lasting
		}
	case "RegistryUnavailable":
		p.Cause = causePull
	case "RunContainerError", "StartError", "PostStartHookError":
		p.Cause, p.Severity = causeCrash, Lasting
	case "ErrImageNeverPull", "SignatureValidationFailed", "CreateContainerConfigError", "CreateContainerError",
		"PreCreateHookError", "PreStartHookError":
		p.Severity = Lasting
	}
	return p, true
}

func wholePodProblem(status fields) (PodProblem, bool) {
	scheduled, readiness := status.condition("PodScheduled"), status.condition("Ready")
	switch {
	case status.text("phase") == "Succeeded" || readiness.isTrue():
		return PodProblem{}, false
	case status.text("phase") == "Failed":
		return PodProblem{Reason: cmp.Or(status.text("reason"), "Failed"), Message: status.text("message"), Severity: Passing}, true
	case scheduled.isFalse():
		return PodProblem{Reason: cmp.Or(scheduled.Reason, "Unschedulable"), Message: scheduled.Message, Severity: Passing}, true
	case status.text("phase") == "Pending":
		return PodProblem{Reason: "Pending", Message: "has not started"}, true
	}
	return PodProblem{Reason: cmp.Or(readiness.Reason, "NotReady"), Message: readiness.Message}, true
}

// mitigated makes sure that none of the problems fails the wait.
func mitigated(problems []PodProblem) []PodProblem {
	for i := range problems {
		problems[i].Severity = min(problems[i].Severity, Passing)
	}
	return problems
}

// revisionProblems lists the problems of a workload's pods. Those of earlier revisions explain a stall, but never fail the wait.
func revisionProblems(s Subject, isCurrent func(pod fields) bool) []PodProblem {
	var current, earlier []PodProblem
	for _, pod := range s.livePods() {
		switch {
		case hasFinished(pod):
			// Evicted or rejected by its node: the controller makes another.
		case isCurrent(pod):
			current = append(current, podProblems(pod)...)
		default:
			earlier = append(earlier, podProblems(pod)...)
		}
	}
	for i := range earlier {
		earlier[i].Message = joinText(" ", earlier[i].Message, "(earlier revision)")
	}
	return append(current, mitigated(earlier)...)
}

func replicaProblems(s Subject) []PodProblem {
	return revisionProblems(s, func(fields) bool { return true })
}

func hasFinished(pod fields) bool {
	phase := pod.text("status", "phase")
	return phase == "Succeeded" || phase == "Failed"
}
