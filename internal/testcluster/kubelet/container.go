package kubelet

import (
	"crypto/sha256"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kpatch.io/kpatch/internal/testcluster/behaviour"
)

const (
	// beat is how long a passing state shows. A crash loop goes through three.
	beat = 330 * time.Millisecond
	// retry is the pause between attempts to pull an image or find configuration.
	retry = time.Second
)

// A container steps through the states that its image names.
type container struct {
	pod     *pod
	spec    corev1.Container
	init    bool
	image   image
	status  corev1.ContainerStatus
	since   time.Time // the first attempt to start this image
	due     time.Time // the next step; zero at rest
	exit    *exit     // how the current run will end; nil if it goes on
	retired bool      // running an image that the pod no longer asks for
}

type exit struct {
	code   int32
	reason string
}

func newContainer(p *pod, spec corev1.Container, init bool, now time.Time) *container {
	c := &container{pod: p, spec: spec, init: init, image: parseImage(spec.Image), due: now}
	c.status = corev1.ContainerStatus{Name: spec.Name, Image: spec.Image}
	if len(p.object.Spec.InitContainers) > 0 {
		c.wait("PodInitializing", "")
	} else {
		c.wait("ContainerCreating", "")
	}
	return c
}

func (c *container) sidecar() bool {
	return c.init && c.spec.RestartPolicy != nil && *c.spec.RestartPolicy == corev1.ContainerRestartPolicyAlways
}

// serves tells a server from a task that runs to completion.
func (c *container) serves() bool {
	return c.sidecar() || !c.init && c.pod.object.Spec.RestartPolicy == corev1.RestartPolicyAlways
}

func (c *container) finished() bool { return c.status.State.Terminated != nil && c.due.IsZero() }
func (c *container) failed() bool   { return c.finished() && c.status.State.Terminated.ExitCode != 0 }

// setImage follows an edit of the pod. As on a real node, the old container stays ready for a moment.
func (c *container) setImage(written string, now time.Time) {
	if written == c.image.written || c.finished() {
		return
	}
	c.image, c.since, c.due = parseImage(written), time.Time{}, now
	if c.retired = c.status.State.Running != nil; c.retired {
		c.due = now.Add(retry)
	}
}

func (c *container) step(now time.Time) {
	if c.due.IsZero() || now.Before(c.due) {
		return
	}
	c.due = time.Time{}
	switch state := c.status.State; {
	case c.retired:
		c.retired = false
		c.terminate(exit{0, "Completed"}, now)
		c.status.LastTerminationState = c.status.State
		c.tryStart(now)
	case state.Waiting != nil:
		c.tryStart(now)
	case state.Terminated != nil:
		c.backOff(now)
	case c.exit != nil:
		c.end(now)
	default:
		c.probe(now)
	}
}

func (c *container) tryStart(now time.Time) {
	if c.since.IsZero() {
		c.since = now
	}
	if c.status.ContainerID == "" {
		c.status.Image = c.image.written
	}
	if c.image.repository == "" {
		message := fmt.Sprintf("Failed to apply default image tag %[1]q: couldn't parse image name %[1]q: invalid reference format", c.image.written)
		c.wait("InvalidImageName", message)
		c.warn("InspectFailed", message)
		c.warn("Failed", "Error: InvalidImageName")
		return
	}
	c.due = now.Add(retry)
	if cause := c.image.pullError(now.Sub(c.since)); cause != "" {
		c.failPull(cause)
	} else if cause := c.pod.node.missingEnv(c.pod.object.Namespace, c.spec); cause != "" {
		c.wait("CreateContainerConfigError", cause)
		c.warn("Failed", "Error: "+cause)
	} else {
		c.start(now)
	}
}

func (c *container) failPull(cause string) {
	if waiting := c.status.State.Waiting; waiting != nil && waiting.Reason == "ErrImagePull" {
		message := fmt.Sprintf("Back-off pulling image %q", c.image.written)
		if c.pod.node.backOffHasCause() {
			message += ": ErrImagePull: " + cause
		}
		c.wait("ImagePullBackOff", message)
		c.warn("Failed", "Error: ImagePullBackOff")
		return
	}
	c.wait("ErrImagePull", cause)
	c.warn("Failed", fmt.Sprintf("Failed to pull image %q: %s", c.image.written, cause))
	c.warn("Failed", "Error: ErrImagePull")
}

func (c *container) start(now time.Time) {
	if c.status.ContainerID != "" {
		c.status.RestartCount++
	}
	id := sha256.Sum256(fmt.Append(nil, c.pod.object.UID, c.spec.Name, c.status.RestartCount))
	c.status.ContainerID = fmt.Sprintf("containerd://%x", id)
	c.status.Image, c.status.ImageID = c.image.full(), c.image.id()
	c.status.State = corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: stamp(now)}}
	c.status.Started = new(true)

	next := c.plan(now)
	c.exit, c.due = next.exit, time.Time{}
	c.status.Ready = next.ready && (!c.init || c.sidecar())
	if next.after > 0 {
		c.due = now.Add(next.after)
	}
}

// A run is ready from its start or not. After a time, if that is set, it exits or else is probed.
type run struct {
	ready bool
	after time.Duration
	exit  *exit
}

func (c *container) plan(now time.Time) run {
	completed, crashed := &exit{0, "Completed"}, &exit{1, "Error"}
	switch word := c.image.Word; {
	case word == behaviour.CrashAfter && now.Sub(c.since) < c.image.Delay:
		return run{ready: true, after: c.image.Delay, exit: crashed}
	case word == behaviour.Fail, word == behaviour.Crash, word == behaviour.CrashAfter,
		word == behaviour.FailOnce && c.status.RestartCount == 0 && c.pod.node.firstToFail(c.pod.object):
		return run{after: beat, exit: crashed}
	case word == behaviour.OOM:
		return run{after: beat, exit: &exit{137, "OOMKilled"}}
	case word == behaviour.Unready:
		return run{after: beat}
	case word == behaviour.Slow && c.serves():
		return run{after: max(beat, c.image.Delay)}
	case word == behaviour.Slow:
		return run{ready: true, after: max(beat, c.image.Delay), exit: completed}
	case word == behaviour.Forever, word == behaviour.Linger, c.serves():
		return run{ready: true}
	default:
		return run{ready: true, after: beat, exit: completed}
	}
}

func (c *container) probe(now time.Time) {
	if c.status.Ready = c.image.Word != behaviour.Unready; !c.status.Ready {
		c.warn("Unhealthy", "Readiness probe failed: HTTP probe failed with statuscode: 503")
		c.due = now.Add(10 * time.Second)
	}
}

func (c *container) end(now time.Time) {
	c.terminate(*c.exit, now)
	if c.serves() || c.exit.code != 0 && c.pod.object.Spec.RestartPolicy != corev1.RestartPolicyNever {
		c.due = now.Add(beat)
	}
}

func (c *container) backOff(now time.Time) {
	pod := fmt.Sprintf("%s_%s(%s)", c.pod.object.Name, c.pod.object.Namespace, c.pod.object.UID)
	c.status.LastTerminationState = c.status.State
	c.wait("CrashLoopBackOff", fmt.Sprintf("back-off 10s restarting failed container=%s pod=%s", c.spec.Name, pod))
	c.warn("BackOff", fmt.Sprintf("Back-off restarting failed container %s in pod %s", c.spec.Name, pod))
	c.due = now.Add(beat)
}

// stop ends the container for good. A server shuts down cleanly; a task dies of SIGTERM.
func (c *container) stop(now time.Time) {
	c.due = time.Time{}
	switch state := c.status.State; {
	case state.Running != nil && c.serves():
		c.terminate(exit{0, "Completed"}, now)
	case state.Running != nil:
		c.terminate(exit{143, "Error"}, now)
	case state.Waiting != nil:
		c.status.State = corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{
			ExitCode: 137, Reason: "ContainerStatusUnknown", Message: "The container could not be located when the pod was terminated",
		}}
	}
}

func (c *container) terminate(how exit, now time.Time) {
	c.status.State = corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{
		ExitCode: how.code, Reason: how.reason, ContainerID: c.status.ContainerID,
		StartedAt: c.status.State.Running.StartedAt, FinishedAt: stamp(now),
	}}
	c.status.Started = new(false)
	c.status.Ready = c.init && !c.sidecar() && how.code == 0
}

func (c *container) wait(reason, message string) {
	c.status.State = corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: reason, Message: message}}
	c.status.Ready, c.status.Started = false, new(false)
}

func (c *container) warn(reason, message string) {
	list := "containers"
	if c.init {
		list = "initContainers"
	}
	c.pod.node.warn(c.pod.object, fmt.Sprintf("spec.%s{%s}", list, c.spec.Name), reason, message)
}

// stamp rounds as the server does, so that an unchanged status compares equal.
func stamp(t time.Time) metav1.Time { return metav1.NewTime(t.Truncate(time.Second)) }
