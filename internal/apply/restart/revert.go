package restart

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"kpatch.io/kpatch/internal/apply/undo"
	"kpatch.io/kpatch/internal/kube/object"
)

// Revert is a revert that may have been killed between the configuration and the workloads. The record that named
// the workloads went with the first write, so only they can tell what is left to do.
type Revert struct {
	Config object.Ref
	// Records are those that the configuration still has.
	Records []*undo.Record
	// Patch is zero for a revert of every patch.
	Patch object.Identity
	// ByName is set when the run has only the patch's name, from which its manager does not always follow.
	ByName bool
}

// LeftOn returns the causes of the restarts that the revert has yet to take back from a workload.
func (r Revert) LeftOn(workload *unstructured.Unstructured) []Cause {
	patches := patchesOn(workload)
	causes := slices.DeleteFunc(r.abandonedAmong(patches), func(cause Cause) bool { return !r.covers(cause.Patch.Name) })
	own := Cause{Config: r.Config, Patch: r.Patch}
	manager := own.Identity().Manager
	if len(causes) == 0 && slices.ContainsFunc(patches, func(patch object.Identity) bool { return patch.Manager == manager }) {
		return []Cause{own}
	}
	return causes
}

// covers reports whether the revert is meant for a patch of which only the name is known. A name also stands for name#2 and so on.
func (r Revert) covers(name string) bool {
	return r.Patch.Manager == "" || r.ByName && (name == r.Patch.Name || strings.HasPrefix(name, r.Patch.Name+"#"))
}

// abandonedAmong returns the causes of a workload's restarts whose patches are no longer on the configuration.
func (r Revert) abandonedAmong(onWorkload []object.Identity) []Cause {
	var causes []Cause
	for _, restart := range onWorkload {
		name, isForConfig := strings.CutSuffix(restart.Name, object.RestartName("", r.Config))
		if isForConfig && !slices.ContainsFunc(r.Records, func(record *undo.Record) bool {
			return CauseOf(r.Config, object.ManagedBy(record.Manager), record).Identity().Manager == restart.Manager
		}) {
			causes = append(causes, Cause{Config: r.Config, Patch: object.Identity{Name: name}, manager: restart.Manager})
		}
	}
	return causes
}

// ConfigsOf names the ConfigMaps and Secrets, as in configmap/coredns, whose revert may have left something on a workload.
func ConfigsOf(workload *unstructured.Unstructured) []string {
	var configs []string
	for _, patch := range patchesOn(workload) {
		// The name of a restart ends with its configuration, in brackets.
		configs = append(configs, strings.TrimSuffix(patch.Name[strings.LastIndex(patch.Name, " ")+1:], ")"))
	}
	return configs
}

// patchesOn finds none on a workload that cannot be decoded.
func patchesOn(workload *unstructured.Unstructured) []object.Identity {
	state, _ := undo.Load(workload)
	return state.PatchesAndLeaving()
}
