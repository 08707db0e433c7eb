package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"kpatch.io/kpatch/internal/testing/testcluster/proxy"
)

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
