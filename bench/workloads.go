package main

import (
	"context"
	"fmt"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
)

// A workload is one job for both programs. Each gets -f and a file with the first named objects.
type workload struct {
	name           string
	roundTrip      time.Duration
	objects, named int
	kind           kind
	// kubectl is nil where only kpatch is measured.
	kpatch, kubectl []string
	// repeats makes every run find the objects as an earlier run of the same command has left them.
	repeats bool
}

type kind struct {
	document string
	create   func(ctx context.Context, client kubernetes.Interface, namespace, name string) error
}

func workloads() []workload {
	const far = 30 * time.Millisecond
	maps := kind{"apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: %s\ndata:\n  added: by a patch\n", createConfigMap}
	deployments := kind{"apiVersion: apps/v1\nkind: Deployment\nmetadata:\n  name: %s\n", createDeployment}
	apply, serverSide := []string{"apply"}, []string{"apply", "--server-side"}
	return []workload{
		{"One patch", far, 1, 1, maps, apply, serverSide, false},
		{"Patch 500 ConfigMaps", 0, 500, 500, maps, apply, serverSide, false},
		{"Patch 500 ConfigMaps", far, 500, 500, maps, apply, serverSide, false},
		{"The same again, unchanged", far, 500, 500, maps, apply, serverSide, true},
		{"Wait for 200 ready Deployments", far, 200, 200, deployments, []string{"wait"}, []string{"rollout", "status"}, true},
		{"Patch 3 of 5,000 ConfigMaps", far, 5000, 3, maps, apply, nil, false},
		{"Patch 5,000 ConfigMaps", far, 5000, 5000, maps, apply, nil, false},
	}
}

func objectName(i int) string { return fmt.Sprintf("object-%04d", i) }

func (w workload) file() []byte {
	documents := make([]string, w.named)
	for i := range documents {
		documents[i] = fmt.Sprintf(w.kind.document, objectName(i))
	}
	return []byte(strings.Join(documents, "---\n"))
}

// populate makes the objects in a new namespace.
func (b *bench) populate(ctx context.Context, w workload) (string, error) {
	namespace, err := b.NewNamespace(ctx)
	if err != nil {
		return "", err
	}
	var creating errgroup.Group
	creating.SetLimit(16)
	for i := range w.objects {
		creating.Go(func() error { return w.kind.create(ctx, b.Client, namespace, objectName(i)) })
	}
	return namespace, creating.Wait()
}

func createConfigMap(ctx context.Context, client kubernetes.Interface, namespace, name string) error {
	_, err := client.CoreV1().ConfigMaps(namespace).Create(ctx,
		&corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: name}, Data: map[string]string{"kept": "from the installer"}},
		metav1.CreateOptions{FieldManager: "installer"})
	return err
}

func createDeployment(ctx context.Context, client kubernetes.Interface, namespace, name string) error {
	_, err := client.AppsV1().Deployments(namespace).Create(ctx, newDeployment(name), metav1.CreateOptions{FieldManager: "installer"})
	return err
}

func newDeployment(name string) *appsv1.Deployment {
	labels := map[string]string{"app": name}
	return &appsv1.Deployment{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec: appsv1.DeploymentSpec{
			Selector: &metav1.LabelSelector{MatchLabels: labels},
			Template: corev1.PodTemplateSpec{
				ObjectMeta: metav1.ObjectMeta{Labels: labels},
				Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "app", Image: "web:1"}}},
			},
		},
	}
}
