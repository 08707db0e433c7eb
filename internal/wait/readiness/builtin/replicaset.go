package builtin

import (
	"kpatch.io/kpatch/internal/kinds/view"
	"kpatch.io/kpatch/internal/wait/readiness/verdict"
)

// judgeReplicaSet serves ReplicationControllers too.
func judgeReplicaSet(s verdict.Subject) verdict.Verdict {
	v := judgeReplicaCounts(s)
	if s.Changed("spec", "template") {
		return v.WithNote("a %s does not replace its pods: only new ones get the changed template", s.Object.GetKind())
	}
	return v
}

func judgeReplicaCounts(s verdict.Subject) verdict.Verdict {
	wanted, total, available := wantedReplicas(s), s.Status().Count("replicas"), s.Status().Count("availableReplicas")
	v := verdict.Progressingf("%d of %d replicas available", min(available, wanted), wanted).WithProgress(available, wanted)
	switch {
	case total == wanted && available == wanted:
		v.State = verdict.Ready
		return v
	case total > wanted:
		v.Message += ", " + view.Counted(total-wanted, "surplus replica") + " still to stop"
	}
	return withReplicaFailure(v, s.Status())
}

// withReplicaFailure adds the controller's complaint that it may not create pods, for quota or admission.
func withReplicaFailure(v verdict.Verdict, status view.Map) verdict.Verdict {
	if c := status.Condition("ReplicaFailure"); c.IsTrue() {
		return blockedBy(v, c)
	}
	return v
}

func blockedBy(v verdict.Verdict, c view.Condition) verdict.Verdict {
	v.Message, v.Obstacle = v.Message+"; "+c.Cause(), c.Type+"/"+c.Reason
	return v
}

func wantedReplicas(s verdict.Subject) int64 {
	if replicas, ok := s.Spec().Number("replicas"); ok {
		return replicas
	}
	return 1
}
