package e2e

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/fluxcd/pkg/ssa"
	"github.com/fluxcd/pkg/ssa/jsondiff"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"kpatch.io/kpatch/internal/testing/simulate"
	"kpatch.io/kpatch/internal/testing/twins"
)

const fluxGroup = "kustomize.toolkit.fluxcd.io"

// fluxEngine is the library that kustomize-controller applies with, on the shared cluster.
var fluxEngine = sync.OnceValues(func() (*ssa.ResourceManager, error) {
	config := rest.CopyConfig(shared.Config)
	config.QPS, config.WarningHandler = -1, rest.NoWarnings{}
	connection, err := client.New(config, client.Options{})
	return ssa.NewResourceManager(connection, nil, ssa.Owner{Field: twins.FluxManager, Group: fluxGroup}), err
})

// fluxReconciles applies one object as a Kustomization does. ignored holds the paths of its spec.ignore.
func fluxReconciles(ctx context.Context, source *unstructured.Unstructured, ignored []string) error {
	engine, err := fluxEngine()
	if err != nil {
		return err
	}
	options := ssa.DefaultApplyOptions()
	options.ExclusionSelector = map[string]string{fluxGroup + "/reconcile": "disabled"}
	options.Cleanup = ssa.ApplyCleanupOptions{
		Annotations: []string{simulate.LastApplied},
		FieldManagers: []ssa.FieldManager{
			{Name: "kubectl", OperationType: metav1.ManagedFieldsOperationApply}, {Name: "kubectl", OperationType: metav1.ManagedFieldsOperationUpdate},
			{Name: "before-first-apply", OperationType: metav1.ManagedFieldsOperationUpdate},
		},
	}
	if len(ignored) > 0 {
		options.DriftIgnoreRules = []jsondiff.IgnoreRule{{Paths: ignored}}
	}
	_, err = engine.ApplyAll(ctx, []*unstructured.Unstructured{source}, options)
	return err
}

// A repository has one paused Deployment, which Flux applies.
type repository struct {
	*sandbox
	ignored  []string
	replicas string
	commits  int
}

func newRepository(t *testing.T, ignored ...string) *repository {
	t.Helper()
	t.Parallel()
	r := &repository{sandbox: newSandbox(t), ignored: ignored, replicas: "replicas: 4, "}
	r.commit()
	return r
}

// commit changes a label, so that Flux has something to apply.
func (r *repository) commit() {
	r.t.Helper()
	r.commits++
	r.reconcile()
}

func (r *repository) reconcile() {
	r.t.Helper()
	source := fmt.Sprintf(`{apiVersion: apps/v1, kind: Deployment, metadata: {name: web, namespace: %s, labels: {commit: c%d}},
		spec: {%spaused: true, minReadySeconds: 5, selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}},
		spec: {containers: [{name: app, image: "web:1", args: [-a], resources: {limits: {cpu: "1", memory: 128Mi}}}]}}}}`, r.namespace, r.commits, r.replicas)
	check(r.t, fluxReconciles(r.t.Context(), &unstructured.Unstructured{Object: simulate.Parse(source)}, r.ignored))
}

func (s *sandbox) patchWeb(text string) {
	s.t.Helper()
	s.kpatch("apply", "deploy/web", "--name=mine", "--force", "--wait=false", "-p", text).expect(s.t, 0)
}

func (s *sandbox) revertWeb(flags ...string) outcome {
	s.t.Helper()
	return s.kpatch(append([]string{"revert", "deploy/web", "--name=mine", "--wait=false"}, flags...)...).expect(s.t, 0)
}

func (s *sandbox) expectOfWeb(jsonPath, want string) {
	s.t.Helper()
	if got := s.jsonpath(jsonPath, "deploy/web"); got != want {
		s.t.Fatalf("%s is %q, want %q", jsonPath, got, want)
	}
}

func TestRevertRestoresWhatFluxIgnores(t *testing.T) {
	t.Parallel()
	const app = "/spec/template/spec/containers/0"
	for name, c := range map[string]struct{ ignored, patch, jsonPath, patched, original string }{
		"replicas": {"/spec/replicas", "spec: {replicas: 6}", "{.spec.replicas}", "6", "4"},
		"image":    {app + "/image", inApp(`image: "web:2"`)[0], "{..image}", "web:2", "web:1"},
		"args":     {app + "/args", inApp(`args: [{$patch: merge}, -b]`)[0], "{..args}", `["-a","-b"]`, `["-a"]`},
		"memory":   {app + "/resources/limits/memory", inApp(`resources: {limits: {memory: 1Gi}}`)[0], "{..limits.memory}", "1Gi", "128Mi"},
		"reset":    {"/spec/replicas", "spec: {replicas: null}", "{.spec.replicas}", "1", "4"},
		"removal":  {"/spec/minReadySeconds", "spec: {minReadySeconds: null}", "{.spec.minReadySeconds}", "", "5"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRepository(t, c.ignored)
			r.patchWeb(c.patch)
			r.commit()
			r.expectOfWeb(c.jsonPath, c.patched)
			if reverted := r.revertWeb(); strings.Contains(reverted.stderr, "note") {
				t.Errorf("the revert has something to remark: %s", reverted)
			}
			r.expectOfWeb(c.jsonPath, c.original)
			r.commit()
			r.expectOfWeb(c.jsonPath, c.original)
		})
	}
	t.Run("an edited patch", func(t *testing.T) {
		r := newRepository(t, "/spec/replicas")
		for _, replicas := range []string{"6", "7"} {
			r.patchWeb("spec: {replicas: " + replicas + "}")
			r.commit()
			r.expectOfWeb("{.spec.replicas}", replicas)
		}
		r.revertWeb()
		r.expectOfWeb("{.spec.replicas}", "4")
	})
}

// The manual warns of this: the loss is Flux's doing, and no record has those fields.
func TestFluxDropsItsOtherFieldsBeneathAnIgnoredMap(t *testing.T) {
	r := newRepository(t, "/spec/template/spec/containers/0/resources")
	r.patchWeb(inApp(`resources: {limits: {memory: 1Gi}}`)[0])
	r.commit()
	r.expectOfWeb("{..limits}", `{"memory":"1Gi"}`)
}

func TestFluxDecidesWhatItDoesNotIgnore(t *testing.T) {
	t.Parallel()
	t.Run("it takes a forced field back, and leaves what was added", func(t *testing.T) {
		r := newRepository(t)
		r.patchWeb("{metadata: {labels: {added: v1}}, spec: {replicas: 6}}")
		r.reconcile()
		r.expectOfWeb("{.spec.replicas} {.metadata.labels.added}", "4 v1")
		r.revertWeb()
		r.expectOfWeb("{.spec.replicas} {.metadata.labels.added}", "4 ")
	})
	t.Run("a value that the source adopts stays", func(t *testing.T) {
		r := newRepository(t)
		r.patchWeb("spec: {replicas: 6}")
		r.replicas = "replicas: 6, "
		r.commit()
		r.revertWeb()
		r.expectOfWeb("{.spec.replicas}", "6")
	})
	t.Run("a field that the source drops goes with the next reconciliation", func(t *testing.T) {
		r := newRepository(t)
		r.patchWeb("spec: {replicas: 6}")
		r.replicas = ""
		r.commit()
		r.revertWeb()
		r.expectOfWeb("{.spec.replicas}", "4")
		r.reconcile()
		r.expectOfWeb("{.spec.replicas}", "1")
	})
	t.Run("a patch can turn it off for the object, until the revert", func(t *testing.T) {
		r := newRepository(t)
		r.kpatch("apply", "-f", r.write("hotfix.yaml", blocks(t, "docs/guides/other-tools.md", "yaml")[1]), "--name=mine", "--wait=false").expect(t, 0)
		r.commit()
		r.expectOfWeb("{.spec.replicas} {.metadata.labels.commit}", "6 c1")
		r.revertWeb()
		r.expectOfWeb("{.spec.replicas}", "4")
		r.reconcile()
		r.expectOfWeb("{.spec.replicas} {.metadata.labels.commit}", "4 c2")
	})
}

// No controller runs here, so this shows only that the manual's patch adds its entry, and that the revert takes it out.
func TestManualsPatchOfAKustomizationKeepsItsOtherPatches(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	// Under its own name, the kind would be ambiguous for the other tests on this cluster.
	s.define("manual.test", "Fluxlike", "Namespaced", "", "v1")
	s.create("bootstrap", `{apiVersion: manual.test/v1, kind: Fluxlike, metadata: {name: apps}, spec: {patches: [{patch: theirs}]}}`)
	const target = "fluxlikes.manual.test/apps"
	before := s.snapshot(target)
	patch := s.write("patch.yaml", strings.NewReplacer(fluxGroup, "manual.test", "Kustomization", "Fluxlike", "flux-system", s.namespace).Replace(blocks(t, "docs/guides/other-tools.md", "yaml")[0]))
	s.kpatch("apply", "-f", patch, "--force", "--wait=false").expect(t, 0)
	expectSame(t, `theirs [{"op": "replace", "path": "/spec/replicas", "value": 6}]`, s.jsonpath("{.spec.patches[*].patch}", target))
	s.kpatch("revert", "-f", patch, "--wait=false").expect(t, 0)
	expectSame(t, before, s.snapshot(target))
}
