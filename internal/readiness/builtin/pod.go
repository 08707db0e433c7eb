package builtin

import (
	"cmp"
	"reflect"
	"slices"
	"strings"

	"kpatch.io/kpatch/internal/readiness/verdict"
	"kpatch.io/kpatch/internal/view"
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
	if name, ok := containerOnOldImage(s); ok {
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
		v = verdict.Failedf("%s", view.Join(": ", "the pod failed", status.Text("reason"), status.Text("message")))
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
	v := verdict.Progressingf("%s, %d of %s ready", phase, up, counted(total, "container")).WithProgress(up, total)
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
		return verdict.Progressingf("%s", view.Join(": ", "resizing", c.Cause())), true
	}
	if name, ok := containerAtOldSize(s); ok {
		return verdict.Progressingf("waiting for container %s to get its new resources", name).AsStale(), true
	}
	return verdict.Verdict{}, false
}

// containerAtOldSize finds a running container whose resources this run changed, and whose status still reports the old ones.
// The kubelet sets no condition until it has seen the resize.
func containerAtOldSize(s verdict.Subject) (string, bool) {
	if !s.Changed("spec") {
		return "", false
	}
	before, now := view.Of(s.Before), view.Of(s.Object)
	for _, container := range lastingContainers(view.Of(s.Written)) {
		name := container.Text("name")
		was, is := entryNamed(containerStatuses(before), name), entryNamed(containerStatuses(now), name)
		wanted, reported := container.Value("resources"), is.Value("resources")
		resized := !reflect.DeepEqual(wanted, entryNamed(lastingContainers(before), name).Value("resources"))
		if resized && is.Has("state", "running") && reported != nil && reflect.DeepEqual(reported, was.Value("resources")) && !reflect.DeepEqual(reported, wanted) {
			return name, true
		}
	}
	return "", false
}

// containerOnOldImage finds a container whose image this run changed and whose status is still that of the old run.
func containerOnOldImage(s verdict.Subject) (string, bool) {
	if !s.Changed("spec") {
		return "", false
	}
	before, now := view.Of(s.Before), view.Of(s.Object)
	for _, container := range lastingContainers(view.Of(s.Written)) {
		name := container.Text("name")
		was, is := entryNamed(containerStatuses(before), name), entryNamed(containerStatuses(now), name)
		image := container.Text("image")
		if was != nil && image != entryNamed(lastingContainers(before), name).Text("image") && !reactedTo(image, was, is) {
			return name, true
		}
	}
	return "", false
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
