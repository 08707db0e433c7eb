package kubelet

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// safeSysctls are the commonest of those that a kubelet allows without being told to.
var safeSysctls = []string{
	"kernel.shm_rmid_forced", "net.ipv4.ip_local_port_range", "net.ipv4.ip_unprivileged_port_start",
	"net.ipv4.ping_group_range", "net.ipv4.tcp_syncookies",
}

// refusal says why a kubelet would not admit a pod. The reason is empty if it would.
func refusal(pod *corev1.Pod) (reason, message string) {
	if pod.Spec.SecurityContext == nil {
		return "", ""
	}
	for _, sysctl := range pod.Spec.SecurityContext.Sysctls {
		if !slices.Contains(safeSysctls, sysctl.Name) {
			return "SysctlForbidden", fmt.Sprintf("forbidden sysctl: %q not allowlisted", sysctl.Name)
		}
	}
	return "", ""
}

// reject fails a pod that has never run, so its status has no containers.
func (k *Kubelet) reject(ctx context.Context, object *corev1.Pod, reason, message string, now time.Time) error {
	object = object.DeepCopy()
	object.Status = corev1.PodStatus{
		Phase: corev1.PodFailed, Reason: reason, Message: "Pod was rejected: " + message,
		StartTime: new(stamp(now)), QOSClass: object.Status.QOSClass, ObservedGeneration: object.Generation,
	}
	if _, err := k.client.Pods(object.Namespace).UpdateStatus(ctx, object, metav1.UpdateOptions{}); err != nil {
		return err
	}
	k.event(object, "", corev1.EventTypeWarning, reason, message)
	return nil
}
