package builtin

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"

	"kpatch.io/kpatch/internal/readiness/verdict"
	"kpatch.io/kpatch/internal/view"
)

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
func podProblems(pod view.Map) []verdict.PodProblem {
	problems := containerProblems(pod)
	if len(problems) == 0 {
		if p, ok := wholePodProblem(pod.Child("status")); ok {
			problems = append(problems, p)
		}
	}
	for i := range problems {
		p := &problems[i]
		p.Pod, p.PodUID, p.Node = pod.Text("metadata", "name"), pod.Text("metadata", "uid"), pod.Text("spec", "nodeName")
		p.Cause = cmp.Or(p.Cause, p.Reason)
	}
	return problems
}

func containerProblems(pod view.Map) []verdict.PodProblem {
	var problems []verdict.PodProblem
	for _, container := range containerStatuses(pod) {
		if p, ok := containerProblem(container); ok {
			p.Container, p.Restarts = container.Text("name"), container.Count("restartCount")
			problems = append(problems, p)
		}
	}
	return problems
}

func containerStatuses(pod view.Map) []view.Map {
	return slices.Concat(pod.Children("status", "initContainerStatuses"), pod.Children("status", "containerStatuses"))
}

func containerProblem(container view.Map) (verdict.PodProblem, bool) {
	state := container.Child("state")
	switch {
	case state.Text("waiting", "reason") == "CrashLoopBackOff":
		p := crashProblem("CrashLoopBackOff", container.Child("lastState", "terminated"), verdict.Lasting)
		p.LogIsPrevious = true
		return p, true
	case state.Has("waiting"):
		return waitingProblem(state.Text("waiting", "reason"), state.Text("waiting", "message"))
	case state.Count("terminated", "exitCode") != 0 && container.Count("restartCount") > 0:
		// Only the first restart is immediate, so this one is backing off, whether or not the kubelet has said so yet.
		return crashProblem("CrashLoopBackOff", state.Child("terminated"), verdict.Lasting), true
	case state.Count("terminated", "exitCode") != 0:
		return crashProblem(cmp.Or(state.Text("terminated", "reason"), "Error"), state.Child("terminated"), verdict.Passing), true
	case state.Has("running") && !container.Flag("ready"):
		return runningProblem(container.Child("lastState", "terminated")), true
	}
	return verdict.PodProblem{}, false
}

func crashProblem(reason string, run view.Map, severity verdict.Severity) verdict.PodProblem {
	p := verdict.PodProblem{Reason: reason, Cause: causeCrash, Severity: severity, HasLog: true}
	if code, ended := run.Number("exitCode"); ended {
		p.ExitCode = &code
		p.Message = fmt.Sprintf("exited with code %d", code)
		if why := run.Text("reason"); why != "" && why != "Error" && why != reason {
			p.Message += " (" + why + ")"
		}
		p.Message = view.Join(": ", p.Message, run.Text("message"))
	}
	return p
}

// runningProblem never fails the wait, even after a crash: this may be the run that works.
func runningProblem(lastRun view.Map) verdict.PodProblem {
	if lastRun.Count("exitCode") == 0 {
		return verdict.PodProblem{Reason: "NotReady", Message: "running, but not ready", HasLog: true}
	}
	p := crashProblem("Restarted", lastRun, verdict.Passing)
	p.LogIsPrevious = true
	return p
}

func waitingProblem(reason, message string) (verdict.PodProblem, bool) {
	p := verdict.PodProblem{Reason: reason, Message: message, Severity: verdict.Passing}
	switch reason {
	case "", "PodInitializing":
		return p, false
	case "ContainerCreating":
		p.Severity = verdict.Starting
	case "InvalidImageName":
		p.Severity = verdict.Fatal
	case "ErrImagePull", "ImagePullBackOff":
		p.Cause, p.Vague = causePull, reason == "ImagePullBackOff" && barePullBackOff.MatchString(message)
		if !passingPullError.MatchString(message) {
			p.Severity = verdict.Lasting
		}
	case "RegistryUnavailable":
		p.Cause = causePull
	case "RunContainerError", "StartError", "PostStartHookError":
		p.Cause, p.Severity = causeCrash, verdict.Lasting
	case "ErrImageNeverPull", "SignatureValidationFailed", "CreateContainerConfigError", "CreateContainerError",
		"PreCreateHookError", "PreStartHookError":
		p.Severity = verdict.Lasting
	}
	return p, true
}

func wholePodProblem(status view.Map) (verdict.PodProblem, bool) {
	scheduled, readiness := status.Condition("PodScheduled"), status.Condition("Ready")
	switch {
	case status.Text("phase") == "Succeeded" || readiness.IsTrue():
		return verdict.PodProblem{}, false
	case status.Text("phase") == "Failed":
		return verdict.PodProblem{Reason: cmp.Or(status.Text("reason"), "Failed"), Message: status.Text("message"), Severity: verdict.Passing}, true
	case scheduled.IsFalse():
		return verdict.PodProblem{Reason: cmp.Or(scheduled.Reason, "Unschedulable"), Message: scheduled.Message, Severity: verdict.Passing}, true
	case status.Text("phase") == "Pending":
		return verdict.PodProblem{Reason: "Pending", Message: "has not started"}, true
	}
	return verdict.PodProblem{Reason: cmp.Or(readiness.Reason, "NotReady"), Message: readiness.Message}, true
}

// mitigated makes sure that none of the problems fails the wait.
func mitigated(problems []verdict.PodProblem) []verdict.PodProblem {
	for i := range problems {
		problems[i].Severity = min(problems[i].Severity, verdict.Passing)
	}
	return problems
}

// revisionProblems lists the problems of a workload's pods. Those of earlier revisions explain a stall, but never fail the wait.
func revisionProblems(s verdict.Subject, isCurrent func(pod view.Map) bool) []verdict.PodProblem {
	var current, earlier []verdict.PodProblem
	for _, pod := range livePods(s) {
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
		earlier[i].Message = view.Join(" ", earlier[i].Message, "(earlier revision)")
	}
	return append(current, mitigated(earlier)...)
}

func replicaProblems(s verdict.Subject) []verdict.PodProblem {
	return revisionProblems(s, func(view.Map) bool { return true })
}

func hasFinished(pod view.Map) bool {
	phase := pod.Text("status", "phase")
	return phase == "Succeeded" || phase == "Failed"
}
