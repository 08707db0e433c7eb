package restart

import (
	"encoding/json"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"kpatch.io/kpatch/internal/kinds/view"
	"kpatch.io/kpatch/internal/kube/object"
)

// owedKey is the annotation of a ConfigMap or Secret that holds an Owed. Clusters store it.
const owedKey = annotationPrefix + "owed"

// Owed is what a run has yet to do to the readers of a ConfigMap or Secret whose write leaves no record to say so, as a revert does.
// It is stored in that same write, and removed once the workloads are written, so a run that is killed in between can be finished.
type Owed struct {
	// Patches are the names of the patches that the restarts are for.
	Patches []string `json:"patches"`
	// Roll lists the workloads that are to get At as the time of their restart.
	Roll []string `json:"roll,omitempty"`
	At   string   `json:"at,omitempty"`
	// TakeBack lists those that have a restart to lose, and that a rerun would not look at otherwise.
	TakeBack []string `json:"takeBack,omitempty"`
}

// OwedOn reads a ConfigMap or Secret. An annotation that cannot be decoded asks for nothing.
func OwedOn(config *unstructured.Unstructured) Owed {
	var owed Owed
	if json.Unmarshal([]byte(view.Of(config).Text("metadata", "annotations", owedKey)), &owed) != nil {
		return Owed{}
	}
	return owed
}

// Workloads lists all that something is owed to.
func (o Owed) Workloads() []string { return slices.Concat(o.Roll, o.TakeBack) }

// IsFor reports whether something is owed for a patch. A zero identity stands for any.
func (o Owed) IsFor(patch object.Identity) bool {
	return slices.ContainsFunc(o.Patches, Revert{Patch: patch, ByName: true}.covers)
}

// With returns what two runs, or two patches, owe together. The later time counts.
func (o Owed) With(more Owed) Owed {
	union := func(a, b []string) []string { return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b)))) }
	o.Patches, o.Roll, o.TakeBack = union(o.Patches, more.Patches), union(o.Roll, more.Roll), union(o.TakeBack, more.TakeBack)
	if more.At != "" {
		o.At = more.At
	}
	return o
}

// Body is the patch that stores it, or removes it if nothing is owed.
func (o Owed) Body() map[string]any {
	if len(o.Workloads()) == 0 {
		return annotating(owedKey, nil)
	}
	return annotating(owedKey, view.Show(o))
}
