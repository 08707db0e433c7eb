package e2e

import (
	"strings"
	"testing"

	"kpatch.io/kpatch/internal/testing/testcluster"
)

// TestCaptureOnHelmReleases covers both of Helm's ways to write: version 3 updates, and version 4 applies on the server.
func TestCaptureOnHelmReleases(t *testing.T) {
	t.Parallel()
	const (
		shown = `{.metadata.labels.team} {.metadata.annotations.note} {.spec.minReadySeconds} {.spec.template}`
		edits = `kubectl set image deploy/web app=mirror.example/web:1 && kubectl label deploy/web team=shop && kubectl annotate deploy/web note=hand chart- &&
kubectl patch deploy/web -p '{"spec": {"minReadySeconds": 1}}' && KUBE_EDITOR='sed -i.old s/level=info/level=debug/' kubectl edit deploy/web`
		header = "apiVersion: apps/v1\nkind: Deployment\nmetadata:\n  name: web\n  namespace: NS\n  annotations:\n"
		rest   = "    kpatch.io/force: true\n    note: hand\n  labels:\n    team: shop\nspec:\n  minReadySeconds: 1\n  template:\n    spec:\n      containers:\n" +
			"        - name: app\n          $patch: update\n          args: ARGS\n          image: mirror.example/web:1\n"
	)
	for _, version := range []string{"4.2.0", "3.19.0"} {
		t.Run(version, func(t *testing.T) {
			t.Parallel()
			s := newSandbox(t)
			helm := `"` + testcluster.HelmForTest(t, version) + `"`
			expectPatch := func(got, removal, args string) {
				t.Helper()
				_, patch, _ := strings.Cut(got, "\napiVersion:")
				expectSame(t, strings.NewReplacer("NS", s.namespace, "ARGS", args).Replace(header+removal+rest), "apiVersion:"+patch)
			}
			s.write("chart/Chart.yaml", "apiVersion: v2\nname: shop\nversion: 1.0.0\n")
			s.write("chart/templates/web.yaml", helmChart)
			compare := helm + " get manifest shop | kpatch capture --base -"
			expectSame(t, "", s.shell(helm+" install shop chart --set tag=1 >&2 && kpatch capture && "+compare).expect(t, 0).stdout)

			s.shell(edits).expect(t, 0)
			edited := s.jsonpath(shown, "deploy/web")
			expectPatch(s.shell(compare).expect(t, 0).stdout, "    chart: null\n", `[{$patch: merge, $key: "="}, --level=debug]`)

			// Other tests have hand edits in their own namespaces, and the ReplicaSets here have a copy of the annotation.
			listing := s.kpatch("capture", "-A", "-l", "team=shop,app.kubernetes.io/managed-by=Helm", "--output-dir", "all").expect(t, 0).stdout
			if file := "all/" + s.namespace + "_deployment_web.yaml\n"; strings.Count(listing, s.namespace+"_") != 1 || !strings.Contains(listing, file) {
				t.Errorf("capture -A wrote\n%swant only %s for this namespace", listing, file)
			}
			patch := s.kpatch("capture").expect(t, 0).stdout
			expectPatch(patch, "", "[{$patch: replace}, --level=debug, --chart=1]")

			s.kpatch("apply", "-f", s.write("web.yaml", patch), "--force-conflicts=false", "--wait=false").expect(t, 0)
			expectSame(t, edited, s.jsonpath(shown, "deploy/web"))
			s.kpatch("apply", "-f", s.write("web.yaml", strings.ReplaceAll(patch, "debug", "warn")), "--force-conflicts=false", "--wait=false").expect(t, 0)
			s.kpatch("revert", "-f", "web.yaml", "--wait=false").expect(t, 0)
			expectSame(t, edited, s.jsonpath(shown, "deploy/web"))
		})
	}
}
