package kubelet

import (
	"time"

	corev1 "k8s.io/api/core/v1"

	"kpatch.io/kpatch/internal/testing/testcluster/behaviour"
)

// never is a time in a run that does not come.
const never time.Duration = -1

// A run is what a container does between one start and its end. Its times count from that start.
type run struct {
	started time.Duration // when its startup probe passes
	ready   time.Duration // when its readiness probe passes
	ends    time.Duration
	exit    exit
	failing probe // the probe that fails until it is ready or ends, if any
}

type exit struct {
	code   int32
	reason string
}

var (
	completed = exit{0, "Completed"}
	crashed   = exit{1, "Error"}
)

// A probe is a container's probe as the kubelet names it, with Kubernetes' defaults if a word only implies it.
type probe struct {
	name          string
	first, period time.Duration
	threshold     int32
}

func probeOf(name string, spec *corev1.Probe) probe {
	if spec == nil {
		return probe{name, beat, 10 * time.Second, 3}
	}
	return probe{name, max(beat, seconds(spec.InitialDelaySeconds)), seconds(spec.PeriodSeconds), spec.FailureThreshold}
}

func seconds(n int32) time.Duration { return time.Duration(n) * time.Second }

// givesUp is when the kubelet kills a container that has always failed the probe.
func (p probe) givesUp() time.Duration { return p.first + time.Duration(p.threshold-1)*p.period }

// kills tells the probes that end a run from the one that only holds it back.
func (p probe) kills() bool { return p.name == "Liveness" || p.name == "Startup" }

// plan follows the image's word. With no probe, a container is ready from its start, however soon it dies.
func (c *container) plan() run {
	r := run{ends: never}
	if c.spec.StartupProbe != nil {
		r.started = probeOf("Startup", c.spec.StartupProbe).first
	}
	r.ready = r.started
	if c.spec.ReadinessProbe != nil {
		r.ready = max(r.started+beat, probeOf("Readiness", c.spec.ReadinessProbe).first)
	}
	word, delay := c.image.Word, max(beat, c.image.Delay)
	switch {
	case word == behaviour.Fail, word == behaviour.Crash,
		word == behaviour.FailOnce && c.status.RestartCount == 0 && c.pod.node.firstToFail(c.pod.object):
		return r.endingAt(beat, crashed)
	case word == behaviour.CrashAfter:
		return r.endingAt(delay, crashed)
	case word == behaviour.OOM:
		return r.endingAt(beat, exit{137, "OOMKilled"})
	case word == behaviour.Unhealthy:
		r.failing = probeOf("Liveness", c.spec.LivenessProbe)
		return r.endingAt(r.started+r.failing.givesUp(), completed)
	case word == behaviour.Unready:
		return c.answeringAt(r, never)
	case word == behaviour.Slow && c.serves():
		return c.answeringAt(r, delay)
	case word == behaviour.Slow:
		return r.endingAt(delay, completed)
	case word == behaviour.Forever, word == behaviour.Linger, c.serves() && word != behaviour.Complete:
		return r
	default:
		return r.endingAt(beat, completed)
	}
}

func (r run) endingAt(ends time.Duration, how exit) run {
	r.ends, r.exit = ends, how
	return r
}

// answeringAt is the run of a server that fails its startup probe, or else its readiness probe, until then.
func (c *container) answeringAt(r run, answers time.Duration) run {
	if c.spec.StartupProbe == nil {
		r.failing, r.ready = probeOf("Readiness", c.spec.ReadinessProbe), answers
		return r
	}
	r.failing, r.started, r.ready = probeOf("Startup", c.spec.StartupProbe), answers, answers
	if answers == never || answers > r.failing.givesUp() {
		return r.endingAt(r.failing.givesUp(), completed)
	}
	return r
}

// failsProbeAt reports whether the failing probe still fails at that age.
func (r run) failsProbeAt(age time.Duration) bool {
	return r.failing.name == "Liveness" || r.failing.name != "" && !reached(r.ready, age)
}

func reached(at, age time.Duration) bool { return at != never && at <= age }
