package builtin

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"

	"kpatch.io/kpatch/internal/kinds/view"
	"kpatch.io/kpatch/internal/wait/readiness/verdict"
)

const (
	causePull = "pull"
	// restartingAll is the kubelet's reason for removing a container under a restart rule with the action RestartAllContainers.
	restartingAll = "RestartingAllContainers"
)

var (
	// The wording of a pull error depends on the runtime and the registry. It quotes the image, whose name may hold any word,
	// so each of these has a space in it or beside it, which no image name can have.
	passingPullError = regexp.MustCompile(`(?i)too many requests|(^|\s)toomanyrequests: |\brate (limit|exceeded)|qps exceeded|` +
		`i/o timeout|timeout exceeded|handshake timeout|timed out|deadline exceeded|context canceled|` +
		`connection (refused|reset)|no route to host|(network|host) is (unreachable|down)|server misbehaving|broken pipe|` +
		`temporary failure|temporarily unavailable|try again|unexpected EOF|: EOF($|[\s;,"])|` +
		`service unavailable|bad gateway|gateway time.?out|internal server error|\s(429|50[0234])(\s|$)`)
	barePullBackOff = regexp.MustCompile(`^(Back-off pulling image "[^"]*")?$`)
)

// podProblems lists what is wrong with a pod. A container's problem explains the pod's conditions, so it comes instead of them.
func podProblems(pod view.Map) []verdict.PodProblem {
	if pod.Text("status", "phase") == "Succeeded" {
		return nil
	}
	if problems := containerProblems(pod); len(problems) > 0 && !wasTurnedAway(pod) {
		return problems
	}
	if p, ok := wholePodProblem(pod.Child("status")); ok {
		return []verdict.PodProblem{inPod(pod, p)}
	}
	return nil
}

// inPod says in a problem which pod has it.
func inPod(pod view.Map, p verdict.PodProblem) verdict.PodProblem {
	p.Namespace, p.Pod = pod.Text("metadata", "namespace"), pod.Text("metadata", "name")
	p.PodUID, p.Node = pod.Text("metadata", "uid"), pod.Text("spec", "nodeName")
	p.Cause, p.Created = cmp.Or(p.Cause, p.Reason), timeAt(pod, "metadata", "creationTimestamp")
	return p
}

func inContainer(pod, status view.Map, p verdict.PodProblem) verdict.PodProblem {
	p.Container, p.Restarts = status.Text("name"), status.Count("restartCount")
	return inPod(pod, p)
}

// wasTurnedAway reports whether the pod's node rejected or evicted it. What became of its containers is then only a consequence.
func wasTurnedAway(pod view.Map) bool {
	return pod.Text("status", "phase") == "Failed" && pod.Text("status", "reason") != ""
}

// turnedAwayProblem is for a pod that its controller replaces. One such pod is routine, and may be weeks old.
func turnedAwayProblem(pod view.Map) verdict.PodProblem {
	p := inPod(pod, verdict.PodProblem{Reason: pod.Text("status", "reason"), Message: pod.Text("status", "message"), Replaced: true})
	p.Occurrence = p.PodUID
	return p
}

func containerProblems(pod view.Map) []verdict.PodProblem {
	var problems []verdict.PodProblem
	lasting := lastingContainers(pod)
	for _, status := range containerStatuses(pod) {
		name := status.Text("name")
		lasts := entryNamed(lasting, name) != nil
		isSidecar := lasts && entryNamed(pod.Children("spec", "containers"), name) == nil
		if isSidecar && workIsOver(pod) {
			continue
		}
		if p, ok := containerProblem(status, isSidecar || lasts && restartsAlways(pod)); ok {
			problems = append(problems, inContainer(pod, status, p))
		}
	}
	return problems
}

// workIsOver reports whether the kubelet has reason to stop the pod's sidecars. How they then end says nothing.
func workIsOver(pod view.Map) bool {
	goesOn := func(status view.Map) bool {
		return !status.Has("state", "terminated") ||
			status.Count("state", "terminated", "exitCode") != 0 && pod.Text("spec", "restartPolicy") == "OnFailure"
	}
	statuses := pod.Children("status", "containerStatuses")
	return !IsActive(pod) || !restartsAlways(pod) && len(statuses) > 0 && !slices.ContainsFunc(statuses, goesOn)
}

func containerStatuses(pod view.Map) []view.Map {
	return slices.Concat(pod.Children("status", "initContainerStatuses"), pod.Children("status", "containerStatuses"))
}

// containerProblem reads a container's status. For one that is meant to keep running, even exit code 0 is a crash.
func containerProblem(container view.Map, keepsRunning bool) (verdict.PodProblem, bool) {
	state, restarts := container.Child("state"), container.Count("restartCount")
	crashed := state.Count("terminated", "exitCode") != 0 || keepsRunning && state.Has("terminated")
	switch {
	case state.Text("waiting", "reason") == "CrashLoopBackOff":
		p := crashProblem("CrashLoopBackOff", container.Child("lastState", "terminated"), restarts, verdict.Lasting)
		p.LogIsPrevious = true
		return p, true
	case state.Text("waiting", "reason") == restartingAll:
		return restartProblem(container), true
	case state.Text("terminated", "reason") == restartingAll:
		return crashProblem("Restarted", state.Child("terminated"), restarts-1, verdict.Passing), true
	case state.Has("waiting"):
		return waitingProblem(state.Text("waiting", "reason"), state.Text("waiting", "message"))
	case crashed && restarts > 0:
		// Only the first restart is immediate, so this one is backing off, whether or not the kubelet has said so yet.
		return crashProblem("CrashLoopBackOff", state.Child("terminated"), restarts, verdict.Lasting), true
	case crashed:
		return crashProblem(cmp.Or(state.Text("terminated", "reason"), "Error"), state.Child("terminated"), restarts, verdict.Passing), true
	case state.Has("running") && !container.Flag("ready"):
		return runningProblem(container), true
	}
	return verdict.PodProblem{}, false
}

// crashProblem describes a run that has ended. It goes by the run's number, from 0, since the kubelet does not always give its ID.
func crashProblem(reason string, run view.Map, number int64, severity verdict.Severity) verdict.PodProblem {
	p := verdict.PodProblem{Reason: reason, Cause: verdict.CauseCrash, Severity: severity, HasLog: true, Occurrence: fmt.Sprint("run ", number)}
	if code, ended := run.Number("exitCode"); ended {
		p.ExitCode = &code
		p.Message = fmt.Sprintf("exited with code %d", code)
		if why := run.Text("reason"); why != "" && why != "Error" && why != reason {
			p.ExitReason, p.Message = why, p.Message+" ("+why+")"
		}
		p.Message = view.Join(": ", p.Message, run.Text("message"))
	}
	return p
}

// runningProblem never fails the wait, even after a crash: this may be the run that works.
func runningProblem(container view.Map) verdict.PodProblem {
	if container.Count("lastState", "terminated", "exitCode") == 0 {
		return verdict.PodProblem{Reason: "NotReady", Message: "running, but not ready", HasLog: true}
	}
	return restartProblem(container)
}

// restartProblem is for a container whose count of restarts already includes the one that followed its last run.
func restartProblem(container view.Map) verdict.PodProblem {
	p := crashProblem("Restarted", container.Child("lastState", "terminated"), container.Count("restartCount")-1, verdict.Passing)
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
		p.Cause, p.Severity = verdict.CauseCrash, verdict.Lasting
	case "ErrImageNeverPull", "SignatureValidationFailed", "CreateContainerConfigError", "CreateContainerError",
		"PreCreateHookError", "PreStartHookError":
		p.Severity = verdict.Lasting
	}
	return p, true
}

func wholePodProblem(status view.Map) (verdict.PodProblem, bool) {
	scheduled, readiness := status.Condition("PodScheduled"), status.Condition("Ready")
	switch {
	case status.Text("phase") == "Failed":
		return verdict.PodProblem{Reason: cmp.Or(status.Text("reason"), "Failed"), Message: status.Text("message"), Severity: verdict.Passing}, true
	case readiness.IsTrue():
		return verdict.PodProblem{}, false
	case scheduled.IsFalse():
		return verdict.PodProblem{Reason: cmp.Or(scheduled.Reason, "Unschedulable"), Message: scheduled.Message, Severity: verdict.Passing}, true
	case status.Text("phase") == "Pending":
		return verdict.PodProblem{Reason: "Pending", Message: "has not started"}, true
	}
	return verdict.PodProblem{Reason: cmp.Or(readiness.Reason, "NotReady"), Message: readiness.Message}, true
}

// mitigated makes sure that a problem does not fail the wait.
func mitigated(p verdict.PodProblem) verdict.PodProblem {
	p.Severity, p.Occurrence = min(p.Severity, verdict.Passing), ""
	return p
}
