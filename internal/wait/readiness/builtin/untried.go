package builtin

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"kpatch.io/kpatch/internal/kinds/view"
	"kpatch.io/kpatch/internal/wait/readiness/verdict"
)

// drivers are the kinds that keep a workload at zero replicas and run its template in their own way, with the field that names it.
var drivers = []struct {
	product, reference string
	set                verdict.Set
}{
	{"Flagger", "targetRef", verdict.Set{APIVersion: "flagger.app/v1beta1", Kind: "Canary"}},
	{"Argo Rollouts", "workloadRef", verdict.Set{APIVersion: "argoproj.io/v1alpha1", Kind: "Rollout"}},
}

// UnlessTemplateIsUntried makes a ready verdict unverified if the patch has changed a pod template that no pod runs.
func UnlessTemplateIsUntried(s verdict.Subject, v verdict.Verdict) verdict.Verdict {
	if v.State != verdict.Ready || !s.Applying {
		return v
	}
	if why := whyNoPodRunsTemplate(s, v); why != "" && s.PatchChanges(podTemplate) {
		return withDriver(s, v.Doubted("no pod runs the changed template: %s", why))
	}
	return v
}

func podTemplate(obj *unstructured.Unstructured) any { return verdict.PodTemplateOf(obj) }

// whyNoPodRunsTemplate is empty if some pod has the template that the patch left, or had it and succeeded.
func whyNoPodRunsTemplate(s verdict.Subject, v verdict.Verdict) string {
	written := cmp.Or(s.Since, s.Recorded.At)
	switch kind := s.GroupKind().String(); {
	case WantsNoPods(s.Object):
		return "it wants no pods"
	case kind == "CronJob.batch" && !hasSucceededSince(s.Status(), written):
		return "its next Job is the first to get it"
	case (kind == "ReplicaSet.apps" || kind == "ReplicationController") && !hasPodSince(s, v, written):
		return "its pods are from before the patch"
	}
	return ""
}

// WantsNoPods reports whether a workload is at zero replicas, or is a DaemonSet that matches no node.
func WantsNoPods(workload *unstructured.Unstructured) bool {
	count := []string{"spec", "replicas"}
	if workload.GroupVersionKind().GroupKind().String() == "DaemonSet.apps" {
		count = []string{"status", "desiredNumberScheduled"}
	}
	wanted, given := view.Of(workload).Number(count...)
	return given && wanted == 0
}

// hasSucceededSince reports whether a CronJob has both started a Job and seen one succeed.
func hasSucceededSince(status view.Map, written time.Time) bool {
	return timeAt(status, "lastScheduleTime").After(written) && timeAt(status, "lastSuccessfulTime").After(written)
}

// hasPodSince is for the kinds that never replace a pod, so that only its age tells which template it has.
func hasPodSince(s verdict.Subject, v verdict.Verdict, written time.Time) bool {
	if s.Written != nil {
		return wantedReplicas(s) > view.Of(s.Before).Count("status", "replicas")
	}
	return v.Running != nil && slices.ContainsFunc(v.Running.Runs, func(run verdict.Run) bool { return !run.Created.Before(written) })
}

// driverSets asks who drives a workload only in the run that writes to it, so that a rerun costs no request.
func driverSets(s verdict.Subject) []verdict.Set {
	if !KeepsPods(s.GroupKind()) || !WantsNoPods(s.Object) || !s.Changed("spec", "template") {
		return nil
	}
	var sets []verdict.Set
	for _, driver := range drivers {
		sets = append(sets, driver.set)
	}
	return sets
}

// withDriver names the object that will run a workload's template, and whose verdict is therefore the one to wait for.
func withDriver(s verdict.Subject, v verdict.Verdict) verdict.Verdict {
	if len(driverSets(s)) == 0 {
		return v
	}
	var forbidden []string
	for _, driver := range drivers {
		listing := s.Related.Sets[driver.set]
		for _, item := range listing.Items {
			reference := view.Of(item).Child("spec", driver.reference)
			if reference.Text("name") == s.Object.GetName() && reference.Text("kind") == s.Object.GetKind() {
				name := strings.ToLower(item.GroupVersionKind().GroupKind().String()) + "/" + item.GetName()
				v.Message, v.Reading = v.Message+"; "+driver.product+" drives it, so wait for "+name, ""
				return v
			}
		}
		if s.Awaiting(listing) {
			v.Reading = "what drives it"
		}
		if listing.Forbidden {
			forbidden = append(forbidden, driver.product)
		}
	}
	if len(forbidden) > 0 {
		return v.WithNote("kpatch may not list the objects of %s, so it cannot say whether one drives this workload", strings.Join(forbidden, " or "))
	}
	return v
}
