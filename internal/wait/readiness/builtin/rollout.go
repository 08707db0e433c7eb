package builtin

import (
	"fmt"

	"kpatch.io/kpatch/internal/kinds/view"
	"kpatch.io/kpatch/internal/wait/readiness/verdict"
)

// rollout holds the counts that Deployments, StatefulSets and DaemonSets share.
type rollout struct {
	// unit is what is counted, in the plural.
	unit                              string
	wanted, total, updated, available int64
}

func replicaRollout(s verdict.Subject) rollout {
	status := s.Status()
	return rollout{"replicas", wantedReplicas(s), status.Count("replicas"), status.Count("updatedReplicas"), status.Count("availableReplicas")}
}

// rolloutOf returns the counts of any workload. The pods of a ReplicaSet are never out of date.
func rolloutOf(s verdict.Subject) rollout {
	r := replicaRollout(s)
	switch s.Object.GetKind() {
	case "DaemonSet":
		return daemonRollout(s)
	case "ReplicaSet":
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
	return v.WithProgress(done, r.wanted)
}

// onDeleteVerdict is for the strategy under which the controller replaces no pod by itself.
func (r rollout) onDeleteVerdict() verdict.Verdict {
	v := r.verdict()
	if r.isAvailable() && r.updated < r.wanted {
		return heldBecause(v, "the update strategy is OnDelete: delete %s to update", view.Counted(r.wanted-r.updated, "pod"))
	}
	return v
}

func heldBecause(v verdict.Verdict, format string, args ...any) verdict.Verdict {
	v.State, v.Message = verdict.Held, fmt.Sprintf(format, args...)+"; "+v.Message
	return v
}

func updatesOnDelete(s verdict.Subject) bool {
	return s.Spec().Text("updateStrategy", "type") == "OnDelete"
}
