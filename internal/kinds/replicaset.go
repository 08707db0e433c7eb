package kinds

// judgeReplicaSet serves ReplicationControllers too.
func judgeReplicaSet(s Subject) Verdict {
	if v, isStale := s.unobserved(); isStale {
		return v
	}
	v := judgeReplicaCounts(s)
	if s.changed("spec", "template") {
		return v.withNote("a %s does not replace its pods: only new ones get the changed template", s.Object.GetKind())
	}
	return v
}

func judgeReplicaCounts(s Subject) Verdict {
	wanted, total, available := s.wantedReplicas(), s.status().count("replicas"), s.status().count("availableReplicas")
	v := progressing("%d of %d replicas available", min(available, wanted), wanted).withProgress(available, wanted)
	switch {
	case total == wanted && available == wanted:
		v.State = Ready
		return v
	case total > wanted:
		v.Message += ", " + counted(total-wanted, "surplus replica") + " still to stop"
	}
	return v.withReplicaFailure(s.status())
}

// withReplicaFailure adds the controller's complaint that it may not create pods, for quota or admission.
func (v Verdict) withReplicaFailure(status fields) Verdict {
	if c := status.condition("ReplicaFailure"); c.isTrue() {
		return v.blockedBy(c)
	}
	return v
}

func (v Verdict) blockedBy(c condition) Verdict {
	v.Message, v.Obstacle = v.Message+"; "+c.cause(), c.Type+"/"+c.Reason
	return v
}

func (s Subject) wantedReplicas() int64 {
	if replicas, ok := s.spec().number("replicas"); ok {
		return replicas
	}
	return 1
}
