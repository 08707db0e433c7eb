package e2e

import (
	"testing"

	"kpatch.io/kpatch/internal/testing/testcluster"
	"kpatch.io/kpatch/internal/testing/testcluster/proxy"
)

// TestControlPlaneRestarts holds the tests that restart a part of their cluster. They take turns on one.
func TestControlPlaneRestarts(t *testing.T) {
	needKpatch(t)
	t.Parallel()
	own := testcluster.StartForTest(t)
	run := func(name string, test func(*testing.T, *sandbox, *testcluster.Cluster)) {
		t.Run(name, func(t *testing.T) { test(t, newSandbox(t).on(own), own) })
	}
	run("a rollback frees a parallel StatefulSet", testRollbackFreesAParallelStatefulSet)
	run("a wait survives the API server", testWaitSurvivesAnAPIServerRestart)
	run("an apply survives the API server", testApplySurvivesAnAPIServerRestart)
}

// With this gate, the controller counts the broken pod against maxUnavailable, and some versions then never replace it.
func testRollbackFreesAParallelStatefulSet(t *testing.T, s *sandbox, own *testcluster.Cluster) {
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

func testWaitSurvivesAnAPIServerRestart(t *testing.T, s *sandbox, own *testcluster.Cluster) {
	s.create("test", deploymentsRunning("web:1", 1))
	running := startHeldRollout(s, "--grace=1h")
	check(t, own.RestartAPIServer(t.Context()))
	s.kubectl("create", "configmap", "late")
	running.wait().expect(t, 0)
}

func testApplySurvivesAnAPIServerRestart(t *testing.T, s *sandbox, own *testcluster.Cluster) {
	c := changes()["remove"]
	s.create("helm", c.original)
	restarted := make(chan error, 1)
	p, err := proxy.Start(own.Config, proxy.Once(proxy.Request.IsWrite, proxy.After(func() { restarted <- own.RestartAPIServer(t.Context()) })))
	check(t, err)
	defer p.Close()
	s.via(p.Config).kpatch(c.apply()...).expect(t, 0).printed(t, " patched\n")
	check(t, <-restarted)
	s.expectData(c.target, c.data)
}
