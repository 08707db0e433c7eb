package e2e

import (
	"strings"
	"testing"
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
