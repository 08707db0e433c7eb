package builtin

import (
	"kpatch.io/kpatch/internal/kinds/view"
	"kpatch.io/kpatch/internal/wait/readiness/verdict"
)

func judgeDaemonSet(s verdict.Subject) verdict.Verdict {
	r := rolloutOf(s)
	v := r.verdict()
	if r.wanted == 0 {
		v = v.WithNote("no node matches the DaemonSet, so it runs no pods")
	}
	if misplaced := s.Status().Count("numberMisscheduled"); misplaced > 0 {
		v = v.WithNote("%s on nodes that no longer match", view.Counted(misplaced, "pod"))
	}
	return v
}

// ofTemplateGeneration tells revisions apart by the template's generation, which needs no access to ControllerRevisions.
func ofTemplateGeneration(s verdict.Subject) func(view.Map) bool {
	generation := view.Of(s.Object).Text("metadata", "annotations", "deprecated.daemonset.template.generation")
	r := rolloutOf(s)
	return func(pod view.Map) bool {
		// A pod that a rollback has spared keeps its old label, and is up to date all the same.
		return r.updated == r.wanted && r.wanted > 0 || generation != "" && pod.Text("metadata", "labels", "pod-template-generation") == generation
	}
}

func daemonSetProblems(s verdict.Subject) []verdict.PodProblem {
	return revisionProblems(s, ofTemplateGeneration(s))
}
