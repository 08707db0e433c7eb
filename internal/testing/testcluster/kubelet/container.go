package kubelet

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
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
	retired bool      // running an image that the pod no longer asks for

	run       run
	began     time.Time     // the start of the run
	nextProbe time.Duration // the run's age when its failing probe is next tried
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

func (c *container) hasRun() bool   { return c.status.ContainerID != "" }
func (c *container) finished() bool { return c.status.State.Terminated != nil && c.due.IsZero() }
func (c *container) failed() bool   { return c.finished() && c.status.State.Terminated.ExitCode != 0 }

// setImage follows an edit of the pod. As on a real node, the old container stays ready for a moment.
func (c *container) setImage(written string, now time.Time) {
	if written == c.image.written || c.finished() {
		return
	}
	c.image, c.since, c.due = parseImage(written), time.Time{}, now
	c.retired = c.status.State.Running != nil
	if c.retired {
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
		c.terminate(completed, now)
		c.status.LastTerminationState = c.status.State
		c.tryStart(now)
	case state.Waiting != nil:
		c.tryStart(now)
	case state.Terminated != nil:
		c.restart(now)
	default:
		c.proceed(now)
	}
}

func (c *container) tryStart(now time.Time) {
	if c.since.IsZero() {
		c.since = now
	}
	if !c.hasRun() {
		c.status.Image = c.image.written
	}
	if c.image.repository == "" {
		message := fmt.Sprintf("Failed to apply default image tag %[1]q: couldn't parse image name %[1]q: %s", c.image.written, c.image.fault())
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
	if c.hasRun() {
		c.status.RestartCount++
	}
	id := sha256.Sum256(fmt.Append(nil, c.pod.object.UID, c.spec.Name, c.status.RestartCount))
	c.status.ContainerID = fmt.Sprintf("containerd://%x", id)
	c.status.Image, c.status.ImageID = c.image.full(), c.image.id()
	c.status.State = corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: stamp(now)}}
	c.run, c.began = c.plan(), now
	c.nextProbe = c.run.failing.first
	c.proceed(now)
}

// proceed brings a running container's status up to its age, and says when that next changes.
func (c *container) proceed(now time.Time) {
	r, age := c.run, now.Sub(c.began)
	if r.failsProbeAt(age) && age >= c.nextProbe {
		c.warn("Unhealthy", r.failing.name+" probe failed: HTTP probe failed with statuscode: 404")
		for c.nextProbe <= age {
			c.nextProbe += r.failing.period
		}
	}
	if reached(r.ends, age) {
		c.end(now)
		return
	}
	c.status.Started = new(reached(r.started, age))
	c.status.Ready = reached(r.ready, age) && (!c.init || c.sidecar())
	changes := []time.Duration{r.started, r.ready, r.ends}
	if r.failsProbeAt(age) {
		changes = append(changes, c.nextProbe)
	}
	c.due = time.Time{}
	if ahead := slices.DeleteFunc(changes, func(at time.Duration) bool { return at <= age }); len(ahead) > 0 {
		c.due = c.began.Add(slices.Min(ahead))
	}
}

func (c *container) end(now time.Time) {
	c.terminate(c.run.exit, now)
	killed := c.run.failing.kills()
	if killed {
		c.event(corev1.EventTypeNormal, "Killing",
			fmt.Sprintf("Container %s failed %s probe, will be restarted", c.spec.Name, strings.ToLower(c.run.failing.name)))
	}
	switch restarts := c.pod.object.Spec.RestartPolicy != corev1.RestartPolicyNever; {
	case killed && (restarts || c.serves()) && c.backOff() == 0:
		// The kubelet kills and starts in one step, so no status shows the container down.
		c.restart(now)
	case c.serves(), restarts && (killed || c.run.exit.code != 0):
		c.due = now.Add(beat)
	}
}

// backOff is the pause that a kubelet would make before the next run. It makes none before the first restart,
// and learns of a run that it killed only one run later.
func (c *container) backOff() time.Duration {
	pauses := c.status.RestartCount
	if c.run.failing.kills() {
		pauses--
	}
	if pauses <= 0 {
		return 0
	}
	return min(10*time.Second<<min(pauses-1, 5), 5*time.Minute)
}

// restart reports the kubelet's pause, but makes only a short one.
func (c *container) restart(now time.Time) {
	c.status.LastTerminationState = c.status.State
	if c.backOff() == 0 {
		c.tryStart(now)
		return
	}
	pod := fmt.Sprintf("%s_%s(%s)", c.pod.object.Name, c.pod.object.Namespace, c.pod.object.UID)
	c.wait("CrashLoopBackOff", fmt.Sprintf("back-off %s restarting failed container=%s pod=%s", c.backOff(), c.spec.Name, pod))
	c.warn("BackOff", fmt.Sprintf("Back-off restarting failed container %s in pod %s", c.spec.Name, pod))
	c.due = now.Add(beat)
}

// stop ends the container for good. A server shuts down cleanly; a task dies of SIGTERM.
func (c *container) stop(now time.Time) {
	c.due = time.Time{}
	switch state := c.status.State; {
	case state.Running != nil && c.serves():
		c.terminate(completed, now)
	case state.Running != nil:
		c.terminate(exit{143, "Error"}, now)
	case state.Waiting != nil && c.status.LastTerminationState.Terminated != nil:
		c.status.State, c.status.LastTerminationState = c.status.LastTerminationState, corev1.ContainerState{}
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

func (c *container) warn(reason, message string) { c.event(corev1.EventTypeWarning, reason, message) }

func (c *container) event(kind, reason, message string) {
	list := "containers"
	if c.init {
		list = "initContainers"
	}
	c.pod.node.event(c.pod.object, fmt.Sprintf("spec.%s{%s}", list, c.spec.Name), kind, reason, message)
}

// stamp rounds as the server does, so that an unchanged status compares equal.
func stamp(t time.Time) metav1.Time { return metav1.NewTime(t.Truncate(time.Second)) }
