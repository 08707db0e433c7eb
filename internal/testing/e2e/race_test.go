package e2e

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"kpatch.io/kpatch/internal/testing/testcluster/proxy"
)

const mergeTaint = "spec: {taints: [{$patch: merge}, {key: mine, effect: NoSchedule}]}"

// newNode makes a ready Node that runs no pods, named after the namespace.
func (s *sandbox) newNode() string {
	s.t.Helper()
	s.create("cloud", fmt.Sprintf(`{apiVersion: v1, kind: Node, metadata: {name: %s}, spec: {taints: [{key: first, effect: NoExecute}]}}`, s.namespace))
	s.kubectl("patch", "node", s.namespace, "--subresource=status", "-p", `{"status": {"conditions": [{"type": "Ready", "status": "True"}]}}`)
	s.t.Cleanup(func() {
		check(s.t, shared.Client.CoreV1().Nodes().Delete(context.Background(), s.namespace, metav1.DeleteOptions{}))
	})
	return "node/" + s.namespace
}

func (s *sandbox) expectTaints(node string, want map[string]bool) {
	s.t.Helper()
	got := s.jsonpath("{.spec.taints[*].key}", node)
	for key, present := range want {
		if strings.Contains(got, key) != present {
			s.t.Errorf("the taints are %s, want %v", got, want)
		}
	}
}

func TestTaintAddedBetweenReadAndWriteSurvives(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	node := s.newNode()
	racing := func(key string) *sandbox {
		through, _ := s.proxied(proxy.Once(proxy.Request.IsWrite, proxy.Before(func() { s.kubectl("taint", "node", s.namespace, key+":NoSchedule") })))
		return through
	}
	racing("second").kpatch("apply", node, "-p", mergeTaint, "--force").expect(t, 0)
	s.expectTaints(node, map[string]bool{"first": true, "second": true, "mine": true})
	racing("third").kpatch("revert", node, "-p", mergeTaint).expect(t, 0)
	s.expectTaints(node, map[string]bool{"first": true, "second": true, "third": true, "mine": false})
}

func TestOwnerThatActsBetweenTwoWritesKeepsItsField(t *testing.T) {
	t.Parallel()
	s, c := newSandbox(t), changes()["remove"]
	s.create("helm", c.original)
	racing, _ := s.proxied(proxy.Once(proxy.Request.IsWrite, proxy.After(func() {
		s.start("---\n"+c.original, "kubectl", "apply", "--server-side", "--field-manager=helm", "--force-conflicts", "-f", "-").wait().expect(t, 0)
	})))
	racing.kpatch(c.apply()...).expect(t, 5).printed(t, `data.a by "helm"; data.b by "helm"`)
}

// This test is not parallel. The less CPU its processes get, the more of their attempts collide,
// so beside other tests it costs several times as much and may never end.
func TestTwentyProcessesOnOneObject(t *testing.T) {
	const processes = 20
	s := newSandbox(t)
	s.create("helm", deploymentsRunning("web:1", 1))
	s.kubectl("rollout", "pause", "deploy/web-0")
	original := s.snapshot("deploy/web-0")
	all := func(command, action string) {
		var running []*child
		for i := range processes {
			patch := fmt.Sprintf("metadata: {labels: {mark-%d: x}}", i)
			if i%2 == 0 {
				patch = fmt.Sprintf("spec: {template: {spec: {tolerations: [{$patch: merge}, {key: mark-%d, operator: Exists}]}}}", i)
			}
			running = append(running, s.start("", "kpatch", command, "deploy/web-0", "-p", patch))
		}
		for _, one := range running {
			one.wait().expect(t, 0).printed(t, action)
		}
	}
	all("apply", " patched\n")
	if got := s.jsonpath("{.metadata.labels} {..tolerations}", "deploy/web-0"); strings.Count(got, "mark-") != processes {
		t.Fatalf("not all have landed: %s", got)
	}
	s.kpatch("status", "deploy/web-0").expect(t, 0)
	all("revert", " reverted\n")
	expectSame(t, original, s.snapshot("deploy/web-0"))
}

func TestBusyNodeIsPatchedFromAfar(t *testing.T) {
	t.Parallel()
	for _, period := range []time.Duration{100 * time.Millisecond, 10 * time.Millisecond} {
		t.Run(period.String(), func(t *testing.T) {
			t.Parallel()
			s := newSandbox(t)
			node := s.newNode()
			original := s.snapshot(node)
			ctx, stop := context.WithCancel(t.Context())
			var beating sync.WaitGroup
			defer beating.Wait()
			defer stop()
			beating.Go(func() { beat(ctx, s.namespace, period) })
			far := s.relayed(30 * time.Millisecond)
			for _, patch := range []string{"metadata: {labels: {a: b}}", mergeTaint} {
				far.kpatch("apply", node, "-p", patch, "--force", "--timeout=1m").expect(t, 0).printed(t, " patched\n")
				far.kpatch("revert", node, "-p", patch, "--timeout=1m").expect(t, 0).printed(t, " reverted\n")
			}
			expectSame(t, original, s.snapshot(node))
		})
	}
}

// beat changes a Node's status again and again.
func beat(ctx context.Context, node string, period time.Duration) {
	for i, tick := 0, time.Tick(period); ctx.Err() == nil; i++ {
		<-tick
		patch := fmt.Appendf(nil, `{"status": {"conditions": [{"type": "Ready", "message": "beat %d"}]}}`, i)
		// A lost beat only makes the test easier.
		_, _ = shared.Client.CoreV1().Nodes().Patch(ctx, node, types.StrategicMergePatchType, patch, metav1.PatchOptions{}, "status")
	}
}
