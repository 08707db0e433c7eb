package e2e

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"kpatch.io/kpatch/internal/testing/testcluster/proxy"
)

// New containers with a liveness probe are the dearest to judge, since their events are read too.
func TestWaitWithTheMarginAsksNoMoreForMoreDeployments(t *testing.T) {
	t.Parallel()
	requests := func(deployments int) int {
		s := newSandbox(t)
		manifest := strings.ReplaceAll(deploymentsRunning("web:1", deployments), "name: app,", "name: app, "+livenessProbe+",")
		s.create("test", manifest)
		wait := []string{"wait", "-f", s.write("all.yaml", manifest), "--stable-for=1s"}
		s.kpatch(wait...).expect(t, 0)

		counted, p := s.proxied(nil)
		counted.kpatch(wait...).expect(t, 0)
		t.Logf("%d Deployments: %s", deployments, p.Requests())
		return len(p.Requests())
	}
	// The pods are listed a second time if a Deployment has changed within the last seconds, which a slow machine may sit out.
	if few, many := requests(20), requests(60); many > few+1 {
		t.Errorf("20 Deployments took %d requests, and 60 took %d", few, many)
	}
}

func TestWaitListsPodsWhileItReadsManyDeployments(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	manifest := deploymentsRunning("web:1", 17)
	s.create("test", manifest)
	pods, release := context.WithTimeout(t.Context(), time.Minute)
	defer release()
	// No Deployment is read until the pods have been asked for.
	held, _ := s.proxied(func(r proxy.Request) proxy.Fault {
		if strings.HasSuffix(r.Path, "/pods") {
			release()
		}
		return proxy.Before(func() { <-pods.Done() })
	})
	held.kpatch("wait", "-f", s.write("all.yaml", manifest), "--stable-for=1s").expect(t, 0)
	if errors.Is(pods.Err(), context.DeadlineExceeded) {
		t.Error("the pods were asked for only after the Deployments had come")
	}
}
