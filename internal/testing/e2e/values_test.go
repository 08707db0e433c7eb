package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"kpatch.io/kpatch/internal/testing/testcluster/proxy"
)

// The example's folder, with one more object, so that each context has a canary and a rest.
func TestValuesGoThroughStages(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	sites := []*site{newSite(t, "staging", shared.Cluster), newSite(t, "prod-1", shared.Cluster), newSite(t, "prod-2", shared.Cluster)}
	for _, one := range sites {
		one.apply("helm", fleetWeb)
		one.apply("helm", plainMap("settings", "kept: by helm"))
	}
	staging, stagingProxy := sites[0].proxied(nil)
	s = s.among(staging, sites[1], sites[2])
	check(t, os.CopyFS(s.dir, os.DirFS(filepath.Join(shared.root, "examples", "fleet"))))
	s.write("patches/settings.yaml", plainMap("settings", `size: {$value: "${replicas}"}`))
	run := func(code int, args ...string) outcome {
		t.Helper()
		return s.kpatch(inStages(append(args, "-f=patches", "--values=values/common.yaml", "--values=values/{context}.yaml")...)...).expect(t, code)
	}
	original := snapshotsOf(sites...)

	s.write("values/prod-2.yaml", "{}")
	run(2, "apply", "--batch=1,100%").printed(t, "patches/web.yaml:10: in context prod-2: spec.replicas: ${replicas} has no value; add it to")
	if slices.ContainsFunc(stagingProxy.Requests(), proxy.Request.IsWrite) {
		t.Fatalf("staging got %v", stagingProxy.Requests())
	}
	s.write("values/prod-2.yaml", "replicas: 3")
	run(1, "diff").printed(t, "image: web:1.10").printed(t, "replicas: 3")
	run(0, "apply", "--batch=1,100%", "--patch-set=all", "-o=json").expectResults(t,
		"staging 1.1 settings patched", "staging 1.2 web patched", "staging 1.2 web patched",
		"prod-1 2.1 settings patched", "prod-1 2.2 web patched", "prod-1 2.0 web skipped",
		"prod-2 2.1 settings patched", "prod-2 2.2 web patched", "prod-2 2.0 web skipped")
	for i, want := range []string{"1 web:1.10 debug staging 1", "2 web:1.9 prod-1 2", "3 web:1.9 prod-2 3"} {
		namespace := sites[i].Namespace
		expectSame(t, want, s.jsonpath("{.spec.replicas} {..image} {..env[*].value} ", "deployment/web", "-n", namespace)+s.jsonpath("{.data.size}", "configmap/settings", "-n", namespace))
	}
	run(0, "diff")
	run(0, "status").printed(t, "web-debug.yaml: in place in staging; skipped in prod-1, prod-2")
	run(1, "status", "--set=replicas=2").printed(t, "web.yaml: not applied in staging, prod-2; in place in prod-1")
	s.kpatch(inStages("wait", "-f=patches")...).expect(t, 0)

	// A member that is no longer for a context is pruned there, unless the kubeconfig leaves room for doubt.
	debug := func(contexts string) {
		s.write("patches/web-debug.yaml", `{apiVersion: apps/v1, kind: Deployment, metadata: {name: web, labels: {debug: "on"}, annotations: {kpatch.io/contexts: `+contexts+`}}}`)
	}
	debug("test")
	run(3, "apply", "--patch-set=all", "--prune").printed(t, "names one that the kubeconfig lacks")
	debug("prod-2")
	if got := run(0, "apply", "--patch-set=all", "--prune", "--wait=false"); strings.Count(got.stdout, " reverted") != 1 || strings.Count(got.stdout, " patched") != 1 {
		t.Errorf("want the patch to move from staging to prod-2: %s", got)
	}

	s.kpatch(inStages("revert", "-f=patches", "--wait=false")...).expect(t, 0)
	// All that is left of the set is its inventory.
	if got := s.kpatch(inStages("revert", "--patch-set=all", "--wait=false")...).expect(t, 0); strings.Contains(got.stdout, " reverted") {
		t.Errorf("the files have left a patch behind: %s", got)
	}
	expectSame(t, original, snapshotsOf(sites...))
}

func TestValuesCannotDifferForOneObject(t *testing.T) {
	t.Parallel()
	s, near, far := newSandbox(t).nearAndFar(plainMap("a", "a: old"))
	original := snapshotsOf(near, far)
	apply := func(text string) outcome {
		return s.kpatch("apply", "cm/a", "-n", near.Namespace, "--contexts=near,far", "--set=n=1", "-o=json", `-p=data: {b: {$value: "`+text+`"}}`)
	}
	apply("${context}${n}").expect(t, 2).printed(t, "is the same object as in context near, where the patch has other values")
	expectSame(t, original, snapshotsOf(near, far))
	apply("${n}").expect(t, 0).expectResults(t, "near 1.1 a patched", "far 1.1 a unchanged")
}

func TestValuesArePinnedForEachContext(t *testing.T) {
	s := newPinBox(t)
	both, near, far := s.nearAndFar(plainMap("a", "a: old"))
	original := snapshotsOf(near, far)
	run := func(code int, text string, args ...string) outcome {
		t.Helper()
		return both.kpatch(append(args, "cm/a", "--contexts=near,far", `-p=data: {a: {$value: "`+text+`"}}`)...).expect(t, code)
	}
	run(2, "${db.password}", "apply", "--pin", "--set=db.password=hunter2").printed(t, "it changes a credential")
	run(0, "${context}-${n}", "apply", "--pin", "--set=n=1")
	run(1, "${context}-${n}", "status", "--set=n=2")
	run(0, "${context}-${n}", "apply", "--set=n=2")
	for _, one := range []*site{near, far} {
		one.apply("helm", plainMap("a", "a: old"))
		expectSame(t, one.Name+"-2", s.jsonpath("{.data.a}", "configmap/a", "-n", one.Namespace))
	}
	run(0, "${context}-${n}", "status", "--set=n=2").printed(t, "in place (pinned)")
	run(0, "${context}-${n}", "revert")
	expectSame(t, original, snapshotsOf(near, far))
}
