package kubelet

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

func (k *Kubelet) event(pod *corev1.Pod, fieldPath, kind, reason, message string) {
	about := corev1.ObjectReference{APIVersion: "v1", Kind: "Pod", Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID, FieldPath: fieldPath}
	k.record(pod.Namespace, about, kind, reason, message)
}

// record counts repeats and drops floods as a kubelet does, but sends at once. On a busy machine
// the library's single queue falls minutes behind, with events for the namespaces of tests that have ended.
func (k *Kubelet) record(namespace string, about corev1.ObjectReference, kind, reason, message string) {
	now := metav1.Now()
	result, err := k.repeats.EventCorrelate(&corev1.Event{
		ObjectMeta:     metav1.ObjectMeta{Namespace: namespace, Name: fmt.Sprintf("%s.%x", about.Name, now.UnixNano())},
		InvolvedObject: about, Type: kind, Reason: reason, Message: message,
		Source: corev1.EventSource{Component: "kubelet"}, FirstTimestamp: now, LastTimestamp: now, Count: 1,
	})
	if err != nil || result.Skip {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), 30*time.Second)
	defer cancel()
	// An event that the server refuses is lost, as on a real node.
	if event := result.Event; event.Count > 1 {
		_, _ = k.client.Events(namespace).Patch(ctx, event.Name, types.StrategicMergePatchType, result.Patch, metav1.PatchOptions{})
	} else {
		_, _ = k.client.Events(namespace).Create(ctx, event, metav1.CreateOptions{})
	}
}
