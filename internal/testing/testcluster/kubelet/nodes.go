package kubelet

import (
	"context"
	"net"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
)

const (
	loopback = "127.0.0.1"

	// NodeLabel is "true" on the stand-in's Nodes, to tell them from those that tests create.
	NodeLabel = "kubelet.test/node"
)

func (k *Kubelet) register(ctx context.Context, name string) error {
	node := &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{
			corev1.LabelHostname: name, corev1.LabelOSStable: "linux", corev1.LabelArchStable: "amd64", NodeLabel: "true",
		}},
		Status: k.nodeStatus(),
	}
	if _, err := k.client.Nodes().Create(ctx, node, metav1.CreateOptions{}); err != nil {
		return err
	}
	// A kubelet puts its Node's name where the uid belongs.
	k.record(metav1.NamespaceDefault, corev1.ObjectReference{Kind: "Node", Name: name, UID: types.UID(name)},
		corev1.EventTypeNormal, "NodeReady", "Node "+name+" status is now: NodeReady")
	return Untaint(ctx, k.client.Nodes(), name)
}

// Untaint lifts the not-ready taint that admission gives a new Node. The controller that would do so is off.
func Untaint(ctx context.Context, nodes coreclient.NodeInterface, name string) error {
	_, err := nodes.Patch(ctx, name, types.MergePatchType, []byte(`{"spec":{"taints":null}}`), metav1.PatchOptions{})
	return err
}

func (k *Kubelet) nodeStatus() corev1.NodeStatus {
	capacity := corev1.ResourceList{
		corev1.ResourceCPU:              resource.MustParse("64"),
		corev1.ResourceMemory:           resource.MustParse("256Gi"),
		corev1.ResourceEphemeralStorage: resource.MustParse("1Ti"),
		corev1.ResourcePods:             resource.MustParse("10000"),
	}
	now, port := stamp(time.Now()), k.logs.Listener.Addr().(*net.TCPAddr).Port
	return corev1.NodeStatus{
		Capacity:        capacity,
		Allocatable:     capacity,
		Addresses:       []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: loopback}},
		DaemonEndpoints: corev1.NodeDaemonEndpoints{KubeletEndpoint: corev1.DaemonEndpoint{Port: int32(port)}},
		NodeInfo:        corev1.NodeSystemInfo{KubeletVersion: "v" + k.version.String(), OperatingSystem: "linux", Architecture: "amd64"},
		Conditions: []corev1.NodeCondition{{
			Type: corev1.NodeReady, Status: corev1.ConditionTrue, Reason: "KubeletReady", Message: "kubelet is posting ready status",
			LastHeartbeatTime: now, LastTransitionTime: now,
		}},
	}
}
