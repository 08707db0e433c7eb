// Package builtin holds the readiness rule of each built-in kind, one file a kind.
package builtin

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"kpatch.io/kpatch/internal/readiness/verdict"
	"kpatch.io/kpatch/internal/view"
)

// builtinRule is all that kpatch knows about waiting for one built-in kind. Only judge is required.
type builtinRule struct {
	judge func(verdict.Subject) verdict.Verdict
	needs func(verdict.Subject) verdict.Needs
	pods  func(verdict.Subject) []verdict.PodProblem
	// gone judges the last snapshot of an object that is being deleted, if the kind has something to say about that.
	gone func(verdict.Subject) (verdict.Verdict, bool)
	// keepsPods marks the kinds whose conditions can hold on the pods of an earlier revision.
	keepsPods bool
}

var builtinRules = map[schema.GroupKind]builtinRule{
	{Group: "apps", Kind: "Deployment"}:  {judge: judgeDeployment, needs: deploymentNeeds, pods: replicaProblems, keepsPods: true},
	{Group: "apps", Kind: "ReplicaSet"}:  {judge: judgeReplicaSet, needs: needsOwnPods, pods: replicaProblems, keepsPods: true},
	{Kind: "ReplicationController"}:      {judge: judgeReplicaSet, needs: needsOwnPods, pods: replicaProblems, keepsPods: true},
	{Group: "apps", Kind: "StatefulSet"}: {judge: judgeStatefulSet, needs: needsOwnPods, pods: statefulSetProblems, keepsPods: true},
	{Group: "apps", Kind: "DaemonSet"}:   {judge: judgeDaemonSet, needs: needsOwnPods, pods: daemonSetProblems, keepsPods: true},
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
	if rule, ok := builtinRules[s.GroupKind()]; ok {
		return rule.judge(s)
	}
	return verdict.NothingToWaitFor()
}

// WithPodProblems adds what is wrong with the subject's pods to a verdict that they can explain.
func WithPodProblems(s verdict.Subject, v verdict.Verdict) verdict.Verdict {
	if rule := builtinRules[s.GroupKind()]; rule.pods != nil && !v.Stale && (v.State == verdict.Progressing || v.State == verdict.Failed) {
		v.Pods = rule.pods(s)
		slices.SortStableFunc(v.Pods, func(a, b verdict.PodProblem) int { return cmp.Compare(b.Severity, a.Severity) })
	}
	return v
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
	if rule := builtinRules[s.GroupKind()]; rule.needs != nil {
		return rule.needs(s)
	}
	return verdict.Needs{}
}

// KeepsPods reports whether a kind's conditions can hold on the pods of an earlier revision.
func KeepsPods(kind schema.GroupKind) bool { return builtinRules[kind].keepsPods }

// RunsOnce reports whether being unfinished is the object's healthy state.
func RunsOnce(s verdict.Subject) bool {
	kind := s.GroupKind().String()
	return kind == "Job.batch" || kind == "Pod" && !restartsAlways(view.Of(s.Object))
}
