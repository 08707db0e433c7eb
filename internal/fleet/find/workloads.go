package find

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"kpatch.io/kpatch/internal/apply/restart"
	"kpatch.io/kpatch/internal/kinds"
	"kpatch.io/kpatch/internal/kube/cluster"
)

var rollingResources = []string{"deployments", "statefulsets", "daemonsets"}

// rollouts is not looked up, since listing it tells as much: a cluster without Argo Rollouts answers "not found".
var rollouts = cluster.Resource{
	GroupVersionResource: kinds.ArgoRollout.GroupVersion().WithResource("rollouts"), Kind: kinds.ArgoRollout.Kind, Namespaced: true, HasStatus: true,
}

// WorkloadResource returns the resource of a workload that is spelt as deployment.apps/web.
func WorkloadResource(name string) cluster.Resource {
	kind, _, _ := strings.Cut(name, "/")
	if resource, isBuiltin := cluster.ResolveStable(kind); isBuiltin {
		return resource
	}
	return rollouts
}

// Workloads finds what runs pods in the namespaces of one cluster. It lists each only once, and is safe for concurrent use.
type Workloads struct {
	Client *cluster.Client
	// lists maps a listKey to a function that lists it once.
	lists sync.Map
}

type listKey struct{ namespace, resources string }

// Listed is some kinds of one namespace. Err is that of a kind which could not be listed.
type Listed struct {
	Objects []*unstructured.Unstructured
	Readers restart.Readers
	Err     error
}

// Rolling returns the Deployments, StatefulSets and DaemonSets of a namespace.
func (w *Workloads) Rolling(ctx context.Context, namespace string) Listed {
	return w.listOnce(ctx, namespace, rollingResources...)
}

// Rollouts returns its Argo Rollouts.
func (w *Workloads) Rollouts(ctx context.Context, namespace string) Listed {
	return w.listOnce(ctx, namespace, rollouts.Resource)
}

// Pods returns its pods, with only what they read.
func (w *Workloads) Pods(ctx context.Context, namespace string) Listed {
	return w.listOnce(ctx, namespace, "pods")
}

func (w *Workloads) listOnce(ctx context.Context, namespace string, resources ...string) Listed {
	list, _ := w.lists.LoadOrStore(listKey{namespace, strings.Join(resources, ",")}, sync.OnceValue(func() Listed {
		lists, errs := make([][]*unstructured.Unstructured, len(resources)), make([]error, len(resources))
		w.Client.Each(len(resources), func(i int) {
			list, err := w.list(ctx, namespace, resources[i])
			lists[i], errs[i] = list.Items, err
		})
		objects := slices.Concat(lists...)
		return Listed{Objects: objects, Readers: restart.ReadersAmong(objects), Err: cmp.Or(errs...)}
	}))
	return list.(func() Listed)()
}

func (w *Workloads) list(ctx context.Context, namespace, resource string) (cluster.List, error) {
	if resource == "pods" {
		return w.Client.ListPodInputs(ctx, namespace)
	}
	return w.Client.List(ctx, WorkloadResource(resource), namespace, metav1.ListOptions{})
}

// Named reads workloads by names such as deployment.apps/web, and says which of them do not exist.
func (w *Workloads) Named(ctx context.Context, namespace string, names []string) (found []*unstructured.Unstructured, missing []string, err error) {
	var reads []*cluster.Read
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		// A record may have been tampered with, and must not lead to any other kind or path.
		if _, ok := kinds.ParseWorkload(name); !ok {
			continue
		}
		_, bare, _ := strings.Cut(name, "/")
		reads = append(reads, &cluster.Read{Resource: WorkloadResource(name), Namespace: namespace, Name: bare})
	}
	w.Client.ReadAll(ctx, reads)
	for _, read := range reads {
		switch {
		case apierrors.IsNotFound(read.Err):
			missing = append(missing, read.Resource.Ref(namespace, read.Name).String())
		case read.Err != nil:
			return nil, nil, read.Err
		default:
			found = append(found, read.Object)
		}
	}
	return found, missing, nil
}
