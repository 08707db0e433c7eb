package e2e

import (
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"kpatch.io/kpatch/internal/testing/testcluster/proxy"
)

func TestCrashLogIsNotThatOfTheNextRun(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	// No kubelet serves a pod that has failed, so the test decides when its container runs again.
	s.create("test", podManifest("task", "restartPolicy: Never, containers: [{name: app, image: task:fail}]"))
	s.eventually(`^Failed`, "get", "pod/task", "-o", podSummary)
	restarted, _ := s.proxied(proxy.Once(func(r proxy.Request) bool { return strings.HasSuffix(r.Path, "/log") }, proxy.Before(func() {
		_, err := shared.Client.CoreV1().Pods(s.namespace).Patch(t.Context(), "task", types.JSONPatchType, []byte(`[
  {"op": "copy", "from": "/status/containerStatuses/0/state", "path": "/status/containerStatuses/0/lastState"},
  {"op": "replace", "path": "/status/containerStatuses/0/state/terminated/exitCode", "value": 0},
  {"op": "replace", "path": "/status/containerStatuses/0/restartCount", "value": 1}]`), metav1.PatchOptions{}, "status")
		if err != nil {
			t.Error(err)
		}
	})))
	restarted.kpatch("wait", "pod/task").expect(t, 5).printed(t, "fatal: cannot reach the database")
}
