package builtin

import (
	"slices"
	"strings"
	"time"

	"kpatch.io/kpatch/internal/kinds/view"
	"kpatch.io/kpatch/internal/wait/readiness/verdict"
)

// operatorTime is how long an operator gets to start replacing the pods of a workload that it rolls out by itself.
const operatorTime = 5 * time.Second

// withOwned makes a custom resource answer for the workloads and pods that it controls.
func withOwned(s verdict.Subject, own verdict.Verdict) verdict.Verdict {
	if own.State == verdict.Held {
		return own
	}
	v := own
	v.Running = &verdict.Running{Owned: true, Pending: s.Related.Owned.Pending, Unread: s.Related.Owned.Unread}
	var newestSet time.Time
	for _, owned := range s.Related.Owned.Subjects {
		if owned.Object.GetKind() == "ReplicaSet" && wantedReplicas(owned) > 0 {
			newestSet = later(newestSet, owned.Object.GetCreationTimestamp().Time)
		}
	}
	for _, owned := range s.Related.Owned.Subjects {
		p := judgePart(owned, s.Since)
		// Until the operator has finished, it may yet replace the pods that were there before the write.
		p.oldPodsCount = own.State != verdict.Progressing && p.isRolling()
		// Of several ReplicaSets the newest is the current revision, unless the write has brought back an older one.
		p.isSuperseded = s.Since.IsZero() && owned.Object.GetKind() == "ReplicaSet" && owned.Object.GetCreationTimestamp().Time.Before(newestSet)
		v = p.addTo(v)
	}
	if own.State == verdict.Ready && v.State == verdict.Held && s.RaisedGeneration() {
		return s.Settle(operatorTime, v.Message, v)
	}
	return v
}

// part is a workload or pod of a custom resource, with the verdict of its own rule.
type part struct {
	verdict.Subject
	verdict verdict.Verdict
	// since is when this run wrote to the custom resource. If it did not, every pod counts as new.
	since time.Time
	// oldPodsCount says that pods from before the write can fail the wait too.
	oldPodsCount bool
	// isSuperseded marks a ReplicaSet of an earlier revision, none of whose pods count.
	isSuperseded bool
}

func judgePart(s verdict.Subject, since time.Time) part {
	p := part{Subject: s, since: since, verdict: verdict.NothingToWaitFor()}
	pod, isPod := view.Of(s.Object), s.Object.GetKind() == "Pod"
	switch {
	case isPod && wasTurnedAway(pod):
		p.verdict.Pods = []verdict.PodProblem{turnedAwayProblem(pod)}
	case isPod && s.IsDeleting():
		p.verdict.Running = &verdict.Running{Stopping: 1}
	case s.IsDeleting():
	case isPod && (RunsOnce(s) || hasFinished(pod)):
		p.verdict.Pods = taskProblems(pod)
	default:
		p.verdict = WithPods(s, Judge(s))
	}
	return p
}

func (p part) name() string { return strings.ToLower(p.Object.GetKind()) + " " + p.Object.GetName() }

// counts reports whether a pod that was created at that time can fail the wait or prolong it.
func (p part) counts(created time.Time) bool {
	return !p.isSuperseded && (p.oldPodsCount || !created.Before(p.since))
}

// isRolling tells a workload whose rollout is under way from one that has finished it and lost a pod since.
func (p part) isRolling() bool {
	if p.Object.GetKind() == "Pod" || p.verdict.State == verdict.Ready {
		return false
	}
	r, status := rolloutOf(p.Subject), p.Status()
	progress := status.Condition("Progressing")
	return p.verdict.Stale || r.total != r.wanted || r.updated != r.wanted ||
		progress.Exists() && progress.Reason != "NewReplicaSetAvailable" || status.Text("currentRevision") != status.Text("updateRevision")
}

// wasAlreadyDown reports whether all that the part lacks are pods from before the write.
func (p part) wasAlreadyDown() bool {
	problems := slices.DeleteFunc(slices.Clone(p.verdict.Pods), func(problem verdict.PodProblem) bool { return problem.Replaced })
	isNew := func(problem verdict.PodProblem) bool { return !problem.Created.Before(p.since) }
	return !p.isRolling() && len(problems) > 0 && !slices.ContainsFunc(problems, isNew)
}

// addTo returns the custom resource's verdict with this part taken into account.
func (p part) addTo(v verdict.Verdict) verdict.Verdict {
	p.addRunning(v.Running)
	for _, problem := range p.verdict.Pods {
		if !p.counts(problem.Created) {
			problem = mitigated(problem)
		}
		v.Pods = append(v.Pods, problem)
	}
	if v.Obstacle == "" && p.verdict.Obstacle != "" && (p.oldPodsCount || p.since.IsZero()) && v.State != verdict.Failed {
		v.State, v.Obstacle = verdict.Progressing, p.name()+": "+p.verdict.Obstacle
		v.Message += "; its " + p.name() + ": " + p.verdict.Message
	}
	switch {
	case p.verdict.State == verdict.Ready || v.State == verdict.Progressing || v.State == verdict.Failed:
		return v
	case p.wasAlreadyDown():
		return v.WithNote("its %s is not ready, because of pods from before the patch: %s", p.name(), p.verdict.Message)
	case p.verdict.State == verdict.Held:
		v.State = verdict.Held
	default:
		v.State = verdict.Progressing
	}
	v.Message += ", but its " + p.name() + ": " + p.verdict.Message
	return v.WithProgress(p.verdict.Done, p.verdict.Total)
}

func (p part) addRunning(all *verdict.Running) {
	all.Rolling = all.Rolling || p.isRolling()
	running := p.verdict.Running
	if running == nil {
		return
	}
	all.Stopping, all.Pending = all.Stopping+running.Stopping, all.Pending || running.Pending
	if slices.ContainsFunc(p.verdict.Pods, func(problem verdict.PodProblem) bool { return p.counts(problem.Created) }) {
		all.Missing += running.Missing
	}
	for _, run := range running.Runs {
		if p.counts(run.Created) {
			all.Runs = append(all.Runs, run)
		}
	}
}
