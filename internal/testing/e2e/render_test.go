package e2e

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"kpatch.io/kpatch/internal/command"
	"kpatch.io/kpatch/internal/fleet"
	"kpatch.io/kpatch/internal/kube/cluster"
	"kpatch.io/kpatch/internal/patch/manifest"
	"kpatch.io/kpatch/internal/testing/randompatch"
	"kpatch.io/kpatch/internal/testing/simulate"
)

// In these tests a dry run that replaces an object with the rendered one adds the server's defaults.

func testExamplesRenderAsTheyApply(t *testing.T, s *sandbox) {
	// No manifest has this taint, which the server puts on a new Node.
	s.kubectl("taint", "nodes", "gpu-1", "gpu-2", "node.kubernetes.io/not-ready-")
	objects, err := os.ReadFile(filepath.Join(s.dir, setup))
	check(t, err)
	stream := string(objects) + "---\napiVersion: v1\nkind: ServiceAccount\nmetadata: {name: default}\n"
	s.write("install.yaml", stream)
	valuesOf := func(list string) string {
		var parsed unstructured.UnstructuredList
		check(t, parsed.UnmarshalJSON([]byte(list)))
		var values []string
		for _, obj := range parsed.Items {
			values = append(values, comparison{sandbox: s}.content(&obj))
		}
		return strings.Join(values, "---\n")
	}
	files, err := filepath.Glob(filepath.Join(s.dir, "examples", "*.yaml"))
	check(t, err)
	for _, file := range append(files, "examples") {
		rendered := s.start(stream, "kpatch", "render", "-f", file).wait().expect(t, 0).stdout
		if rendered == stream {
			t.Errorf("%s changes nothing", file)
		}
		replaced := s.start(rendered, "kubectl", "replace", "--dry-run=server", "--validate=false", "-o", "json", "-f", "-").wait().expect(t, 0).stdout
		s.kpatch("apply", "-f", file, "--wait=false").expect(t, 0)
		applied := valuesOf(s.kubectl("get", "-o", "json", "-f", "install.yaml"))
		expectSame(t, applied, valuesOf(`{"kind": "List", "items": [`+strings.ReplaceAll(replaced, "\n}\n{", "},{")+"]}"))
		s.kpatch("revert", "-f", file, "--wait=false").expect(t, 0)
	}
}

// directivePatches has patches in kpatch's own language for the compared kinds, by their resource.
func directivePatches() map[string][]string {
	containers := func(entries string) string { return "spec: {template: {spec: {containers: [" + entries + "]}}}" }
	return map[string][]string{
		"deployments": {
			containers(`{name: "*", image: {$regex: ['^', mirror.example/]}, resources: {limits: {memory: {$default: 512Mi}}}}`),
			containers(`{name: app, $patch: update, args: [{$patch: merge, $key: "="}, --port=81], ports: [{containerPort: 80, $patch: delete}]}`),
			containers(`{name: app, env: [{name: B, $patch: delete}, {name: D, value: $(E)}, {name: E, value: e}]}, {name: side, $patch: delete}`),
			"spec: {template: {spec: {nodeSelector: {$patch: merge, zone: null}, tolerations: [{$patch: merge, $key: key}, {key: b, value: '2'}]}}}",
		},
		"services": {"spec: {selector: {$patch: replace, app: z}, ports: [{port: 53, targetPort: 5353}]}"},
		"configmaps": {
			`data: {app.conf: {$lines: [{text: x = 2, replaces: '^x ='}, y = 3]}, new.yaml: {$yaml: {a: {$json: {b: 1}}}}, new.json: {$json: {c: [1]}}}`,
		},
		"gizmos": {"spec: {limits: {memory: {$default: 1Gi}}, routes: [{$patch: merge, $key: host}, {host: a, paths: [{$patch: merge}, /b]}], members: [{name: '*', role: ops}]}"},
	}
}

func TestPatchesOfAllKindsRenderAsTheyApply(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.create("test", randompatch.GizmoDefinition)
	s.eventually(`"Gizmo"`, "get", "--raw", "/openapi/v3/apis/language.test/v1")
	client, err := cluster.New(shared.Config)
	check(t, err)
	for _, kind := range randompatch.Kinds() {
		for i, patch := range directivePatches()[kind.Resource.Resource] {
			c := comparison{sandbox: s, client: client, kind: kind, name: fmt.Sprint("d-", i), patch: patch}
			c.objects = s.dynamic.Resource(kind.Resource).Namespace(s.namespace)
			_, err := c.objects.Apply(t.Context(), c.name, c.manifest(), metav1.ApplyOptions{FieldManager: "helm"})
			check(t, err)
			if outcome := c.renderAndApply(); outcome != sameChange {
				t.Errorf("%s: %s", patch, outcome)
			}
		}
	}

	tally := map[string]int{}
	for seed := *firstPatch; seed < *firstPatch+*comparisonCount; seed++ {
		t.Run(fmt.Sprint("seed-", seed), func(t *testing.T) {
			own := *s
			own.t = t
			c := newComparison(&own, client, seed)
			if c.patchType == manifest.MergePatch && seed%2 == 0 {
				// A merge patch is also one in kpatch's language, with another meaning for its lists.
				c.patchType = manifest.NativePatch
			}
			tally[c.renderAndApply()]++
		})
	}
	t.Log(tally)
	if tally[sameChange] < *comparisonCount/3 {
		t.Error("so few patches changed anything that the comparison proves little")
	}
}

func (c comparison) manifest() *unstructured.Unstructured {
	written := &unstructured.Unstructured{Object: simulate.Parse(c.kind.Original)}
	written.SetName(c.name)
	return written
}

// pullPolicy matches the one default that follows from another field, the image's tag, and that the server sets only once.
var pullPolicy = regexp.MustCompile(`imagePullPolicy: \w+`)

// renderAndApply renders the object as the server has it, and as its manifest has it. The first must always agree with apply.
// The second may be refused where the patch needs a default to be there.
func (c comparison) renderAndApply() string {
	t, target := c.t, c.kind.Resource.GroupResource().String()+"/"+c.name
	t.Logf("%s --type %q -p %s", target, c.patchType, c.patch)
	original := c.live()
	fromLive, liveErr := c.render(target, original)
	fromManifest, manifestErr := c.render(target, c.manifest())
	_, applyErr := c.applyTo(target)
	if (liveErr == nil) != (applyErr == nil) {
		t.Fatalf("render: %v\napply: %v", liveErr, applyErr)
	}
	if applyErr != nil {
		return bothRefuse
	}
	applied := c.content(c.live())
	expectSame(t, applied, c.content(fromLive))
	if manifestErr != nil {
		t.Log("from the manifest:", manifestErr)
		return "only the manifest is refused"
	}
	expectSame(t, pullPolicy.ReplaceAllString(applied, ""), pullPolicy.ReplaceAllString(c.content(fromManifest), ""))
	return map[bool]string{true: sameNoChange, false: sameChange}[applied == c.content(original)]
}

func (c comparison) render(target string, obj *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	text, err := yaml.Marshal(obj.Object)
	check(c.t, err)
	const separator = "\n---\n"
	stdin := strings.NewReader(randompatch.GizmoDefinition + separator + string(text))
	request := command.RenderOptions{Input: command.Input{Patches: manifest.Input{Inline: []string{c.patch}, Type: c.patchType, Stdin: stdin}}}
	request.Targets = []string{target}
	outcome := command.Render(c.t.Context(), fleet.Env{Observer: unobserved{}}, request)
	err = outcome.Err
	for _, result := range outcome.Results {
		err = errors.Join(err, result.Err)
	}
	if err != nil {
		return nil, err
	}
	rendered := &unstructured.Unstructured{Object: simulate.Parse(strings.TrimPrefix(outcome.Rendered, randompatch.GizmoDefinition+separator))}
	options := metav1.UpdateOptions{DryRun: []string{metav1.DryRunAll}, FieldValidation: metav1.FieldValidationStrict}
	for {
		rendered.SetResourceVersion(c.live().GetResourceVersion())
		// A controller may write the status in between.
		if stored, err := c.objects.Update(c.t.Context(), rendered, options); !apierrors.IsConflict(err) {
			return stored, err
		}
	}
}
