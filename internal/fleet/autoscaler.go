package fleet

import (
	"context"
	"fmt"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"kpatch.io/kpatch/internal/kube/cluster"
	"kpatch.io/kpatch/internal/kube/object"
)

// warnOfAutoscalers names the HorizontalPodAutoscaler that would undo a change of replicas within seconds, after the wait has ended.
// It is only advice, so autoscalers that cannot be read are passed over.
func warnOfAutoscalers(ctx context.Context, c *Cluster) {
	scaled := map[string][]*target{}
	for _, t := range where(c.targets, (*target).changesReplicas) {
		scaled[t.ref.Namespace] = append(scaled[t.ref.Namespace], t)
	}
	namespaces := slices.Sorted(maps.Keys(scaled))
	autoscalers := cluster.Resource{
		GroupVersionResource: schema.GroupVersionResource{Group: "autoscaling", Version: "v2", Resource: "horizontalpodautoscalers"},
		Kind:                 "HorizontalPodAutoscaler", Namespaced: true,
	}
	ctx, cancel := context.WithTimeout(ctx, adviceTime)
	defer cancel()
	c.connection.Client.Each(len(namespaces), func(i int) {
		list, _ := c.connection.Client.List(ctx, autoscalers, namespaces[i], metav1.ListOptions{})
		scalers := map[targetKey]string{}
		for _, autoscaler := range list.Items {
			scalers[keyOf(scaleTargetOf(autoscaler))] = autoscaler.GetName()
		}
		for _, t := range scaled[namespaces[i]] {
			if name, found := scalers[keyOf(t.ref)]; found {
				c.warn(t.ref, fmt.Sprintf("the HorizontalPodAutoscaler %s scales it, and will soon set spec.replicas again; "+
					"patch its minReplicas and maxReplicas instead", name))
			}
		}
	})
}

// changesReplicas leaves out scaling to zero, which switches an autoscaler off.
func (t *target) changesReplicas() bool {
	for _, step := range t.plan.Steps {
		for _, change := range step.Changes {
			if change.Path == "spec.replicas" && fmt.Sprint(change.To.Value) != "0" {
				return t.ref.Namespace != ""
			}
		}
	}
	return false
}

func scaleTargetOf(autoscaler *unstructured.Unstructured) object.Ref {
	scaled, _, _ := unstructured.NestedStringMap(autoscaler.Object, "spec", "scaleTargetRef")
	return object.Ref{APIVersion: scaled["apiVersion"], Kind: scaled["kind"], Namespace: autoscaler.GetNamespace(), Name: scaled["name"]}
}
