package e2e

import (
	"net/http"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"

	"kpatch.io/kpatch/internal/testing/testcluster/proxy"
)

// newReaderSandbox has the ConfigMaps a and b, and a Deployment web that reads both and needs the key "needed" of a.
func newReaderSandbox(t *testing.T) *sandbox {
	s := newSandbox(t)
	s.create("helm", `{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {needed: x}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: b}, data: {other: x}}
---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}},
 spec: {containers: [{name: app, image: "web:1", envFrom: [{configMapRef: {name: a}}, {configMapRef: {name: b}}],
 env: [{name: NEEDED, valueFrom: {configMapKeyRef: {name: a, key: needed}}}]}]}}}}`)
	s.kpatch("wait", "deploy/web").expect(t, 0)
	return s
}

func readerSnapshot(s *sandbox) string { return s.snapshot("cm/a", "cm/b", "deploy/web") }

// expectRollouts counts the rollouts of web since its first.
func expectRollouts(s *sandbox, want int) {
	s.t.Helper()
	revision := s.jsonpath(`{.metadata.annotations.deployment\.kubernetes\.io/revision}`, "deploy/web")
	if revision != strconv.Itoa(want+1) {
		s.t.Fatalf("want %d rollouts, got revision %s", want, revision)
	}
}

func expectSameAsBefore(s *sandbox, before string) {
	s.t.Helper()
	if diff := cmp.Diff(before, readerSnapshot(s)); diff != "" {
		s.t.Fatal(diff)
	}
}

func writesWorkload(r proxy.Request) bool {
	return r.IsWrite() && strings.HasSuffix(r.Path, "/deployments/web")
}

// killAtWorkload runs kpatch, and kills it in place of its first write to the Deployment.
func killAtWorkload(s *sandbox, args ...string) {
	s.t.Helper()
	running := make(chan *child, 1)
	faulty, _ := s.proxied(func(r proxy.Request) proxy.Fault {
		if !writesWorkload(r) {
			return proxy.Pass()
		}
		victim := <-running
		running <- victim
		_ = victim.signal(syscall.SIGKILL)
		return proxy.Status(http.StatusServiceUnavailable)
	})
	victim := faulty.start("", "kpatch", args...)
	running <- victim
	victim.wait().expect(s.t, -1)
}

func TestRestartsAndAPatchOfTheWorkloadMakeOneRollout(t *testing.T) {
	t.Parallel()
	s := newReaderSandbox(t)
	before := readerSnapshot(s)
	file := s.write("release.yaml", `{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {template: {metadata: {labels: {round: two}}}}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {added: one}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: b}, data: {added: two}}`)
	s.kpatch("apply", "-f", file, "--restart").expect(t, 0)
	expectRollouts(s, 1)
	s.kpatch("apply", "-f", file, "--restart").expect(t, 0)
	expectRollouts(s, 1)
	s.kpatch("revert", "-f", file).expect(t, 0)
	expectRollouts(s, 2)
	expectSameAsBefore(s, before)
}

func TestRerunFinishesARestartThatWasKilled(t *testing.T) {
	t.Parallel()
	s := newReaderSandbox(t)
	before := readerSnapshot(s)
	apply := []string{"apply", "cm/a", "-p", "data: {added: one}", "--name=added", "--restart"}
	for round, revert := range [][]string{{"revert", "cm/a", "--name=added"}, {"revert", "--name=added"}} {
		killAtWorkload(s, apply...)
		expectRollouts(s, 2*round)
		s.kpatch("status", "cm/a").expect(t, 1).printed(t, "not applied")
		s.kpatch(apply...).expect(t, 0).printed(t, "configmap/a unchanged").printed(t, "deployment.apps/web patched")
		expectRollouts(s, 2*round+1)

		// The record that names the workload goes with the configuration, which is restored first.
		killAtWorkload(s, revert...)
		if data := s.jsonpath("{.data}", "cm/a"); data != `{"needed":"x"}` {
			t.Fatalf("the configuration was not restored first: %s", data)
		}
		s.kpatch(revert...).expect(t, 0).printed(t, "deployment.apps/web reverted")
		expectSameAsBefore(s, before)
	}
}

// TestRerunFinishesARevertThatWasKilledInsideTheWorkload leaves no record on either object, only the pending note.
func TestRerunFinishesARevertThatWasKilledInsideTheWorkload(t *testing.T) {
	t.Parallel()
	s := newReaderSandbox(t)
	before := readerSnapshot(s)
	file := s.write(s.namespace+".yaml", `{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {added: one}}`)
	for _, revert := range [][]string{{"revert", "-f", file}, {"revert", "--name=" + s.namespace + ".yaml"}, {"revert", "cm/a", "--all-patches"}} {
		s.kpatch("apply", "-f", file, "--restart").expect(t, 0)
		signalledAt(s, 1, writesWorkload, (*child).kill, revert...).expect(t, -1)

		// The workload reads b as well, but its note is of no patch of b.
		if got := s.kpatch("revert", "cm/b", "--all-patches").expect(t, 0); strings.Contains(got.stdout, "deployment.apps/web") {
			t.Fatalf("want no word of the workload, got %s", got)
		}
		s.kpatch(revert...).expect(t, 0).printed(t, "deployment.apps/web")
		expectSameAsBefore(s, before)
	}
}

func TestRestartIsRolledBackWithItsConfiguration(t *testing.T) {
	t.Parallel()
	s := newReaderSandbox(t)
	// A patch that is live already gets its restart when that is first asked for.
	s.kpatch("apply", "cm/a", "-p", "data: {added: one}", "--name=edit").expect(t, 0)
	s.kpatch("apply", "cm/a", "-p", "data: {added: one}", "--name=edit", "--restart").expect(t, 0)
	expectRollouts(s, 1)
	before := readerSnapshot(s)
	s.kpatch("apply", "cm/a", "-p", "data: {added: one, needed: null}", "--name=edit", "--restart", "--force", "--grace=1s", "--rollback-on-failure").
		expect(t, 5).printed(t, "CreateContainerConfigError").printed(t, "after the rollback: ready")
	expectSameAsBefore(s, before)
	s.kpatch("diff", "cm/a", "-p", "data: {added: one}", "--name=edit", "--restart").expect(t, 0)
}

func TestTwoRunsOfOnePatchRestartOnce(t *testing.T) {
	t.Parallel()
	s := newReaderSandbox(t)
	apply := []string{"apply", "cm/a", "-p", "data: {added: one}", "--name=added", "--restart"}
	overtaken, _ := s.proxied(proxy.Once(proxy.Request.IsWrite, proxy.Before(func() { s.kpatch(apply...).expect(t, 0) })))
	overtaken.kpatch(apply...).expect(t, 0)
	expectRollouts(s, 1)
}

func TestRestartIsCheckedBeforeTheFirstWrite(t *testing.T) {
	t.Parallel()
	s := newReaderSandbox(t)
	before := readerSnapshot(s)
	s.kubectl("create", "role", "config", "--verb=get,patch", "--resource=configmaps")
	s.kubectl("create", "role", "web", "--verb=get", "--resource=deployments", "--resource-name=web")
	s.kubectl("create", "rolebinding", "config", "--role=config", "--user=ci")
	s.kubectl("create", "rolebinding", "web", "--role=web", "--user=ci")
	s.eventually("yes", "auth", "can-i", "get", "deploy/web", "--as=ci")
	s.kpatch("apply", "cm/a", "-p", "data: {added: one}", "--restart", "--as=ci").expect(t, 7).printed(t, "name them in kpatch.io/restart")
	named := []string{"cm/a", "-p", "{metadata: {annotations: {kpatch.io/restart: deploy/web}}, data: {added: one}}", "--as=ci"}
	s.kpatch(append([]string{"apply"}, named...)...).expect(t, 7).printed(t, "cannot patch")
	expectSameAsBefore(s, before)

	// With their names, no right to list is needed.
	s.kubectl("patch", "role/web", "--type=json", "-p", `[{"op": "add", "path": "/rules/0/verbs/-", "value": "patch"}]`)
	s.eventually("yes", "auth", "can-i", "patch", "deploy/web", "--as=ci")
	s.kpatch(append([]string{"apply"}, named...)...).expect(t, 0)
	expectRollouts(s, 1)
	s.kpatch(append([]string{"revert"}, named...)...).expect(t, 0)
	expectSameAsBefore(s, before)
}

func TestRestartsGoInBatches(t *testing.T) {
	t.Parallel()
	s := newReaderSandbox(t)
	s.create("helm", `{apiVersion: apps/v1, kind: Deployment, metadata: {name: canary}, spec: {selector: {matchLabels: {app: canary}}, template: {
 metadata: {labels: {app: canary}}, spec: {containers: [{name: app, image: "web:1", env: [{name: NEEDED, valueFrom: {configMapKeyRef: {name: a, key: needed}}}]}]}}}}`)
	s.kpatch("wait", "deploy/canary").expect(t, 0)
	breaking := []string{"cm/a", "-p", "data: {needed: null}", "--grace=1s", "--batch=1"}
	// A rerun meets the same canary.
	for range 2 {
		s.kpatch(append([]string{"apply", "--force", "--restart"}, breaking...)...).expect(t, 5).printed(t, "pod canary-").printed(t, "deployment.apps/web skipped")
	}
	s.kpatch(append([]string{"revert"}, breaking...)...).expect(t, 0).printed(t, "deployment.apps/canary reverted")
	expectRollouts(s, 0)
}

func TestRevertOfSeveralPatchesStopsWhenReadersCannotBeListed(t *testing.T) {
	t.Parallel()
	s := newReaderSandbox(t)
	s.kpatch("apply", "cm/a", "--name=data", "-p", "data: {needed: z}", "--force", "--restart=false").expect(t, 0)
	s.kpatch("apply", "cm/a", "--name=label", "-p", "metadata: {labels: {team: shop}}").expect(t, 0)
	before := readerSnapshot(s)
	limited, _ := s.proxied(func(r proxy.Request) proxy.Fault {
		if strings.HasSuffix(r.Path, "/deployments") {
			return proxy.Status(http.StatusForbidden)
		}
		return proxy.Pass()
	})
	limited.kpatch("revert", "cm/a", "--all-patches", "--restart").expect(t, 7).printed(t, "find the workloads to restart")
	expectSameAsBefore(s, before)
}
