package builtin

import (
	"kpatch.io/kpatch/internal/readiness/verdict"
	"kpatch.io/kpatch/internal/view"
)

func judgeDaemonSet(s verdict.Subject) verdict.Verdict {
	if v, isStale := s.Unobserved(); isStale {
		return v
	}
	status := s.Status()
	wanted := status.Count("desiredNumberScheduled")
	r := rollout{"pods", wanted, wanted, status.Count("updatedNumberScheduled"), status.Count("numberAvailable")}
	v := r.verdict()
	if updatesOnDelete(s) {
		v = r.onDeleteVerdict()
	}
	if wanted == 0 {
		v = v.WithNote("no node matches the DaemonSet, so it runs no pods")
	}
	if misplaced := status.Count("numberMisscheduled"); misplaced > 0 {
		v = v.WithNote("%s on nodes that no longer match", counted(misplaced, "pod"))
	}
	return v
}

// daemonSetProblems tells revisions apart by the template's generation, which needs no access to ControllerRevisions.
func daemonSetProblems(s verdict.Subject) []verdict.PodProblem {
	generation := view.Of(s.Object).Text("metadata", "annotations", "deprecated.daemonset.template.generation")
	return revisionProblems(s, func(pod view.Map) bool {
		return generation != "" && pod.Text("metadata", "labels", "pod-template-generation") == generation
	})
}
