package builtin

import (
	"kpatch.io/kpatch/internal/kinds/view"
	"kpatch.io/kpatch/internal/wait/readiness/verdict"
)

// judgeReplicaSet serves ReplicationControllers too.
func judgeReplicaSet(s verdict.Subject) verdict.Verdict {
	r := rolloutOf(s)
	v := verdict.Progressingf("%d of %d replicas available", min(r.available, r.wanted), r.wanted).WithProgress(r.available, r.wanted)
	if r.total > r.wanted {
		v.Message += ", " + view.Counted(r.total-r.wanted, "surplus replica") + " still to stop"
	}
	if s.Changed("spec", "template") {
		v = v.WithNote("a %s does not replace its pods: only new ones get the changed template", s.Object.GetKind())
	}
	if !r.isAvailable() {
		return withReplicaFailure(v, s.Status())
	}
	v.State = verdict.Ready
	return v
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
