package e2e

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/version"
	k8swait "k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"

	"kpatch.io/kpatch/internal/testing/testcluster"
	"kpatch.io/kpatch/internal/testing/testcluster/proxy"
)

// A threeSites is a namespace in each of three clusters. Each has the Deployment web and the ConfigMap settings.
type threeSites struct {
	*sandbox
	staging, prod1, prod2 *site
}

func (f threeSites) sites() []*site { return []*site{f.staging, f.prod1, f.prod2} }

func plainMap(name, data string) string {
	return fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {name: %s}, data: {%s}}", name, data)
}

const fleetWeb = `
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  selector: {matchLabels: {app: web}}
  template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: "web:1"}]}}
`

// needsLevels is a patch that works only where the ConfigMap levels exists.
const needsLevels = `
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec: {template: {spec: {containers: [{name: app, env: [{name: LEVEL, valueFrom: {configMapKeyRef: {name: levels, key: level}}}]}]}}}
`

// inStages ends a command line with staging, and then both production clusters side by side.
func inStages(args ...string) []string {
	return append(args, "--contexts", "staging", "--contexts", "prod-*")
}

// TestThreeClusters holds every test that needs several control planes, so that they are started once.
func TestThreeClusters(t *testing.T) {
	needKpatch(t)
	t.Parallel()
	second := testcluster.StartForTest(t)
	third, err := testcluster.StartOtherRelease(t.Context(), os.Stderr)
	check(t, err)
	t.Cleanup(func() { check(t, third.Stop()) })
	t.Logf("staging and prod-1 are on Kubernetes %s, and prod-2 on %s", shared.Version, third.Version)
	for name, test := range map[string]func(*testing.T, threeSites){
		"a fault in the last means no write to any":     testFaultInTheLastCluster,
		"a failure in staging leaves the others":        testFailureInStaging,
		"a rollback restores all three":                 testRollbackOfAllClusters,
		"each has its own kinds and schemas":            testOwnKindsAndSchemas,
		"diff, status, wait and revert":                 testOtherCommandsOnClusters,
		"a killed run is finished by its rerun":         testKillAmongClusters,
		"an interrupted run names its batches":          testInterruptAmongClusters,
		"a cluster that goes away is left for later":    testClusterGoesAway,
		"staging that fails later stops the next":       testEarlierStageFailsLater,
		"the recipe goes from staging to production":    testStagedRecipe,
		"credential plugins never run at the same time": testPromptsTakeTurns,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := threeSites{staging: newSite(t, "staging", shared.Cluster), prod1: newSite(t, "prod-1", second), prod2: newSite(t, "prod-2", third)}
			for _, s := range f.sites() {
				s.apply("helm", fleetWeb)
				s.apply("helm", plainMap("settings", "kept: by helm"))
			}
			f.sandbox = newSandbox(t).among(f.sites()...)
			f.write("patches/settings.yaml", plainMap("settings", "added: by kpatch"))
			f.write("patches/web.yaml", needsLevels)
			test(t, f)
		})
	}
}

func provideLevels(sites ...*site) {
	for _, s := range sites {
		s.apply("helm", plainMap("levels", "level: debug"))
	}
}

func testFaultInTheLastCluster(t *testing.T, f threeSites) {
	staging, stagingProxy := f.staging.proxied(nil)
	prod1, prod1Proxy := f.prod1.proxied(nil)
	refused := func(last *site, code int, message string) {
		t.Helper()
		before := last.snapshot()
		f.among(staging, prod1, last).kpatch(inStages("apply", "-f", "patches")...).expect(t, code).printed(t, message).
			printed(t, "configmap/settings skipped (context staging)")
		if slices.ContainsFunc(append(stagingProxy.Requests(), prod1Proxy.Requests()...), proxy.Request.IsWrite) {
			t.Fatalf("%s: another cluster was written to", message)
		}
		expectSame(t, before, last.snapshot())
	}
	expired := *f.prod2
	expired.Config = rest.CopyConfig(expired.Config)
	expired.Config.BearerToken = "expired"
	refused(&expired, 7, "error: context prod-2: the cluster at "+expired.Config.Host+" refuses the credentials")

	unreachable, closed := f.prod2.proxied(nil)
	closed.Close()
	refused(unreachable, 7, "error: context prod-2: cannot reach the cluster")

	f.prod2.apply("argo", plainMap("settings", "added: by argo"))
	refused(f.prod2, 3, "configmap/settings --context prod-2: ")

	check(t, f.prod2.objects("v1", "ConfigMap").Delete(t.Context(), "settings", metav1.DeleteOptions{}))
	refused(f.prod2, 4, "configmap/settings --context prod-2: not found")
}

func testFailureInStaging(t *testing.T, f threeSites) {
	provideLevels(f.prod1, f.prod2)
	before, summary := snapshotsOf(f.prod1, f.prod2), filepath.Join(f.dir, "summary.md")
	f.env = append(f.env, "GITHUB_ACTIONS=true", "GITHUB_STEP_SUMMARY="+summary)
	f.kpatch(inStages("apply", "-f", "patches", "--grace=1s", "-o", "json")...).expect(t, 5).
		expectResults(t, "staging 1.1 settings patched", "staging 1.1 web patched",
			"prod-1 2.1 settings skipped", "prod-1 2.1 web skipped", "prod-2 2.1 settings skipped", "prod-2 2.1 web skipped").
		printed(t, "] deployment.apps/web --context staging patched, progressing").
		printed(t, "::deployment.apps/web --context staging: ").
		printed(t, "stage 1 (staging): written\nstage 2 (prod-1, prod-2): not written\n")
	expectSame(t, before, snapshotsOf(f.prod1, f.prod2))
	page, err := os.ReadFile(summary)
	check(t, err)
	if !strings.Contains(string(page), "configmap/settings --context prod-2</pre></td><td><pre>skipped") {
		t.Errorf("the step summary does not name the context:\n%s", page)
	}
}

func testRollbackOfAllClusters(t *testing.T, f threeSites) {
	provideLevels(f.staging, f.prod1)
	before := snapshotsOf(f.sites()...)
	o := f.kpatch(inStages("apply", "-f", "patches", "--grace=1s", "--rollback-on-failure")...).expect(t, 5).printed(t, "web --context prod-2: ")
	production, staging := strings.Index(o.stderr, "rolling back stage 2"), strings.Index(o.stderr, "rolling back stage 1")
	if strings.Count(o.stdout, " rolled-back (context ") != 6 || production < 0 || staging < production {
		t.Errorf("want six objects rolled back, the last stage first; got %s", o)
	}
	expectSame(t, before, snapshotsOf(f.sites()...))
}

func testOwnKindsAndSchemas(t *testing.T, f threeSites) {
	group := f.namespace + ".test"
	// One cluster merges the list by name, and the other treats it as one value, under another API version.
	for s, served := range map[*site][2]string{
		f.staging: {"v2", "x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [name]"},
		f.prod2:   {"v1", "x-kubernetes-list-type: atomic"},
	} {
		s.apply("helm", fmt.Sprintf(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: gadgets.%[1]s},
			spec: {group: %[1]s, scope: Namespaced, names: {kind: Gadget, plural: gadgets}, versions: [{name: %[2]s, served: true, storage: true,
			schema: {openAPIV3Schema: {type: object, properties: {parts: {type: array, %[3]s,
			items: {type: object, required: [name], properties: {name: {type: string}}}}}}}}]}}`, group, served[0], served[1]))
		gadget := fmt.Sprintf("{apiVersion: %s/%s, kind: Gadget, metadata: {name: g}, parts: [{name: a}]}", group, served[0])
		eventuallyTrue(t, func() bool { return s.tryApply("helm", gadget) == nil })
	}
	args := inStages("apply", "gadgets."+group+"/g", "-p", "parts: [{$patch: merge}, {name: b}]", "--wait=false")
	f.kpatch(append(args, "--force")...).expect(t, 4).printed(t, "error: context prod-1: the cluster does not serve")
	args = append(args, "--ignore-not-found")
	if o := f.kpatch(args...).expect(t, 3).printed(t, "--context prod-2: "); strings.Contains(o.stderr, "--context staging: ") {
		t.Errorf("want a conflict only where the list is one value, got %s", o)
	}
	f.kpatch(append(args, "--force", "-o", "json")...).expect(t, 0).expectResults(t, "staging 1.1 g patched", "prod-1 2.0 g skipped", "prod-2 2.1 g patched").
		printed(t, group+"/v2").printed(t, group+"/v1")

	// Kubernetes 1.33 brought this kind.
	o := f.kpatch(inStages("apply", "servicecidrs/kubernetes", "-p", "metadata: {labels: {a: b}}", "--ignore-not-found", "--dry-run")...).expect(t, 0)
	for _, s := range f.sites() {
		action := "skipped"
		if s.cluster.Version.AtLeast(version.MajorMinor(1, 33)) {
			action = "patched"
		}
		o.printed(t, "/kubernetes "+action+" (server dry run) (context "+s.Name+")")
	}
}

func eventuallyTrue(t *testing.T, holds func() bool) {
	t.Helper()
	check(t, k8swait.PollUntilContextTimeout(t.Context(), 100*time.Millisecond, pollLimit, true, func(context.Context) (bool, error) { return holds(), nil }))
}

func testOtherCommandsOnClusters(t *testing.T, f threeSites) {
	const patch = "patches/settings.yaml"
	f.kpatch("apply", "-f", patch, "--contexts", "staging,prod-1").expect(t, 0)
	f.prod1.apply("argo", plainMap("settings", "added: by argo"))

	o := f.kpatch(inStages("status", "-f", patch)...).expect(t, 1).
		printed(t, "settings.yaml: in place in staging; drifted in prod-1; not applied in prod-2\n")
	if !strings.HasPrefix(o.stdout, "CONTEXT ") || strings.Contains(o.stdout, "NAMESPACE") {
		t.Errorf("want a table by context, in which each context's one namespace goes without saying; got %s", o)
	}
	f.kpatch(inStages("status", "cm")...).expect(t, 1).printed(t, "settings.yaml: in place in staging; drifted in prod-1; absent in prod-2\n")

	// The exit code is the lowest of the errors, and otherwise 1 for any difference.
	f.kpatch(inStages("diff", "-f", patch)...).expect(t, 3).printed(t, "+++ configmap/settings --context prod-2 (patched: settings.yaml)")
	f.kpatch("diff", "-f", patch, "--contexts", "staging,prod-2").expect(t, 1)
	f.kpatch("diff", "-f", patch, "--contexts", "staging").expect(t, 0)
	unreachable, closed := f.prod2.proxied(nil)
	closed.Close()
	partly := f.among(f.staging, f.prod1, unreachable)
	partly.kpatch(inStages("diff", "-f", patch)...).expect(t, 3).printed(t, "context prod-2: cannot reach")
	partly.kpatch(inStages("status", "-f", patch)...).expect(t, 7).printed(t, "in place in staging; drifted in prod-1; unknown in prod-2\n")

	f.kpatch(inStages("wait", "deploy/web")...).expect(t, 0).printed(t, "deployment.apps/web ready (context prod-2)")
	f.kpatch(inStages("revert", "-f", patch, "-o", "json")...).expect(t, 0).
		expectResults(t, "staging 1.1 settings reverted", "prod-1 2.1 settings reverted", "prod-2 2.1 settings unchanged")
	f.kpatch(inStages("status", "cm")...).expect(t, 0).printed(t, "no patches found")
}

func testStagedRecipe(t *testing.T, f threeSites) {
	provideLevels(f.sites()...)
	recipe := quoted(t, "docs/ci.md", "(?s)## From staging to production.*?```sh\n(.*?)```")[0]
	// The last --stable-for wins, which spares the test the recipe's minutes of baking.
	quick := `kpatch() { if [ "$1" = apply ]; then set -- "$@" --stable-for=1s; fi; command kpatch "$@"; }; `
	f.shell(quick+recipe).expect(t, 0).printed(t, "web.yaml: in place in staging, prod-1, prod-2\n").printed(t, "stage 3 of 3 (prod-2), batch 2 of 2")
}

func TestObjectReachedThroughTwoContexts(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	direct := newSite(t, "direct", shared.Cluster)
	direct.apply("helm", plainMap("settings", "kept: by helm"))
	direct, directProxy := direct.proxied(nil)
	alias, aliasProxy := direct.proxied(nil)
	alias.Name = "alias"
	s = s.among(direct, alias)
	before, patch := direct.snapshot(), s.write("patch.yaml", plainMap("settings", "added: by kpatch"))

	if o := s.kpatch("diff", "-f", patch, "--contexts", "direct,alias").expect(t, 1); strings.Count(o.stdout, "+++") != 1 {
		t.Errorf("want one diff, got %s", o)
	}
	s.kpatch("apply", "-f", patch, "--contexts", "direct,alias", "-o", "json").expect(t, 0).
		expectResults(t, "direct 1.1 settings patched", "alias 1.1 settings unchanged").printed(t, "is the same object as in context direct")
	s.kpatch("revert", "-f", patch, "--contexts", "direct", "--contexts", "alias", "-o", "json").expect(t, 0).
		expectResults(t, "direct 1.1 settings reverted", "alias 2.1 settings unchanged")
	if !slices.ContainsFunc(directProxy.Requests(), proxy.Request.IsWrite) || slices.ContainsFunc(aliasProxy.Requests(), proxy.Request.IsWrite) {
		t.Errorf("want writes through the first context alone, got %v and %v", directProxy.Requests(), aliasProxy.Requests())
	}
	expectSame(t, before, direct.snapshot())

	// A copy of a cluster has the same uids, and does not show the other's write. Here a revert makes it look so.
	written := len(directProxy.Requests())
	isAfterWrite := func(proxy.Request) bool {
		return slices.ContainsFunc(directProxy.Requests()[written:], proxy.Request.IsWrite)
	}
	copied, _ := direct.proxied(proxy.Once(isAfterWrite, proxy.Before(func() { s.kpatch("revert", "-f", patch, "--context", "alias") })))
	copied.Name = "copy"
	s.among(direct, copied).kpatch("apply", "-f", patch, "--contexts", "direct,copy", "-o", "json").expect(t, 0).
		expectResults(t, "direct 1.1 settings patched", "copy 1.1 settings patched")
}
