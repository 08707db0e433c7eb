package builtin

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"kpatch.io/kpatch/internal/kinds/view"
	"kpatch.io/kpatch/internal/wait/readiness/verdict"
)

// judgeJob decides from conditions alone: failure and success policies make the counters meaningless.
func judgeJob(s verdict.Subject) verdict.Verdict {
	if v, finished := jobOutcome(s); finished {
		v.Final = s.Status().Condition("Complete").IsTrue() || s.Status().Condition("Failed").IsTrue()
		return withRerunNote(v, s)
	}
	status := s.Status()
	parallelism, limited := s.Spec().Number("parallelism")
	switch suspend, suspended := s.Spec().Flag("suspend"), status.Condition("Suspended").IsTrue(); {
	case suspend && suspended && s.Applying:
		return verdict.Heldf("the Job is suspended")
	case suspend && suspended:
		return verdict.Progressingf("the Job is suspended")
	case suspend:
		return verdict.Progressingf("waiting for the Job to be suspended")
	case suspended:
		return verdict.Progressingf("waiting for the Job to resume")
	case status.Condition("SuccessCriteriaMet").IsTrue():
		return jobProgress(s, "succeeded, and its last pods are stopping")
	case limited && parallelism == 0:
		return verdict.Heldf("parallelism is 0, so the Job starts no pods")
	case !status.Has("startTime"):
		return verdict.Progressingf("waiting for the Job to start")
	}
	return jobProgress(s, "running")
}

func jobOutcome(s verdict.Subject) (verdict.Verdict, bool) {
	status := s.Status()
	for _, conditionType := range []string{"Failed", "FailureTarget"} {
		if c := status.Condition(conditionType); c.IsTrue() {
			return verdict.Failedf("the Job failed").Because(c.Cause()), true
		}
	}
	v := jobProgress(s, "complete")
	v.State = verdict.Ready
	return v, status.Condition("Complete").IsTrue() && status.Has("startTime")
}

func jobProgress(s verdict.Subject, stage string) verdict.Verdict {
	status := s.Status()
	succeeded := status.Count("succeeded")
	v := verdict.Progressingf("%s: %s succeeded", stage, view.Counted(succeeded, "pod"))
	if completions, ok := s.Spec().Number("completions"); ok {
		v = verdict.Progressingf("%s: %d of %s succeeded", stage, succeeded, view.Counted(completions, "pod")).WithProgress(succeeded, completions)
	}
	for _, counter := range []string{"active", "failed"} {
		if n := status.Count(counter); n > 0 {
			v.Message += fmt.Sprintf(", %d %s", n, counter)
		}
	}
	return v
}

func withRerunNote(v verdict.Verdict, s verdict.Subject) verdict.Verdict {
	if s.Before == nil || s.Before.GetUID() != s.Object.GetUID() {
		return v
	}
	switch before, finished := jobOutcome(verdict.Subject{Object: s.Before}); {
	case finished && before.State == verdict.Failed:
		return v.WithNote("a patch does not run a finished Job again; --replace-unready does")
	case finished:
		return v.WithNote("the Job had already completed, and a patch does not run it again")
	}
	return v
}

// judgeGoneJob keeps the outcome of a Job that its time to live removed.
func judgeGoneJob(s verdict.Subject) (verdict.Verdict, bool) {
	if v, finished := jobOutcome(s); finished {
		return v, true
	}
	if s.Status().Condition("SuccessCriteriaMet").IsTrue() {
		return verdict.Readyf("met its success criteria, and was then deleted"), true
	}
	return verdict.Failedf("was deleted before its outcome was seen: ttlSecondsAfterFinished may be too short"),
		s.Spec().Has("ttlSecondsAfterFinished")
}

func jobProblems(s verdict.Subject) []verdict.PodProblem {
	var problems []verdict.PodProblem
	for _, pod := range livePods(s) {
		problems = append(problems, taskProblems(pod)...)
	}
	// Under restartPolicy OnFailure the controller deletes the pod whose crashes have used up the retries.
	for _, pod := range s.Related.Pods.Where(isTerminating) {
		problems = append(problems, slices.DeleteFunc(taskProblems(pod), func(p verdict.PodProblem) bool { return p.Restarts == 0 })...)
	}
	return problems
}

// taskProblems leaves crashes to the retry policy of whoever runs the pod. Only one that cannot start fails the wait.
func taskProblems(pod view.Map) []verdict.PodProblem {
	problems := podProblems(pod)
	for i, p := range problems {
		if p.Cause == verdict.CauseCrash || !IsActive(pod) {
			problems[i] = mitigated(p)
		}
	}
	return problems
}

// NeedsReplacing reports whether a Job has failed, or has the patch and has not completed.
func NeedsReplacing(job *unstructured.Unstructured, hasPatch bool) bool {
	v, finished := jobOutcome(verdict.Subject{Object: job})
	return v.State == verdict.Failed || hasPatch && !finished
}
