package kinds

func judgeDaemonSet(s Subject) Verdict {
	if v, isStale := s.unobserved(); isStale {
		return v
	}
	status := s.status()
	wanted := status.count("desiredNumberScheduled")
	r := rollout{"pods", wanted, wanted, status.count("updatedNumberScheduled"), status.count("numberAvailable")}
	v := r.verdict()
	if s.updatesOnDelete() {
		v = r.onDeleteVerdict()
	}
	if wanted == 0 {
		v = v.withNote("no node matches the DaemonSet, so it runs no pods")
	}
	if misplaced := status.count("numberMisscheduled"); misplaced > 0 {
		v = v.withNote("%s on nodes that no longer match", counted(misplaced, "pod"))
	}
	return v
}

// daemonSetProblems tells revisions apart by the template's generation, which needs no access to ControllerRevisions.
func daemonSetProblems(s Subject) []PodProblem {
	generation := fieldsOf(s.Object).text("metadata", "annotations", "deprecated.daemonset.template.generation")
	return revisionProblems(s, func(pod fields) bool {
		return generation != "" && pod.text("metadata", "labels", "pod-template-generation") == generation
	})
}
