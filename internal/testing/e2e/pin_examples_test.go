package e2e

import (
	"flag"
	"path/filepath"
	"strings"
	"testing"
)

var allPins = flag.Bool("all-pins", false, "pin every example, and kill a pin after each write, which keeps the API server compiling for minutes")

// Each example is pinned, holds beside its owner and reverts exactly, or else is refused with a reason.
func TestExamplesArePinnedOrRefused(t *testing.T) {
	if !*allPins {
		t.Skip("pass -all-pins")
	}
	s := exampleCluster(t)
	s.create("test", routeDefinition)
	s.eventually(`"VirtualService"`, "get", "--raw", "/openapi/v3/apis/networking.istio.io/v1")
	s.write("route.yaml", "---\n{apiVersion: networking.istio.io/v1, kind: VirtualService, metadata: {name: shop}, spec: {http: [{name: checkout, timeout: 5s}, {name: cart}]}}")
	s.kubectl("label", "namespace", s.namespace, "mirror=on")
	owner := []string{"apply", "--server-side", "--field-manager=helm", "-f", setup, "-f", "route.yaml"}
	snapshot := func() string {
		return s.snapshot("-f", setup) + s.snapshot("serviceaccount/default", "virtualservices/shop")
	}

	files, err := filepath.Glob(filepath.Join(s.dir, "examples", "*.yaml"))
	check(t, err)
	nested, err := filepath.Glob(filepath.Join(s.dir, "examples", "*", "*.yaml"))
	check(t, err)
	for _, file := range append(files, nested...) {
		name, _ := filepath.Rel(filepath.Join(s.dir, "examples"), file)
		if filepath.Dir(name) == "setup" {
			continue
		}
		t.Run(name, func(t *testing.T) {
			s := s.in(t)
			args := append(strings.Fields(exampleArguments[name]), file)
			if len(args) == 1 {
				args = []string{"-f", file}
			}
			// A controller adds a taint that the owner's second apply removes.
			s.kubectl(append(owner, "--force-conflicts")...)
			original := snapshot()
			got := s.kpatch(append([]string{"apply", "--pin"}, args...)...)
			if got.code == 2 && strings.Contains(got.stderr, "cannot be pinned") {
				if !strings.Contains(got.stderr, "Secret") && !strings.Contains(got.stderr, "credential") {
					t.Fatal(got)
				}
				t.Skip(got.stderr)
			}
			defer func() {
				s.kpatch(append([]string{"revert"}, args...)...).expect(t, 0)
				expectSame(t, original, snapshot())
			}()
			got.expect(t, 0)
			s.kubectl(owner...)
			s.kpatch(append([]string{"status"}, args...)...).expect(t, 0).printed(t, "in place (pinned)")
		})
	}
}

// exampleArguments has what stands before the file in the command that an example gives, unless that is only -f.
var exampleArguments = map[string]string{
	"kustomize/limits.yaml":  "deploy/web --type strategic --patch-file",
	"kustomize/sidecar.yaml": "deploy/web --type strategic -f",
	"mirror/workloads.yaml":  "--all -f",
}

const routeDefinition = `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: virtualservices.networking.istio.io},
  spec: {group: networking.istio.io, scope: Namespaced, names: {kind: VirtualService, plural: virtualservices}, versions: [{name: v1, served: true, storage: true,
    schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {http: {type: array,
      items: {type: object, properties: {name: {type: string}, timeout: {type: string}}}}}}}}}}]}}`
