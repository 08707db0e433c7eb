package builtin

import (
	"cmp"
	"reflect"
	"slices"
	"strings"

	"kpatch.io/kpatch/internal/kinds/view"
	"kpatch.io/kpatch/internal/wait/readiness/verdict"
)

// judgePod looks at the phase before freshness, because the kubelet stops reporting on a finished pod.
func judgePod(s verdict.Subject) verdict.Verdict {
	status := s.Status()
	if hasFinished(view.Of(s.Object)) {
		return judgeFinishedPod(status)
	}
	if gates := s.Spec().Children("schedulingGates"); len(gates) > 0 {
		return verdict.Heldf("scheduling gate %s holds the pod back", gates[0].Text("name"))
	}
	// Until a kubelet has the pod, nobody has to observe it.
	if v, isStale := s.Behind(status); isStale && s.Spec().Has("nodeName") {
		return v
	}
	if name, ok := findPatchedContainer(s, patchedContainer.isOnOldImage); ok {
		return verdict.Progressingf("waiting for container %s to restart with the new image", name).AsStale()
	}
	if v, resizing := judgeResize(s); resizing {
		return v
	}
	return judgeUnfinishedPod(view.Of(s.Object))
}

func judgeFinishedPod(status view.Map) verdict.Verdict {
	v := verdict.Readyf("the pod succeeded")
	if status.Text("phase") == "Failed" {
		v = verdict.Failedf("the pod failed").Because(status.Text("reason")).Because(status.Text("message"))
	}
	v.Final = true
	return v
}

func judgeUnfinishedPod(pod view.Map) verdict.Verdict {
	phase := cmp.Or(pod.Text("status", "phase"), "Pending")
	if !restartsAlways(pod) {
		return verdict.Progressingf("%s, waiting for the pod to finish", phase)
	}
	var up int64
	for _, container := range pod.Children("status", "containerStatuses") {
		if container.Flag("ready") {
			up++
		}
	}
	total := int64(len(pod.Children("spec", "containers")))
	v := verdict.Progressingf("%s, %d of %s ready", phase, up, view.Counted(total, "container")).WithProgress(up, total)
	if phase != "Unknown" && isPodReady(pod) {
		v.State = verdict.Ready
	}
	return v
}

func judgeResize(s verdict.Subject) (verdict.Verdict, bool) {
	for _, conditionType := range []string{"PodResizePending", "PodResizeInProgress"} {
		c := s.Status().Condition(conditionType)
		if !c.IsTrue() {
			continue
		}
		if _, isStale := s.Behind(c.Fields); c.Reason == "Infeasible" && !isStale {
			return verdict.Failedf("the resize is impossible: %s", c.Cause()), true
		}
		return verdict.Progressingf("resizing").Because(c.Cause()), true
	}
	if name, ok := findPatchedContainer(s, patchedContainer.isAtOldSize); ok {
		return verdict.Progressingf("waiting for container %s to get its new resources", name).AsStale(), true
	}
	return verdict.Verdict{}, false
}

// patchedContainer is a container or sidecar of a pod whose spec this run has changed.
type patchedContainer struct {
	specBefore, specWritten view.Map
	statusBefore, statusNow view.Map
}

// findPatchedContainer returns the name of the first such container that matches.
func findPatchedContainer(s verdict.Subject, matches func(patchedContainer) bool) (string, bool) {
	if !s.Changed("spec") {
		return "", false
	}
	before, now := view.Of(s.Before), view.Of(s.Object)
	for _, written := range lastingContainers(view.Of(s.Written)) {
		name := written.Text("name")
		if matches(patchedContainer{
			specBefore: entryNamed(lastingContainers(before), name), specWritten: written,
			statusBefore: entryNamed(containerStatuses(before), name), statusNow: entryNamed(containerStatuses(now), name),
		}) {
			return name, true
		}
	}
	return "", false
}

// isAtOldSize holds for a running container whose resources this run changed, and whose status still reports the old ones.
// The kubelet sets no condition until it has seen the resize.
func (c patchedContainer) isAtOldSize() bool {
	wanted, reported := c.specWritten.Value("resources"), c.statusNow.Value("resources")
	resized := !reflect.DeepEqual(wanted, c.specBefore.Value("resources"))
	reportsOld := reported != nil && reflect.DeepEqual(reported, c.statusBefore.Value("resources")) && !reflect.DeepEqual(reported, wanted)
	return resized && reportsOld && c.statusNow.Has("state", "running")
}

// isOnOldImage holds for a container whose image this run changed, and whose status is still that of the old run.
func (c patchedContainer) isOnOldImage() bool {
	image := c.specWritten.Text("image")
	return c.statusBefore != nil && image != c.specBefore.Text("image") && !reactedTo(image, c.statusBefore, c.statusNow)
}

// reactedTo compares two statuses of a container. One that cannot get its new image keeps the old ID, but names the image.
func reactedTo(image string, was, is view.Map) bool {
	complaint := is.Text("state", "waiting", "message")
	return was.Text("containerID") != is.Text("containerID") || was.Text("image") != is.Text("image") ||
		strings.Contains(complaint, image) && complaint != was.Text("state", "waiting", "message")
}

// lastingContainers returns the containers and sidecars. Other init containers do not run again for a new image.
func lastingContainers(pod view.Map) []view.Map {
	sidecars := slices.DeleteFunc(pod.Children("spec", "initContainers"), func(container view.Map) bool {
		return container.Text("restartPolicy") != "Always"
	})
	return append(sidecars, pod.Children("spec", "containers")...)
}

func entryNamed(entries []view.Map, name string) view.Map {
	for _, entry := range entries {
		if entry.Text("name") == name {
			return entry
		}
	}
	return nil
}

func restartsAlways(pod view.Map) bool {
	return cmp.Or(pod.Text("spec", "restartPolicy"), "Always") == "Always"
}

func isPodReady(pod view.Map) bool { return pod.Child("status").Condition("Ready").IsTrue() }

func barePodProblems(s verdict.Subject) []verdict.PodProblem { return podProblems(view.Of(s.Object)) }
