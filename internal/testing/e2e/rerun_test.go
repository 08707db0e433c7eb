package e2e

import (
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"k8s.io/apimachinery/pkg/util/version"

	"kpatch.io/kpatch/internal/testing/testcluster/proxy"
)

// readerOf is a Deployment that reads every key of a ConfigMap. With no replicas, it is ready at once.
func readerOf(name, config string) string {
	return `{apiVersion: apps/v1, kind: Deployment, metadata: {name: ` + name + `}, spec: {replicas: 0, selector: {matchLabels: {app: ` + name + `}}, template: {
 metadata: {labels: {app: ` + name + `}}, spec: {containers: [{name: app, image: "web:1", envFrom: [{configMapRef: {name: ` + config + `}}]}]}}}}`
}

func writesTo(name string) func(proxy.Request) bool {
	return func(r proxy.Request) bool { return r.IsWrite() && strings.HasSuffix(r.Path, "/"+name) }
}

// signalledAmong runs kpatch, and sends it a signal once the nth request that counts, to any of the sites, has taken effect.
func signalledAmong(s *sandbox, sites []*site, n int, counts func(proxy.Request) bool, signal syscall.Signal, args ...string) outcome {
	var requests atomic.Int64
	started := make(chan *child, 1)
	var faulty []*site
	for _, direct := range sites {
		proxied, p := direct.proxied(func(r proxy.Request) proxy.Fault {
			if !counts(r) || requests.Add(1) != int64(n) {
				return proxy.Pass()
			}
			stop := func() {
				running := <-started
				_ = running.signal(signal)    // The exit code tells if it had already ended.
				_ = running.await("stopping") // A killed run ends without saying so.
			}
			if r.IsWatch() {
				return proxy.Before(stop)
			}
			return proxy.After(stop)
		})
		defer p.Close()
		faulty = append(faulty, proxied)
	}
	running := s.among(faulty...).start("", "kpatch", args...)
	started <- running
	return running.wait()
}

func TestStagedRunIsFinishedAfterAnyRequest(t *testing.T) {
	t.Parallel()
	// A kill after a read leaves what one after the write before it does. An interrupted run goes on for a while, so there every request counts.
	for signal, counts := range map[syscall.Signal]func(proxy.Request) bool{syscall.SIGKILL: proxy.Request.IsWrite, syscall.SIGINT: anyRequest} {
		t.Run(signal.String(), func(t *testing.T) {
			t.Parallel()
			s, near, far := newSandbox(t).nearAndFar(plainMap("settings", "kept: by helm") + "\n---\n" + readerOf("web", "settings"))
			before := snapshotsOf(near, far)
			staged := []string{"-f", s.write("settings.yaml", plainMap("settings", "added: by kpatch")), "--contexts=near", "--contexts=far", "--batch=1"}
			apply, revert := slices.Concat([]string{"apply", "--restart"}, staged), slices.Concat([]string{"revert"}, staged)
			stopAndRerun := func(n int, args []string) (stopped bool) {
				stopped = signalledAmong(s, []*site{near, far}, n, counts, signal, args...).code != 0
				s.kpatch(args...).expect(t, 0)
				return stopped
			}
			n := 1
			for stopped := true; stopped; n++ {
				t.Logf("stopped after request %d", n)
				stopped = stopAndRerun(n, apply)
				s.kpatch("diff", "-f", "settings.yaml", "--restart", "--contexts=near,far").expect(t, 0)
				stopped = stopAndRerun(n, revert) || stopped
				expectSame(t, before, snapshotsOf(near, far))
			}
			if n < 8 {
				t.Errorf("the runs ended by themselves after %d requests", n)
			}
		})
	}
}

func TestEveryFormOfRevertFinishesItsRestarts(t *testing.T) {
	t.Parallel()
	// This is the name that the patch is shown with. Its manager does not follow from it.
	const name = "inline-eef9be361bc2"
	for form, revert := range map[string][]string{
		"by selector":    {"revert", "cm", "-l", "set=all", "--name", name},
		"by type":        {"revert", "cm", "--name", name},
		"by shown name":  {"revert", "cm/map-0", "--name", name},
		"of all patches": {"revert", "cm", "-l", "set=all", "--all-patches"},
	} {
		t.Run(form, func(t *testing.T) {
			t.Parallel()
			s := newSandbox(t)
			s.create("helm", configMaps(2)+"---\n"+readerOf("web", "map-0"))
			original := s.snapshot("cm/map-0", "deploy/web")
			// The configuration takes two writes, and then the workload does.
			for n := 1; n <= 3; n++ {
				t.Logf("killed after write %d", n)
				s.kpatch("apply", "cm/map-0", "-p", "data: {a: b}", "--restart").expect(t, 0).printed(t, "--name "+name)
				signalledAt(s, n, proxy.Request.IsWrite, (*child).kill, revert...).expect(t, -1)
				if got := s.kpatch(revert...).expect(t, 0); strings.Contains(got.stdout, "map-1") {
					t.Errorf("got %s", got)
				}
				expectSame(t, original, s.snapshot("cm/map-0", "deploy/web"))
			}
		})
	}
}

func TestRevertLeavesTheUnfinishedWriteOfAnotherWorkload(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.create("helm", configMaps(2)+"---\n"+readerOf("other", "map-1"))
	s.kpatch("apply", "deploy/other", "-p", "metadata: {labels: {a: b}}", "--name=label").expect(t, 0)
	signalledAt(s, 1, proxy.Request.IsWrite, (*child).kill, "revert", "deploy/other", "--name=label").expect(t, -1)
	watched, p := s.proxied(nil)
	got := watched.kpatch("revert", "cm/map-0", "--name=added").expect(t, 0)
	if strings.Contains(got.stdout, "other") || slices.ContainsFunc(p.Requests(), proxy.Request.IsWrite) {
		t.Errorf("got %s after %s", got, p.Requests())
	}
}

func TestStatusMissesARestartThatWasLeftOut(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.create("helm", configMaps(1)+"---\n"+readerOf("web", "map-0"))
	file := s.write("a.yaml", `{apiVersion: v1, kind: ConfigMap, metadata: {name: map-0, annotations: {kpatch.io/restart: "true"}}, data: {a: b}}`)
	s.kpatch("apply", "-f", file, "--restart=false").expect(t, 0)
	s.kpatch("status", "-f", file).expect(t, 1).printed(t, "not applied").printed(t, "but not the restart that it asks for")
	s.kpatch("status", "-f", file, "--restart=false").expect(t, 0)
	s.kpatch("apply", "-f", file).expect(t, 0).printed(t, "deployment.apps/web patched")
	s.kpatch("status", "-f", file).expect(t, 0)
}

func TestMissingWorkloadIsAnErrorWhateverThePlanSays(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.create("helm", configMaps(1)+"---\n"+readerOf("web", "map-0"))
	file := s.write("a.yaml", `{apiVersion: v1, kind: ConfigMap, metadata: {name: map-0, annotations: {kpatch.io/restart: deploy/web}}, data: {a: b}}`)
	s.kpatch("apply", "-f", file).expect(t, 0)
	s.kubectl("delete", "deploy/web")
	for _, command := range []string{"apply", "diff"} {
		s.kpatch(command, "-f", file).expect(t, 4).printed(t, "kpatch.io/restart names deployment.apps/web")
	}
}

func TestFailedRestartOfAFormerMemberIsReported(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.create("helm", configMaps(2)+"---\n"+readerOf("web", "map-0"))
	other := s.write("other.yaml", plainMap("map-1", "a: b"))
	s.kpatch("apply", "--patch-set=s", "-f", other, "-f",
		s.write("web.yaml", "{apiVersion: apps/v1, kind: Deployment, metadata: {name: web, labels: {a: b}}}")).expect(t, 0)
	// The inventory goes on listing the workload, which then has no member.
	s.kpatch("revert", "-f", "web.yaml").expect(t, 0)
	failing := []string{"apply", "--patch-set=s", "--prune", "--restart", "--fail-on=jsonpath={.spec.template.metadata.annotations}",
		"-f", other, "-f", s.write("config.yaml", plainMap("map-0", "a: b"))}
	s.kpatch(append(failing, "--rollback-on-failure")...).expect(t, 5).printed(t, "deployment.apps/web rolled-back")
	s.kpatch(failing...).expect(t, 5).printed(t, "error: deployment.apps/web")
}

func TestPruningUnderRollbackIsFinishedByItsRerun(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.create("helm", configMaps(2)+"---\n"+readerOf("web", "map-1"))
	original := s.snapshot("cm/map-1", "deploy/web")
	s.kpatch(append(setOf(s, "set.yaml", 0, 1), "--restart")...).expect(t, 0)
	// The condition describes the patched object, and never holds for the pruned one.
	pruning := append(setOf(s, "set.yaml", 0), "--rollback-on-failure", "--for=jsonpath={.data.a}=b", "--timeout=30s")
	signalledAt(s, 2, writesTo("map-1"), (*child).kill, pruning...).expect(t, -1)
	s.kpatch(pruning...).expect(t, 0).printed(t, "deployment.apps/web reverted")
	expectSame(t, original, s.snapshot("cm/map-1", "deploy/web"))
}

func TestMembersArePrunedThroughTheirSubresources(t *testing.T) {
	t.Parallel()
	if !shared.Version.AtLeast(version.MajorMinor(1, 33)) {
		t.Skip("needs the resize subresource")
	}
	s := newSandbox(t)
	s.create("helm", configMaps(1)+"---\n"+readerOf("web", "map-0")+`
---
{apiVersion: v1, kind: Pod, metadata: {name: one}, spec: {schedulingGates: [{name: test}], containers: [{name: app, image: "web:1", resources: {requests: {cpu: 100m}}}]}}`)
	original := s.snapshot("deploy/web", "pod/one")
	set := append(setOf(s, "set.yaml", 0), "--force", "--wait=false")
	members := s.write("members.yaml", `---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: web, annotations: {kpatch.io/subresource: scale}}, spec: {replicas: 1}}
---
{apiVersion: v1, kind: Pod, metadata: {name: one, annotations: {kpatch.io/subresource: resize}}, spec: {containers: [{name: app, resources: {requests: {cpu: 200m}}}]}}`)
	s.kpatch(append(set, "-f", members)...).expect(t, 0)
	if got := s.jsonpath("{.items[0].spec.replicas} {.items[1].spec..cpu}", "deploy/web", "pod/one"); got != "1 200m" {
		t.Fatalf("the replicas and the request are %s", got)
	}
	s.kpatch(append(set, "-f", members)...).expect(t, 0).printed(t, "deployment.apps/web unchanged").printed(t, "pod/one unchanged")

	s.remove(members)
	watched, p := s.proxied(nil)
	watched.kpatch(set...).expect(t, 0).printed(t, "deployment.apps/web reverted").printed(t, "pod/one reverted")
	if !slices.ContainsFunc(p.Requests(), writesTo("one/resize")) {
		t.Errorf("no write to the subresource among %s", p.Requests())
	}
	expectSame(t, original, s.snapshot("deploy/web", "pod/one"))
}
