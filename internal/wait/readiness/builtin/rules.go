// Package builtin holds the readiness rule of each built-in kind, one file a kind.
package builtin

import (
	"k8s.io/apimachinery/pkg/runtime/schema"

	"kpatch.io/kpatch/internal/kinds/view"
	"kpatch.io/kpatch/internal/wait/readiness/verdict"
)

// builtinRule is all that kpatch knows about waiting for one built-in kind. Only judge is required.
type builtinRule struct {
	judge func(verdict.Subject) verdict.Verdict
	needs func(verdict.Subject) verdict.Needs
	pods  func(verdict.Subject) []verdict.PodProblem
	// current is set for the workloads, which keep pods running. It tells the pods of the current revision from the rest.
	current func(verdict.Subject) func(pod view.Map) bool
	// gone judges the last snapshot of an object that is being deleted, if the kind has something to say about that.
	gone func(verdict.Subject) (verdict.Verdict, bool)
}

var builtinRules = map[schema.GroupKind]builtinRule{
	{Group: "apps", Kind: "Deployment"}:  {judge: judgeDeployment, needs: deploymentNeeds, pods: deploymentProblems, current: ofNewReplicaSet},
	{Group: "apps", Kind: "ReplicaSet"}:  {judge: judgeReplicaSet, needs: needsOwnPods, pods: replicaProblems, current: everyPod},
	{Kind: "ReplicationController"}:      {judge: judgeReplicaSet, needs: needsOwnPods, pods: replicaProblems, current: everyPod},
	{Group: "apps", Kind: "StatefulSet"}: {judge: judgeStatefulSet, needs: needsOwnPods, pods: statefulSetProblems, current: ofUpdateRevision},
	{Group: "apps", Kind: "DaemonSet"}:   {judge: judgeDaemonSet, needs: needsOwnPods, pods: daemonSetProblems, current: ofTemplateGeneration},
	{Group: "batch", Kind: "Job"}:        {judge: judgeJob, needs: needsOwnPods, pods: jobProblems, gone: judgeGoneJob},
	{Group: "batch", Kind: "CronJob"}:    {judge: judgeCronJob},
	{Kind: "Pod"}:                        {judge: judgePod, pods: barePodProblems},

	{Kind: "Service"}:               {judge: judgeService, needs: serviceNeeds},
	{Kind: "PersistentVolumeClaim"}: {judge: judgeClaim, needs: claimNeeds},
	{Kind: "PersistentVolume"}:      {judge: judgeVolume},
	{Kind: "Namespace"}:             {judge: judgeNamespace, gone: judgeGoneNamespace},
	{Kind: "Node"}:                  {judge: judgeNode},
	{Kind: "Secret"}:                {judge: judgeSecret, gone: judgeGoneSecret},
	{Kind: "ResourceQuota"}:         {judge: judgeQuota},

	{Group: "networking.k8s.io", Kind: "Ingress"}:                              {judge: judgeIngress, needs: ingressNeeds},
	{Group: "autoscaling", Kind: "HorizontalPodAutoscaler"}:                    {judge: judgeAutoscaler},
	{Group: "policy", Kind: "PodDisruptionBudget"}:                             {judge: judgeDisruptionBudget},
	{Group: "apiextensions.k8s.io", Kind: "CustomResourceDefinition"}:          {judge: judgeDefinition},
	{Group: "apiregistration.k8s.io", Kind: "APIService"}:                      {judge: judgeAPIService},
	{Group: "admissionregistration.k8s.io", Kind: "ValidatingAdmissionPolicy"}: {judge: judgeAdmissionPolicy},
}

// Judge gives the verdict of the kind's own rule. A built-in kind with no rule has nothing to wait for.
func Judge(s verdict.Subject) verdict.Verdict {
	rule, ok := builtinRules[s.GroupKind()]
	if !ok {
		return verdict.NothingToWaitFor()
	}
	// A workload's counts say nothing until its controller has seen this generation.
	if v, isStale := s.Unobserved(); isStale && rule.current != nil {
		return v
	}
	return rule.judge(s)
}

// WithPods adds what the subject's pods are doing to the verdict of its rule, and what is wrong with them if they can explain it.
func WithPods(s verdict.Subject, v verdict.Verdict) verdict.Verdict {
	rule := builtinRules[s.GroupKind()]
	switch {
	case mayOwnWorkloads(s):
		v = withOwned(s, v)
	case rule.pods == nil || v.Stale || v.State == verdict.Held:
		return v
	case rule.current != nil:
		v.Running = workloadRunning(s, v, rule.current(s))
	case s.Object.GetKind() == "Pod":
		v.Running = podRunning(s)
	}
	if rule.pods != nil && (!v.Passes() || v.Running != nil && v.Running.Missing > 0) {
		v.Pods = rule.pods(s)
	}
	verdict.WorstFirst(v.Pods)
	return v
}

func mayOwnWorkloads(s verdict.Subject) bool {
	return !s.Local && s.Object.GetNamespace() != "" && !s.IsBuiltin()
}

// JudgeGone judges the last snapshot of an object that is going or gone. It fails with what, unless the kind knows better.
func JudgeGone(s verdict.Subject, what string) verdict.Verdict {
	if rule := builtinRules[s.GroupKind()]; rule.gone != nil {
		if v, ok := rule.gone(s); ok {
			return v
		}
	}
	return verdict.Failedf("%s", what)
}

// NeedsOf returns what to read for Subject.Related.
func NeedsOf(s verdict.Subject) verdict.Needs {
	needs := verdict.Needs{Owned: mayOwnWorkloads(s)}
	if rule := builtinRules[s.GroupKind()]; rule.needs != nil {
		needs = rule.needs(s)
	}
	needs.Sets = append(needs.Sets, driverSets(s)...)
	return needs
}

// KeepsPods reports whether a kind's conditions can hold on the pods of an earlier revision.
func KeepsPods(kind schema.GroupKind) bool { return builtinRules[kind].current != nil }

// RunsOnce reports whether being unfinished is the object's healthy state.
func RunsOnce(s verdict.Subject) bool {
	kind := s.GroupKind().String()
	return kind == "Job.batch" || kind == "Pod" && !restartsAlways(view.Of(s.Object))
}
