package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/version"

	"kpatch.io/kpatch/internal/testing/simulate"
	"kpatch.io/kpatch/internal/testing/testcluster"
	"kpatch.io/kpatch/internal/testing/testcluster/proxy"
)

func servesPolicies() bool { return shared.Version.AtLeast(version.MajorMinor(1, 34)) }

// A pinBox is a sandbox on a cluster that has admission policies.
type pinBox struct{ *sandbox }

// pinBoxes limits the tests that pin at one time. The server loads policies in one goroutine, so each test waits for those of all others.
var pinBoxes = make(chan struct{}, 3)

// newPinBox is for a test that has no parallel subtests.
func newPinBox(t *testing.T) pinBox {
	t.Helper()
	t.Parallel()
	s := pinBox{newSandbox(t)}
	if !servesPolicies() {
		t.Skip("needs MutatingAdmissionPolicy")
	}
	pinBoxes <- struct{}{}
	t.Cleanup(func() { <-pinBoxes })
	return s
}

// expectPolicies counts the policies, and those that warn, which mention the namespace.
func (s pinBox) expectPolicies(want int) {
	s.t.Helper()
	for _, kind := range []string{"mutatingadmissionpolicies", "validatingadmissionpolicies"} {
		listed := s.jsonpath(`{range .items[*]}{.metadata.name} {.spec.matchConstraints.namespaceSelector}{"\n"}{end}`, kind, "-l", "kpatch.io/pin")
		if got := strings.Count(listed, `"`+s.namespace+`"`); got != want {
			s.t.Fatalf("%d %s for %s, want %d:\n%s", got, kind, s.namespace, want, listed)
		}
	}
}

func (s pinBox) run(code int, args ...string) outcome {
	s.t.Helper()
	return s.kpatch(args...).expect(s.t, code)
}

// owns applies ConfigMaps as their owner does, with no force.
func (s pinBox) owns(value string, names ...string) {
	s.t.Helper()
	for _, name := range names {
		s.create("owner", fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {name: %s, labels: {app: web}}, data: {a: %s}}", name, value))
	}
}

// expectValues takes the key a of each ConfigMap that owns has made, in the order of their names.
func (s pinBox) expectValues(want string) {
	s.t.Helper()
	expectSame(s.t, want, s.jsonpath("{.items[*].data.a}", "configmaps", "-l", "app=web"))
}

func pinning(target, value string, flags ...string) []string {
	return append(append([]string{"apply", "--name=mine", "-p", "data: {a: " + value + "}"}, strings.Fields(target)...), flags...)
}

const pinnedWeb = `{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {template: {spec: {containers: [
  {name: app, image: "web:pinned", args: [{$patch: merge}, --extra], env: [{name: B, $patch: delete}]}]}}}}`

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

func TestPinReachesEachObjectInItsBatch(t *testing.T) {
	s := newPinBox(t)
	s.owns("old", "a", "b", "c")
	// After the first batch, the owner writes an object of a later one, and creates another. Then the check fails.
	s.write("meanwhile.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: d, labels: {app: web}}, data: {a: old}}")
	s.run(5, pinning("cm -l app=web", "pinned", "--pin", "--batch=1",
		"--verify=kubectl annotate cm/c touched=yes && kubectl apply --server-side --field-manager owner -f meanwhile.yaml && false")...)
	s.expectValues("pinned old old old")
	s.run(0, "status", "cm/a").printed(t, "does not cover an object that is created anew")

	// The rerun says nothing of pinning.
	s.run(0, pinning("cm -l app=web", "pinned", "--batch=1")...)
	s.expectPolicies(1)
	s.owns("old", "b", "e")
	s.create("owner", "{apiVersion: v1, kind: ConfigMap, metadata: {name: other}, data: {a: old}}")
	s.expectValues("pinned pinned pinned pinned pinned")
	expectSame(t, "old", s.jsonpath("{.data.a}", "cm/other"))
	s.kubectl("label", "cm/other", "app=web")
	s.run(0, "status", "--name=mine").printed(t, "configmap/other")

	// An edit keeps to its batches too, and meanwhile the earlier version holds.
	s.run(5, pinning("cm -l app=web", "edited", "--batch=1", "--verify=false")...)
	s.owns("old", "a", "b")
	s.expectValues("edited pinned pinned pinned pinned pinned")
	s.run(0, pinning("cm -l app=web", "edited")...)
	s.expectPolicies(1)

	// One object can leave the pin.
	s.run(0, "revert", "cm/b", "--name=mine")
	s.owns("new", "b", "c", "f")
	s.expectValues("edited new edited edited edited edited edited")
	s.run(0, "revert", "--name=mine")
	s.expectValues("old new new old old new old")
	s.expectPolicies(0)
}

func TestPinOfNamedObjectsSharesOnePolicy(t *testing.T) {
	s := newPinBox(t)
	s.owns("old", "a", "b", "c")
	s.run(0, pinning("cm a b", "pinned", "--pin")...)
	s.run(0, pinning("cm c", "pinned", "--pin")...)
	s.expectPolicies(1)
	s.run(0, "revert", "cm/a", "--name=mine")
	s.kubectl("delete", "cm", "a", "b", "c")
	s.owns("old", "a", "c")
	s.expectValues("old pinned")

	// The pin of an object that is gone still shows, and can be ended.
	s.run(1, "status").printed(t, "it patches one that comes")
	s.run(0, "revert", "cm/b", "--name=mine").printed(t, "configmap/b reverted")
	s.owns("old", "b")
	s.expectValues("old old pinned")

	// Somebody deletes the policy.
	s.kubectl("delete", "mutatingadmissionpolicy", policyIn(t, s.run(0, "status", "cm/c", "-o", "json")))
	s.run(1, "status", "cm/c").printed(t, "drifted")
	s.run(0, pinning("cm c", "pinned", "--pin")...).printed(t, "patched")
	s.run(0, "status", "cm/c")
	s.run(0, "revert", "cm/c", "--name=mine")
	s.expectValues("old old old")
	s.expectPolicies(0)
}

func policyIn(t *testing.T, status outcome) string {
	t.Helper()
	_, rest, found := strings.Cut(status.stdout, `"policy": "`)
	if !found {
		t.Fatalf("no policy in %s", status)
	}
	value, _, _ := strings.Cut(rest, `"`)
	return value
}

func TestPinningAndUnpinningRollNothing(t *testing.T) {
	s := newPinBox(t)
	s.create("owner", strings.Replace(ownersWeb("1"), "paused: true, ", "", 1))
	apply := []string{"apply", "--stable-for=0s", "-f", s.write("patch.yaml", pinnedWeb)}
	s.run(0, "wait", "deploy/web", "--stable-for=0s")
	original := s.snapshot("deploy/web")
	s.run(0, append(apply, "--force")...)

	s.run(0, append(apply, "--pin")...).printed(t, "no field changes")
	s.create("owner", strings.Replace(ownersWeb("1"), "paused: true, ", "", 1))
	s.run(3, append(apply, "--pin=false")...)
	s.expectPolicies(1)
	s.run(0, append(apply, "--pin=false", "--force")...).printed(t, "no longer pinned")
	s.expectPolicies(0)
	s.expectOfWeb(`{.metadata.annotations.deployment\.kubernetes\.io/revision}`, "2")
	s.run(0, "status", "-f", "patch.yaml")
	if left := s.snapshot("deploy/web"); strings.Contains(left, "pinned.kpatch.io") || strings.Contains(left, "memory.kpatch.io") {
		t.Errorf("something of the pin is left:\n%s", left)
	}
	s.run(0, "revert", "--stable-for=0s", "-f", "patch.yaml")
	expectSame(t, original, s.snapshot("deploy/web"))
}

func TestPinsRollBack(t *testing.T) {
	s := newPinBox(t)
	s.owns("old", "a")
	original := s.snapshot("cm/a")
	failing := []string{"--verify=false", "--rollback-on-failure"}
	s.run(5, pinning("cm/a", "pinned", append(failing, "--pin")...)...).printed(t, "rolled-back")
	expectSame(t, original, s.snapshot("cm/a"))
	s.expectPolicies(0)

	s.run(0, pinning("cm/a", "pinned", "--pin")...)
	pinned := s.snapshot("cm/a")
	for _, change := range [][]string{pinning("cm/a", "edited", failing...), pinning("cm/a", "plain", append(failing, "--pin=false", "--force")...)} {
		s.run(5, change...).printed(t, "rolled-back")
		expectSame(t, pinned, s.snapshot("cm/a"))
		s.expectPolicies(1)
	}
	s.kubectl("delete", "cm/a")
	s.owns("old", "a")
	s.expectValues("pinned")
	s.run(0, "revert", "cm/a", "--name=mine")
	s.expectPolicies(0)
}

func TestPinsArePruned(t *testing.T) {
	s := newPinBox(t)
	s.owns("old", "a", "b", "c")
	for _, name := range []string{"a", "b", "c"} {
		s.write("set/"+name+".yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: "+name+", annotations: {kpatch.io/pin: true}}, data: {a: pinned}}")
	}
	s.run(0, "apply", "-f", "set", "--patch-set=shop", "--prune")
	s.run(0, "status", "--patch-set=shop").printed(t, "configmap/c")
	s.run(3, "apply", "-f", "set/a.yaml", "--patch-set=shop", "--prune").printed(t, "still exists")

	s.shell("rm set/b.yaml set/c.yaml && kubectl delete cm/c").expect(t, 0)
	s.run(1, "status", "-f", "set", "--patch-set=shop").printed(t, "orphaned")
	s.run(0, "apply", "-f", "set", "--patch-set=shop", "--prune").printed(t, "configmap/b reverted")
	s.expectPolicies(1)
	s.owns("new", "a", "b", "c")
	s.expectValues("pinned new new")
	s.run(0, "revert", "--patch-set=shop")
	s.expectValues("new new new")
	s.expectPolicies(0)
}

func TestPinThatChangesNothingYetHolds(t *testing.T) {
	s := newPinBox(t)
	s.create("owner", "{apiVersion: v1, kind: ConfigMap, metadata: {name: a, labels: {app: web}}, data: {b: other}}")
	s.run(0, pinning("cm/a", "null", "--pin")...).printed(t, "no field changes")
	s.owns("back", "a")
	s.expectValues("")
	s.run(0, "revert", "cm/a", "--name=mine")
	s.expectValues("back")
}

func TestPinShowsItsFieldsAndNoCredential(t *testing.T) {
	s := newPinBox(t)
	s.owns("old", "a")
	s.run(0, pinning("cm/a", "pinned", "--pin")...)
	s.run(0, "status", "cm/a", "--fields").printed(t, "  data.a\n    earlier: \"old\"\n    wanted:  \"pinned\"\n    live:    \"pinned\"")

	s.owns(`"postgres://app:hunter2%7Chunter2@db"`, "a")
	for _, args := range [][]string{
		{"status", "cm/a", "--fields"}, {"status", "cm/a", "--fields", "-o", "json"}, {"diff", "cm/a", "-p", "metadata: {annotations: {b: c}}"},
		{"revert", "cm/a", "--name=mine", "--dry-run"}, {"revert", "cm/a", "--name=mine", "-o", "json"},
	} {
		if got := s.kpatch(args...); got.code > 1 || strings.Contains(got.stdout+got.stderr, "hunter2") {
			t.Errorf("%v: %s", args, got)
		}
	}
	s.expectValues("postgres://app:hunter2%7Chunter2@db")
}

// An empty PodTemplate is invalid, so only the server's error can show whether the policy still acts.
func TestEndedPinTakesNoObjectThatComesAtOnce(t *testing.T) {
	s := newPinBox(t)
	const template = `{apiVersion: v1, kind: PodTemplate, metadata: {name: a, labels: {app: web}}, template: {spec: {containers: [{name: app, image: "web:1"}]}}}`
	s.create("owner", template)
	s.run(0, "apply", "podtemplates", "-l", "app=web", "--pin", "--name=mine", "-p", "metadata: {labels: {pinned: x}}")
	s.kubectl("delete", "podtemplate/a")
	var probes atomic.Int32
	watched, _ := s.proxied(func(r proxy.Request) proxy.Fault {
		if r.Method == http.MethodPost && strings.HasSuffix(r.Path, "/podtemplates") {
			probes.Add(1)
		}
		return proxy.Pass()
	})
	watched.kpatch("revert", "podtemplates", "-l", "app=web", "--name=mine").expect(t, 0).printed(t, "only its policy goes")
	s.create("owner", template)
	if left := s.snapshot("podtemplates"); strings.Contains(left, "pinned") || strings.Contains(left, "kpatch") || probes.Load() == 0 {
		t.Errorf("after %d probes:\n%s", probes.Load(), left)
	}
}

func TestPinRestartsReadersAndLapses(t *testing.T) {
	s := newPinBox(t)
	config := func(text string) {
		s.create("owner", "{apiVersion: v1, kind: ConfigMap, metadata: {name: dns}, data: {Corefile: "+fmt.Sprintf("%q", text)+"}}")
	}
	config("errors\nready\n")
	s.create("owner", `{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}},
		spec: {volumes: [{name: dns, configMap: {name: dns}}], containers: [{name: app, image: "web:1", volumeMounts: [{name: dns, mountPath: /etc/dns}]}]}}}}`)
	s.write("dns.yaml", `{apiVersion: v1, kind: ConfigMap, metadata: {name: dns}, data: {Corefile: {$lines: [{text: rewrite, after: '^ready$'}]}}}`)
	apply := []string{"apply", "-f", "dns.yaml", "--pin", "--restart", "--stable-for=0s"}
	const revision = `{.metadata.annotations.deployment\.kubernetes\.io/revision}`
	s.run(0, apply...).printed(t, "deployment.apps/web patched")
	s.run(0, apply...).printed(t, "configmap/dns unchanged")
	s.expectOfWeb(revision, "2")

	config("log\nready\n")
	expectSame(t, "log\nready\nrewrite", strings.TrimSpace(s.jsonpath("{.data.Corefile}", "cm/dns")))
	s.run(0, "status", "-f", "dns.yaml", "--fields").printed(t, "data.Corefile line 3")
	lapsing := []string{"patch", "cm/dns", "--field-manager=owner", "--dry-run=server", "-p", `{"data": {"Corefile": "log"}}`}
	// The server loads the policy that warns in its own time.
	for deadline := time.Now().Add(policyLoadTime); !strings.Contains(s.start("", "kubectl", lapsing...).wait().stderr, "dns.yaml lapses with this write"); {
		if time.Now().After(deadline) {
			t.Fatal("the write that makes the pin lapse gets no warning")
		}
	}
	config("log\n")
	s.run(1, "status", "-f", "dns.yaml", "--fields").printed(t, "lapsed").printed(t, `live:    "log\n"`)
	config("log\nready\n")
	s.write("dns.yaml", `{apiVersion: v1, kind: ConfigMap, metadata: {name: dns}, data: {Corefile: {$lines: [{text: cache, after: '^ready$'}]}}}`)
	s.run(0, apply...)
	s.run(0, "revert", "-f", "dns.yaml", "--to-previous", "--stable-for=0s")
	s.expectOfWeb(revision, "4")
	s.run(0, "revert", "-f", "dns.yaml", "--stable-for=0s")
	expectSame(t, "log\nready", strings.TrimSpace(s.jsonpath("{.data.Corefile}", "cm/dns")))
	s.expectOfWeb(revision, "5")
	s.expectPolicies(0)
}

func TestPinsAcrossContexts(t *testing.T) {
	s := newPinBox(t)
	both, near, far := s.nearAndFar("{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {a: old}}")
	original, stages := snapshotsOf(near, far), []string{"--contexts=near", "--contexts=far"}
	both.kpatch(pinning("cm/a", "pinned", append(stages, "--pin", "--rollback-on-failure", `--verify=test $KPATCH_CONTEXT = near`)...)...).expect(t, 5)
	expectSame(t, original, snapshotsOf(near, far))
	both.kpatch(pinning("cm/a", "pinned", append(stages, "--pin")...)...).expect(t, 0)
	if status := both.kpatch(append(stages, "status", "cm/a")...).expect(t, 0); strings.Count(status.stdout, "in place (pinned)") != 2 {
		t.Errorf("want a pin in each cluster: %s", status)
	}
	both.kpatch(append(stages, "revert", "cm/a", "--name=mine")...).expect(t, 0)
	expectSame(t, original, snapshotsOf(near, far))
}

// isRealWrite leaves out the reads and dry runs, after which a kill finds the cluster as after the write before.
func isRealWrite(r proxy.Request) bool {
	return r.IsWrite() && !r.Query.Has("dryRun") && !strings.Contains(string(r.Body), `"dryRun"`)
}

func TestPinKilledAfterEachWrite(t *testing.T) {
	t.Parallel()
	revert := []string{"revert", "cm/a", "--name=mine"}
	failing := []string{"--verify=false", "--rollback-on-failure"}
	for name, j := range map[string]struct {
		earlier, args  []string
		value          string
		policies, code int
		// sample is the one write after which the run is killed without -all-pins, if any.
		sample int
	}{
		"pin":    {nil, pinning("cm/a", "pinned", "--pin"), "pinned", 1, 0, 4},
		"edit":   {pinning("cm/a", "first", "--pin"), pinning("cm/a", "pinned"), "pinned", 1, 0, 6},
		"revert": {pinning("cm/a", "pinned", "--pin"), revert, "old", 0, 0, 2},
		// A rerun cannot roll back what the killed run has written, so it may end with either value.
		"rollback":         {nil, pinning("cm/a", "pinned", append(failing, "--pin")...), "", 0, 5, 7},
		"rollback of edit": {pinning("cm/a", "first", "--pin"), pinning("cm/a", "pinned", failing...), "", 0, 5, 0},
	} {
		t.Run(name, func(t *testing.T) {
			s := newPinBox(t)
			s.owns("old", "a")
			original := s.snapshot("cm/a")
			for n, killed := 1, true; killed; n++ {
				if !*allPins && n < j.sample {
					continue
				} else if !*allPins && n > j.sample {
					break
				}
				t.Logf("killed after write %d", n)
				if j.earlier != nil {
					s.run(0, j.earlier...)
				}
				if killed = signalledAt(s.sandbox, n, isRealWrite, (*child).kill, j.args...).code == -1; !killed && n == 1 {
					t.Fatal("nothing was killed")
				}
				shown := s.kpatch("status", "cm/a").stdout
				written := s.kubectl("patch", "cm/a", "--dry-run=server", "-p", `{"data": {"a": "written"}}`, "-o", "jsonpath={.data.a}")
				if written != "written" && !strings.Contains(shown, "(pinned)") {
					t.Fatalf("a policy acts, and status says:\n%s", shown)
				}
				// Every other time the command is run again, and otherwise it is reverted as it was left.
				if n%2 == 0 {
					if s.run(j.code, j.args...); j.value != "" {
						s.expectValues(j.value)
						s.expectPolicies(j.policies)
					}
				}
				s.run(0, revert...)
				expectSame(t, original, s.snapshot("cm/a"))
				s.expectPolicies(0)
			}
		})
	}
}

// refused runs kpatch, and fails the test if it writes anything.
func (s pinBox) refused(token string, code int, args ...string) outcome {
	s.t.Helper()
	_, p := s.proxied(func(r proxy.Request) proxy.Fault {
		if isRealWrite(r) {
			s.t.Errorf("a write: %s", r)
		}
		return proxy.Pass()
	})
	if token != "" {
		p.Config.BearerToken = token
	}
	return s.via(p.Config).kpatch(args...).expect(s.t, code)
}

func TestPinIsRefusedBeforeAnyWrite(t *testing.T) {
	s := newPinBox(t)
	s.owns("old", "a")
	s.create("owner", ownersWeb("1"))
	s.create("owner", "{apiVersion: v1, kind: Secret, metadata: {name: a}, data: {a: AAAA}}")
	for reason, args := range map[string][]string{
		"--no-undo":        pinning("cm/a", "pinned", "--no-undo"),
		"--field-selector": pinning("cm --field-selector=metadata.name=a", "pinned"),
		"Secret":           pinning("secret/a", "BBBB"),
		"replicas":         {"apply", "deploy/web", "-p", "spec: {replicas: 2}"},
		"credential":       {"apply", "cm/a", "-p", "data: {password: hunter2-hunter2}"},
		"immutable":        {"apply", "deploy/web", "-p", "spec: {selector: {matchLabels: {b: c}}, template: {metadata: {labels: {b: c}}}}"},
	} {
		s.refused("", 2, append(args, "--pin")...).printed(t, reason)
	}

	s.kubectl("create", "role", "patcher", "--verb=get,list,patch", "--resource=configmaps")
	s.kubectl("create", "rolebinding", "patcher", "--role=patcher", "--serviceaccount="+s.namespace+":default")
	s.eventually("^yes$", "auth", "can-i", "patch", "configmaps", "--as=system:serviceaccount:"+s.namespace+":default")
	token := strings.TrimSpace(s.kubectl("create", "token", "default"))
	s.refused(token, 7, pinning("cm/a", "pinned", "--pin")...).printed(t, "a pin needs get, list, create").printed(t, "kpatch render")

	// That user cannot end a pin either, but can see it.
	s.run(0, pinning("cm/a", "pinned", "--pin")...)
	s.refused(token, 7, "revert", "cm/a", "--name=mine").printed(t, "a pin needs")
	s.refused(token, 0, "status", "cm/a").printed(t, "in place (pinned)")
	s.run(0, "revert", "cm/a", "--name=mine")
}

func TestPinIsRefusedWithoutTheAPI(t *testing.T) {
	t.Parallel()
	s := pinBox{newSandbox(t)}
	s.owns("old", "a")
	// A later cluster is made to answer as one that lacks the API does.
	lacking, _ := s.proxied(func(r proxy.Request) proxy.Fault {
		if isRealWrite(r) {
			t.Errorf("a write: %s", r)
		}
		if servesPolicies() && strings.Contains(r.Path, "/mutatingadmissionpolicies") {
			return proxy.Status(http.StatusNotFound)
		}
		return proxy.Pass()
	})
	lacking.kpatch(pinning("cm/a", "pinned", "--pin")...).expect(t, 2).printed(t, "does not serve MutatingAdmissionPolicy").printed(t, "kpatch render")
}
