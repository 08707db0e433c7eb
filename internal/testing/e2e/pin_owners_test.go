package e2e

import (
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"kpatch.io/kpatch/internal/testing/simulate"
	"kpatch.io/kpatch/internal/testing/testcluster"
)

func ownersWeb(tag string) string {
	return `{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {paused: true, selector: {matchLabels: {app: web}},
  template: {metadata: {labels: {app: web}}, spec: {containers: [
  {name: app, image: "web:` + tag + `", args: [--tag=` + tag + `], env: [{name: A, value: a}, {name: B, value: b}]}]}}}}`
}

// A webOwner makes a Deployment, and then writes it with some tag. Its manifest has the owner's name.
type webOwner struct {
	name          string
	create, write func(manifest string)
	// isSteady is false for one that drops the controller's annotation with every write, with or without a pin.
	isSteady bool
}

func (s pinBox) webOwners() []webOwner {
	kubectl := func(args ...string) func(string) {
		return func(manifest string) { s.kubectl(append(args, "-f", s.write("web.yaml", "---\n"+manifest))...) }
	}
	helm := func(version string) func(string) {
		return func(manifest string) {
			s.write("chart/Chart.yaml", "apiVersion: v2\nname: shop\nversion: 1.0.0\n")
			s.write("chart/templates/web.yaml", "# The braces are YAML's.\n"+strings.ReplaceAll(manifest, "}}", "} }"))
			s.start("", testcluster.HelmForTest(s.t, version), "upgrade", "--install", "shop"+version[:1], "chart").wait().expect(s.t, 0)
		}
	}
	flux := func(manifest string) {
		source := &unstructured.Unstructured{Object: simulate.Parse(manifest)}
		source.SetNamespace(s.namespace)
		check(s.t, fluxReconciles(s.t.Context(), source, nil))
	}
	return []webOwner{
		{"flux", flux, flux, true},
		{"helm4", helm("4.2.0"), helm("4.2.0"), true},
		{"helm3", helm("3.19.0"), helm("3.19.0"), true},
		{"client-side", kubectl("apply"), kubectl("apply"), true},
		{"replace", kubectl("create"), kubectl("replace"), false},
		{"recreate", kubectl("create"), kubectl("replace", "--force"), false},
	}
}

// The owners share one policy, since compiling it is most of what the test costs.
func TestPinHoldsBesideItsOwner(t *testing.T) {
	s := newPinBox(t)
	owners := s.webOwners()
	manifest := func(o webOwner, tag string) string {
		return strings.Replace(ownersWeb(tag), "name: web", "name: "+o.name, 1)
	}
	expect := func(o webOwner, want string) {
		t.Helper()
		expectSame(t, o.name+" "+want, s.jsonpath("{.metadata.name} {..containers[0].image} {..containers[0].args} {..containers[0].env[*].name}", "deploy/"+o.name))
	}
	patch := []string{"deploy", "--all", "-f", s.write("patch.yaml", strings.Replace(pinnedWeb, "metadata: {name: web}, ", "", 1))}
	for _, o := range owners {
		o.create(manifest(o, "1"))
	}
	s.run(0, append([]string{"apply", "--pin", "--wait=false"}, patch...)...)
	s.expectPolicies(1)
	for _, o := range owners {
		o.write(manifest(o, "1"))
		expect(o, `web:pinned ["--tag=1","--extra"] A`)
	}
	s.run(0, append([]string{"status"}, patch...)...)

	// Each owner catches up with the image and the variable, so a revert must not bring back their earlier values.
	for _, o := range owners {
		o.write(strings.Replace(manifest(o, "pinned"), ", {name: B, value: b}", "", 1))
	}
	if held := s.run(0, append([]string{"status", "--fields"}, patch...)...).stdout; strings.Count(held, "earlier:") != len(owners) {
		t.Errorf("want only the added flag of each:\n%s", held)
	}

	for _, o := range owners {
		o.write(manifest(o, "2"))
		expect(o, `web:pinned ["--tag=2","--extra"] A`)
		if o.isSteady {
			const version = "{.metadata.resourceVersion}"
			// This gives managedFields an entry that is later than the owner's, as a controller's write does.
			s.kubectl("annotate", "deploy/"+o.name, "--field-manager=bystander", "seen=yes")
			s.eventually(`^true$`, "get", "deploy/"+o.name, "-o", "go-template={{eq .metadata.generation .status.observedGeneration}}")
			before := s.jsonpath(version, "deploy/"+o.name)
			// managedFields has times in seconds.
			time.Sleep(time.Until(time.Now().Truncate(time.Second).Add(time.Second)))
			o.write(manifest(o, "2"))
			expectSame(t, o.name+before, o.name+s.jsonpath(version, "deploy/"+o.name))
		}
	}

	s.run(0, append([]string{"revert", "--wait=false"}, patch...)...)
	if left := s.snapshot("deploy"); strings.Contains(left, "kpatch") {
		t.Errorf("something of the pin is left:\n%s", left)
	}
	s.expectPolicies(0)
	for _, o := range owners {
		expect(o, `web:2 ["--tag=2"] A B`)
		o.write(manifest(o, "3"))
		expect(o, `web:3 ["--tag=3"] A B`)
	}
}
