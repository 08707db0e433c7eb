package main

import (
	"context"
	"fmt"
	"strings"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"

	"kpatch.io/kpatch/internal/testing/testcluster"
)

// owner is the field manager that makes the objects.
const owner = "installer"

type createFunc func(ctx context.Context, client kubernetes.Interface, namespace, name string) error

// populate makes some objects in a new namespace.
func populate(ctx context.Context, cluster *testcluster.Cluster, count int, create createFunc) (namespace string, err error) {
	if namespace, err = cluster.NewNamespace(ctx); err != nil {
		return "", err
	}
	var creating errgroup.Group
	creating.SetLimit(16)
	for i := range count {
		creating.Go(func() error { return create(ctx, cluster.Client, namespace, objectName(i)) })
	}
	return namespace, creating.Wait()
}

func objectName(i int) string { return fmt.Sprintf("object-%04d", i) }

// forEach repeats a document for so many objects, with the name of each in the place of NAME.
func forEach(count int, document string) string {
	var text strings.Builder
	for i := range count {
		text.WriteString("---\n" + strings.ReplaceAll(document, "NAME", objectName(i)))
	}
	return text.String()
}

// numbered joins copies of a format, each with its number in it.
func numbered(count int, format, separator string) string {
	parts := make([]string, count)
	for i := range parts {
		parts[i] = fmt.Sprintf(format, i)
	}
	return strings.Join(parts, separator)
}

// The documents that name an object.
const (
	configMapHeader  = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: NAME\n"
	deploymentHeader = "apiVersion: apps/v1\nkind: Deployment\nmetadata:\n  name: NAME\n"
)

var createConfigMap = configMapWith("from the installer")

func configMapWith(text string) createFunc {
	return func(ctx context.Context, client kubernetes.Interface, namespace, name string) error {
		configMap := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: name}, Data: map[string]string{"text": text}}
		_, err := client.CoreV1().ConfigMaps(namespace).Create(ctx, configMap, metav1.CreateOptions{FieldManager: owner})
		return err
	}
}

var (
	createDeployment = deploymentWith(false, 0)
	// A paused Deployment rolls nothing out, so that the controllers take no time from what is measured.
	createPausedDeployment = deploymentWith(true, 0)
)

// deploymentWith applies a Deployment as its owner would. Another release changes one label.
func deploymentWith(paused bool, release int) createFunc {
	return func(ctx context.Context, client kubernetes.Interface, namespace, name string) error {
		manifest := fmt.Appendf(nil, `{"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": %[1]q, "labels": {"release": "%[2]d"}},
			"spec": {"paused": %[3]t, "selector": {"matchLabels": {"app": %[1]q}},
			"template": {"metadata": {"labels": {"app": %[1]q}}, "spec": {"containers": [{"name": "app", "image": "web:1"}]}}}}`, name, release, paused)
		_, err := client.AppsV1().Deployments(namespace).Patch(ctx, name, types.ApplyPatchType, manifest, metav1.PatchOptions{FieldManager: owner})
		return err
	}
}

// podTemplateWith makes a PodTemplate whose container has so many arguments and variables, and as many tolerations.
func podTemplateWith(size int) createFunc {
	pod := corev1.PodSpec{Containers: []corev1.Container{{Name: "app", Image: "web:1"}}}
	for i, app := 0, &pod.Containers[0]; i < size; i++ {
		app.Args = append(app.Args, fmt.Sprintf("--old-%d=a", i))
		app.Env = append(app.Env, corev1.EnvVar{Name: fmt.Sprint("OLD_", i), Value: "a"})
		pod.Tolerations = append(pod.Tolerations, corev1.Toleration{Key: fmt.Sprint("k", i), Value: "a"})
	}
	return func(ctx context.Context, client kubernetes.Interface, namespace, name string) error {
		template := &corev1.PodTemplate{ObjectMeta: metav1.ObjectMeta{Name: name}, Template: corev1.PodTemplateSpec{Spec: pod}}
		_, err := client.CoreV1().PodTemplates(namespace).Create(ctx, template, metav1.CreateOptions{FieldManager: owner})
		return err
	}
}

// roles is YAML of some size, and rolesEdit changes its first entry and adds a last one.
func roles(kib int) string {
	var text strings.Builder
	for i := 0; text.Len() < kib<<10; i++ {
		fmt.Fprintf(&text, "- rolearn: role-%d\n  username: user\n  groups: [a, b]\n", i)
	}
	return text.String()
}

const rolesEdit = "data: {text: {$yaml: [{$patch: merge, $key: rolearn}, {rolearn: role-0, username: changed}, {rolearn: new, groups: [c]}]}}\n"
