package e2e

import (
	"fmt"
	"strings"
	"testing"
)

// The readiness tests are only as good as the stand-in kubelet, so it has tests of its own.

const podSummary = `jsonpath={.status.phase} ready={.status.conditions[?(@.type=="Ready")].status} ` +
	`restarts={.status.containerStatuses[0].restartCount} {.status.containerStatuses[0].state} last={.status.containerStatuses[0].lastState}`

func TestKubeletPlaysImages(t *testing.T) {
	t.Parallel()
	cases := []struct{ name, image, policy, want string }{
		{"runs", "nginx:1.27", "Always", `^Running ready=True restarts=0 {"running"`},
		{"completes", "busybox", "Never", `^Succeeded ready=False restarts=0 .*"reason":"Completed"`},
		{"slow-server", "web:slow-600", "Always", `^Running ready=False restarts=0 {"running"`},
		{"slow-task", "slow-1:v2", "OnFailure", `^Succeeded`},
		{"forever", "task:forever", "Never", `^Running ready=True`},
		{"unready", "web:unready", "Always", `^Running ready=False restarts=0 {"running"`},
		{"fail", "task:fail", "Never", `^Failed ready=False restarts=0 .*"exitCode":1,`},
		{"fail-once", "task:fail-once", "OnFailure", `^Succeeded ready=False restarts=1 .* last=.*"exitCode":1,`},
		{"crash", "web:crash", "Always", `^Running ready=False restarts=([2-9]|\d\d+) .*CrashLoopBackOff.* last=.*"exitCode":1,`},
		{"crash-after", "web:crash-after-1", "Always", `^Running ready=True restarts=[1-9]`},
		{"oom", "web:oom", "Always", `^Running ready=False .* last=.*"exitCode":137,.*OOMKilled`},
		{"missing", "web:missing", "Always", `^Pending .*docker.io/library/web:missing: not found.*ErrImagePull`},
		{"back-off", "example.com/missing:1", "Always", `^Pending .*ImagePullBackOff`},
		{"rate-limited", "web:rate-limited", "Always", `^Pending .*429 Too Many Requests`},
		{"flaky-pull", "web:flaky-pull-2", "Always", `^Running ready=True restarts=0`},
		{"invalid", "Web:1", "Always", `^Pending .*InvalidImageName`},
	}
	s := newSandbox(t)
	var pods strings.Builder
	for _, c := range cases {
		pods.WriteString(podManifest(c.name, fmt.Sprintf("restartPolicy: %s, containers: [{name: app, image: %q}]", c.policy, c.image)))
	}
	s.create("test", pods.String())
	for _, c := range cases {
		s.eventually(c.want, "get", "pod", c.name, "-o", podSummary)
	}
	s.eventually(`Warning +Unhealthy .*Readiness probe failed`, "get", "events")
	s.eventually(`Warning +Failed .*Failed to pull image "web:flaky-pull-2"`, "get", "events")
	s.kubectl("delete", "pods", "--all", "--timeout=90s")
}

func podManifest(name, spec string) string {
	return fmt.Sprintf("---\napiVersion: v1\nkind: Pod\nmetadata: {name: %s}\nspec: {%s}\n", name, spec)
}

func TestKubeletWaitsForConfiguration(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.create("test", podManifest("web", `volumes: [{name: files, configMap: {name: files}}], containers: [{name: app, image: web,
  volumeMounts: [{name: files, mountPath: /files}],
  envFrom: [{secretRef: {name: db}}, {secretRef: {name: absent, optional: true}}],
  env: [{name: MODE, valueFrom: {configMapKeyRef: {name: files, key: mode}}}]}]`))
	s.eventually(`FailedMount .* volume "files" : configmap "files" not found`, "get", "events")
	s.kubectl("create", "configmap", "files")
	s.eventually(`secret \\"db\\" not found.*CreateContainerConfigError`, "get", "pod/web", "-o", podSummary)
	s.kubectl("create", "secret", "generic", "db")
	s.eventually(`couldn't find key mode in ConfigMap `+s.namespace+`/files`, "get", "pod/web", "-o", podSummary)
	s.kubectl("patch", "configmap/files", "-p", `{"data": {"mode": "on"}}`)
	s.eventually(`^Running ready=True restarts=0`, "get", "pod/web", "-o", podSummary)
}

func TestKubeletRunsInitContainersFirst(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	const app = "containers: [{name: app, image: web}], "
	s.create("test", podManifest("good", app+"initContainers: [{name: mesh, image: mesh, restartPolicy: Always}, {name: setup, image: setup}]")+
		podManifest("loops", app+"initContainers: [{name: setup, image: crash}]")+
		podManifest("fails", app+"restartPolicy: Never, initContainers: [{name: setup, image: fail}]"))
	s.eventually(`good +2/2 +Running`, "get", "pods")
	s.eventually(`loops +0/1 +Init:CrashLoopBackOff`, "get", "pods")
	s.eventually(`^Failed .*PodInitializing`, "get", "pod/fails", "-o", podSummary)
}

func TestKubeletRestartsOnNewImage(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.create("test", podManifest("web", "containers: [{name: app, image: web:1}]"))
	s.eventually(`^Running ready=True`, "get", "pod/web", "-o", podSummary)
	s.kubectl("set", "image", "pod/web", "app=web:missing")
	s.eventually(`^Running ready=False restarts=0 .*ImagePull.* last=.*Completed`, "get", "pod/web", "-o", podSummary)
	s.kubectl("set", "image", "pod/web", "app=web:2")
	s.eventually(`^Running ready=True restarts=1`, "get", "pod/web", "-o", podSummary)
	s.eventually(`^docker.io/library/web:2 docker.io/library/web@sha256:`, "get", "pod/web", "-o",
		"jsonpath={.status.containerStatuses[0].image} {.status.containerStatuses[0].imageID}")
}

func TestKubeletServesLogs(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.create("test", podManifest("task", "restartPolicy: OnFailure, containers: [{name: app, image: fail-once}]"))
	s.eventually(`^Succeeded`, "get", "pod/task", "-o", podSummary)
	logs := func(want string, args ...string) {
		t.Helper()
		if got := s.kubectl(append([]string{"logs", "task"}, args...)...); got != want {
			t.Errorf("logs %s = %q, want %q", args, got, want)
		}
	}
	logs("starting app (attempt 2)\ndone\n")
	logs("starting app (attempt 1)\nfatal: cannot reach the database\n", "--previous")
	s.kubectl("annotate", "pod/task", "kubelet.test/log=one\n\x1b[31mtwo\nthree")
	logs("\x1b[31mtwo\nthree\n", "--tail=2")
}

func TestKubeletServesControllers(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.kubectl("create", "job", "retry", "--image=task:fail-once")
	s.kubectl("create", "deployment", "web", "--image=web:linger-600", "--replicas=2")
	s.kubectl("rollout", "status", "deployment/web")
	s.kubectl("set", "image", "deployment/web", "*=web:2")
	s.kubectl("rollout", "status", "deployment/web")
	s.eventually(`1/1 +Terminating`, "get", "pods")
	s.eventually(`^1 1$`, "get", "job/retry", "-o", "jsonpath={.status.failed} {.status.succeeded}")
}
