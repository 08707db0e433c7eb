package e2e

import (
	"fmt"
	"testing"
	"time"
)

// Under RestartAllContainers the kubelet removes the containers that have ended, and reports neither their IDs nor their times.
func TestCrashLoopWithNoContainerIDsFailsEarly(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.create("test", `{apiVersion: v1, kind: Pod, metadata: {name: web, annotations: {kubelet.test/leave-alone: ""}}, spec: {containers: [{name: app, image: "web:1"}]}}`)
	report := func(restarts int, ready, state string) {
		s.kubectl("patch", "pod/web", "--subresource=status", "--type=merge", "-p", fmt.Sprintf(`{"status": {"phase": "Running",
			"conditions": [{"type": "Ready", "status": %q}], "containerStatuses": [{"name": "app", "image": "web:1", "imageID": "", "ready": %t, "restartCount": %d,
			"state": {%s}, "lastState": {"terminated": {"reason": "RestartingAllContainers", "exitCode": 137}}}]}}`, ready, ready == "True", restarts, state))
	}
	running, ended := s.start("", "kpatch", "wait", "pod/web", "--grace=1s", "--stable-for=30s", "--timeout=1m"), make(chan outcome)
	go func() { ended <- running.wait() }()
	for restarts := 1; ; restarts++ {
		report(restarts, "False", `"waiting": {"reason": "RestartingAllContainers"}`)
		report(restarts, "True", fmt.Sprintf(`"running": {"startedAt": %q}`, time.Now().UTC().Format(time.RFC3339)))
		select {
		case got := <-ended:
			got.expect(t, 5).printed(t, "RestartingAllContainers").printed(t, "did not recover within the grace")
			return
		case <-time.After(time.Second):
		}
	}
}
