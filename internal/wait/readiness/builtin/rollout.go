package builtin

import (
	"fmt"

	"kpatch.io/kpatch/internal/kinds/view"
	"kpatch.io/kpatch/internal/wait/readiness/verdict"
)

// rollout holds the counts that all workloads share.
type rollout struct {
	// unit is what is counted, in the plural.
	unit                              string
	wanted, total, updated, available int64
	// onDelete is the update strategy under which the controller replaces no pod by itself.
	onDelete bool
}

func rolloutOf(s verdict.Subject) rollout {
	status := s.Status()
	r := rollout{unit: "replicas", onDelete: s.Spec().Text("updateStrategy", "type") == "OnDelete"}
	r.wanted, r.total = wantedReplicas(s), status.Count("replicas")
	r.updated, r.available = status.Count("updatedReplicas"), status.Count("availableReplicas")
	switch s.Object.GetKind() {
	case "DaemonSet":
		r.unit, r.wanted, r.total = "pods", status.Count("desiredNumberScheduled"), status.Count("desiredNumberScheduled")
		r.updated, r.available = status.Count("updatedNumberScheduled"), status.Count("numberAvailable")
	case "ReplicaSet", "ReplicationController":
		// These never replace a pod, so none is out of date.
		r.updated = r.total
	}
	return r
}

// isAvailable reports whether the right number of pods are up, of whatever revision.
func (r rollout) isAvailable() bool { return r.total == r.wanted && r.available == r.wanted }
func (r rollout) isComplete() bool  { return r.isAvailable() && r.updated == r.wanted }

// verdict is ready when the rollout is complete, and otherwise says what remains.
func (r rollout) verdict() verdict.Verdict {
	if r.isComplete() {
		return verdict.Readyf("%d of %d %s updated and available", r.wanted, r.wanted, r.unit).WithProgress(r.wanted, r.wanted)
	}
	// The status does not say which revision the available pods belong to, so count the old ones first.
	done := max(0, r.available-max(0, r.total-r.updated))
	v := verdict.Progressingf("%d of %d %s updated, %d available", min(r.updated, r.wanted), r.wanted, r.unit, r.available)
	if r.total > r.wanted {
		v.Message += fmt.Sprintf(", %d still to stop", r.total-r.wanted)
	}
	if r.onDelete && r.isAvailable() && r.updated < r.wanted {
		v = heldBecause(v, "the update strategy is OnDelete: delete %s to update", view.Counted(r.wanted-r.updated, "pod"))
	}
	return v.WithProgress(done, r.wanted)
}

func heldBecause(v verdict.Verdict, format string, args ...any) verdict.Verdict {
	v.State, v.Message = verdict.Held, fmt.Sprintf(format, args...)+"; "+v.Message
	return v
}
