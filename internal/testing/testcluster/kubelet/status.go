package kubelet

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// report returns the pod with the status that a kubelet would send. Conditions that others set are kept.
func (p *pod) report(now time.Time) *corev1.Pod {
	object := p.object.DeepCopy()
	status := &object.Status
	status.ObservedGeneration = object.Generation
	status.Phase = p.phase()
	status.StartTime = new(stamp(p.started))
	status.HostIP, status.HostIPs = loopback, []corev1.HostIP{{IP: loopback}}
	if p.mounted {
		status.PodIP, status.PodIPs = p.ip, []corev1.PodIP{{IP: p.ip}}
	}
	status.InitContainerStatuses, status.ContainerStatuses = statuses(p.inits), statuses(p.containers)

	containersReady := p.containersReady(status.Phase)
	setCondition(object, corev1.PodReadyToStartContainers, verdict{holds: p.mounted && !p.stopped}, now)
	setCondition(object, corev1.PodInitialized, p.initialized(status.Phase), now)
	setCondition(object, corev1.PodReady, withGates(containersReady, object), now)
	setCondition(object, corev1.ContainersReady, containersReady, now)
	setCondition(object, corev1.PodScheduled, verdict{holds: true}, now)
	return object
}

func statuses(containers []*container) []corev1.ContainerStatus {
	var list []corev1.ContainerStatus
	for _, c := range containers {
		list = append(list, c.status)
	}
	return list
}

func (p *pod) phase() corev1.PodPhase {
	switch {
	case p.stopped && every(p.containers, func(c *container) bool { return c.finished() && !c.failed() }):
		return corev1.PodSucceeded
	case p.stopped:
		return corev1.PodFailed
	case every(p.containers, (*container).hasRun):
		return corev1.PodRunning
	default:
		return corev1.PodPending
	}
}

type verdict struct {
	holds           bool
	reason, message string
}

func (p *pod) initialized(phase corev1.PodPhase) verdict {
	if phase == corev1.PodSucceeded {
		return verdict{holds: true, reason: "PodCompleted"}
	}
	return allOf(p.inits, p.passed, "ContainersNotInitialized", "incomplete")
}

func (p *pod) containersReady(phase corev1.PodPhase) verdict {
	switch {
	case phase == corev1.PodSucceeded:
		return verdict{reason: "PodCompleted"}
	// A pod that is deleted before any container has run keeps the reason that it had.
	case phase == corev1.PodFailed && slices.ContainsFunc(p.all(), (*container).hasRun):
		return verdict{reason: "PodFailed"}
	default:
		ready := func(c *container) bool { return c.status.Ready || c.init && !c.sidecar() }
		return allOf(p.all(), ready, "ContainersNotReady", "unready")
	}
}

func allOf(containers []*container, holds func(*container) bool, reason, adjective string) verdict {
	var names []string
	for _, c := range containers {
		if !holds(c) {
			names = append(names, c.spec.Name)
		}
	}
	if names == nil {
		return verdict{holds: true}
	}
	return verdict{reason: reason, message: fmt.Sprintf("containers with %s status: %v", adjective, names)}
}

func withGates(containersReady verdict, object *corev1.Pod) verdict {
	for _, gate := range object.Spec.ReadinessGates {
		open := slices.ContainsFunc(object.Status.Conditions, func(c corev1.PodCondition) bool {
			return c.Type == gate.ConditionType && c.Status == corev1.ConditionTrue
		})
		if containersReady.holds && !open {
			return verdict{reason: "ReadinessGatesNotReady", message: fmt.Sprintf("the status of pod readiness gate %q is not \"True\"", gate.ConditionType)}
		}
	}
	return containersReady
}

func setCondition(object *corev1.Pod, kind corev1.PodConditionType, v verdict, now time.Time) {
	wanted := corev1.PodCondition{
		Type: kind, Status: corev1.ConditionFalse, Reason: v.reason, Message: v.message,
		LastTransitionTime: stamp(now), ObservedGeneration: object.Generation,
	}
	if v.holds {
		wanted.Status = corev1.ConditionTrue
	}
	conditions := object.Status.Conditions
	i := slices.IndexFunc(conditions, func(c corev1.PodCondition) bool { return c.Type == kind })
	if i < 0 {
		object.Status.Conditions = append(object.Status.Conditions, wanted)
		return
	}
	if conditions[i].Status == wanted.Status {
		wanted.LastTransitionTime = conditions[i].LastTransitionTime
	}
	conditions[i] = wanted
}
