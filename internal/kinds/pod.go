package kinds

import (
	"cmp"
	"slices"
	"strings"
)

// judgePod looks at the phase before freshness, because the kubelet stops reporting on a finished pod.
func judgePod(s Subject) Verdict {
	status := s.status()
	switch {
	case status.text("phase") == "Succeeded":
		return ready("the pod succeeded")
	case status.text("phase") == "Failed":
		return failed("%s", joinText(": ", "the pod failed", status.text("reason"), status.text("message")))
	case len(s.spec().children("schedulingGates")) > 0:
		return held("scheduling gate %s holds the pod back", s.spec().children("schedulingGates")[0].text("name"))
	}
	// Until a kubelet has the pod, nobody has to observe it.
	if v, isStale := s.behind(status); isStale && s.spec().has("nodeName") {
		return v
	}
	if name, ok := containerOnOldImage(s); ok {
		return progressing("waiting for container %s to restart with the new image", name).asStale()
	}
	if v, resizing := judgeResize(s); resizing {
		return v
	}
	return judgeUnfinishedPod(fieldsOf(s.Object))
}

func judgeUnfinishedPod(pod fields) Verdict {
	phase := cmp.Or(pod.text("status", "phase"), "Pending")
	if !restartsAlways(pod) {
		return progressing("%s, waiting for the pod to finish", phase)
	}
	var up int64
	for _, container := range pod.children("status", "containerStatuses") {
		if container.flag("ready") {
			up++
		}
	}
	total := int64(len(pod.children("spec", "containers")))
	v := progressing("%s, %d of %s ready", phase, up, counted(total, "container")).withProgress(up, total)
	if phase != "Unknown" && isPodReady(pod) {
		v.State = Ready
	}
	return v
}

func judgeResize(s Subject) (Verdict, bool) {
	for _, conditionType := range []string{"PodResizePending", "PodResizeInProgress"} {
		c := s.status().condition(conditionType)
		if !c.isTrue() {
			continue
		}
		if _, isStale := s.behind(c.fields); c.Reason == "Infeasible" && !isStale {
			return failed("the resize is impossible: %s", c.cause()), true
		}
		return progressing("%s", joinText(": ", "resizing", c.cause())), true
	}
	return Verdict{}, false
}

// containerOnOldImage finds a container whose image this run changed and whose status is still that of the old run.
func containerOnOldImage(s Subject) (string, bool) {
	if !s.changed("spec") {
		return "", false
	}
	before, now := fieldsOf(s.Before), fieldsOf(s.Object)
	for _, container := range lastingContainers(fieldsOf(s.Written)) {
		name := container.text("name")
		was, is := entryNamed(containerStatuses(before), name), entryNamed(containerStatuses(now), name)
		image := container.text("image")
		if was != nil && image != entryNamed(lastingContainers(before), name).text("image") && !reactedTo(image, was, is) {
			return name, true
		}
	}
	return "", false
}

// reactedTo compares two statuses of a container. One that cannot get its new image keeps the old ID, but names the image.
func reactedTo(image string, was, is fields) bool {
	complaint := is.text("state", "waiting", "message")
	return was.text("containerID") != is.text("containerID") || was.text("image") != is.text("image") ||
		strings.Contains(complaint, image) && complaint != was.text("state", "waiting", "message")
}

// lastingContainers returns the containers and sidecars. Other init containers do not run again for a new image.
func lastingContainers(pod fields) []fields {
	sidecars := slices.DeleteFunc(pod.children("spec", "initContainers"), func(container fields) bool {
		return container.text("restartPolicy") != "Always"
	})
	return append(sidecars, pod.children("spec", "containers")...)
}

func entryNamed(entries []fields, name string) fields {
	for _, entry := range entries {
		if entry.text("name") == name {
			return entry
		}
	}
	return nil
}

func restartsAlways(pod fields) bool {
	return cmp.Or(pod.text("spec", "restartPolicy"), "Always") == "Always"
}

func isPodReady(pod fields) bool { return pod.child("status").condition("Ready").isTrue() }

func barePodProblems(s Subject) []PodProblem { return podProblems(fieldsOf(s.Object)) }
