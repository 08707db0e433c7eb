package e2e

import (
	"context"
	"fmt"
	"net/http"
	"sync"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/version"

	"kpatch.io/kpatch/internal/testing/testcluster/proxy"
)

func TestStatusOfABusyNodeIsPatchedOnce(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	node := s.newNode()
	ctx, stop := context.WithCancel(t.Context())
	var beating sync.WaitGroup
	defer beating.Wait()
	defer stop()
	beating.Go(func() { beat(ctx, s.namespace, 20*time.Millisecond) })
	faulty, _ := s.proxied(proxy.Once(proxy.Request.IsWrite, proxy.ResetAfter()))
	faulty.kpatch("apply", node, "--subresource=status", "-p", "status: {capacity: {example.com/dongle: 4}}").expect(t, 0).printed(t, " patched\n")
	if got := s.jsonpath("{.status.capacity}", node); got != `{"example.com/dongle":"4"}` {
		t.Errorf("the capacity is %s", got)
	}
}

// A resize takes three writes: the record, the sizes and the owners.
func TestResizeThatIsCutShortIsFinishedByItsRerun(t *testing.T) {
	t.Parallel()
	if !shared.Version.AtLeast(version.MajorMinor(1, 33)) {
		t.Skip("needs the resize subresource")
	}
	for landed := 1; landed <= 2; landed++ {
		t.Run(fmt.Sprint("after-write-", landed), func(t *testing.T) {
			t.Parallel()
			s := newSandbox(t)
			// The server resizes a running pod only if its kubelet reports resources, which the stand-in does not.
			s.create("helm", `{apiVersion: v1, kind: Pod, metadata: {name: one}, spec: {schedulingGates: [{name: test}], containers: [{name: app, image: "web:1", resources: {requests: {cpu: 100m}}}]}}`)
			original := s.snapshot("pod/one")
			cutShortAndRerun := func(cpu string, args ...string) {
				writes := 0
				cut, _ := s.proxied(func(r proxy.Request) proxy.Fault {
					if r.IsWrite() {
						writes++
					}
					if writes > landed {
						return proxy.Status(http.StatusNotImplemented)
					}
					return proxy.Pass()
				})
				args = append(args, "pod/one", "--name=cpu", "--wait=false")
				cut.kpatch(args...).expect(t, 7)
				s.kpatch(args...).expect(t, 0)
				if got := s.jsonpath("{.spec..cpu}", "pod/one"); got != cpu {
					t.Fatalf("the request is %s, want %s", got, cpu)
				}
			}
			cutShortAndRerun("200m", "apply", "--force", "--subresource=resize", "-p", "spec: {containers: [{name: app, resources: {requests: {cpu: 200m}}}]}")
			cutShortAndRerun("100m", "revert")
			expectSame(t, original, s.snapshot("pod/one"))
		})
	}
}

// The test plays the kubelet, since the real one of these tests has no cgroups to resize.
func TestResizeIsAwaitedUntilTheContainerHasIt(t *testing.T) {
	t.Parallel()
	if !shared.Version.AtLeast(version.MajorMinor(1, 33)) {
		t.Skip("needs the resize subresource")
	}
	s := newSandbox(t)
	s.newNode()
	// Newer servers refuse a resize that is more than the node has.
	s.kubectl("patch", "node", s.namespace, "--subresource=status", "-p", `{"status": {"capacity": {"cpu": "1"}, "allocatable": {"cpu": "1"}}}`)
	s.create("helm", `{apiVersion: v1, kind: Pod, metadata: {name: one, annotations: {kubelet.test/leave-alone: "true"}}, spec: {nodeName: `+s.namespace+`,
 tolerations: [{operator: Exists}], containers: [{name: app, image: "web:1", resources: {requests: {cpu: 100m}}}]}}`)
	report := func(cpu string) {
		s.kubectl("patch", "pod/one", "--subresource=status", "-p", `{"status": {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}],
 "containerStatuses": [{"name": "app", "image": "web:1", "ready": true, "state": {"running": {}}, "resources": {"requests": {"cpu": "`+cpu+`"}}}]}}`)
	}
	report("100m")
	resizeTo := func(cpu string, args ...string) {
		var reported sync.Once
		// kpatch opens a watch only for a pod that it has not found ready.
		watched, _ := s.proxied(func(r proxy.Request) proxy.Fault {
			if r.IsWatch() {
				return proxy.Before(func() { reported.Do(func() { report(cpu) }) })
			}
			return proxy.Pass()
		})
		watched.kpatch(append(args, "pod/one", "--name=cpu")...).expect(t, 0).printed(t, "waiting for container app to get its new resources")
	}
	resizeTo("200m", "apply", "--force", "--subresource=resize", "-p", "spec: {containers: [{name: app, resources: {requests: {cpu: 200m}}}]}")
	resizeTo("100m", "revert")
}
