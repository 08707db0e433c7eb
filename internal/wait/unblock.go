package wait

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kpatch.io/kpatch/internal/kube/cluster"
	"kpatch.io/kpatch/internal/wait/readiness/verdict"
)

// unblocker deletes the pods that block a StatefulSet's rollout, where the run has the right to.
type unblocker struct {
	// tried holds the pods that were deleted or may not be. A successor that blocks the rollout again is left alone.
	tried map[string]bool
	notes []string
}

func (u *unblocker) unblock(ctx context.Context, client *cluster.Client, target Target, b *verdict.Blocker) {
	if b == nil || u.tried[b.Pod] || !b.MadeByUndone && (!b.Stuck || !target.ReplaceUnready) {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, directReadTime)
	defer cancel()
	// The version makes sure that the pod has not become ready since it was judged.
	err := client.Delete(ctx, cluster.Pods, target.Ref.Namespace, b.Pod, &metav1.Preconditions{UID: &b.UID, ResourceVersion: &b.ResourceVersion}, false)
	switch {
	case err == nil:
		u.notes = append(u.notes, fmt.Sprintf("deleted pod %s, which was not ready and blocked the rollout", b.Pod))
	case apierrors.IsForbidden(err) || cluster.IsRejection(err):
		u.notes = append(u.notes, fmt.Sprintf("could not delete pod %s, which blocks the rollout: %v", b.Pod, err))
	default:
		return
	}
	if u.tried == nil {
		u.tried = map[string]bool{}
	}
	u.tried[b.Pod] = true
}
