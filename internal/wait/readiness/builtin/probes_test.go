package builtin_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"kpatch.io/kpatch/internal/testing/sample"
	"kpatch.io/kpatch/internal/wait/readiness"
	"kpatch.io/kpatch/internal/wait/readiness/builtin"
)

func TestPatchChangesProbes(t *testing.T) {
	const before = `spec: {template: {spec: {volumes: [{name: tools, configMap: {name: v1}}, {name: data, emptyDir: {}}], containers: [
		{name: app, image: 'web:1', args: [--listen=:8080, --health=/live, --cache=80800], ports: [{name: http, containerPort: 8080}, {name: metrics, containerPort: 9090}],
		 livenessProbe: {httpGet: {path: /live, port: http}, initialDelaySeconds: 300}},
		{name: db, env: [{name: USER, value: ann}, {name: USER_LIMIT, value: ten}], volumeMounts: [{name: tools, mountPath: /tools}, {name: data, mountPath: /data}],
		 startupProbe: {exec: {command: [sh, -c, /tools/check $USER]}}}]}}}`
	for _, c := range []struct{ from, to, changed string }{
		{"web:1", "web:2", ""},
		{"9090", "9091", ""},
		{"80800", "90900", ""},
		{"value: ten", "value: six", ""},
		{"emptyDir: {}", "emptyDir: {medium: Memory}", ""},
		{"300", "301", "app"},
		{"name: http", "name: web", "app"},
		{"containerPort: 8080", "containerPort: 8081", "app"},
		{"listen=:8080", "listen=:8081", "app"},
		{"health=/live", "health=/healthz", "app"},
		{"/tools/check", "/tools/chek", "db"},
		{"value: ann", "value: bob", "db"},
		{"name: v1", "name: v2", "db"},
	} {
		s := sample.SubjectOf(t, "apps/v1 Deployment", strings.Replace(before, c.from, c.to, 1), sample.PatchedFrom(before))
		for _, container := range []string{"app", "db"} {
			if got := builtin.PatchChangesProbes(s, container); got != (container == c.changed) {
				t.Errorf("%s to %s: got %v for %s", c.from, c.to, got, container)
			}
		}
	}
}

func TestHowLongAStartupProbeTook(t *testing.T) {
	for readySince, want := range map[string]time.Duration{later: 30 * time.Second, "'2026-01-01T15:00:00Z'": 115 * time.Second} {
		pod := fmt.Sprintf(`spec: {containers: [{name: app, startupProbe: {initialDelaySeconds: 5, failureThreshold: 10}}]},
			status: {conditions: [Ready=True, {type: ContainersReady, status: 'True', lastTransitionTime: %s}],
			containerStatuses: [{name: app, started: true, state: {running: {startedAt: %s}}}]}`, readySince, noon)
		if run := readiness.Judge(sample.SubjectOf(t, "v1 Pod", pod), nil).Running.Runs[0]; run.StartupTook != want || run.Startup != nil {
			t.Errorf("ready since %s: got %+v, want %s", readySince, run, want)
		}
	}
}

func TestRunsThatTheKubeletHasRemoved(t *testing.T) {
	pod := func(restarts int, state string) string {
		return fmt.Sprintf(`metadata: {creationTimestamp: %s}, spec: {containers: [{name: app}]}, status: {containerStatuses: [{name: app, restartCount: %d,
			state: {%s}, lastState: {terminated: {reason: RestartingAllContainers, exitCode: 137}}}]}`, noon, restarts, state)
	}
	var occurrences []string
	for _, text := range []string{
		pod(1, "terminated: {exitCode: 42, containerID: a}"),
		pod(2, "waiting: {reason: RestartingAllContainers}"),
		pod(2, "running: {startedAt: "+later+"}"),
		pod(3, "terminated: {reason: RestartingAllContainers, exitCode: 137}"),
	} {
		v := readiness.Judge(sample.SubjectOf(t, "v1 Pod", text), nil)
		occurrences = append(occurrences, v.Pods[0].Occurrence)
		if runs := v.Running.Runs; len(runs) > 0 && runs[0].Previous != 15*time.Second {
			t.Errorf("two runs in 30s lasted %s each", runs[0].Previous)
		}
	}
	if got := strings.Join(occurrences, ", "); got != "run 1, run 1, run 1, run 2" {
		t.Errorf("got %s", got)
	}
}

func TestRestartWithNoLastState(t *testing.T) {
	pod := `metadata: {creationTimestamp: ` + noon + `}, spec: {containers: [{name: app}]},
		status: {conditions: [Ready=True], containerStatuses: [{name: app, ready: true, restartCount: 2, state: {running: {startedAt: ` + later + `}}}]}`
	if run := readiness.Judge(sample.SubjectOf(t, "v1 Pod", pod), nil).Running.Runs[0]; run.Crash == nil || run.Previous != 15*time.Second {
		t.Errorf("want a crash, and a run of 15s to outlast: got %+v", run)
	}
}
