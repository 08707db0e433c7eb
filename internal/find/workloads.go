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

	"kpatch.io/kpatch/internal/cluster"
	"kpatch.io/kpatch/internal/kinds"
	"kpatch.io/kpatch/internal/restart"
)

var rollingResources = []string{"deployments", "statefulsets", "daemonsets"}

// Workloads finds what runs pods in the namespaces of one cluster. It lists each only once, and is safe for concurrent use.
type Workloads struct {
	Client *cluster.Client
	// rolling and others map a namespace to a function that lists it once.
	rolling, others sync.Map
}

// Listed is some kinds of one namespace. Err is that of a kind which could not be listed.
type Listed struct {
	Objects []*unstructured.Unstructured
	Readers restart.Readers
	Err     error
}

// Rolling returns the Deployments, StatefulSets and DaemonSets of a namespace.
func (w *Workloads) Rolling(ctx context.Context, namespace string) Listed {
	return w.listOnce(ctx, &w.rolling, namespace, rollingResources...)
}

// Others returns its Jobs and Pods.
func (w *Workloads) Others(ctx context.Context, namespace string) Listed {
	return w.listOnce(ctx, &w.others, namespace, "jobs", "pods")
}

func (w *Workloads) listOnce(ctx context.Context, memo *sync.Map, namespace string, resources ...string) Listed {
	list, _ := memo.LoadOrStore(namespace, sync.OnceValue(func() Listed {
		lists, errs := make([][]*unstructured.Unstructured, len(resources)), make([]error, len(resources))
		w.Client.Each(len(resources), func(i int) {
			resource, _ := cluster.ResolveStable(resources[i])
			list, err := w.Client.List(ctx, resource, namespace, metav1.ListOptions{})
			lists[i], errs[i] = list.Items, err
		})
		objects := slices.Concat(lists...)
		return Listed{Objects: objects, Readers: restart.ReadersAmong(objects), Err: cmp.Or(errs...)}
	}))
	return list.(func() Listed)()
}

// Named reads workloads by names such as deployment.apps/web, and says which of them do not exist.
func (w *Workloads) Named(ctx context.Context, namespace string, names []string) (found []*unstructured.Unstructured, missing []string, err error) {
	var reads []*cluster.Read
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		// A record may have been tampered with, and must not lead to any other kind or path.
		if _, ok := kinds.ParseWorkload(name); !ok {
			continue
		}
		kind, name, _ := strings.Cut(name, "/")
		resource, _ := cluster.ResolveStable(kind)
		reads = append(reads, &cluster.Read{Resource: resource, Namespace: namespace, Name: name})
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
