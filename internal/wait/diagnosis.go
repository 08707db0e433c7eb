package wait

import (
	"context"
	"slices"
	"sync"

	"k8s.io/utils/ptr"

	"kpatch.io/kpatch/internal/kinds"
	"kpatch.io/kpatch/internal/kube/object"
	"kpatch.io/kpatch/internal/wait/readiness/verdict"
)

const (
	namedPods        = 3
	detailedFindings = 5
)

// Finding is one cause of a bad result. Every text in it comes from the cluster, unescaped.
// One with no pods holds the warning events of the target itself.
type Finding struct {
	// Pods names a few of the PodCount pods with this cause. The other fields describe the first.
	Pods      []string `json:"pods,omitempty"`
	PodCount  int      `json:"podCount,omitempty"`
	Node      string   `json:"node,omitempty"`
	Container string   `json:"container,omitempty"`
	Reason    string   `json:"reason,omitempty"`
	Message   string   `json:"message,omitempty"`
	ExitCode  *int64   `json:"exitCode,omitempty"`
	Restarts  int64    `json:"restarts,omitempty"`
	Events    []Event  `json:"events,omitempty"`
	// Logs are the last lines of the container's run that went wrong.
	Logs []string `json:"logs,omitempty"`
}

// diagnose adds events and logs to the verdict's pod problems. What cannot be read in time is left out.
func (w *waiter) diagnose(ctx context.Context) []Finding {
	if w.latest == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, directReadTime)
	defer cancel()
	findings, firsts := groupProblems(w.latestProblems(ctx))
	var reads sync.WaitGroup
	for i, p := range firsts[:min(len(firsts), detailedFindings)] {
		pod := object.Ref{Kind: "Pod", Namespace: p.Namespace, Name: p.Pod}
		reads.Go(func() { findings[i].Events = warnings(ctx, w.run.client, pod, p.PodUID) })
		reads.Go(func() { findings[i].Logs = w.logs.lastLines(ctx, p) })
	}
	var own Finding
	if uid := string(w.latest.GetUID()); len(firsts) == 0 || firsts[0].PodUID != uid {
		own.Events = warnings(ctx, w.run.client, w.target.Ref, uid)
	}
	reads.Wait()
	if len(own.Events) > 0 {
		return append(findings, own)
	}
	return findings
}

// latestProblems reads the pods again: a mirror may not have been started, or may lag behind the news of the failure.
func (w *waiter) latestProblems(ctx context.Context) []verdict.PodProblem {
	problems := w.verdict.Pods
	if !w.judgedDirectly && !w.deleted {
		if fresh := w.judge(newDirectReads(w.run.ownerChains).reader(ctx, false)).Pods; len(fresh) > 0 {
			problems = fresh
		}
	}
	hasCrashed := func(p verdict.PodProblem) bool { return p.ExitCode != nil }
	if !kinds.IsJob(w.target.Ref.GroupKind()) || slices.ContainsFunc(problems, hasCrashed) {
		return problems
	}
	// A Job's controller deletes the pod whose crashes have failed it.
	for _, log := range w.logs.kept {
		problems = append(slices.Clip(problems), log.problem)
	}
	return problems
}

// groupProblems returns a finding for each cause, and the problem that it describes.
// It keeps the order, so the worst cause comes first, with its worst case.
func groupProblems(problems []verdict.PodProblem) (findings []Finding, firsts []verdict.PodProblem) {
	for _, p := range problems {
		i := slices.IndexFunc(firsts, func(first verdict.PodProblem) bool {
			return first.Container == p.Container && first.Cause == p.Cause && ptr.Deref(first.ExitCode, 0) == ptr.Deref(p.ExitCode, 0)
		})
		if i < 0 {
			i, firsts = len(firsts), append(firsts, p)
			findings = append(findings, Finding{Node: p.Node, Container: p.Container, Reason: p.Reason, Message: p.Message, ExitCode: p.ExitCode, Restarts: p.Restarts})
		}
		if findings[i].PodCount++; findings[i].PodCount <= namedPods {
			findings[i].Pods = append(findings[i].Pods, p.Pod)
		}
	}
	return findings, firsts
}
