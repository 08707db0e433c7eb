package kinds

import "fmt"

// judgeJob decides from conditions alone: failure and success policies make the counters meaningless.
func judgeJob(s Subject) Verdict {
	if v, finished := jobOutcome(s); finished {
		return v.withRerunNote(s)
	}
	status := s.status()
	parallelism, limited := s.spec().number("parallelism")
	switch suspend, suspended := s.spec().flag("suspend"), status.condition("Suspended").isTrue(); {
	case suspend && suspended && s.Applying:
		return held("the Job is suspended")
	case suspend && suspended:
		return progressing("the Job is suspended")
	case suspend:
		return progressing("waiting for the Job to be suspended")
	case suspended:
		return progressing("waiting for the Job to resume")
	case status.condition("SuccessCriteriaMet").isTrue():
		return jobProgress(s, "succeeded, and its last pods are stopping")
	case limited && parallelism == 0:
		return held("parallelism is 0, so the Job starts no pods")
	case !status.has("startTime"):
		return progressing("waiting for the Job to start")
	}
	return jobProgress(s, "running")
}

func jobOutcome(s Subject) (Verdict, bool) {
	status := s.status()
	for _, conditionType := range []string{"Failed", "FailureTarget"} {
		if c := status.condition(conditionType); c.isTrue() {
			return failed("%s", joinText(": ", "the Job failed", c.cause())), true
		}
	}
	v := jobProgress(s, "complete")
	v.State = Ready
	return v, status.condition("Complete").isTrue() && status.has("startTime")
}

func jobProgress(s Subject, stage string) Verdict {
	status := s.status()
	succeeded := status.count("succeeded")
	v := progressing("%s: %s succeeded", stage, counted(succeeded, "pod"))
	if completions, ok := s.spec().number("completions"); ok {
		v = progressing("%s: %d of %s succeeded", stage, succeeded, counted(completions, "pod")).withProgress(succeeded, completions)
	}
	for _, counter := range []string{"active", "failed"} {
		if n := status.count(counter); n > 0 {
			v.Message += fmt.Sprintf(", %d %s", n, counter)
		}
	}
	return v
}

func (v Verdict) withRerunNote(s Subject) Verdict {
	if s.Before == nil || s.Before.GetUID() != s.Object.GetUID() {
		return v
	}
	switch before, finished := jobOutcome(Subject{Object: s.Before}); {
	case finished && before.State == Failed:
		return v.withNote("a patch does not run a finished Job again; --replace-unready does")
	case finished:
		return v.withNote("the Job had already completed, and a patch does not run it again")
	}
	return v
}

// judgeGoneJob keeps the outcome of a Job that its time to live removed.
func judgeGoneJob(s Subject) (Verdict, bool) {
	if v, finished := jobOutcome(s); finished {
		return v, true
	}
	if s.status().condition("SuccessCriteriaMet").isTrue() {
		return ready("met its success criteria, and was then deleted"), true
	}
	return failed("was deleted before its outcome was seen: ttlSecondsAfterFinished may be too short"),
		s.spec().has("ttlSecondsAfterFinished")
}

// jobProblems leaves crashes to the Job's retry policy. Only a pod that cannot start fails the wait.
func jobProblems(s Subject) []PodProblem {
	var problems []PodProblem
	for _, pod := range s.livePods() {
		for _, p := range podProblems(pod) {
			if p.Cause == causeCrash || hasFinished(pod) {
				p.Severity = min(p.Severity, Passing)
			}
			problems = append(problems, p)
		}
	}
	return problems
}
