package e2e

import (
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"kpatch.io/kpatch/internal/testing/testcluster/proxy"
)

func notPrinted(t *testing.T, got outcome, text string) {
	t.Helper()
	if strings.Contains(got.stdout+got.stderr, text) {
		t.Fatalf("want no %q, got %s", text, got)
	}
}

func TestReadersWithNoRestartAreUnverified(t *testing.T) {
	t.Parallel()
	s := newReaderSandbox(t)
	podsExist, before := time.Now(), readerSnapshot(s)
	change := func(verb, value string, flags ...string) outcome {
		return s.kpatch(append([]string{verb, "cm/a", "--name=mode", "-p", "data: {mode: " + value + "}"}, flags...)...)
	}
	const named = "until they are restarted: deployment.apps/web"
	change("apply", "one", "-o=json").expect(t, 0).printed(t, `"state": "unverified"`).printed(t, named)
	change("apply", "two", "--restart=false", "--strict").expect(t, 0).printed(t, "ready")
	change("revert", "two").expect(t, 0).printed(t, "unverified: no restart has tried the change on deployment.apps/web").printed(t, "kubectl rollout restart")
	change("apply", "three", "--strict", "--rollback-on-failure").expect(t, 5).printed(t, "rolled-back")
	expectSameAsBefore(s, before)

	// The pods tell who reads a key, and without them only that detail is lost.
	allow(s, "get,patch", "configmaps")
	change("apply", "four", "--as=ci", "--strict").expect(t, 0).printed(t, "the pods of its namespace could not be listed")
	allow(s, "list", "pods")
	change("apply", "five", "--as=ci").expect(t, 0).printed(t, named)

	// A retry does not pass what --strict has refused, until the pods are new. Their ages are in whole seconds.
	time.Sleep(time.Until(podsExist.Add(time.Second)))
	change("apply", "six", "--strict").expect(t, 5)
	change("apply", "six", "--strict").expect(t, 5).printed(t, "configmap/a unchanged").printed(t, named)
	s.kubectl("rollout", "restart", "deploy/web")
	s.kpatch("wait", "deploy/web").expect(t, 0)
	change("apply", "six", "--strict").expect(t, 0)

	// A workload that the run rolls anyway has read the change.
	s.kpatch("apply", "--strict", "-f", s.write("both.yaml", `{apiVersion: v1, kind: ConfigMap, metadata: {name: b}, data: {added: one}}
---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {template: {metadata: {labels: {round: two}}}}}`)).expect(t, 0)
}

func TestReadersAreListedWhileTheWriteIsUnderWay(t *testing.T) {
	t.Parallel()
	s := newReaderSandbox(t)
	// Neither request is let through until the other has been sent.
	var both sync.WaitGroup
	both.Add(2)
	meet := proxy.Before(func() {
		both.Done()
		both.Wait()
	})
	write, list := proxy.Once(proxy.Request.IsWrite, meet), proxy.Once(func(proxy.Request) bool { return true }, meet)
	held, _ := s.proxied(func(r proxy.Request) proxy.Fault {
		if strings.HasSuffix(r.Path, "/pods") {
			return list(r)
		}
		return write(r)
	})
	held.kpatch("apply", "cm/a", "-p", "data: {mode: fast}", "--timeout=30s").expect(t, 0).printed(t, "unverified")
}

func TestRevertRestartsOnRequest(t *testing.T) {
	t.Parallel()
	s := newReaderSandbox(t)
	config := s.snapshot("cm/a")
	apply := []string{"apply", "cm/a", "-p", "data: {added: one}", "--name=added"}
	s.kpatch(apply...).expect(t, 0)
	preview := s.kpatch("revert", "cm/a", "--name=added", "--restart", "--dry-run").expect(t, 0).printed(t, "kubectl.kubernetes.io/restartedAt")
	notPrinted(t, preview, "owed")
	s.kpatch("revert", "cm/a", "--name=added", "--restart", "--strict").expect(t, 0).printed(t, "configmap/a reverted\ndeployment.apps/web patched\n")
	s.kpatch("revert", "cm/a", "--name=added", "--restart").expect(t, 0).printed(t, "configmap/a unchanged")
	expectRollouts(s, 1)
	expectSame(t, config, s.snapshot("cm/a"))
	s.kpatch("status", "deploy/web").expect(t, 0).printed(t, "no patches found")

	for round, revert := range [][]string{{"revert", "cm/a", "--name=added", "--restart"}, {"revert", "--name=added", "--restart"}} {
		s.kpatch(apply...).expect(t, 0)
		killAtWorkload(s, revert...)
		s.kpatch(revert...).expect(t, 0).printed(t, "deployment.apps/web patched")
		expectRollouts(s, 2+round)
		expectSame(t, config, s.snapshot("cm/a"))
	}
}

func TestRestartReachesWhatAnOperatorWrites(t *testing.T) {
	t.Parallel()
	o := newOperatorPlay(newSandbox(t), "Monitor")
	owner := o.makeResource("Monitor", "")
	o.create("helm", "{apiVersion: v1, kind: Secret, metadata: {name: login}, stringData: {token: first}}")
	template := func(app, more string) string {
		return fmt.Sprintf(`selector: {matchLabels: {app: %[1]s}}, template: {metadata: {labels: {app: %[1]s}}, spec: {containers: [{name: app, image: "web:1", %[2]s}]}}`, app, more)
	}
	const reads = "envFrom: [{secretRef: {name: login}}]"
	o.create("operator", "{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: db, ownerReferences: ["+owner+"]}, spec: {replicas: 2, "+template("db", reads)+"}}")
	o.create("helm", `{apiVersion: apps/v1, kind: Deployment, metadata: {name: files}, spec: {selector: {matchLabels: {app: files}}, template: {metadata: {labels: {app: files}},
 spec: {containers: [{name: app, image: "web:1"}], volumes: [{name: share, azureFile: {secretName: login, shareName: s}}]}}}}`)
	define(o.sandbox, "argoproj.io", "v1alpha1", "Rollout", "subresources: {status: {}},")
	createCustom(o.sandbox, "{apiVersion: argoproj.io/v1alpha1, kind: Rollout, metadata: {name: shop}, spec: {"+template("shop", reads)+"}}")
	before := o.snapshot("secret/login", "sts/db", "rollouts.argoproj.io/shop")

	o.kpatch("apply", "secret/login", "--name=token", "--force", "--restart", "--wait=false", "-p", "stringData: {token: second}").expect(t, 0).
		printed(t, "statefulset.apps/db patched").printed(t, "rollout.argoproj.io/shop patched").
		printed(t, "cannot be restarted: deployment.apps/files (a volume's driver reads the Secret when it mounts)")
	// The operator removes every annotation of the template but kubectl's.
	if got := o.jsonpath("{.spec.template.metadata.annotations}", "sts/db"); !strings.HasPrefix(got, `{"kubectl.kubernetes.io/`) || strings.Contains(got, ",") {
		t.Errorf("want one annotation that the operator keeps, got %s", got)
	}

	revert := []string{"revert", "secret/login", "--name=token", "--wait=false"}
	signalledAt(o.sandbox, 1, func(r proxy.Request) bool { return r.IsWrite() && strings.HasSuffix(r.Path, "/rollouts/shop") }, (*child).kill, revert...).expect(t, -1)
	o.kpatch(revert...).expect(t, 0)
	expectSame(t, before, o.snapshot("secret/login", "sts/db", "rollouts.argoproj.io/shop"))
}
