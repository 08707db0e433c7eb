package restart

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"kpatch.io/kpatch/internal/kinds"
	"kpatch.io/kpatch/internal/kube/cluster"
)

var rollingResources = []string{"deployments", "statefulsets", "daemonsets"}

// rollouts is not looked up, since listing it tells as much: a cluster without Argo Rollouts answers "not found".
var rollouts = cluster.Resource{
	GroupVersionResource: kinds.ArgoRollout.GroupVersion().WithResource("rollouts"), Kind: kinds.ArgoRollout.Kind, Namespaced: true, HasStatus: true,
}

// resourceOf returns the resource of a workload that is spelt as deployment.apps/web.
func resourceOf(name string) cluster.Resource {
	kind, _, _ := strings.Cut(name, "/")
	if resource, isBuiltin := cluster.ResolveStable(kind); isBuiltin {
		return resource
	}
	return rollouts
}

type listKey struct{ namespace, resources string }

// A listing is some kinds of one namespace. err is that of a kind which could not be listed.
type listing struct {
	objects []*unstructured.Unstructured
	readers Readers
	err     error
}

// list asks the cluster only once for the same resources. Pods come with only what they read.
func (r *Restarter) list(ctx context.Context, namespace string, resources ...string) listing {
	listed, _ := r.listings.Get(listKey{namespace, strings.Join(resources, ",")}, func() (listing, error) {
		lists, errs := make([][]*unstructured.Unstructured, len(resources)), make([]error, len(resources))
		r.Client.Each(len(resources), func(i int) {
			var list cluster.List
			if resources[i] == "pods" {
				list, errs[i] = r.Client.ListPodInputs(ctx, namespace)
			} else {
				list, errs[i] = r.Client.List(ctx, resourceOf(resources[i]), namespace, metav1.ListOptions{})
			}
			lists[i] = list.Items
		})
		objects := slices.Concat(lists...)
		return listing{objects: objects, readers: ReadersAmong(objects), err: cmp.Or(errs...)}, nil
	})
	return listed
}

// listRollingAnd lists the built-in workloads of a namespace and one more resource, side by side.
func (r *Restarter) listRollingAnd(ctx context.Context, namespace, resource string) (rolling, others listing) {
	var listingOthers sync.WaitGroup
	listingOthers.Go(func() { others = r.list(ctx, namespace, resource) })
	rolling = r.list(ctx, namespace, rollingResources...)
	listingOthers.Wait()
	return rolling, others
}

// named reads workloads by names such as deployment.apps/web, and says which of them do not exist.
func (r *Restarter) named(ctx context.Context, namespace string, names []string) (found []*unstructured.Unstructured, missing []string, err error) {
	var reads []*cluster.Read
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		// A record may have been tampered with, and must not lead to any other kind or path.
		if _, ok := kinds.ParseWorkload(name); !ok {
			continue
		}
		_, bare, _ := strings.Cut(name, "/")
		reads = append(reads, &cluster.Read{Resource: resourceOf(name), Namespace: namespace, Name: bare})
	}
	r.Client.ReadAll(ctx, reads)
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
