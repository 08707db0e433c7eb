package restart

import (
	"encoding/json"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"kpatch.io/kpatch/internal/apply/planner"
	"kpatch.io/kpatch/internal/kinds/view"
	"kpatch.io/kpatch/internal/kube/object"
	"kpatch.io/kpatch/internal/patch/manifest"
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

// isFor reports whether something is owed for a patch. A zero identity stands for any.
func (o Owed) isFor(patch object.Identity) bool {
	return slices.ContainsFunc(o.Patches, killedRevert{patch: patch, byName: true}.covers)
}

// with returns what two runs, or two patches, owe together. The later time counts.
func (o Owed) with(more Owed) Owed {
	union := func(a, b []string) []string { return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b)))) }
	o.Patches, o.Roll, o.TakeBack = union(o.Patches, more.Patches), union(o.Roll, more.Roll), union(o.TakeBack, more.TakeBack)
	if more.At != "" {
		o.At = more.At
	}
	return o
}

// OwedFor returns what a ConfigMap or Secret has to note for some restarts, with what it notes already.
// It reports false if all of them can be found again without a note.
func OwedFor(config *unstructured.Unstructured, restarts []*Restart) (owed Owed, isNeeded bool) {
	owed = OwedOn(config)
	for _, r := range restarts {
		more := Owed{Patches: []string{r.cause.Patch.Name}}
		switch {
		case r.once:
			more.Roll, more.At = []string{NameOf(r.Workload)}, r.token
		case r.TakesBack() && IsRollout(r.Workload):
			more.TakeBack = []string{NameOf(r.Workload)}
		default:
			continue
		}
		owed, isNeeded = owed.with(more), true
	}
	return owed, isNeeded
}

// Patch stores the note on a ConfigMap or Secret, or removes it if nothing is owed.
func (o Owed) Patch(config object.Ref) *planner.Patch {
	var note any
	if len(o.Workloads()) > 0 {
		note = view.Show(o)
	}
	source := &manifest.Patch{Ref: config, Body: annotating(owedKey, note), Settings: manifest.Settings{Once: new(true)}}
	return &planner.Patch{Patch: source, Identity: object.Named("owed restarts"), Force: true}
}
