package wait

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"kpatch.io/kpatch/internal/kinds"
	"kpatch.io/kpatch/internal/kube/cluster"
)

// longestOwnerChain bounds a chain of custom resources, which could also be a circle.
const longestOwnerChain = 4

// ownerChains finds who controls a workload through other custom resources, as when a cluster controls a pool that controls pods.
type ownerChains struct {
	client *cluster.Client
	// awaited holds the targets' kinds. The search ends at one of these, so a target's many siblings are never read.
	awaited map[schema.GroupKind]bool
	// controllers holds each owner's own controller.
	controllers cluster.Memo[types.UID, *metav1.OwnerReference]
}

func newOwnerChains(client *cluster.Client, targets []Target) *ownerChains {
	l := &ownerChains{client: client, awaited: map[schema.GroupKind]bool{}}
	for _, target := range targets {
		l.awaited[target.Ref.GroupKind()] = true
	}
	return l
}

// above returns the uids of those who control an object's controller, if that is a custom resource.
func (l *ownerChains) above(ctx context.Context, obj *unstructured.Unstructured) []string {
	var uids []string
	for owner := metav1.GetControllerOfNoCopy(obj); owner != nil && len(uids) < longestOwnerChain; {
		owner = l.controllerOf(ctx, obj.GetNamespace(), *owner)
		if owner != nil {
			uids = append(uids, string(owner.UID))
		}
	}
	return uids
}

// controllerOf takes an owner that cannot be read for one that has no controller.
func (l *ownerChains) controllerOf(ctx context.Context, namespace string, owner metav1.OwnerReference) *metav1.OwnerReference {
	kind := schema.FromAPIVersionAndKind(owner.APIVersion, owner.Kind)
	if kinds.IsBuiltin(kind.GroupKind()) || l.awaited[kind.GroupKind()] {
		return nil
	}
	controller, _ := l.controllers.Get(owner.UID, func() (*metav1.OwnerReference, error) {
		// The answer is kept for other readers, so it must not depend on whether this one stays.
		ctx, cancel := context.WithTimeout(cluster.RetryBriefly(context.WithoutCancel(ctx)), directReadTime)
		defer cancel()
		resource, err := l.client.Discovery.Resolve(ctx, kind)
		if err != nil || !resource.Namespaced {
			return nil, err
		}
		live, err := l.client.Get(ctx, resource, namespace, owner.Name)
		if err != nil || live.GetUID() != owner.UID {
			return nil, err
		}
		return metav1.GetControllerOf(live), nil
	})
	return controller
}
