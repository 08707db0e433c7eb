package main

import (
	"context"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
)

// revertWorkloads come in pairs, at one size and a tenth of it, to show that a revert's cost grows no faster than its input.
// They have no round trip, which would hide that cost.
func revertWorkloads() []workload {
	return []workload{
		revertOneEntry("Revert one env entry among 100", 100), revertOneEntry("Revert one env entry among 1,000", 1000),
		revertStacked(10), revertStacked(100),
	}
}

func revertOneEntry(name string, entries int) workload {
	const patch = "apiVersion: v1\nkind: PodTemplate\nmetadata:\n  name: %s\n  annotations: {kpatch.io/force: true}\n" +
		"template: {spec: {containers: [{name: app, env: [{name: VARIABLE_50, $patch: delete}]}]}}\n"
	env := make([]corev1.EnvVar, entries)
	for i := range env {
		env[i] = corev1.EnvVar{Name: fmt.Sprint("VARIABLE_", i), Value: "from the installer"}
	}
	create := func(ctx context.Context, client kubernetes.Interface, namespace, name string) error {
		_, err := client.CoreV1().PodTemplates(namespace).Create(ctx, &corev1.PodTemplate{
			ObjectMeta: metav1.ObjectMeta{Name: name},
			Template:   corev1.PodTemplateSpec{Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "app", Image: "web:1", Env: env}}}},
		}, metav1.CreateOptions{FieldManager: "installer"})
		return err
	}
	return workload{name: name, objects: 1, named: 1, kind: kind{patch, create}, kpatch: []string{"revert"}}
}

func revertStacked(patches int) workload {
	documents := make([]string, patches)
	for i := range documents {
		documents[i] = fmt.Sprintf("apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: %%[1]s\ndata:\n  added-%d: by a patch\n", i)
	}
	stack := kind{strings.Join(documents, "---\n"), createConfigMap}
	return workload{name: fmt.Sprintf("Revert %d stacked patches", patches), objects: 1, named: 1, kind: stack, kpatch: []string{"revert"}}
}

// applyBeforeRevert gives a revert something to take back: the same file, applied.
func (c *contender) applyBeforeRevert(ctx context.Context) error {
	if c.command[1] != "revert" {
		return nil
	}
	return c.run(ctx, c.Config, append([]string{c.command[0], "apply"}, c.command[2:]...)...)
}
