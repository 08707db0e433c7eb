package wait

import (
	"context"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"kpatch.io/kpatch/internal/kinds"
	"kpatch.io/kpatch/internal/kube/cluster"
)

// longestLineage bounds a chain of custom resources, which could also be a circle.
const longestLineage = 4

// lineage finds who controls a workload through other custom resources, as when a cluster controls a pool that controls pods.
type lineage struct {
	client *cluster.Client
	// awaited holds the targets' kinds. The search ends at one of these, so a target's many siblings are never read.
	awaited map[schema.GroupKind]bool
	// controllers maps an owner's uid to a function that reads its own controller once.
	controllers sync.Map
}

func newLineage(client *cluster.Client, targets []Target) *lineage {
	l := &lineage{client: client, awaited: map[schema.GroupKind]bool{}}
	for _, target := range targets {
		l.awaited[target.Ref.GroupKind()] = true
	}
	return l
}

// above returns the uids of those who control an object's controller, if that is a custom resource.
func (l *lineage) above(ctx context.Context, obj *unstructured.Unstructured) []string {
	var uids []string
	for owner := metav1.GetControllerOfNoCopy(obj); owner != nil && len(uids) < longestLineage; {
		owner = l.controllerOf(ctx, obj.GetNamespace(), *owner)
		if owner != nil {
			uids = append(uids, string(owner.UID))
		}
	}
	return uids
}

// controllerOf takes an owner that cannot be read for one that has no controller.
func (l *lineage) controllerOf(ctx context.Context, namespace string, owner metav1.OwnerReference) *metav1.OwnerReference {
	kind := schema.FromAPIVersionAndKind(owner.APIVersion, owner.Kind)
	if kinds.IsBuiltin(kind.GroupKind()) || l.awaited[kind.GroupKind()] {
		return nil
	}
	read, _ := l.controllers.LoadOrStore(owner.UID, sync.OnceValue(func() *metav1.OwnerReference {
		// The answer is kept for other readers, so it must not depend on whether this one stays.
		ctx, cancel := context.WithTimeout(cluster.RetryBriefly(context.WithoutCancel(ctx)), inquiryTime)
		defer cancel()
		resource, err := l.client.Resolve(ctx, kind)
		if err != nil || !resource.Namespaced {
			return nil
		}
		live, err := l.client.Get(ctx, resource, namespace, owner.Name)
		if err != nil || live.GetUID() != owner.UID {
			return nil
		}
		return metav1.GetControllerOf(live)
	}))
	return read.(func() *metav1.OwnerReference)()
}
