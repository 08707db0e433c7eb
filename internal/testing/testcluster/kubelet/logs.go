package kubelet

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// LogAnnotation on a pod holds text that ends each of its containers' logs.
const LogAnnotation = "kubelet.test/log"

// serveLogs answers the API server. A log follows from the pod's status, so the two always agree.
func (k *Kubelet) serveLogs(w http.ResponseWriter, r *http.Request) {
	pod, err := k.client.Pods(r.PathValue("namespace")).Get(r.Context(), r.PathValue("pod"), metav1.GetOptions{})
	if err != nil {
		http.Error(w, err.Error(), http.StatusNotFound)
		return
	}
	query := r.URL.Query()
	lines, err := logLines(pod, r.PathValue("container"), query.Get("previous") == "true")
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	if tail, err := strconv.Atoi(query.Get("tailLines")); err == nil {
		lines = lines[max(0, len(lines)-tail):]
	}
	text := strings.Join(append(lines, ""), "\n")
	if limit, err := strconv.Atoi(query.Get("limitBytes")); err == nil {
		text = text[:min(limit, len(text))]
	}
	w.Header().Set("Content-Type", "text/plain")
	_, _ = io.WriteString(w, text) // Only a client that left makes this fail.
}

func logLines(pod *corev1.Pod, name string, previous bool) ([]string, error) {
	all := slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses)
	i := slices.IndexFunc(all, func(s corev1.ContainerStatus) bool { return s.Name == name })
	if i < 0 {
		return nil, fmt.Errorf("container %q in pod %q is not available", name, pod.Name)
	}
	state, attempt, last := all[i].State, all[i].RestartCount+1, all[i].LastTerminationState
	switch {
	case previous && last.Terminated == nil:
		return nil, fmt.Errorf("previous terminated container %q in pod %q not found", name, pod.Name)
	case state.Waiting != nil && last.Terminated == nil:
		return nil, fmt.Errorf("container %q in pod %q is waiting to start: %s", name, pod.Name, state.Waiting.Reason)
	case state.Waiting != nil: // Between runs, the last one is both the current and the previous.
		state = last
	case previous:
		state, attempt = last, attempt-1
	}
	lines := []string{fmt.Sprintf("starting %s (attempt %d)", name, attempt)}
	if text, ok := pod.Annotations[LogAnnotation]; ok {
		return append(lines, strings.Split(strings.TrimSuffix(text, "\n"), "\n")...), nil
	}
	return append(lines, lastWords(state.Terminated)), nil
}

func lastWords(end *corev1.ContainerStateTerminated) string {
	switch {
	case end == nil:
		return "working"
	case end.ExitCode == 0:
		return "done"
	case end.Reason == "OOMKilled":
		return "allocating memory"
	default:
		return "fatal: cannot reach the database"
	}
}
