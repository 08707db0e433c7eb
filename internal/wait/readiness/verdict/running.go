package verdict

import (
	"time"

	"k8s.io/apimachinery/pkg/types"
)

// Running is what the pods behind a verdict are doing. A rule has no clock, so the wait decides whether they have been up for long enough.
type Running struct {
	// Runs are the running containers of the current revision.
	Runs []Run
	// Missing counts the pods that the status calls available, and that are gone or not ready.
	Missing int64
	// Stopping counts the pods that are terminating.
	Stopping int64
	// Rolling says that pods are being made or replaced, or that this run's write has asked for that.
	Rolling bool
	// Pending says that a listing is still to come, and Unread names the resources that could not be read.
	Pending bool
	Unread  []string
	// Owned says that the pods are those of a custom resource, whose own status may know nothing of them.
	Owned bool
}

// Run is one container that is running. Without access to pods, one that has no names stands for a whole rollout.
type Run struct {
	Namespace, Pod, PodUID, Node, Container string
	Restarts                                int64
	// Created is when the pod was made, and Started when this run began. Both are cut to whole seconds.
	Created, Started time.Time
	// Crash describes how the container's previous run ended, if it had one, and Previous is how long that lasted.
	Crash    *PodProblem
	Previous time.Duration
	// Liveness is nil if the container has no such probe. Startup is also nil once that probe has passed.
	Liveness, Startup *Probe
	// StartupTook is the longest that the startup probe can have kept the other probes waiting.
	StartupTook time.Duration
}

// Probe is the timing of a container's probe.
type Probe struct {
	// Delay comes before the first try, and Interval is the longest time between two answers.
	Delay, Interval time.Duration
	// Threshold is how many failures in a row make the kubelet restart the container.
	Threshold int64
}

// AnswersTake is the longest that some answers take, once the delay is over. It stops at a year, so that sums cannot overflow.
func (p Probe) AnswersTake(answers int64) time.Duration {
	const year = 365 * 24 * time.Hour
	return time.Duration(min(float64(answers)*float64(p.Interval), float64(year)))
}

// Blocker is the pod of an earlier revision that a StatefulSet's rollout waits for.
type Blocker struct {
	Pod             string
	UID             types.UID
	ResourceVersion string
	// Stuck says that the pod has a problem or has never been ready, and MadeByUndone that the write which is being rolled back caused it.
	Stuck, MadeByUndone bool
}
