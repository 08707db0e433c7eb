package e2e

import (
	"flag"
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"
)

// These tests hold kpatch's exit code against a real kubelet, with the margin as users get it.
// Those with many pods are not parallel: a kubelet starts only a few a second, and would hold up the others.

var (
	repeats = flag.Int("repeats", 10, "how many Deployments on the real node get each good or bad change, side by side")
	slack   = flag.Duration("slack", 15*time.Second, "what a busy machine may add to the times that kpatch promises on the real node")
)

const defaultMargin = 10 * time.Second

// installWorkloads makes workloads such as deployment/web-1, each of one pod that runs web:1, and waits until they are up.
func installWorkloads(s *sandbox, targets []string) {
	s.t.Helper()
	kinds := map[string]string{"deployment": "Deployment", "statefulset": "StatefulSet", "daemonset": "DaemonSet"}
	var manifest strings.Builder
	for _, target := range targets {
		kind, name, _ := strings.Cut(target, "/")
		fmt.Fprintf(&manifest, `---
apiVersion: apps/v1
kind: %s
metadata: {name: %[2]s}
spec:
  selector: {matchLabels: {app: %[2]s}}
  template: {metadata: {labels: {app: %[2]s}}, spec: {containers: [{name: app, image: "web:1"}]}}
`, kinds[kind], name)
	}
	s.create("helm", manifest.String())
	s.kpatch(append([]string{"wait", "--stable-for=0"}, targets...)...).expect(s.t, 0)
}

func repeatedDeployments() []string {
	var targets []string
	for i := range *repeats {
		targets = append(targets, fmt.Sprint("deployment/web-", i))
	}
	return targets
}

// A timedOutcome is an outcome and when it came.
type timedOutcome struct {
	outcome
	ended time.Time
}

// patchEach gives every target's pod the same patch, in runs of their own that go side by side.
func patchEach(s *sandbox, targets []string, podSpec string, flags ...string) []timedOutcome {
	s.t.Helper()
	outcomes, done := make([]timedOutcome, len(targets)), make(chan struct{})
	for i, target := range targets {
		run := s.start("", "kpatch", append([]string{"apply", target, "--force", "--name=change", "-p", "spec: {template: {spec: {" + podSpec + "}}}"}, flags...)...)
		go func() {
			outcomes[i].outcome = run.wait()
			outcomes[i].ended = time.Now()
			done <- struct{}{}
		}()
	}
	for range targets {
		<-done
	}
	return outcomes
}

func TestBadChangesFailOnTheRealNode(t *testing.T) {
	needRealNode(t)
	const crashed = `exited with code 1(?s:.*)fatal: cannot reach the database`
	for _, c := range []struct{ name, podSpec, cause string }{
		{"exits at once", `containers: [{name: app, image: "web:crash"}]`, "container app: .*" + crashed},
		{"exits after 4s", `containers: [{name: app, image: "web:crash-after-4"}]`, "container app: .*" + crashed},
		{"exits after 4s, with a readiness probe", `containers: [{name: app, image: "web:crash-after-4", ` + readinessProbe + `}]`, "container app: .*" + crashed},
		{"its sidecar dies", `initContainers: [{name: mesh, image: "mesh:crash-after-4", restartPolicy: Always}]`, "container mesh: .*" + crashed},
		// The probe has its defaults, so the first kill comes long after the margin has passed.
		{"fails its liveness probe", `containers: [{name: app, image: "web:unhealthy", livenessProbe: {httpGet: {path: /live, port: 8080}}}]`, "Liveness probe failed"},
		{"its tag is missing", `containers: [{name: app, image: "web:missing"}]`, "web:missing.*not found"},
	} {
		t.Run(c.name, func(t *testing.T) {
			s, targets := newNodeSandbox(t), append(repeatedDeployments(), "statefulset/db", "daemonset/agent")
			installWorkloads(s, targets)
			// This grace outlasts the first back-off, so a crashing container gets to be ready again.
			for i, got := range patchEach(s, targets, c.podSpec, "--grace=15s") {
				if got.code != 5 || !regexp.MustCompile(c.cause).MatchString(got.stderr) {
					t.Errorf("%s: want exit 5 and %#q, got %s", targets[i], c.cause, got)
				}
			}
		})
	}
}

func TestGoodChangePassesPromptlyOnTheRealNode(t *testing.T) {
	s, targets := newNodeSandbox(t), repeatedDeployments()
	installWorkloads(s, targets)

	const good = `containers: [{name: app, image: "web:2"}]`
	for i, got := range patchEach(s, targets, good) {
		got.expect(t, 0)
		took := got.ended.Sub(containerStart(s, targets[i]))
		t.Logf("%s passed %s after its container started", targets[i], took.Round(10*time.Millisecond))
		if took < defaultMargin || took > defaultMargin+2*time.Second+*slack {
			t.Errorf("%s: want the margin and at most 2s more, got %s: %s", targets[i], took, got)
		}
	}
	for _, got := range patchEach(s, targets, good) {
		got.expect(t, 0).printed(t, "unchanged")
		if strings.Contains(got.stderr, "progressing") {
			t.Errorf("the rerun waited: %s", got)
		}
	}
	// The slack lengthens both times, so the deadline still falls within the margin.
	short := []string{fmt.Sprint("--timeout=", 7*time.Second+*slack), fmt.Sprint("--stable-for=", defaultMargin+*slack)}
	for _, got := range patchEach(s, targets, `containers: [{name: app, image: "web:3"}]`, short...) {
		got.expect(t, 0).printed(t, "the timeout came before")
	}
}

// containerStart is the time of the first line of a workload's log. A pod's status has only whole seconds.
func containerStart(s *sandbox, target string) time.Time {
	s.t.Helper()
	stamp, _, _ := strings.Cut(s.kubectl("logs", target, "--timestamps"), " ")
	started, err := time.Parse(time.RFC3339Nano, stamp)
	check(s.t, err)
	return started
}

// Each run outlasts the margin. Waits begin all through the second run, the pause after it, and the third.
func TestSlowCrashLoopNeverPassesOnTheRealNode(t *testing.T) {
	s := newNodeSandbox(t)
	t.Parallel()
	s.kubectl("create", "deployment", "web", "--image=web:crash-after-13")
	s.eventually("Error", "get", "pods", "-o", "jsonpath={..terminated.reason}")

	wanted := map[*child]int{}
	for range 20 {
		wanted[s.start("", "kpatch", "wait", "deploy/web")] = 5
		wanted[s.start("", "kpatch", "wait", "deploy/web", "--timeout=0")] = 6
		wanted[s.start("", "kpatch", "wait", "deploy/web", "--timeout=7s")] = 6
		time.Sleep(2 * time.Second)
	}
	for run, code := range wanted {
		if got := run.wait(); got.code != code {
			t.Errorf("want exit %d, got %s", code, got)
		}
	}
}
