package e2e

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
)

// A likeness is one pod to run on both kubelets. The patterns match what describePod writes.
type likeness struct {
	name, spec string
	until      string // the status at which the comparison ends
	warning    string // the reason of an event that both must have sent by then
	byChance   string // the reason of an event that the real kubelet sends in some runs only
	never      string // a status that neither may show
	after      string // the status at which kubectl is given the arguments in then
	then       string
}

const (
	readinessProbe = "readinessProbe: {httpGet: {path: /ready, port: 8080}, periodSeconds: 1}"
	livenessProbe  = "livenessProbe: {httpGet: {path: /live, port: 8080}, periodSeconds: 1, initialDelaySeconds: 2, failureThreshold: 2}"
)

func likenesses() []likeness {
	const (
		startupProbe = "startupProbe: {httpGet: {path: /ready, port: 8080}, periodSeconds: 1, initialDelaySeconds: 2, failureThreshold: 2}"
		files        = ", volumes: [{name: files, configMap: {name: absent}}]"
		up, looping  = `\A.* Ready=True`, `\ARunning .* Ready=False(?s:.*)CrashLoopBackOff`
		sidecar      = ", restartPolicy: Always"
	)
	app := func(image string, more ...string) string {
		return fmt.Sprintf("containers: [{name: app, image: %q, %s}]", image, strings.Join(more, ", "))
	}
	first := func(image, more string) string {
		return fmt.Sprintf(", initContainers: [{name: first, image: %q%s}]", image, more)
	}
	return []likeness{
		{name: "good", spec: app("web:1") + files, until: up},
		{name: "slow", spec: app("web:slow-3", readinessProbe), until: up},
		{name: "unready", spec: app("web:unready", readinessProbe), until: "started running", warning: "Unhealthy", never: up},
		{name: "crash", spec: app("web:crash"), until: looping, warning: "BackOff"},
		{name: "crash-probed", spec: app("web:crash", readinessProbe), until: looping, never: up},
		{name: "late", spec: app("web:crash-after-4"), until: `\A.* Ready=True(?s:.*)restarts=1`, never: `lasted [0-2]s`},
		{name: "late-probed", spec: app("web:crash-after-4", readinessProbe), until: looping, never: `lasted [0-2]s`},
		{name: "exits-well", spec: app("web:complete"), until: looping},
		{name: "liveness", spec: app("web:unhealthy", livenessProbe), until: looping, warning: "Unhealthy"},
		{name: "startup", spec: app("web:unready", startupProbe), until: looping, warning: "Unhealthy", never: "started running"},
		{name: "missing", spec: app("web:missing"), until: "ImagePullBackOff", warning: "Failed"},
		{name: "rate-limited", spec: app("web:rate-limited"), until: "ImagePullBackOff", warning: "Failed"},
		{name: "invalid", spec: app("Web:1"), until: "InvalidImageName", warning: "InspectFailed"},
		{name: "no-secret", spec: app("web:1", "envFrom: [{secretRef: {name: absent}}]"), until: "CreateContainerConfigError", warning: "Failed"},
		{name: "no-volume", spec: app("web:1", "volumeMounts: [{name: files, mountPath: /files}]") + files, until: "ContainerCreating", warning: "FailedMount"},
		{name: "rejected", spec: app("web:1") + ", securityContext: {sysctls: [{name: net.core.somaxconn, value: '1024'}]}", until: `\AFailed`, warning: "SysctlForbidden"},
		{name: "sidecar", spec: app("web:1") + first("mesh:crash-after-4", sidecar), until: looping + `.*\napp: .*running`, warning: "BackOff"},
		{name: "init-loops", spec: app("web:1") + first("setup:crash", ""), until: "CrashLoopBackOff", never: " ready "},
		{name: "init-fails", spec: app("web:1") + first("setup:fail", "") + ", restartPolicy: Never", until: `\AFailed.*StartContainers=False`},
		{name: "task", spec: app("task:complete") + first("mesh:1", sidecar) + ", restartPolicy: Never", until: `\ASucceeded.*StartContainers=False`},
		{name: "task-fails", spec: app("task:fail") + ", restartPolicy: Never", until: `\AFailed.*StartContainers=False`},
		{name: "task-loops", spec: app("task:fail") + ", restartPolicy: OnFailure", until: looping},
		{name: "new-image", spec: app("web:1"), after: up, then: "set image pod/new-image app=web:2", until: `\A.* Ready=True(?s:.*)restarts=1`},
		{name: "bad-image", spec: app("web:1"), after: up, then: "set image pod/bad-image app=web:missing", until: "ImagePullBackOff", byChance: "BackOff"},
		{name: "lingers", spec: app("web:linger-3"), after: up, then: "delete pod/lingers --wait=false", until: `\ASucceeded.*StartContainers=False`},
		{name: "unstarted", spec: app("web:missing"), after: "ErrImagePull", then: "delete pod/unstarted --wait=false", until: `\AFailed.*StartContainers=False`},
	}
}

// A real kubelet reports about once a second, and so skips states. The stand-in must show, in the same order,
// every one that the real kubelet did report, end in the same status, and send each of its warnings.
func TestStandInActsLikeTheRealKubelet(t *testing.T) {
	onNode := newNodeSandbox(t)
	onStandIn, standInCluster := onNode.withOwnCluster(t)
	cases := likenesses()
	node, standIn := runLikenesses(onNode, shared.Client, cases), runLikenesses(onStandIn, standInCluster.Client, cases)
	for _, c := range cases {
		if c.then != "" {
			node.act(t, c)
			standIn.act(t, c)
		}
	}
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			want := node.await(t, c.name, regexp.MustCompile(c.until).MatchString)
			end := withoutTimes(want[len(want)-1])
			t.Logf("the real kubelet ended at\n%s", end)
			got := standIn.await(t, c.name, func(status string) bool { return withoutTimes(status) == end })
			for container, states := range containerStates(want) {
				if shown := containerStates(got)[container]; !isSubsequence(states, shown) {
					t.Errorf("the real kubelet showed\n%s\nand the stand-in\n%s", strings.Join(states, "\n"), strings.Join(shown, "\n"))
				}
			}
			if all := slices.Concat(want, got); c.never != "" && slices.ContainsFunc(all, regexp.MustCompile(c.never).MatchString) {
				t.Errorf("a status matches %#q:\n%s", c.never, strings.Join(all, "\n"))
			}
			standIn.awaitWarnings(t, c, node.awaitWarnings(t, c, nil))
		})
	}
	for _, s := range []*sandbox{onNode, onStandIn} {
		s.eventually("NodeReady", "get", "events", "-n", "default", "--field-selector", "involvedObject.uid=node-1")
		s.eventually("^fatal: cannot reach the database$", "logs", "crash", "--previous")
	}
}

// A kubeletLog is every status that one kubelet has reported for each pod.
type kubeletLog struct {
	sandbox  *sandbox
	client   kubernetes.Interface
	mu       sync.Mutex
	statuses map[string][]string
}

func runLikenesses(s *sandbox, client kubernetes.Interface, cases []likeness) *kubeletLog {
	l := &kubeletLog{sandbox: s, client: client, statuses: map[string][]string{}}
	changes, err := client.CoreV1().Pods(s.namespace).Watch(s.t.Context(), metav1.ListOptions{ResourceVersion: "0"})
	check(s.t, err)
	go func() {
		for change := range changes.ResultChan() {
			if pod, ok := change.Object.(*corev1.Pod); ok {
				l.mu.Lock()
				l.statuses[pod.Name] = append(l.statuses[pod.Name], describePod(pod))
				l.mu.Unlock()
			}
		}
	}()
	var pods strings.Builder
	for _, c := range cases {
		pods.WriteString(podManifest(c.name, c.spec))
	}
	s.create("test", pods.String())
	return l
}

func (l *kubeletLog) act(t *testing.T, c likeness) {
	l.await(t, c.name, regexp.MustCompile(c.after).MatchString)
	l.sandbox.kubectl(strings.Fields(c.then)...)
}

// await returns a pod's statuses up to the first that matches.
func (l *kubeletLog) await(t *testing.T, pod string, matches func(string) bool) []string {
	t.Helper()
	var seen []string
	err := poll(t, func() bool {
		l.mu.Lock()
		defer l.mu.Unlock()
		seen = l.statuses[pod]
		return slices.ContainsFunc(seen, matches)
	})
	if err != nil {
		t.Fatalf("the awaited status is not among these:\n%s", strings.Join(slices.Compact(slices.Sorted(slices.Values(seen))), "\n"))
	}
	return seen[:slices.IndexFunc(seen, matches)+1]
}

// awaitWarnings returns a pod's warnings, once they include the wanted ones and the case's own.
func (l *kubeletLog) awaitWarnings(t *testing.T, c likeness, wanted []string) (sent []string) {
	t.Helper()
	err := poll(t, func() bool {
		events, err := l.client.CoreV1().Events(l.sandbox.namespace).List(t.Context(),
			metav1.ListOptions{FieldSelector: "type=Warning,involvedObject.name=" + c.name})
		check(t, err)
		sent = nil
		for _, e := range events.Items {
			// Whether a probe meets a container that is not listening is a matter of chance.
			if e.Reason != c.byChance && (e.Reason != "Unhealthy" || strings.Contains(e.Message, "statuscode")) {
				sent = append(sent, mask(e.Reason+" "+e.InvolvedObject.FieldPath+" "+e.Message))
			}
		}
		hasOwn := c.warning == "" || slices.ContainsFunc(sent, func(e string) bool { return strings.HasPrefix(e, c.warning+" ") })
		return hasOwn && !slices.ContainsFunc(wanted, func(e string) bool { return !slices.Contains(sent, e) })
	})
	if err != nil {
		t.Fatalf("want a warning %q and %q, got %q", c.warning, wanted, sent)
	}
	return sent
}

func poll(t *testing.T, done func() bool) error {
	return wait.PollUntilContextTimeout(t.Context(), 100*time.Millisecond, pollLimit, true,
		func(context.Context) (bool, error) { return done(), nil })
}

// describePod writes what a verdict can see of a status: a line for the pod, and one for each container.
func describePod(pod *corev1.Pod) string {
	text := fmt.Sprintf("%s %s %q address=%t", pod.Status.Phase, pod.Status.Reason, pod.Status.Message, pod.Status.PodIP != "")
	conditions := slices.Clone(pod.Status.Conditions)
	slices.SortFunc(conditions, func(a, b corev1.PodCondition) int { return strings.Compare(string(a.Type), string(b.Type)) })
	for _, c := range conditions {
		text += fmt.Sprintf(" %s=%s(%s %s)", c.Type, c.Status, c.Reason, c.Message)
	}
	for _, c := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		text += fmt.Sprintf("\n%s: %s restarts=%d", c.Name, c.Image, c.RestartCount)
		if c.Ready {
			text += " ready"
		}
		if c.Started != nil && *c.Started {
			text += " started"
		}
		text += " " + describeState(c.State) + ", before that " + describeState(c.LastTerminationState)
	}
	return mask(text)
}

func describeState(state corev1.ContainerState) string {
	switch end := state.Terminated; {
	case state.Running != nil:
		return "running"
	case state.Waiting != nil:
		return fmt.Sprintf("%s(%s)", state.Waiting.Reason, state.Waiting.Message)
	case end != nil:
		return fmt.Sprintf("%s(%d %s) lasted %s", end.Reason, end.ExitCode, end.Message, end.FinishedAt.Sub(end.StartedAt.Time))
	default:
		return "nothing"
	}
}

var (
	particulars = regexp.MustCompile(`_test-\w+\([\w-]+\)|from host \S+`)
	runTimes    = regexp.MustCompile(` lasted [\w.-]+`)
)

// mask drops the namespace, uid and registry, which differ between the two clusters.
func mask(text string) string { return particulars.ReplaceAllString(text, "…") }

func withoutTimes(status string) string { return runTimes.ReplaceAllString(status, "") }

// containerStates lists each container's states by itself, since chance decides how those of two containers interleave.
// The stand-in makes a container in no time, so the state of being made is left out.
func containerStates(statuses []string) map[string][]string {
	states := map[string][]string{}
	for _, status := range statuses {
		for _, line := range strings.Split(withoutTimes(status), "\n")[1:] {
			name, _, _ := strings.Cut(line, ":")
			if !strings.Contains(line, "ContainerCreating") && !strings.Contains(line, "PodInitializing") {
				states[name] = withoutLastProbe(slices.Compact(append(states[name], line)))
			}
		}
	}
	return states
}

// withoutLastProbe drops the state of running but no longer ready, if the container's end has just followed it.
// Chance decides whether a probe meets a dead container before the kubelet has seen that it is dead.
func withoutLastProbe(states []string) []string {
	n := len(states)
	if n < 3 || strings.Contains(states[n-1], " running,") || strings.Replace(states[n-3], " ready ", " ", 1) != states[n-2] {
		return states
	}
	return slices.Delete(states, n-2, n-1)
}

func isSubsequence(part, whole []string) bool {
	for _, item := range whole {
		if len(part) > 0 && part[0] == item {
			part = part[1:]
		}
	}
	return len(part) == 0
}
