package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"kpatch.io/kpatch/internal/testing/testcluster/proxy"
)

// expectRequests leaves out the question of who the user is, which TestAuthorCostsNoRoundTrip counts.
func expectRequests(t *testing.T, p *proxy.Proxy, want ...string) {
	t.Helper()
	var got []string
	for _, r := range slices.DeleteFunc(p.Requests(), proxy.Request.AsksWho) {
		got = append(got, r.Method+" "+r.Path[strings.LastIndex(r.Path, "/")+1:])
	}
	if slices.Sort(got); !slices.Equal(got, want) {
		t.Errorf("got requests %q, want %q\n%s", got, want, p.Requests())
	}
}

func TestRequestsAreFew(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.create("helm", configMaps(40))
	counted := func(args ...string) *proxy.Proxy {
		through, p := s.proxied(nil)
		through.kpatch(append([]string{"apply", "-p", "data: {a: b}", "cm"}, args...)...).expect(t, 0)
		return p
	}
	expectRequests(t, counted("map-0", "--restart=false"), "GET map-0", "PATCH map-0", "PATCH map-0")
	// The readers are listed once for a namespace, and only if a key changes.
	expectRequests(t, counted("map-2", "map-3"), "GET daemonsets", "GET deployments", "GET map-2", "GET map-3", "GET pods", "GET statefulsets",
		"PATCH map-2", "PATCH map-2", "PATCH map-3", "PATCH map-3")
	expectRequests(t, counted("map-2"), "GET map-2")
	expectRequests(t, counted("map-0", "map-1", "--restart=false"), "GET map-0", "GET map-1", "PATCH map-1", "PATCH map-1")
	counted("-l", "set=all")
	var names []string
	for i := range 40 {
		names = append(names, fmt.Sprint("map-", i))
	}
	expectRequests(t, counted(names...), "GET configmaps")

	// Where listing is forbidden, names are enough.
	s.kubectl("create", "role", "patcher", "--verb=get,patch", "--resource=configmaps")
	s.kubectl("create", "rolebinding", "patcher", "--role=patcher", "--user=ci")
	s.eventually("yes", "auth", "can-i", "patch", "configmaps", "--as=ci")
	if p := counted(append(names, "--as=ci")...); len(p.Requests()) != 41 {
		t.Errorf("want a list and 40 reads, got %s", p.Requests())
	}
	s.kpatch("status", "--as=ci").expect(t, 7).printed(t, "name the targets")
}

func TestColdStartAsksOnlyAboutGroupsInUse(t *testing.T) {
	t.Parallel()
	s, own := ownCluster(t)
	var definitions strings.Builder
	for i := range 300 {
		fmt.Fprintf(&definitions, `---
{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: things.g%[1]d.test}, spec: {group: g%[1]d.test, scope: Namespaced,
 names: {kind: Thing, plural: things}, versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]}}
`, i)
	}
	s.start(definitions.String(), "kubectl", "create", "-f", "-").wait().expect(t, 0)
	s.create("test", `{apiVersion: apiregistration.k8s.io/v1, kind: APIService, metadata: {name: v1.down.test},
 spec: {group: down.test, version: v1, groupPriorityMinimum: 1, versionPriority: 1, service: {namespace: default, name: absent}}}`)
	thing := s.write("thing.yaml", "---\n{apiVersion: g7.test/v1, kind: Thing, metadata: {name: one}}")
	s.eventually("created", "create", "-f", thing)
	s.eventually("False", "get", "apiservice/v1.down.test", "-o", "jsonpath={..status}")

	p, err := proxy.Start(own.Config, nil)
	check(t, err)
	defer p.Close()
	patch := s.write("patch.yaml", "{apiVersion: g7.test/v1, kind: Thing, metadata: {name: one, labels: {a: b}}}")
	if got := s.via(p.Config).kpatch("apply", "-f", patch, "--wait=false").expect(t, 0); got.stderr != "" {
		t.Errorf("want no noise, got %s", got)
	}
	if others := countRequests(p, func(r proxy.Request) bool { return !strings.Contains(r.Path, "/g7.test/") && !r.AsksWho() }); others > 0 {
		t.Errorf("asked about other groups: %s", p.Requests())
	}
	s.kpatch("status").expect(t, 0).printed(t, "thing.g7.test/one").printed(t, "which do not answer: down.test/v1")

	// A type that no other group has may be in the one that is down, so it is neither missing nor skipped.
	for _, name := range []string{"gadget/one", "gadgets.down/one", "gadgets.down.test/one"} {
		s.kpatch("apply", name, "-p", "spec: {a: b}", "--ignore-not-found", "--timeout=2s").expect(t, 7).printed(t, "down.test")
	}
	s.kpatch("apply", "gadgets.g7.test/one", "-p", "spec: {a: b}", "--ignore-not-found").expect(t, 0)
	retrying := s.start("", "kpatch", "apply", "gadget/one", "-p", "spec: {a: b}")
	check(t, retrying.await("trying again"))
	s.kubectl("delete", "apiservice/v1.down.test")
	retrying.wait().expect(t, 4).printed(t, `does not serve a resource type "gadget"`)
}
