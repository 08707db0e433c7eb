package cluster

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"
)

// ListPodStates reads a namespace's pods with only the fields that tell how they are doing.
// Pods are many and large, so it asks for protobuf, which both sides handle several times as fast as JSON.
func (c *Client) ListPodStates(ctx context.Context, namespace, selector string) (List, error) {
	return c.listPods(ctx, namespace, selector, stateOf)
}

// ListPodInputs reads them in the same way, with only the fields that tell which ConfigMaps and Secrets they read.
func (c *Client) ListPodInputs(ctx context.Context, namespace string) (List, error) {
	return c.listPods(ctx, namespace, "", inputsOf)
}

func (c *Client) listPods(ctx context.Context, namespace, selector string, trim func(*corev1.Pod) *corev1.Pod) (List, error) {
	return relisting(metav1.ListOptions{LabelSelector: selector, Limit: pageSize}, func(options metav1.ListOptions) (List, error) {
		return c.podPages(ctx, namespace, options, trim)
	})
}

func (c *Client) podPages(ctx context.Context, namespace string, options metav1.ListOptions, trim func(*corev1.Pod) *corev1.Pod) (List, error) {
	var list List
	for next := ""; ; {
		request := c.rest.Get().AbsPath("/api/v1/namespaces", namespace, "pods").Param("limit", strconv.FormatInt(options.Limit, 10)).
			SetHeader("Accept", runtime.ContentTypeProtobuf+","+runtime.ContentTypeJSON)
		if options.LabelSelector != "" {
			request.Param("labelSelector", options.LabelSelector)
		}
		if next != "" {
			request.Param("continue", next)
		}
		body, err := c.send(ctx, request)
		if err != nil {
			return List{}, err
		}
		var pods corev1.PodList
		if _, _, err := scheme.Codecs.UniversalDeserializer().Decode(body, nil, &pods); err != nil {
			return List{}, fmt.Errorf("the answer from %s is not a list of pods: %w", c.host, err)
		}
		for i := range pods.Items {
			content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(trim(&pods.Items[i]))
			if err != nil {
				return List{}, err
			}
			list.Items = append(list.Items, &unstructured.Unstructured{Object: content})
		}
		if list.ResourceVersion, next = pods.ResourceVersion, pods.Continue; next == "" {
			return list, nil
		}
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
