package wait

import (
	"context"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kpatch.io/kpatch/internal/kube/cluster"
	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/kube/object"
	"kpatch.io/kpatch/internal/wait/readiness/builtin"
)

// earlyPodsAge is how long an early list counts as news of the pods.
const earlyPodsAge = 2 * time.Second

// EarlyPods are lists of pods that were asked for while the workloads were still being read, which saves a wait one round trip.
type EarlyPods struct {
	reads *directReads
	began time.Time
}

// ListPodsEarly starts to list the pods of each namespace in which so many of these objects are workloads that they would share one list.
func ListPodsEarly(ctx context.Context, client *cluster.Client, objects []object.Ref) *EarlyPods {
	early := &EarlyPods{reads: newDirectReads(newOwnerChains(client, nil)), began: time.Now()}
	sizes := map[object.Ref]int{}
	for _, collection := range objects {
		collection.Name = ""
		if sizes[collection]++; sizes[collection] == fewTargets+1 && builtin.KeepsPods(collection.GroupKind()) {
			go early.reads.reader(ctx, true)(podsIn(collection.Namespace).under(byOwner, ""))
		}
	}
	return early
}

// serves reports whether a waiter may be judged by the early lists. They can be older than its workload's snapshot,
// and would then show the pods from before a rollout. So the workload's last write must have come before they were asked for.
func (e *EarlyPods) serves(w *waiter) bool {
	if e == nil || !w.sharesLists || !builtin.KeepsPods(w.target.Ref.GroupKind()) {
		return false
	}
	age := time.Since(e.began)
	// Both the server's clock and the time of a write are known only to the second.
	quietSince := w.run.client.Now().Add(-age - 2*stampError)
	writers := fields.Writers(w.latest)
	return age < earlyPodsAge && len(writers) > 0 && !slices.ContainsFunc(writers, func(writer metav1.ManagedFieldsEntry) bool {
		return writer.Time == nil || writer.Time.After(quietSince)
	})
}
