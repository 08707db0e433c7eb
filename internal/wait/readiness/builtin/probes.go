package builtin

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"kpatch.io/kpatch/internal/kinds/view"
	"kpatch.io/kpatch/internal/wait/readiness/verdict"
)

// probeOf reads a probe, with the server's defaults. It returns nil for a container that has none.
func probeOf(spec view.Map) *verdict.Probe {
	if spec == nil {
		return nil
	}
	seconds := func(field string, byDefault int64) time.Duration {
		return time.Duration(cmp.Or(spec.Count(field), byDefault)) * time.Second
	}
	return &verdict.Probe{
		Delay: seconds("initialDelaySeconds", 0), Interval: seconds("periodSeconds", 10) + seconds("timeoutSeconds", 1),
		Threshold: cmp.Or(spec.Count("failureThreshold"), 3),
	}
}

// withProbes gives a run its container's probes, and the time that its startup probe took.
func withProbes(run verdict.Run, pod, container, status view.Map) verdict.Run {
	run.Liveness = probeOf(container.Child("livenessProbe"))
	startup := probeOf(container.Child("startupProbe"))
	if startup == nil {
		return run
	}
	if !status.Flag("started") && !status.Flag("ready") {
		run.Startup = startup
	}
	// No status says when the probe passed. But that was before the pod became ready, and before the kubelet would have given up.
	run.StartupTook = startup.AnswersTake(startup.Threshold) + startup.Delay
	if ready := pod.Child("status").Condition("ContainersReady"); ready.IsTrue() {
		run.StartupTook = min(run.StartupTook, max(timeAt(ready.Fields, "lastTransitionTime").Sub(run.Started), 0))
	}
	return run
}

// PatchChangesProbes reports whether the patch has changed a container's startup or liveness probe, or what those call.
func PatchChangesProbes(s verdict.Subject, container string) bool {
	return s.PatchChanges(func(obj *unstructured.Unstructured) any {
		return probesWithCallees(verdict.PodTemplateOf(obj).Child("spec"), container)
	})
}

// probesWithCallees returns a container's probes, and the parts of its pod that they refer to.
func probesWithCallees(podSpec view.Map, name string) []any {
	container := entryNamed(slices.Concat(podSpec.Children("containers"), podSpec.Children("initContainers")), name)
	var parts []any
	for _, field := range []string{"startupProbe", "livenessProbe"} {
		if probe := container.Child(field); probe != nil {
			parts = slices.Concat(parts, []any{probe}, addressSettings(probe, container), commandInputs(probe, container, podSpec))
		}
	}
	return parts
}

// addressSettings returns the ports, arguments and variables that spell the port or the path of a probe.
func addressSettings(probe, container view.Map) []any {
	var words []string
	for _, handler := range []string{"httpGet", "tcpSocket", "grpc"} {
		if port := probe.Value(handler, "port"); port != nil {
			words = append(words, fmt.Sprint(port))
		}
	}
	var settings []any
	for _, port := range container.Children("ports") {
		if number := fmt.Sprint(port.Count("containerPort")); slices.Contains(words, number) || slices.Contains(words, port.Text("name")) {
			words, settings = []string{number}, append(settings, port)
		}
	}
	if path := probe.Text("httpGet", "path"); len(path) > len("/") {
		words = append(words, path)
	}
	for _, field := range []string{"command", "args", "env"} {
		entries, _ := container.Value(field).([]any)
		for _, entry := range entries {
			if slices.ContainsFunc(words, func(word string) bool { return mentions(view.Show(entry), word) }) {
				settings = append(settings, entry)
			}
		}
	}
	return settings
}

// commandInputs returns the variables and volumes that the command of a probe names.
func commandInputs(probe, container, podSpec view.Map) []any {
	words, _, _ := unstructured.NestedStringSlice(probe, "exec", "command")
	command := strings.Join(words, " ")
	var inputs []any
	for _, variable := range container.Children("env") {
		if mentions(command, variable.Text("name")) {
			inputs = append(inputs, variable)
		}
	}
	for _, mount := range container.Children("volumeMounts") {
		if mentions(command, strings.TrimSuffix(mount.Text("mountPath"), "/")) {
			inputs = append(inputs, mount, entryNamed(podSpec.Children("volumes"), mount.Text("name")))
		}
	}
	return inputs
}

// mentions reports whether a text has a word, other than as part of a longer one.
func mentions(text, word string) bool {
	return word != "" && strings.Contains(text, word) && regexp.MustCompile(`(^|\W)`+regexp.QuoteMeta(word)+`($|\W)`).MatchString(text)
}
