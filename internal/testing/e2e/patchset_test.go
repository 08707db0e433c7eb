package e2e

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"kpatch.io/kpatch/internal/testing/testcluster/proxy"
)

var setMembers = flag.Int("members", 40, "how many members the large patch set has")

// setOf returns the arguments that make the set s hold one patch, on each of the numbered ConfigMaps.
func setOf(s *sandbox, file string, numbers ...int) []string {
	var patches strings.Builder
	for _, n := range numbers {
		fmt.Fprintf(&patches, "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: map-%d}, data: {a: b}}\n", n)
	}
	return []string{"apply", "-f", s.write(file, patches.String()), "--patch-set=s", "--prune"}
}

// remove deletes a file of the sandbox, without which its patches are not pruned.
func (s *sandbox) remove(name string) { check(s.t, os.Remove(filepath.Join(s.dir, name))) }

// expectNoMemberLost takes the set back, which finds only what the inventory lists.
func expectNoMemberLost(s *sandbox, original string) {
	s.t.Helper()
	s.kpatch("revert", "--patch-set=s").expect(s.t, 0)
	expectSame(s.t, original, s.snapshot("cm", "-l", "set=all"))
}

func TestKilledRunOfASetLosesNoMember(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.create("helm", configMaps(3))
	original := s.snapshot("cm", "-l", "set=all")
	// The second run prunes the first object, renames the patch of the second, and adds the third.
	// Both files exist throughout, so each run needs the consent to prune the other's.
	first, second := append(setOf(s, "first.yaml", 0, 1), "--take-over"), append(setOf(s, "second.yaml", 1, 2), "--take-over", "--concurrency=1")
	for n, killed := 1, true; killed; n++ {
		t.Logf("killed after write %d", n)
		s.kpatch(first...).expect(t, 0)
		killed = signalledAt(s, n, proxy.Request.IsWrite, (*child).kill, second...).code == -1
		expectNoMemberLost(s, original)

		s.kpatch(first...).expect(t, 0)
		signalledAt(s, n, proxy.Request.IsWrite, (*child).kill, second...)
		s.kpatch(second...).expect(t, 0)
		if got := s.jsonpath("{range .items[*]}[{.data.a}]{end}", "cm", "-l", "set=all"); got != "[][b][b]" {
			t.Errorf("after the rerun: %s", got)
		}
		expectNoMemberLost(s, original)
	}
}

func TestTwoRunsOfASetLoseNoMember(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.create("helm", configMaps(2))
	original := s.snapshot("cm", "-l", "set=all")
	adding, pruning := append(setOf(s, "adding.yaml", 0, 1), "--take-over"), append(setOf(s, "pruning.yaml", 0), "--take-over")
	for _, runs := range [][2][]string{{adding, pruning}, {pruning, adding}} {
		outer, inner := runs[0], runs[1]
		for n, reached := 1, true; reached; n++ {
			t.Logf("%s runs whole after request %d of %s", inner[2], n, outer[2])
			s.kpatch(inner...).expect(t, 0)
			reached = false
			signalledAt(s, n, anyRequest, func(*child) {
				reached = true
				s.kpatch(inner...).expect(t, 0)
			}, append(outer, "--concurrency=1")...).expect(t, 0)
			expectNoMemberLost(s, original)
		}
	}
}

func TestClaimOutlivesAPruningRunAndAKill(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.create("helm", configMaps(2))
	original := s.snapshot("cm", "-l", "set=all")
	started := make(chan *child, 1)
	faulty, _ := s.proxied(func(r proxy.Request) proxy.Fault {
		switch {
		case !r.IsWrite():
			return proxy.Pass()
		case strings.HasSuffix(r.Path, "/map-1"):
			return proxy.After(func() { (<-started).kill() })
		}
		// The object is listed by now, and has no member yet.
		return proxy.After(func() { s.kpatch(setOf(s, "pruning.yaml", 0)...).expect(t, 0) })
	})
	running := faulty.start("", "kpatch", setOf(s, "adding.yaml", 1)...)
	started <- running
	running.wait().expect(t, -1)
	s.expectData("cm/map-1", `{"a":"b"}`)
	expectNoMemberLost(s, original)
}

func TestSetNeedsOnlyItsOwnObjects(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.create("helm", configMaps(3))
	s.kubectl("create", "role", "named", "--verb=get,patch", "--resource=configmaps", "--resource-name=map-0", "--resource-name=map-1", "--resource-name=kpatch-set-s")
	s.kubectl("create", "role", "inventory", "--verb=create", "--resource=configmaps")
	s.kubectl("create", "rolebinding", "inventory", "--role=inventory", "--user=ci")
	s.kubectl("create", "rolebinding", "named", "--role=named", "--user=ci")
	s.eventually("yes", "auth", "can-i", "patch", "cm/map-0", "--as=ci")

	s.kpatch(append(setOf(s, "set.yaml", 0, 1), "--as=ci")...).expect(t, 0)
	s.kpatch(append(setOf(s, "set.yaml", 0), "--as=ci")...).expect(t, 0)
	s.expectData("cm/map-1", "")

	// One member that cannot be read keeps the others from being pruned.
	s.kpatch(setOf(s, "set.yaml", 0, 1, 2)...).expect(t, 0)
	if got := s.kpatch(append(setOf(s, "set.yaml", 0), "--as=ci")...).expect(t, 7); !strings.Contains(got.stderr, "is in the patch set s, and cannot be read") {
		t.Errorf("got %s", got)
	}
	s.expectData("cm/map-1", `{"a":"b"}`)

	s.kpatch(setOf(s, "set.yaml", 0)...).expect(t, 0)
	s.kpatch("revert", "--patch-set=s", "--as=ci").expect(t, 0)
	s.expectData("cm/map-0", "")
}

func TestSetInSeveralContexts(t *testing.T) {
	t.Parallel()
	s, _, _ := newSandbox(t).nearAndFar(configMaps(2))
	stages := []string{"--contexts=near", "--contexts=far", "--batch=1", "-o=json"}
	s.kpatch(append(setOf(s, "set.yaml", 0, 1), stages...)...).expect(t, 0)
	got := s.kpatch(append(setOf(s, "set.yaml", 1), stages...)...).expect(t, 0)
	if strings.Count(got.stdout, `"action": "reverted"`) != 2 || strings.Count(got.stdout, `"action": "unchanged"`) != 2 {
		t.Errorf("got %s", got)
	}
	if got := s.kpatch("revert", "--patch-set=s", "--contexts=near,far").expect(t, 0); strings.Count(got.stdout, "map-1 reverted") != 2 {
		t.Errorf("got %s", got)
	}
}

func TestLargeSet(t *testing.T) {
	t.Parallel()
	s, numbers := newSandbox(t), make([]int, *setMembers)
	for i := range numbers {
		numbers[i] = i
	}
	s.create("helm", configMaps(len(numbers)))
	s.kpatch(setOf(s, "set.yaml", numbers...)...).expect(t, 0)

	counted, p := s.proxied(func(proxy.Request) proxy.Fault { return proxy.Pass() })
	counted.kpatch(setOf(s, "set.yaml", numbers...)...).expect(t, 0)
	if requests := p.Requests(); len(requests) > 10 {
		t.Errorf("a rerun took %d requests", len(requests))
	}
	got := s.kpatch(setOf(s, "set.yaml", numbers[:len(numbers)/2]...)...).expect(t, 0)
	if reverted := strings.Count(got.stdout, " reverted\n"); reverted != len(numbers)-len(numbers)/2 {
		t.Errorf("%d of %d were pruned", reverted, len(numbers))
	}
}

func TestRestartsFollowAMemberThatIsRenamedAndPruned(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.create("helm", configMaps(2)+`---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {selector: {matchLabels: {app: web}}, template: {
  metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: "web:1", envFrom: [{configMapRef: {name: map-1}}]}]}}}}`)
	original := s.snapshot("deploy/web")
	s.kpatch(append(setOf(s, "first.yaml", 0, 1), "--restart")...).expect(t, 0).printed(t, "deployment.apps/web patched")
	s.remove("first.yaml")
	s.kpatch(append(setOf(s, "second.yaml", 0, 1), "--restart")...).expect(t, 0).printed(t, "deployment.apps/web unchanged")

	restoresConfiguration := func(r proxy.Request) bool { return r.IsWrite() && strings.HasSuffix(r.Path, "/map-1") }
	pruning := setOf(s, "second.yaml", 0)
	signalledAt(s, 2, restoresConfiguration, (*child).kill, pruning...).expect(t, -1)
	s.kpatch(pruning...).expect(t, 0).printed(t, "deployment.apps/web reverted")
	expectSame(t, original, s.snapshot("deploy/web"))
}
