package kubelet

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"kpatch.io/kpatch/internal/testing/testcluster/behaviour"
)

// A node is what a pod needs from outside itself.
type node interface {
	missingEnv(namespace string, spec corev1.Container) string
	missingVolume(pod *corev1.Pod) string
	firstToFail(pod *corev1.Pod) bool
	backOffHasCause() bool
	event(pod *corev1.Pod, fieldPath, kind, reason, message string)
}

// A pod is the state of one pod's containers.
type pod struct {
	node       node
	object     *corev1.Pod
	ip         string
	started    time.Time
	stopping   time.Time // when its deletion was first seen
	mounted    bool
	stopped    bool
	unsent     bool // the server has yet to take its present status
	inits      []*container
	containers []*container
}

func newPod(n node, object *corev1.Pod, ip string, now time.Time) *pod {
	p := &pod{node: n, object: object, ip: ip, started: now}
	for _, spec := range object.Spec.InitContainers {
		p.inits = append(p.inits, newContainer(p, spec, true, now))
	}
	for _, spec := range object.Spec.Containers {
		p.containers = append(p.containers, newContainer(p, spec, false, now))
	}
	return p
}

func (p *pod) all() []*container { return slices.Concat(p.inits, p.containers) }

// advance takes every step that is due, and returns the time of the next one, or zero.
func (p *pod) advance(now time.Time) time.Time {
	if p.object.DeletionTimestamp != nil {
		return p.shutDown(now)
	}
	if !p.mount() {
		return now.Add(retry)
	}
	next := p.stepContainers(now)
	if slices.ContainsFunc(p.inits, (*container).failed) {
		p.stopped = true
	} else if every(p.containers, (*container).finished) {
		p.stop(now)
	}
	return next
}

func (p *pod) mount() bool {
	if !p.mounted {
		cause := p.node.missingVolume(p.object)
		p.mounted = cause == ""
		if !p.mounted {
			p.node.event(p.object, "", corev1.EventTypeWarning, "FailedMount", cause)
		}
	}
	return p.mounted
}

// stepContainers holds each container back until the init containers before it are through.
func (p *pod) stepContainers(now time.Time) (next time.Time) {
	specs := slices.Concat(p.object.Spec.InitContainers, p.object.Spec.Containers)
	for i, c := range p.all() {
		c.setImage(specs[i].Image, now)
		c.step(now)
		if !c.due.IsZero() && (next.IsZero() || c.due.Before(next)) {
			next = c.due
		}
		if c.init && !p.passed(c) {
			break
		}
	}
	return next
}

// passed reports whether an init container lets the next one start.
func (p *pod) passed(c *container) bool {
	if c.sidecar() {
		return c.hasRun()
	}
	return c.finished() && !c.failed()
}

func (p *pod) shutDown(now time.Time) time.Time {
	if p.stopping.IsZero() {
		p.stopping = now
	}
	for _, c := range p.containers {
		if end := p.stopping.Add(c.image.Delay); c.image.Word == behaviour.Linger && now.Before(end) {
			return end
		}
	}
	p.stop(now)
	return time.Time{}
}

func (p *pod) stop(now time.Time) {
	for _, c := range p.all() {
		c.stop(now)
	}
	p.stopped = true
}

func every(containers []*container, holds func(*container) bool) bool {
	return !slices.ContainsFunc(containers, func(c *container) bool { return !holds(c) })
}
