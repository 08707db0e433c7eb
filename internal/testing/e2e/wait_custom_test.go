package e2e

import (
	"fmt"
	"strings"
	"testing"

	"kpatch.io/kpatch/internal/testing/testcluster/proxy"
)

// define makes a namespaced custom kind that takes any field. more goes into its one version.
func define(s *sandbox, group, version, kind, more string) {
	s.t.Helper()
	plural := strings.ToLower(kind) + "s"
	s.create("operator", fmt.Sprintf(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: %[1]s.%[2]s},
 spec: {group: %[2]s, scope: Namespaced, names: {kind: %[3]s, plural: %[1]s}, versions: [{name: %[4]s, served: true, storage: true, %[5]s
 schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}`, plural, group, kind, version, more))
	s.eventually("True", "get", "crd", plural+"."+group, "-o", `jsonpath={..conditions[?(@.type=="Established")].status}`)
}

// createCustom retries, since kubectl may not know the kind yet.
func createCustom(s *sandbox, manifest string) {
	s.t.Helper()
	s.eventually("created", "create", "-f", s.write("custom.yaml", "---\n"+manifest))
}

func TestKustomizationAnswersForItsInventory(t *testing.T) {
	t.Parallel()
	flux, shop := newSandbox(t), newSandbox(t)
	const name = "kustomizations.kustomize.toolkit.fluxcd.io/shop"
	define(flux, "kustomize.toolkit.fluxcd.io", "v1", "Kustomization", "subresources: {status: {}},")
	createCustom(flux, "{apiVersion: kustomize.toolkit.fluxcd.io/v1, kind: Kustomization, metadata: {name: shop}, spec: {path: shop}}")
	deploy := func(name, image string) {
		shop.create("kustomize-controller", fmt.Sprintf(`{apiVersion: apps/v1, kind: Deployment, metadata: {name: %[1]s}, spec: {selector: {matchLabels: {app: %[1]s}},
 template: {metadata: {labels: {app: %[1]s}}, spec: {containers: [{name: app, image: %[2]q, readinessProbe: {tcpSocket: {port: 80}}}]}}}}`, name, image))
	}
	reconcile := func(generation int, image string) {
		deploy("web", image)
		flux.kubectl("patch", name, "--subresource=status", "--type=merge", "-p", fmt.Sprintf(`{"status": {"observedGeneration": %d,
 "conditions": [{"type": "Ready", "status": "True"}], "inventory": {"entries": [{"id": "%[2]s_web_apps_Deployment", "v": "v1"},
 {"id": "%[2]s_web__Service", "v": "v1"}, {"id": "_system__shop_rbac.authorization.k8s.io_ClusterRole", "v": "v1"}]}}}`, generation, shop.namespace))
	}
	deploy("stranger", "web:missing")
	reconcile(1, "web:1")
	flux.kpatch("wait", name).expect(t, 0)

	counted, p := flux.proxied(nil)
	counted.kpatch("wait", name).expect(t, 0)
	if lists := countRequests(p, func(r proxy.Request) bool { return !strings.Contains(r.Path, "fluxcd") }); lists > 3 {
		t.Errorf("want no more than the Deployments, ReplicaSets and pods of one namespace, got %s", p.Requests())
	}

	for i, c := range []struct{ image, cause string }{{"web:missing", "not found"}, {"web:crash", "cannot reach the database"}} {
		running := flux.start("", "kpatch", "apply", name, "--grace=1s", "--name=image", "-p", "spec: {patches: [{patch: '"+c.image+"'}]}")
		check(t, running.await("progressing"))
		reconcile(2+i, c.image)
		running.wait().expect(t, 5).printed(t, "pod web-").printed(t, c.cause)
	}
}

func TestWarningEventFailsAResourceWithNoStatus(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	const name = "servicemonitors.monitoring.coreos.com/web"
	define(s, "monitoring.coreos.com", "v1", "ServiceMonitor", "")
	createCustom(s, "{apiVersion: monitoring.coreos.com/v1, kind: ServiceMonitor, metadata: {name: web}, spec: {}}")
	uid := s.jsonpath("{.metadata.uid}", name)
	reject := func() {
		s.start(`---
{apiVersion: v1, kind: Event, metadata: {generateName: web-}, type: Warning, reason: InvalidConfiguration, message: scrapeTimeout is greater than interval,
 involvedObject: {apiVersion: monitoring.coreos.com/v1, kind: ServiceMonitor, name: web, namespace: `+s.namespace+`, uid: `+uid+`}}`, "kubectl", "create", "-f", "-").wait().expect(t, 0)
	}
	// The operator objects as soon as the patch is written.
	watched, _ := s.proxied(proxy.Once(func(r proxy.Request) bool { return strings.HasSuffix(r.Path, "/events") }, proxy.Before(reject)))
	watched.kpatch("apply", name, "--name=scrape", "--grace=1s", "-p", "spec: {scrapeTimeout: 1h}").expect(t, 5).
		printed(t, "a Warning event says: InvalidConfiguration: scrapeTimeout is greater than interval")

	// An event from before the write is not about it, though both may be of one second.
	reject()
	s.kpatch("apply", name, "--name=scrape", "--grace=1s", "-p", "spec: {scrapeTimeout: 1s}").expect(t, 0).printed(t, "ready")

	counted, p := s.proxied(nil)
	counted.kpatch("apply", name, "--name=scrape", "-p", "spec: {scrapeTimeout: 1s}").expect(t, 0).printed(t, "unchanged")
	if countRequests(p, func(r proxy.Request) bool { return strings.HasSuffix(r.Path, "/events") }) > 0 {
		t.Errorf("want no events read for a rerun, got %s", p.Requests())
	}

	allow(s, "get,patch", "servicemonitors.monitoring.coreos.com")
	s.kpatch("apply", name, "--name=scrape", "--as=ci", "--strict", "-p", "spec: {scrapeTimeout: 2s}").expect(t, 0).printed(t, "its events could not be read")
}

// allow gives the user ci some verbs on a resource.
func allow(s *sandbox, verbs, resource string) {
	s.t.Helper()
	s.kubectl("create", "role", resource, "--verb="+verbs, "--resource="+resource)
	s.kubectl("create", "rolebinding", resource, "--role="+resource, "--user=ci")
	s.eventually("yes", "auth", "can-i", strings.Split(verbs, ",")[0], resource, "--as=ci")
}

func TestPrinterColumnsJudgeWhatNothingElseCan(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	group := s.namespace + ".test"
	define(s, group, "v1", "Queue", `subresources: {status: {}}, additionalPrinterColumns: [{name: Health, type: string, jsonPath: .status.broker.verdict}],`)
	createCustom(s, "{apiVersion: "+group+"/v1, kind: Queue, metadata: {name: main}}")
	name := "queues." + group + "/main"
	report := func(word string) {
		s.kubectl("patch", name, "--subresource=status", "--type=merge", "-p", `{"status": {"broker": {"verdict": "`+word+`"}}}`)
	}
	allow(s, "get", "queues."+group)

	report("Provisioning")
	running := s.start("", "kpatch", "wait", name, "--strict", "--as=ci")
	check(t, running.await("progressing: by its printer columns: Health is Provisioning"))
	report("Healthy")
	running.wait().expect(t, 0).printed(t, "ready: by its printer columns: Health is Healthy")

	counted, p := s.proxied(nil)
	counted.kpatch("apply", name, "-p", "metadata: {labels: {a: null}}", "--strict").expect(t, 0).printed(t, "unchanged")
	if tables := countRequests(p, func(r proxy.Request) bool { return strings.Contains(r.Header.Get("Accept"), "as=Table") }); tables != 1 {
		t.Errorf("want the columns read once, got %s", p.Requests())
	}

	report("Failed")
	s.kpatch("wait", name, "--grace=1s").expect(t, 5).printed(t, "Health is Failed")
}
