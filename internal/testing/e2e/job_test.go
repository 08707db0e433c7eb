package e2e

import (
	"net/http"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"kpatch.io/kpatch/internal/testing/testcluster/proxy"
)

func TestJobIsCreatedAgainWhenTheAnswerToItsDeletionIsLost(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.create("helm", `{apiVersion: batch/v1, kind: Job, metadata: {name: migrate, finalizers: [kpatch.test/hold]},
  spec: {backoffLimit: 0, template: {spec: {restartPolicy: Never, containers: [{name: task, image: "task:fail"}]}}}}`)
	s.kpatch("wait", "job/migrate").expect(t, 5)
	release := func() {
		_, err := shared.Client.BatchV1().Jobs(s.namespace).Patch(t.Context(), "migrate", types.MergePatchType, []byte(`{"metadata": {"finalizers": null}}`), metav1.PatchOptions{})
		if err != nil {
			t.Error(err)
		}
	}
	deletions := 0
	faulty, _ := s.proxied(func(r proxy.Request) proxy.Fault {
		if r.Method != http.MethodDelete || r.IsDryRun() {
			return proxy.Pass()
		}
		if deletions++; deletions == 1 {
			return proxy.ResetAfter()
		}
		return proxy.After(release)
	})
	faulty.kpatch("apply", "job/migrate", "--force", "--replace-unready", "-p", `spec: {template: {spec: {containers: [{name: task, image: "task:2"}]}}}`).expect(t, 0)
	s.eventually(`^task:2 1$`, "get", "job/migrate", "-o", "jsonpath={..image} {.status.succeeded}")
}
