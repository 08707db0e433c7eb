package e2e

import (
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"kpatch.io/kpatch/internal/testing/testcluster/proxy"
)

// needsLateConfig holds a rollout until the test creates the ConfigMap "late".
const needsLateConfig = "spec: {template: {spec: {containers: [{name: app, envFrom: [{configMapRef: {name: late}}]}]}}}"

// startHeldRollout returns once kpatch has seen the pod that holds the rollout up.
// The timeout is far off, so that the look at the deadline cannot stand in for a watch.
func startHeldRollout(s *sandbox, flags ...string) *child {
	s.t.Helper()
	running := s.start("", "kpatch", append([]string{"apply", "deploy/web-0", "-p", needsLateConfig, "--timeout=1h"}, flags...)...)
	check(s.t, running.await("CreateContainerConfigError"))
	return running
}

func TestWaitSurvivesBrokenWatches(t *testing.T) {
	t.Parallel()
	for name, fault := range map[string]proxy.Fault{
		"410":    proxy.ExpireWatch(nil),
		"silent": proxy.SilenceWatch(nil),
		"429":    proxy.Status(http.StatusTooManyRequests),
		"500":    proxy.Status(http.StatusInternalServerError),
		"reset":  proxy.Reset(),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSandbox(t)
			s.create("test", deploymentsRunning("web:1", 1))
			// Every watch is broken, not just the first.
			faulty, _ := s.proxied(func(r proxy.Request) proxy.Fault {
				if r.IsWatch() {
					return fault
				}
				return proxy.Pass()
			})
			running := startHeldRollout(faulty, "--grace=1h")
			s.kubectl("create", "configmap", "late")
			running.wait().expect(t, 0)
		})
	}
}

func TestWaitDoesNotFailOnWhatASilentWatchLastShowed(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.create("test", deploymentsRunning("web:1", 1))
	silence := make(chan struct{})
	isGet := func(r proxy.Request) bool { return r.Method == http.MethodGet && strings.HasSuffix(r.Path, "/web-0") }
	var running atomic.Pointer[child]
	mended := false
	faulty, _ := s.proxied(func(r proxy.Request) proxy.Fault {
		shown := running.Load() != nil && strings.Contains(running.Load().stderr.String(), "CreateContainerConfigError")
		switch {
		case r.IsWatch():
			return proxy.SilenceWatch(silence)
		case shown && !mended && isGet(r):
			// The grace is over. The problem mends just before kpatch looks, and no watch tells.
			mended = true
			return proxy.Before(func() {
				close(silence)
				s.kubectl("create", "configmap", "late")
				s.eventually(`^$`, "get", "pods", "-o", "jsonpath={..waiting.reason}")
			})
		}
		return proxy.Pass()
	})
	running.Store(faulty.start("", "kpatch", "apply", "deploy/web-0", "-p", needsLateConfig, "--timeout=1h", "--grace=2s"))
	running.Load().wait().expect(t, 0).printed(t, "CreateContainerConfigError")
}
