package e2e

import (
	"strings"
	"testing"
)

func TestPinOnNamespacesKeepsToItsSelector(t *testing.T) {
	s := newPinBox(t)
	outside, later := pinBox{newSandbox(t)}, pinBox{newSandbox(t)}
	team := "team=" + s.namespace
	s.kubectl("label", "namespace", s.namespace, team)
	patch := []string{"namespaces", "--all", "--namespace-selector", team, "--name=mine", "-p", "metadata: {labels: {pinned: here}}"}
	labels := func() string {
		return s.jsonpath("{range .items[*]}[{.metadata.labels.pinned}]{end}", "namespaces", s.namespace, outside.namespace, later.namespace)
	}
	s.run(0, append([]string{"apply", "--pin"}, patch...)...)
	s.kubectl("annotate", "namespace", outside.namespace, "written=yes")
	s.kubectl("label", "namespace", later.namespace, team)
	expectSame(t, "[here][][here]", labels())
	s.run(0, append([]string{"status"}, patch...)...)
	s.run(0, append([]string{"revert"}, patch...)...)
	expectSame(t, "[][][]", labels())
	s.expectPolicies(0)
}

func TestSetReachesObjectsThatItsPinHasTaken(t *testing.T) {
	s := newPinBox(t)
	const selecting = "{apiVersion: v1, kind: ConfigMap, metadata: {annotations: {kpatch.io/selector: app=web, kpatch.io/pin: true}}, data: {a: pinned}}"
	prune := []string{"apply", "-f", "set", "--patch-set=shop", "--prune"}
	s.create("owner", "{apiVersion: v1, kind: ConfigMap, metadata: {name: other}}")
	s.write("set/other.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: other}, data: {a: plain}}")
	for _, end := range [][]string{prune, {"revert", "--patch-set=shop"}} {
		s.kubectl("delete", "configmaps", "-l", "app=web")
		s.owns("old", "a")
		s.write("set/selecting.yaml", selecting)
		s.run(0, prune...)
		s.owns("old", "b")
		s.run(0, "status", "--patch-set=shop").printed(t, "configmap/b")
		s.remove("set/selecting.yaml")
		s.run(0, end...).printed(t, "configmap/b reverted")
		s.owns("old", "c")
		s.expectValues("old old old")
		s.expectPolicies(0)
	}
}

func TestPinAndObjectsThatStopMatching(t *testing.T) {
	s := newPinBox(t)
	leaving := pinBox{newSandbox(t)}
	team := "team=" + s.namespace
	s.kubectl("label", "namespace", s.namespace, leaving.namespace, team)
	s.ownsKey("stops", "old", "a")
	leaving.ownsKey("stops", "old", "a")
	selecting := []string{"cm", "-l", "app=web", "--namespace-selector", team, "--name=mine"}
	s.run(0, append([]string{"apply", "--pin", "-p", "data: {stops: pinned}"}, selecting...)...)
	// The server learns of a namespace's labels a moment after the write.
	awaitTried := func(want string) {
		leaving.eventually("^"+want+"$", "patch", "cm/a", "--dry-run=server", "-p", `{"data": {"stops": "tried"}}`, "-o", "jsonpath={.data.stops}")
	}

	// What the owner writes while the policy does not act is remembered, though a hand edit elsewhere brings the pin back.
	s.kubectl("label", "namespace", leaving.namespace, "team-")
	awaitTried("tried")
	leaving.ownsKey("stops", "upgraded", "a")
	s.kubectl("label", "namespace", leaving.namespace, team)
	awaitTried("pinned")
	leaving.kubectl("annotate", "cm/a", "seen=yes")
	leaving.expectKey("stops", "pinned")

	// A revert of all that the selectors find ends the pin for new objects.
	s.kubectl("label", "namespace", leaving.namespace, "team-")
	s.run(0, append([]string{"revert"}, selecting...)...)
	s.ownsKey("stops", "old", "b")
	s.expectKey("stops", "old old")
	leaving.run(0, "revert", "cm/a", "--name=mine")
	leaving.expectKey("stops", "upgraded")
	s.expectPolicies(0)
}

func TestStoppedPinRestoresAListThatWasAddedTo(t *testing.T) {
	s := newPinBox(t)
	s.create("owner", "{apiVersion: v1, kind: PodTemplate, metadata: {name: web}, template: {spec: {containers: [{name: app, image: web, args: [own]}]}}}")
	s.run(0, "apply", "podtemplate/web", "--pin", "--name=mine", "-p", "template: {spec: {containers: [{name: app, args: [{$patch: replace}, pinned]}]}}")
	s.shell(`kubectl delete mutatingadmissionpolicybinding "$(kubectl get podtemplate/web -o yaml | grep -o 'kpatch-mine-[0-9a-f]\{12\}')"`).expect(t, 0)
	s.eventually(`"pinned","added"`, "patch", "podtemplate/web", "--field-manager=controller", "-o", "jsonpath={..args}",
		"-p", `{"template": {"spec": {"containers": [{"name": "app", "args": ["pinned", "added"]}]}}}`)
	s.run(0, "revert", "podtemplate/web", "--name=mine")
	expectSame(t, `["own","added"]`, s.jsonpath("{..args}", "podtemplate/web"))
}

func TestPruneTellsTheDocumentsOfAFileApart(t *testing.T) {
	s := newPinBox(t)
	document := func(metadata string) string {
		return "---\n{apiVersion: v1, kind: ConfigMap, metadata: {" + metadata + "}, data: {a: pinned}}\n"
	}
	named := func(name string) string {
		return "{apiVersion: v1, kind: ConfigMap, metadata: {name: " + name + "}, data: {a: old}}"
	}
	prune := func(text string) outcome {
		return s.run(0, "apply", "-f", s.write("all.yaml", text), "--pin", "--patch-set=shop", "--prune")
	}
	s.owns("old", "a")
	s.create("owner", named("kept"))
	s.create("owner", named("retired"))
	prune(document("name: kept") + document("name: retired") + document("annotations: {kpatch.io/selector: app=web}"))
	s.owns("old", "b")
	s.kubectl("delete", "cm/retired")
	prune(document("name: kept")).printed(t, "configmap/b reverted")

	s.owns("old", "c")
	s.expectValues("old old old")
	s.create("owner", named("retired"))
	expectSame(t, "pinned old", s.jsonpath("{.items[*].data.a}", "cm/kept", "cm/retired"))
	s.run(0, "revert", "--patch-set=shop")
	s.expectPolicies(0)
}

func TestEachWayOfEndingASelectorsPinEndsIt(t *testing.T) {
	s := newPinBox(t)
	s.owns("old", "a")
	applied := s.run(0, pinning("cm -l app=web", "pinned", "--pin")...)
	s.owns("old", "b", "c")
	s.run(0, "revert", "cm/c", "--name=mine").printed(t, "stays pinned on configmap/a and 1 more, and goes on taking new objects")
	_, hint, _ := strings.Cut(applied.stderr, "to undo: kpatch ")
	hint, _, _ = strings.Cut(hint, "\n")
	s.run(0, strings.Fields(hint)...)
	s.expectValues("old old old")
	s.expectPolicies(0)

	// The pin's only object has stopped matching.
	for _, end := range [][]string{{"revert", "cm", "-l", "app=web", "--name=mine"}, pinning("cm -l app=web", "pinned", "--pin=false", "--ignore-not-found")} {
		s.kubectl("delete", "cm", "-l", "app=web")
		s.owns("old", "a")
		s.run(0, pinning("cm -l app=web", "pinned", "--pin")...)
		s.kubectl("label", "cm/a", "app-")
		s.run(0, end...).printed(t, "stays pinned on configmap/a;")
		s.owns("old", "b")
		s.expectValues("old")
		s.run(0, "revert", "cm", "--name=mine")
		s.expectPolicies(0)
	}
}

func TestRevertWaitsInANamespaceThatThePinStillSelects(t *testing.T) {
	s := newPinBox(t)
	other, team := pinBox{newSandbox(t)}, "team="+s.namespace
	s.kubectl("label", "namespace", s.namespace, other.namespace, team)
	s.ownsKey("waits", "old", "a")
	patch := s.write("patch.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: a, annotations: {kpatch.io/namespace-selector: "+team+"}}, data: {waits: pinned}}")
	s.run(0, "apply", "-f", patch, "--pin")
	s.kubectl("label", "namespace", s.namespace, "team-")
	s.run(0, "revert", "-f", patch)
	other.ownsKey("waits", "old", "a")
	other.expectKey("waits", "old")
	s.expectPolicies(0)
}
