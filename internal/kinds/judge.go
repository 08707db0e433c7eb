package kinds

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// builtinRule is all that kpatch knows about waiting for one built-in kind. Only judge is required.
type builtinRule struct {
	judge func(Subject) Verdict
	needs func(Subject) Needs
	pods  func(Subject) []PodProblem
	// gone judges the last snapshot of an object that is being deleted, if the kind has something to say about that.
	gone func(Subject) (Verdict, bool)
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

// builtinGroups are listed one by one, since custom resources live under k8s.io too.
var builtinGroups = []string{
	"", "apps", "autoscaling", "batch", "extensions", "policy",
	"admissionregistration.k8s.io", "apiextensions.k8s.io", "apiregistration.k8s.io", "certificates.k8s.io",
	"coordination.k8s.io", "discovery.k8s.io", "events.k8s.io", "flowcontrol.apiserver.k8s.io",
	"internal.apiserver.k8s.io", "networking.k8s.io", "node.k8s.io", "rbac.authorization.k8s.io",
	"resource.k8s.io", "scheduling.k8s.io", "storage.k8s.io", "storagemigration.k8s.io",
}

func (s Subject) groupKind() schema.GroupKind { return s.Object.GroupVersionKind().GroupKind() }
func (s Subject) isBuiltin() bool             { return slices.Contains(builtinGroups, s.groupKind().Group) }
func (s Subject) isDeleting() bool            { return fieldsOf(s.Object).has("metadata", "deletionTimestamp") }

// Judge says how far an object has come, by the first rule that knows its kind. rules may be nil.
func Judge(s Subject, rules *Rules) Verdict {
	return Goal{Rules: rules}.Judge(s)
}

func judgeByKind(s Subject, rules *Rules) Verdict {
	if s.isDeleting() {
		return judgeDeleting(s)
	}
	v := firstRule(s, rules)
	if rule := builtinRules[s.groupKind()]; rule.pods != nil && !v.Stale && (v.State == Progressing || v.State == Failed) {
		v.Pods = rule.pods(s)
		slices.SortStableFunc(v.Pods, func(a, b PodProblem) int { return cmp.Compare(b.Severity, a.Severity) })
	}
	return v
}

func firstRule(s Subject, rules *Rules) Verdict {
	if v, ok := rules.judgeByUser(s); ok {
		return v
	}
	if rule, ok := builtinRules[s.groupKind()]; ok {
		return rule.judge(s)
	}
	if s.isBuiltin() {
		return nothingToWaitFor()
	}
	return judgeCustom(s)
}

func nothingToWaitFor() Verdict { return ready("nothing to wait for") }

func judgeDeleting(s Subject) Verdict {
	what := joinText("; ", "is being deleted", finalizersOf(s))
	// One snapshot shows an operator at work on its finalizers, and no wait that the deletion cut short.
	if s.Local && !s.isBuiltin() {
		return progressing("%s", what)
	}
	return judgeGone(s, what)
}

func judgeGone(s Subject, what string) Verdict {
	if rule := builtinRules[s.groupKind()]; rule.gone != nil {
		if v, ok := rule.gone(s); ok {
			return v
		}
	}
	return failed("%s", what)
}

func finalizersOf(s Subject) string {
	finalizers := s.Object.GetFinalizers()
	if len(finalizers) == 0 {
		return ""
	}
	return "finalizers: " + strings.Join(finalizers, ", ")
}

// EarlierTrouble says what was already wrong with an object before this run's write, if anything was.
func EarlierTrouble(s Subject, rules *Rules) (string, bool) {
	if s.Before == nil || s.Before.GetUID() != s.Object.GetUID() {
		return "", false
	}
	v := Judge(Subject{Object: s.Before, Applying: s.Applying, Local: true, HasStatus: s.HasStatus}, rules)
	unready := v.State == Progressing && !v.Stale && !runsOnce(s)
	return v.Message, v.State == Failed || unready
}

// runsOnce reports whether being unfinished is the object's healthy state.
func runsOnce(s Subject) bool {
	kind := s.groupKind().String()
	return kind == "Job.batch" || kind == "Pod" && !restartsAlways(fieldsOf(s.Object))
}
