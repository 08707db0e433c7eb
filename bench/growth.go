package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"kpatch.io/kpatch/internal/testing/testcluster"
)

// A growthCase is work whose cost should follow its size. It is measured by kpatch's own CPU time, which the server's does not blur.
type growthCase struct {
	name string
	size int
	at   func(size int) sizedRun
}

// A sizedRun is one kpatch apply.
type sizedRun struct {
	// objects is what each context has beforehand.
	objects workload
	patch   string
	flags   []string
	// stages is the number of contexts, each a stage of its own.
	stages int
}

// numbered joins size copies of a format, each with its number in it.
func numbered(size int, format, separator string) string {
	parts := make([]string, size)
	for i := range parts {
		parts[i] = fmt.Sprintf(format, i)
	}
	return strings.Join(parts, separator)
}

// onContainer returns a run that patches a container which has size arguments, variables and tolerations.
func onContainer(size int, patch string) sizedRun {
	pod := corev1.PodSpec{Containers: []corev1.Container{{Name: "app", Image: "web:1"}}}
	for i, app := 0, &pod.Containers[0]; i < size; i++ {
		app.Args = append(app.Args, fmt.Sprintf("--old-%d=a", i))
		app.Env = append(app.Env, corev1.EnvVar{Name: fmt.Sprint("OLD_", i), Value: "a"})
		pod.Tolerations = append(pod.Tolerations, corev1.Toleration{Key: fmt.Sprint("k", i), Value: "a"})
	}
	create := func(ctx context.Context, client kubernetes.Interface, namespace, name string) error {
		template := &corev1.PodTemplate{ObjectMeta: metav1.ObjectMeta{Name: name}, Template: corev1.PodTemplateSpec{Spec: pod}}
		_, err := client.CoreV1().PodTemplates(namespace).Create(ctx, template, metav1.CreateOptions{FieldManager: "installer"})
		return err
	}
	flags := []string{"podtemplate/" + objectName(0)}
	if size > 1 {
		// The record of thousands of entries would not fit in an annotation.
		flags = append(flags, "--no-undo")
	}
	return sizedRun{objects: workload{objects: 1, kind: kind{create: create}}, patch: patch, flags: flags}
}

// onText returns a run that patches a ConfigMap with one string.
func onText(text, patch string) sizedRun {
	return sizedRun{objects: workload{objects: 1, kind: kind{create: configMapWith(text)}}, patch: patch, flags: []string{"configmap/" + objectName(0)}}
}

func growthCases() []growthCase {
	app := func(content string) string { return "template: {spec: {containers: [{name: app, " + content + "}]}}" }
	configMaps := func(count int) workload { return workload{objects: count, kind: kind{create: createConfigMap}} }
	// Even under --no-undo a record lists the patch's fields, and those of 2,000 variables do not fit.
	const noRecord = "metadata: {annotations: {kpatch.io/once: true}}\n"
	const label = "metadata: {labels: {team: shop}}"
	return []growthCase{
		{"Merge args", 500, func(n int) sizedRun {
			return onContainer(n, app("args: [{$patch: merge}, "+numbered(n, "--new-%d=b", ", ")+"]"))
		}},
		{"Add env entries", 200, func(n int) sizedRun {
			return onContainer(n, noRecord+app("env: ["+numbered(n, "{name: NEW_%d, value: b}", ", ")+"]"))
		}},
		{"Delete env entries", 200, func(n int) sizedRun {
			return onContainer(n, noRecord+app("env: ["+numbered(n, "{name: OLD_%d, $patch: delete}", ", ")+"]"))
		}},
		{"Change entries by $key", 200, func(n int) sizedRun {
			return onContainer(n, "template: {spec: {tolerations: [{$patch: merge, $key: key}, "+numbered(n, "{key: k%d, value: b}", ", ")+"]}}")
		}},
		// The records of 300 patches would not fit on one object.
		{"$yaml patches on one object", 10, func(n int) sizedRun {
			return onText("kept: 1\n", numbered(n, "data: {text: {$yaml: {key%d: a}}}", "\n---\n"))
		}},
		{"args patches on one object", 10, func(n int) sizedRun {
			return onContainer(1, numbered(n, app("args: [{$patch: merge}, --new-%d]"), "\n---\n"))
		}},
		{"--batch 1 on unchanged objects", 100, func(n int) sizedRun {
			unchanged := configMaps(n)
			unchanged.repeats = true
			return sizedRun{objects: unchanged, patch: label, flags: []string{"configmaps", "--all", "--batch", "1"}}
		}},
		{"One stage for each context", 10, func(n int) sizedRun {
			return sizedRun{objects: configMaps(1), patch: label, flags: []string{"configmap/" + objectName(0)}, stages: n}
		}},
	}
}

// compareGrowth prints a table of its own. Each of its cases is chosen by "Growth: " and its name.
func (b *bench) compareGrowth(ctx context.Context, chosen *regexp.Regexp) (failures error) {
	heading := "\n| Work | Size | CPU | At ten times the size | Ratio |\n|---|---|---|---|---|\n"
	for _, c := range growthCases() {
		if !chosen.MatchString("Growth: " + c.name) {
			continue
		}
		usual, errUsual := b.medianCPU(ctx, c.at(c.size))
		large, errLarge := b.medianCPU(ctx, c.at(10*c.size))
		if err := errors.Join(errUsual, errLarge); err != nil {
			failures = errors.Join(failures, fmt.Errorf("%s: %w", c.name, err))
			continue
		}
		fmt.Printf("%s| %s | %d | %.2f s | %.2f s | %.1f× |\n", heading, c.name, c.size, usual.Seconds(), large.Seconds(), large.Seconds()/usual.Seconds())
		heading = ""
	}
	if !chosen.MatchString("Growth: a wildcard that is refused") {
		return failures
	}
	return errors.Join(failures, b.timeRefusal(ctx))
}

// timeRefusal gives a 100 KB value to each of 5,000 entries in a string, with 1 GiB of memory.
func (b *bench) timeRefusal(ctx context.Context) error {
	run := onText(numbered(5000, "- name: n%d\n", ""), "data: {text: {$yaml: [{$patch: merge, $key: name}, {name: '*', v: "+strings.Repeat("x", 100_000)+"}]}}")
	args, err := b.setUp(ctx, run)
	if err != nil {
		return err
	}
	cmd := b.Command(ctx, "sh", append([]string{"-c", `ulimit -d 1048576; exec "$@"`, "sh", b.kpatch}, args...)...)
	began := time.Now()
	if _, err := output(cmd); err == nil || cmd.ProcessState.ExitCode() != 2 || !strings.Contains(err.Error(), "larger than 3 MiB") {
		return errors.Join(errors.New("a wildcard that would make 500 MB is not refused for its size"), err)
	}
	fmt.Printf("\nA wildcard that would make 500 MB is refused after %.2f s, and %.2f s of CPU, under a cap of 1 GiB.\n", time.Since(began).Seconds(), cpuOf(cmd.ProcessState).Seconds())
	return nil
}

func cpuOf(state *os.ProcessState) time.Duration { return state.UserTime() + state.SystemTime() }

func (b *bench) medianCPU(ctx context.Context, run sizedRun) (time.Duration, error) {
	var measured figures
	for range b.runs {
		args, err := b.setUp(ctx, run)
		if err != nil {
			return 0, err
		}
		cmd := b.Command(ctx, b.kpatch, args...)
		if _, err := output(cmd); err != nil {
			return 0, err
		}
		measured.times = append(measured.times, cpuOf(cmd.ProcessState))
	}
	return measured.median(), nil
}

// setUp makes a run's objects and files, and returns kpatch's arguments.
func (b *bench) setUp(ctx context.Context, run sizedRun) ([]string, error) {
	file, kubeconfig := filepath.Join(b.Dir, "input.yaml"), filepath.Join(b.Dir, "bench-contexts")
	args := slices.Concat([]string{"apply", "-f", file, "--force", "--kubeconfig", kubeconfig}, run.flags)
	var contexts []testcluster.Context
	for i := range max(run.stages, 1) {
		namespace, err := b.populate(ctx, run.objects)
		if err != nil {
			return nil, err
		}
		contexts = append(contexts, testcluster.Context{Name: fmt.Sprint("cluster-", i), Config: b.Config, Namespace: namespace})
		args = append(args, "--contexts", contexts[i].Name)
	}
	if err := errors.Join(os.WriteFile(file, []byte(run.patch), 0o600), testcluster.WriteContexts(kubeconfig, contexts...)); err != nil {
		return nil, err
	}
	if run.objects.repeats {
		// The first run needs no batches, which are slow for objects that change.
		_, err := output(b.Command(ctx, b.kpatch, append(slices.Clone(args), "--batch", "100%")...))
		return args, err
	}
	return args, nil
}
