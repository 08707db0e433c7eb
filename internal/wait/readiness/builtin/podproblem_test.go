package builtin_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"kpatch.io/kpatch/internal/kinds/view"
	"kpatch.io/kpatch/internal/testing/sample"
	"kpatch.io/kpatch/internal/wait/readiness"
	"kpatch.io/kpatch/internal/wait/readiness/builtin"
	"kpatch.io/kpatch/internal/wait/readiness/verdict"
)

// waitingIn returns the part of a pod's status that says why its container waits.
func waitingIn(reason, message string) string {
	return fmt.Sprintf("containerStatuses: [{name: app, state: {waiting: {reason: %s, message: %q}}}]", reason, message)
}

func TestPodProblemSeverity(t *testing.T) {
	const crashed = "{terminated: {exitCode: 137, reason: OOMKilled}}"
	for _, c := range []struct {
		status string
		want   verdict.Severity
		says   string
	}{
		{waitingIn("InvalidImageName", "bad"), verdict.Fatal, "InvalidImageName: bad"},
		{waitingIn("ErrImagePull", "web:503: not found"), verdict.Lasting, ""},
		{waitingIn("ErrImagePull", "timeout-service:1: 401 Unauthorized"), verdict.Lasting, ""},
		{waitingIn("ErrImagePull", "status code: 429 Too Many Requests"), verdict.Passing, ""},
		{waitingIn("ErrImagePull", "unexpected status: 503"), verdict.Passing, ""},
		{waitingIn("ImagePullBackOff", `Back-off pulling image "a": ErrImagePull: dial tcp: i/o timeout`), verdict.Passing, ""},
		{waitingIn("ImagePullBackOff", `Back-off pulling image "a"`), verdict.Lasting, ""},
		{waitingIn("ErrImageNeverPull", ""), verdict.Lasting, ""},
		{waitingIn("CreateContainerConfigError", ""), verdict.Lasting, ""},
		{waitingIn("RunContainerError", ""), verdict.Lasting, ""},
		{waitingIn("SomethingNew", ""), verdict.Passing, ""},
		{waitingIn("ContainerCreating", ""), verdict.Starting, ""},
		{"initContainerStatuses: [{name: app, state: {waiting: {reason: CrashLoopBackOff}}, lastState: " + crashed + "}], " + waitingIn("PodInitializing", ""),
			verdict.Lasting, "CrashLoopBackOff: exited with code 137 (OOMKilled)"},
		{"containerStatuses: [{name: app, state: " + crashed + "}]", verdict.Passing, "OOMKilled: exited with code 137"},
		{"containerStatuses: [{name: app, restartCount: 1, state: " + crashed + "}]", verdict.Lasting, ""},
		{"containerStatuses: [{name: app, restartCount: 9, state: {running: {}}, lastState: " + crashed + "}]", verdict.Passing, ""},
		{"containerStatuses: [{name: app, state: {running: {}}}]", verdict.Starting, ""},
		{"conditions: [PodScheduled=False/Unschedulable]", verdict.Passing, ""},
	} {
		problems := builtin.PodProblems(view.Of(sample.SubjectOf(t, "v1 Pod", "metadata: {name: web}, status: {"+c.status+"}").Object))
		if len(problems) != 1 || problems[0].Severity != c.want || c.says != "" && problems[0].String() != "pod web container app: "+c.says {
			t.Errorf("%s: got %#v, want severity %d", c.status, problems, c.want)
		}
	}
}

func TestPullErrorsAreClassedByTheirCauseAndNeverByTheImage(t *testing.T) {
	const dial = `failed to do request: Head "https://registry.example/v2/IMAGE/manifests/1": dial tcp`
	causes := map[string]verdict.Severity{
		dial + " 10.0.0.9:443: connect: no route to host":                        verdict.Passing,
		dial + " [2001:db8::1]:443: connect: network is unreachable":             verdict.Passing,
		dial + ": lookup registry.example on 10.0.0.2:53: server misbehaving":    verdict.Passing,
		dial + ": lookup registry.example: Temporary failure in name resolution": verdict.Passing,
		"toomanyrequests: Rate exceeded":                                         verdict.Passing,
		dial + ": lookup registry.example: no such host":                         verdict.Lasting,
		"docker.io/IMAGE:1: not found":                                           verdict.Lasting,
		"manifest unknown: IMAGE:1":                                              verdict.Lasting,
		"pull access denied for IMAGE, repository does not exist":                verdict.Lasting,
	}
	for _, image := range []string{"web", "envoyproxy/ratelimit", "rate-limiter", "temporalio/temporary", "toomanyrequests", "eof-marker", "gateway-timeout", "team/503"} {
		for cause, want := range causes {
			message := strings.ReplaceAll(`failed to pull and unpack image "IMAGE:1": `+cause, "IMAGE", image)
			problems := builtin.PodProblems(view.Of(sample.SubjectOf(t, "v1 Pod", "status: {"+waitingIn("ErrImagePull", message)+"}").Object))
			if problems[0].Severity != want {
				t.Errorf("%s: got severity %d, want %d", message, problems[0].Severity, want)
			}
		}
	}
}

func TestWhatAFinishedPodIsBlamedFor(t *testing.T) {
	pod := func(phase, task string) string {
		return `spec: {restartPolicy: Never, initContainers: [{name: proxy, restartPolicy: Always}], containers: [{name: task}]}, status: {phase: ` + phase + `,
			initContainerStatuses: [{name: proxy, state: {terminated: {exitCode: 143}}}], containerStatuses: [{name: task, state: ` + task + `}]}`
	}
	for text, want := range map[string]string{
		pod("Succeeded", "{terminated: {exitCode: 0}}"):                 "[]",
		pod("Failed", "{terminated: {exitCode: 3}}"):                    "[pod  container task: Error: exited with code 3]",
		pod("Running", "{terminated: {exitCode: 3}}"):                   "[pod  container task: Error: exited with code 3]",
		pod("Running", "{waiting: {}}"):                                 "[pod  container proxy: Error: exited with code 143]",
		pod("Failed, reason: Evicted", "{terminated: {exitCode: 137}}"): "[pod : Evicted]",
	} {
		if got := fmt.Sprint(readiness.Judge(sample.SubjectOf(t, "batch/v1 Job", "", sample.AmongPods(text)), nil).Pods); got != want {
			t.Errorf("%s: got %s, want %s", text, got, want)
		}
	}
}

func TestWhichPodsCanFailAWait(t *testing.T) {
	const observed = "status: {observedGeneration: 2, updateRevision: new, desiredNumberScheduled: 1}"
	crashing, unpulled := waitingIn("CrashLoopBackOff", ""), waitingIn("ErrImagePull", "not found")
	generation := func(name, n string) string {
		return "metadata: {name: " + name + ", labels: {pod-template-generation: '" + n + "'}}, status: {" + crashing + "}"
	}
	for _, c := range []struct {
		kind, object string
		pods, want   []string
	}{
		{"apps/v1 StatefulSet", observed, []string{revisionPod("a", "old", crashing), revisionPod("b", "new", crashing)}, []string{"b"}},
		{"apps/v1 DaemonSet", "metadata: {annotations: {deprecated.daemonset.template.generation: '2'}}, " + observed,
			[]string{generation("a", "1"), generation("b", "2")}, []string{"b"}},
		{"apps/v1 Deployment", observed, []string{
			"metadata: {name: a, deletionTimestamp: '2026-01-01T00:00:00Z'}, status: {" + crashing + "}",
			revisionPod("b", "any", "phase: Failed, reason: Evicted, "+crashing),
			revisionPod("c", "any", crashing),
		}, []string{"c"}},
		{"apps/v1 Deployment", "status: {observedGeneration: 1}", []string{revisionPod("a", "any", crashing)}, nil},
		{"batch/v1 Job", "", []string{revisionPod("a", "any", crashing), revisionPod("b", "any", unpulled)}, []string{"b"}},
	} {
		var got []string
		for _, p := range readiness.Judge(sample.SubjectOf(t, c.kind, c.object, sample.AmongPods(c.pods...)), nil).Pods {
			if p.Severity >= verdict.Lasting {
				got = append(got, p.Pod)
			}
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s %s: got %v, want %v", c.kind, c.object, got, c.want)
		}
	}
}
