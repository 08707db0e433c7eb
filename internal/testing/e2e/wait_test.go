package e2e

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"kpatch.io/kpatch/internal/kube/cluster"
	"kpatch.io/kpatch/internal/problem"
	"kpatch.io/kpatch/internal/testing/testcluster/proxy"
	"kpatch.io/kpatch/internal/wait"
	"kpatch.io/kpatch/internal/wait/readiness/verdict"
)

// waitTargets reads every object of a resource in the sandbox, for tests that decide what happens between the read and the wait.
func waitTargets(s *sandbox, resourceName string) []wait.Target {
	s.t.Helper()
	resource, _ := cluster.ResolveStable(resourceName)
	list, err := s.dynamic.Resource(resource.GroupVersionResource).Namespace(s.namespace).List(s.t.Context(), metav1.ListOptions{})
	check(s.t, err)
	var targets []wait.Target
	for _, live := range list.Items {
		targets = append(targets, wait.Target{
			Resource: resource, Ref: resource.Ref(s.namespace, live.GetName()), Live: &live, Deadline: time.Now().Add(90 * time.Second),
		})
	}
	return targets
}

func waitThrough(ctx context.Context, t *testing.T, config *rest.Config, targets []wait.Target) []wait.Result {
	t.Helper()
	client, err := cluster.New(config)
	check(t, err)
	return wait.Until(ctx, client, targets, wait.Options{Grace: time.Minute, FailFast: true})
}

func expectAllReady(t *testing.T, results []wait.Result) {
	t.Helper()
	for i, result := range results {
		if result.Err != nil || result.Verdict.State != verdict.Ready {
			t.Errorf("target %d: got %+v", i, result)
		}
	}
}

func deploymentsRunning(image string, count int) string {
	var manifest strings.Builder
	for i := range count {
		fmt.Fprintf(&manifest, `---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web-%[1]d}
spec:
  selector: {matchLabels: {app: web-%[1]d}}
  template: {metadata: {labels: {app: web-%[1]d}}, spec: {containers: [{name: app, image: %[2]q}]}}
`, i, image)
	}
	return manifest.String()
}

func TestWaitSharesWatches(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	// No pod can start until all are read, so the wait has 30 unfinished targets however slow the machine is.
	s.create("test", strings.ReplaceAll(deploymentsRunning("web:1", 30), "name: app,", "name: app, envFrom: [{configMapRef: {name: late}}],"))
	targets := waitTargets(s, "deployments")
	s.kubectl("create", "configmap", "late")
	_, p := s.proxied(nil)
	expectAllReady(t, waitThrough(t.Context(), t, p.Config, targets))
	for _, r := range p.Requests() {
		if r.Query.Has("fieldSelector") || r.Query.Has("labelSelector") || strings.Contains(r.Path, "/web-") {
			t.Errorf("a request for one of 30 targets: %s", r)
		}
	}
	if requests := p.Requests(); len(requests) >= 30 {
		t.Errorf("30 targets took %d requests: %s", len(requests), requests)
	}
}

func TestWaitForAFewNeverListsTheirCollection(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.create("test", deploymentsRunning("web:slow-2", 2))
	_, p := s.proxied(nil)
	expectAllReady(t, waitThrough(t.Context(), t, p.Config, waitTargets(s, "deployments")))
	for _, r := range p.Requests() {
		if !r.Query.Has("fieldSelector") && !r.Query.Has("labelSelector") && !strings.Contains(r.Path, "/web-") {
			t.Errorf("a request with no selector: %s", r)
		}
	}
}

func TestWaitPollsManyTargetsWithGetAlone(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.create("test", deploymentsRunning("web:slow-2", 20))
	_, p := s.proxied(func(r proxy.Request) proxy.Fault {
		if strings.Contains(r.Path, "/deployments/") {
			return proxy.Pass()
		}
		return proxy.Status(http.StatusForbidden)
	})
	targets := waitTargets(s, "deployments")
	expectAllReady(t, waitThrough(t.Context(), t, p.Config, targets))
	if time.Now().After(targets[0].Deadline) {
		t.Error("only the look at the deadline saw the change")
	}
}

func TestWaitSeesTheOutcomeOfAJobThatIsAlreadyGone(t *testing.T) {
	t.Parallel()
	for image, want := range map[string]problem.Class{"task:1": problem.None, "task:fail": problem.Failed} {
		s := newSandbox(t)
		s.create("test", `{apiVersion: batch/v1, kind: Job, metadata: {name: brief}, spec: {suspend: true, backoffLimit: 0,
  ttlSecondsAfterFinished: 0, template: {spec: {restartPolicy: Never, containers: [{name: task, image: "`+image+`"}]}}}}`)
		targets := waitTargets(s, "jobs")
		_, err := shared.Client.BatchV1().Jobs(s.namespace).Patch(t.Context(), "brief", types.MergePatchType, []byte(`{"spec": {"suspend": false}}`), metav1.PatchOptions{})
		check(t, err)
		s.eventually(`^\[\]$`, "get", "jobs", "-o", "jsonpath={.items}")
		got := waitThrough(t.Context(), t, shared.Config, targets)[0]
		if problem.ClassOf(got.Err) != want || strings.Contains(got.Verdict.Message, "deleted") {
			t.Errorf("%s: got %+v", image, got)
		}
	}
}

func TestWaitFailsOnANewUID(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.create("test", deploymentsRunning("web:unready", 1))
	targets := waitTargets(s, "deployments")
	s.kubectl("delete", "deploy/web-0")
	s.create("test", deploymentsRunning("web:1", 1))
	// With no history to replay, only the uid tells the two apart.
	_, p := s.proxied(proxy.Once(proxy.Request.IsWatch, proxy.ExpireWatch(nil)))
	if got := waitThrough(t.Context(), t, p.Config, targets)[0]; problem.ClassOf(got.Err) != problem.Failed || !strings.Contains(got.Err.Error(), "created again") {
		t.Errorf("got %+v", got)
	}
}

func TestWaitWithNoServerAtTheDeadline(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.create("test", deploymentsRunning("web:unready", 1))
	targets := waitTargets(s, "deployments")
	targets[0].Deadline = time.Now().Add(time.Second)
	_, p := s.proxied(func(proxy.Request) proxy.Fault { return proxy.Status(http.StatusServiceUnavailable) })
	if got := waitThrough(t.Context(), t, p.Config, targets)[0]; problem.ClassOf(got.Err) != problem.Cluster {
		t.Errorf("got %+v", got)
	}
}

func TestWaitKeepsItsFailureWhenCancelledInTheDiagnosis(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.create("test", deploymentsRunning("Invalid:1", 1))
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	isEvents := func(r proxy.Request) bool { return strings.HasSuffix(r.Path, "/events") }
	_, p := s.proxied(proxy.Once(isEvents, proxy.Before(cancel)))
	got := waitThrough(ctx, t, p.Config, waitTargets(s, "deployments"))[0]
	if problem.ClassOf(got.Err) != problem.Failed || !slices.ContainsFunc(got.Diagnosis, func(f wait.Finding) bool { return f.Reason == "InvalidImageName" }) {
		t.Errorf("got %+v", got)
	}
}

func TestMarginOfManyReadyWorkloadsTakesOneList(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.create("test", deploymentsRunning("web:1", 20))
	s.kpatch("wait", "deploy", "--all", "--stable-for=1s").expect(t, 0)
	counted, p := s.proxied(nil)
	counted.kpatch("wait", "deploy", "--all", "--stable-for=1s").expect(t, 0)
	expectRequests(t, p, "GET deployments", "GET pods")
}

func TestAgainWaitsOnlyForWhatHasRelapsed(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.create("test", deploymentsRunning("web:1", 2))
	targets := waitTargets(s, "deployments")
	earlier := waitThrough(t.Context(), t, shared.Config, targets)
	expectAllReady(t, earlier)
	s.kubectl("set", "image", "deploy/web-1", "app=Invalid:1")
	client, err := cluster.New(shared.Config)
	check(t, err)
	got := wait.Again(t.Context(), client, targets, earlier, wait.Options{Grace: time.Minute, FailFast: true})
	if got[0].Verdict.State != verdict.Ready || problem.ClassOf(got[1].Err) != problem.Failed {
		t.Errorf("got %+v", got)
	}
}
