package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
)

// ListPodStates reads a namespace's pods with only the fields that tell how they are doing.
func (c *Client) ListPodStates(ctx context.Context, namespace, selector string) (List, error) {
	return c.collect(Pods, namespace, metav1.ListOptions{LabelSelector: selector}, c.podPages(ctx, stateOf))
}

// ListPodInputs reads them with only the fields that tell which ConfigMaps and Secrets they read.
func (c *Client) ListPodInputs(ctx context.Context, namespace string) (List, error) {
	return c.collect(Pods, namespace, metav1.ListOptions{}, c.podPages(ctx, inputsOf))
}

// podPages asks for protobuf, since pods are many and large, and it costs both sides less CPU than JSON.
func (c *Client) podPages(ctx context.Context, trim func(*corev1.Pod) *corev1.Pod) pageReader {
	return func(request *rest.Request) (page, error) {
		body, err := c.send(ctx, request.SetHeader("Accept", runtime.ContentTypeProtobuf+","+runtime.ContentTypeJSON))
		if err != nil {
			return page{}, err
		}
		var pods corev1.PodList
		if _, _, err := scheme.Codecs.UniversalDeserializer().Decode(body, nil, &pods); err != nil {
			return page{}, fmt.Errorf("the answer from %s is not a list of pods: %w", c.host, err)
		}
		items, errs := make([]*unstructured.Unstructured, len(pods.Items)), make([]error, len(pods.Items))
		c.Each(len(items), func(i int) {
			items[i] = &unstructured.Unstructured{}
			items[i].Object, errs[i] = runtime.DefaultUnstructuredConverter.ToUnstructured(trim(&pods.Items[i]))
		})
		return page{pods.ListMeta, items}, errors.Join(errs...)
	}
}

func stateOf(pod *corev1.Pod) *corev1.Pod {
	state := &corev1.Pod{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "Pod"},
		ObjectMeta: pod.ObjectMeta,
		Spec: corev1.PodSpec{
			NodeName: pod.Spec.NodeName, RestartPolicy: pod.Spec.RestartPolicy, SchedulingGates: pod.Spec.SchedulingGates,
			InitContainers: outlines(pod.Spec.InitContainers), Containers: outlines(pod.Spec.Containers),
		},
		Status: pod.Status,
	}
	state.ManagedFields, state.Annotations = nil, nil
	return state
}

func outlines(containers []corev1.Container) []corev1.Container {
	for i, c := range containers {
		containers[i] = corev1.Container{Name: c.Name, Image: c.Image, RestartPolicy: c.RestartPolicy, LivenessProbe: c.LivenessProbe, StartupProbe: c.StartupProbe}
	}
	return containers
}

func inputsOf(pod *corev1.Pod) *corev1.Pod {
	inputs := &corev1.Pod{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "Pod"},
		ObjectMeta: pod.ObjectMeta,
		Spec:       corev1.PodSpec{Volumes: pod.Spec.Volumes},
		Status:     corev1.PodStatus{Phase: pod.Status.Phase},
	}
	inputs.ManagedFields, inputs.Annotations = nil, nil
	for _, c := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
		referring := slices.DeleteFunc(c.Env, func(variable corev1.EnvVar) bool { return variable.ValueFrom == nil })
		inputs.Spec.Containers = append(inputs.Spec.Containers, corev1.Container{Env: referring, EnvFrom: c.EnvFrom, VolumeMounts: c.VolumeMounts})
	}
	return inputs
}
