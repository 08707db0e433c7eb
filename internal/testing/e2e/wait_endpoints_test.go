package e2e

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"kpatch.io/kpatch/internal/testing/testcluster/proxy"
)

// installPlayedService makes the Deployment and Service web. The stand-in's cluster has no EndpointSlice controller,
// so the slice is written here, and goes on listing the first pod whatever happens, as one does whose controller is behind.
func installPlayedService(s *sandbox) {
	s.t.Helper()
	s.create("helm", strings.ReplaceAll(servedApp, "NAME", "web"))
	s.kpatch("wait", "deploy/web").expect(s.t, 0)
	s.create("controller", fmt.Sprintf(`{apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, metadata: {name: web, labels: {kubernetes.io/service-name: web}},
 addressType: IPv4, ports: [{name: "", port: 8080}], endpoints: [{addresses: [192.0.2.1], conditions: {ready: true}, targetRef: {kind: Pod, name: %s}}]}`,
		s.jsonpath("{.items[0].metadata.name}", "pods")))
}

func isAboutServices(r proxy.Request) bool {
	return strings.HasSuffix(r.Path, "/services") || strings.HasSuffix(r.Path, "/endpointslices")
}

func TestEndpointsAreReadOnlyWhereTheyMatter(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	installPlayedService(s)
	counted := func(target, name, patch string) *proxy.Proxy {
		through, p := s.proxied(nil)
		through.kpatch("apply", target, "--force", "--name", name, "-p", patch).expect(t, 0)
		return p
	}
	expectRequests(t, counted("svc/web", "label", "metadata: {labels: {a: b}}"), "GET web", "PATCH web", "PATCH web")
	expectRequests(t, counted("svc/web", "wider", "spec: {selector: {app: web, tier: front}, sessionAffinity: ClientIP}"), "GET web", "PATCH web", "PATCH web")
	expectRequests(t, counted("svc/web", "port", "spec: {ports: [{port: 80, targetPort: 8080}]}"), "GET pods", "GET web", "PATCH web", "PATCH web")
	expectRequests(t, counted("svc/web", "port", "spec: {ports: [{port: 80, targetPort: 8080}]}"), "GET web")

	// A Service at stake costs one read before the write, and two side by side after it or in a rerun.
	const named = "spec: {ports: [{port: 80, targetPort: http}]}"
	expectRequests(t, counted("svc/web", "port", named), "GET endpointslices", "GET endpointslices", "GET pods", "GET web", "PATCH web", "PATCH web")
	expectRequests(t, counted("svc/web", "port", named), "GET endpointslices", "GET pods", "GET web")

	// A workload's Services are read only if its pods lose a label or a port, and a rerun reads only those that selected it.
	const labelled = "spec: {template: {metadata: {labels: {version: %s}}}}"
	for _, c := range []struct {
		name, patch string
		reads       int
	}{{"image", containerPatch(`image: "web:2"`), 0}, {"version", fmt.Sprintf(labelled, "one"), 0}, {"version", fmt.Sprintf(labelled, "two"), 1}} {
		if p := counted("deploy/web", c.name, c.patch); countRequests(p, isAboutServices) != c.reads {
			t.Errorf("%s: want %d reads about Services, got %s", c.patch, c.reads, p.Requests())
		}
	}
	expectRequests(t, counted("deploy/web", "version", fmt.Sprintf(labelled, "two")), "GET web")
}

func TestEndpointsAreReadDuringTheDryRun(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	installPlayedService(s)
	for target, patch := range map[string]string{"svc/web": "spec: {selector: {$patch: merge, tier: back}}", "deploy/web": "spec: {template: {metadata: {labels: {tier: back}}}}"} {
		listed, hasListed := context.WithCancel(t.Context())
		defer hasListed()
		through, _ := s.proxied(func(r proxy.Request) proxy.Fault {
			if isAboutServices(r) {
				hasListed()
			}
			if !r.IsDryRun() {
				return proxy.Pass()
			}
			return proxy.Before(func() {
				select {
				case <-listed.Done():
				case <-time.After(time.Minute):
					t.Errorf("%s: nothing was listed while the dry run was under way", target)
				}
			})
		})
		through.kpatch("diff", target, "--force", "-p", patch).expect(t, 1)
	}
}

func TestOutdatedEndpointSliceProvesNothing(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	installPlayedService(s)
	for _, c := range [][2]string{
		{"svc/web", "spec: {selector: {$patch: merge, tier: frnot}}"},
		{"svc/web", "spec: {ports: [{port: 80, targetPort: htp}]}"},
		{"deploy/web", "spec: {template: {metadata: {labels: {tier: back}}}}"},
	} {
		s.kpatch("apply", c[0], "--force", "-p", c[1], "--grace=0s", "--rollback-on-failure").expect(t, 5).printed(t, "no ready endpoint on port 80/TCP")
	}
}

func TestMinimalRoleLosesOnlyDetailAboutEndpoints(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	installPlayedService(s)
	s.create("admin", `{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: kpatch}, rules: [
 {apiGroups: [apps, ""], resources: [deployments, services], resourceNames: [web], verbs: [get, patch]},
 {apiGroups: [apps, ""], resources: [replicasets, pods, events], verbs: [list, watch]}]}`)
	s.kubectl("create", "rolebinding", "kpatch", "--role=kpatch", "--user=ci")
	s.eventually("yes", "auth", "can-i", "patch", "svc/web", "--as=ci")
	apply := func(target, patch string) outcome {
		return s.kpatch("apply", target, "--force", "-p", patch, "--grace=0s", "--rollback-on-failure", "--strict", "--as=ci")
	}

	apply("svc/web", "spec: {selector: {$patch: merge, tier: frnot}}").expect(t, 5).printed(t, "no pod matches its selector").printed(t, "so it was judged by its pods")
	s.kpatch("wait", "svc/web", "--for=endpoints", "--as=ci").expect(t, 0)
	if got := apply("deploy/web", containerPatch(`image: "web:2"`)).expect(t, 0); strings.Contains(got.stderr, "Services") {
		t.Errorf("a new image concerns no Service: %s", got)
	}
	apply("deploy/web", "spec: {template: {metadata: {labels: {tier: back}}}}").expect(t, 0).printed(t, "Services could not be listed, so their endpoints are not checked")
}

func TestOnlyAServiceHasEndpoints(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	installPlayedService(s)
	s.kpatch("wait", "deploy/web", "svc/web", "--for=endpoints").expect(t, 0)
	s.kpatch("wait", "deploy/web", "--for=endpoints").expect(t, 2).printed(t, "only a Service has endpoints")
	s.kpatch("apply", "deploy/web", "-p", "spec: {minReadySeconds: 1}", "--for=endpoints").expect(t, 2).printed(t, "only a Service has endpoints")
	s.kpatch("wait", "svc/web", "--fail-on=endpoints").expect(t, 2).printed(t, "not one to fail on")
	s.kpatch("wait", "--local", "-f", s.write("web.yaml", strings.ReplaceAll(servedApp, "NAME", "web")), "--for=endpoints").expect(t, 2)
}
