package e2e

import (
	"fmt"
	"strings"
	"syscall"
	"testing"

	"kpatch.io/kpatch/internal/testing/testcluster/proxy"
)

// signalledAt runs kpatch, and sends it a signal after the nth request that counts has taken effect, before the answer.
func signalledAt(s *sandbox, n int, counts func(proxy.Request) bool, signal func(*child), args ...string) outcome {
	s.t.Helper()
	started := make(chan *child, 1)
	faulty, _ := s.proxied(func(r proxy.Request) proxy.Fault {
		if counts(r) {
			if n--; n == 0 {
				return proxy.After(func() { signal(<-started) })
			}
		}
		return proxy.Pass()
	})
	running := faulty.start("", "kpatch", args...)
	started <- running
	return running.wait()
}

func anyRequest(proxy.Request) bool { return true }

// A job is a command to kill, with what comes before it and what it must end with.
type job struct {
	change
	earlier, args []string
}

func jobsFor(c change) map[string]job {
	first, undone := c, c
	first.patch = "data: {a: AAA3, c: AAA3}"
	if undone.data = `{"a":"1","b":"1"}`; c.original == loginSecret {
		undone.data = `{"a":"AAA1","b":"AAA1"}`
	}
	return map[string]job{
		"apply":  {change: c, args: c.apply()},
		"edit":   {change: c, earlier: first.apply(), args: c.apply()},
		"revert": {change: undone, earlier: c.apply(), args: c.revert()},
	}
}

func TestKilledAfterEachRequest(t *testing.T) {
	t.Parallel()
	for way, c := range changes() {
		for name, j := range jobsFor(c) {
			t.Run(name+"-"+way, func(t *testing.T) {
				t.Parallel()
				newSandbox(t).killAfterEachRequest(j)
			})
		}
	}
}

func (s *sandbox) killAfterEachRequest(j job) {
	t := s.t
	s.create("helm", j.original)
	original := s.snapshot(j.target)
	for n, killed := 1, true; killed; n++ {
		// Once the command is run again, and once it is reverted as it was left.
		for _, rerun := range []bool{true, false} {
			t.Logf("killed after request %d, rerun: %t", n, rerun)
			if j.earlier != nil {
				s.kpatch(j.earlier...).expect(t, 0)
			}
			if killed = signalledAt(s, n, anyRequest, (*child).kill, j.args...).code == -1; !killed && n == 1 {
				t.Fatal("nothing was killed")
			}
			if rerun {
				s.kpatch(j.args...).expect(t, 0)
				s.expectData(j.target, j.data)
			}
			s.kpatch(j.revert()...).expect(t, 0)
			expectSame(t, original, s.snapshot(j.target))
		}
	}
}

func TestKilledAfterEachRequestOfARollback(t *testing.T) {
	t.Parallel()
	for way, c := range changes() {
		t.Run(way, func(t *testing.T) {
			t.Parallel()
			s := newSandbox(t)
			s.create("helm", c.original)
			original := s.snapshot(c.target)
			failing := c.apply("--fail-on=jsonpath={.data.a}", "--rollback-on-failure")
			for n, killed := 1, true; killed; n++ {
				t.Logf("killed after request %d", n)
				killed = signalledAt(s, n, anyRequest, (*child).kill, failing...).code == -1
				s.kpatch(failing...).expect(t, 5)
				s.kpatch(c.revert()...).expect(t, 0)
				expectSame(t, original, s.snapshot(c.target))
			}
		})
	}
}

func configMaps(count int) string {
	var manifest strings.Builder
	for i := range count {
		fmt.Fprintf(&manifest, "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: map-%d, labels: {set: all}}}\n", i)
	}
	return manifest.String()
}

func TestSignalReportsWhatWasWritten(t *testing.T) {
	t.Parallel()
	for signal, code := range map[syscall.Signal]int{syscall.SIGINT: 130, syscall.SIGTERM: 143} {
		t.Run(signal.String(), func(t *testing.T) {
			t.Parallel()
			s := newSandbox(t)
			s.create("helm", configMaps(20))
			send := func(c *child) { check(t, c.signal(signal)); _ = c.await("stopping") }
			got := signalledAt(s, 2, proxy.Request.IsWrite, send, "apply", "cm", "-l", "set=all", "-p", "data: {a: b}", "--concurrency=1").expect(t, code)
			written := s.jsonpath("{..data.a}", "cm")
			if written != "b b" || strings.Count(got.stdout, " patched\n") != 2 || strings.Count(got.stdout, " skipped\n") != 18 {
				t.Errorf("written: %q; %s", written, got)
			}
		})
	}
}

func TestSecondSignalExitsAtOnce(t *testing.T) {
	t.Parallel()
	s, c := newSandbox(t), changes()["set"]
	s.create("helm", c.original)
	twice := func(running *child) {
		check(t, running.signal(syscall.SIGINT))
		_ = running.await("stopping")
		check(t, running.signal(syscall.SIGINT))
		running.wait()
	}
	if got := signalledAt(s, 1, proxy.Request.IsWrite, twice, c.apply("--rollback-on-failure")...).expect(t, 130); got.stdout != "" {
		t.Errorf("want no report, got %s", got)
	}
}
