package wait

import (
	"context"
	"slices"
	"sync"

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
	groups := byCause(w.latestProblems(ctx))
	findings := make([]Finding, len(groups))
	var reads sync.WaitGroup
	for i, group := range groups {
		findings[i] = summarize(group)
		if i < detailedFindings {
			reads.Go(func() {
				findings[i].Events = warnings(ctx, w.run.client, object.Ref{Kind: "Pod", Namespace: w.podNamespaces.of(group[0].PodUID), Name: group[0].Pod}, group[0].PodUID)
			})
			reads.Go(func() { findings[i].Logs = w.logs.lastLines(ctx, group[0]) })
		}
	}
	var own Finding
	if uid := string(w.latest.GetUID()); len(groups) == 0 || groups[0][0].PodUID != uid {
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

func groupProblems(problems []verdict.PodProblem) []Finding {
	var findings []Finding
	for _, group := range byCause(problems) {
		findings = append(findings, summarize(group))
	}
	return findings
}

// byCause keeps the order, so the worst cause comes first, and the worst case of each.
func byCause(problems []verdict.PodProblem) [][]verdict.PodProblem {
	type cause struct {
		container, cause string
		exitCode         int64
	}
	var groups [][]verdict.PodProblem
	positions := map[cause]int{}
	for _, p := range problems {
		c := cause{container: p.Container, cause: p.Cause}
		if p.ExitCode != nil {
			c.exitCode = *p.ExitCode
		}
		if _, ok := positions[c]; !ok {
			positions[c] = len(groups)
			groups = append(groups, nil)
		}
		groups[positions[c]] = append(groups[positions[c]], p)
	}
	return groups
}

func summarize(group []verdict.PodProblem) Finding {
	first := group[0]
	finding := Finding{
		PodCount: len(group), Node: first.Node, Container: first.Container,
		Reason: first.Reason, Message: first.Message, ExitCode: first.ExitCode, Restarts: first.Restarts,
	}
	for _, p := range group[:min(len(group), namedPods)] {
		finding.Pods = append(finding.Pods, p.Pod)
	}
	return finding
}
