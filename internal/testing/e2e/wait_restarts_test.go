package e2e

import (
	"fmt"
	"testing"
	"time"
)

// With this gate, the controller counts the broken pod against maxUnavailable, and some versions then never replace it.
func TestRollbackFreesAParallelStatefulSet(t *testing.T) {
	t.Parallel()
	s, own := ownCluster(t)
	check(t, own.RestartControllers("--feature-gates=MaxUnavailableStatefulSet=true"))
	s.create("helm", `{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: db}, spec: {replicas: 2, podManagementPolicy: Parallel,
 selector: {matchLabels: {app: db}}, template: {metadata: {labels: {app: db}}, spec: {containers: [{name: app, image: "db:1"}]}}}}`)
	s.kpatch("wait", "sts/db").expect(t, 0)
	healthy := s.jsonpath("{.metadata.uid}", "pod/db-0")

	broken := []string{"apply", "sts/db", "--name=image", "--force", "--grace=1s", "-p", `spec: {template: {spec: {containers: [{name: app, image: "db:missing"}]}}}`}
	s.kpatch(append(broken, "--rollback-on-failure")...).expect(t, 5).printed(t, "after the rollback: ready")
	s.kpatch(broken...).expect(t, 5)
	s.kpatch("revert", "sts/db", "--name=image", "--replace-unready").expect(t, 0)
	if s.jsonpath("{.metadata.uid}", "pod/db-0") != healthy {
		t.Error("the healthy pod was replaced too")
	}
}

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
