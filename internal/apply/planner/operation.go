package planner

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"kpatch.io/kpatch/internal/apply/marks"
	"kpatch.io/kpatch/internal/apply/undo"
	"kpatch.io/kpatch/internal/kube/object"
	"kpatch.io/kpatch/internal/patch/manifest"
	"kpatch.io/kpatch/internal/problem"
)

// An Operation is what is asked of one object: a Request, an Inspection, a Rollback or a Correction.
// It is planned anew whenever the object turns out to have changed.
type Operation interface {
	Plan(Server, Snapshot) Plan
}

// A Reverser is an Operation whose write a Rollback cannot take back by itself.
type Reverser interface {
	Reverse(Rollback) Operation
}

// A Subject says which of an object's patches a revert or an inspection is about.
// It is a *Patch, a *ByName, AllPatches, a *SetMembers or a *Prune.
type Subject interface {
	// find returns the patches that the subject stands for. A subject that names one returns it even if the object lacks it.
	find(undo.State) ([]object.Identity, error)
}

// Patch is a patch whose text the run has, with the settings that hold for it in this run.
type Patch struct {
	*manifest.Patch
	Identity                      object.Identity
	Force, ReplaceUnready, NoUndo bool
	// TakeOver is the user's consent to act against another patch.
	TakeOver bool
	// SparesLaterChanges is set for an earlier version that the patch goes back to, unless the user has forced that.
	SparesLaterChanges bool
	// Restart is nil unless the workloads that read a ConfigMap or Secret are to roll when the patch changes it.
	Restart Restarter
	// PatchSet is the set that the patch is a member of, and Reason what its author says of it. Both go in its record.
	PatchSet, Reason string
	// Endpoints goes in its record too: see Plan.WithEndpoints.
	Endpoints undo.Endpoints
	// Signature is nil for a patch of kpatch's own, whose record keeps no history.
	Signature *Signature
	// Selected is set when a selector chose the object, rather than its name.
	Selected bool

	// given is set on a patch that the planner has rewritten, and is the one that the caller knows.
	given *Patch
}

// ByName is a patch that the run knows only by its name or its field manager.
// It also stands for the patches that shared that name in one run, and for their restarts.
type ByName struct {
	Identity object.Identity
	// At is the place in the input that called for the patch, if any.
	At problem.Position
}

// AllPatches is every patch on the object.
type AllPatches struct{}

// SetMembers is the members of a patch set, but for those that the operation has another subject or a patch for.
type SetMembers struct{ Set string }

// Prune is the members of a patch set that are gone from the run's input. A member that the run merely lacks stops it.
type Prune struct {
	SetMembers
	Files *manifest.Files
	// OutOfReach has the patches that would take the object, if the run looked in its namespace.
	OutOfReach []*manifest.Patch
	// TakeOver prunes a member whether or not it is gone.
	TakeOver bool
	// Doubted names the patches that are skipped in this context, perhaps only because the cluster has another name in this kubeconfig.
	Doubted []string
}

func (p *Patch) find(state undo.State) ([]object.Identity, error) {
	identity, err := identify(state, p.Identity)
	return []object.Identity{identity}, err
}

func (n *ByName) find(state undo.State) ([]object.Identity, error) {
	identity, err := identify(state, n.Identity)
	found := []object.Identity{identity}
	for _, record := range state.Records {
		if marks.IsRepeatOf(record.Name, identity.Name) {
			found = append(found, object.Identity{Name: record.Name, Manager: record.Manager, Explicit: true})
		}
	}
	if len(found) > 1 && err == nil && !hasPatch(state, identity.Manager) {
		return found[1:], nil
	}
	return found, err
}

func (AllPatches) find(state undo.State) ([]object.Identity, error) { return state.Patches(), nil }

func (s *SetMembers) find(state undo.State) ([]object.Identity, error) { //nolint:unparam // It is Subject's method.
	return membersOf(state, s.Set), nil
}

// stepsFor returns a step, with nothing planned yet, for each patch that some subjects stand for.
func stepsFor(state undo.State, subjects []Subject) []*Step {
	var steps []*Step
	for _, subject := range subjects {
		identities, err := subject.find(state)
		for _, identity := range identities {
			if IsGroup(subject) && slices.ContainsFunc(steps, func(step *Step) bool { return step.Identity.Manager == identity.Manager }) {
				continue
			}
			step := &Step{Subject: subject}
			if patch, hasText := subject.(*Patch); hasText {
				step = newStep(patch)
			}
			// The error is about the name itself, which comes first, and not about its repeats.
			step.Identity, step.Err, err = identity, err, nil
			steps = append(steps, step)
		}
	}
	return steps
}

func newStep(patch *Patch) *Step {
	return &Step{Subject: cmp.Or(patch.given, patch), Identity: patch.Identity, patch: patch}
}

// IsGroup reports whether a subject stands for whichever patches it finds, and not for one that the run names.
func IsGroup(subject Subject) bool {
	switch subject.(type) {
	case AllPatches, *SetMembers, *Prune:
		return true
	}
	return false
}

// isEmpty reports whether the patch is a document that names its object and changes nothing.
func (p *Patch) isEmpty() bool { return len(p.Body) == 0 }

// RecordedVersion returns the API version to plan an operation in, if that is not the one that the object was read in.
// The paths in a record are those of the version that its patch was applied in, and only a patch to apply has one of its own.
func RecordedVersion(live *unstructured.Unstructured, operation Operation) (string, bool) {
	var subjects []Subject
	switch operation := operation.(type) {
	case Request:
		if len(operation.Apply) == 0 {
			subjects = operation.Revert
		}
	case Inspection:
		subjects = operation.subjects()
	}
	if len(subjects) == 0 {
		return "", false
	}
	// Planning reports an object that cannot be decoded.
	state, _ := undo.Load(live)
	for _, step := range stepsFor(state, subjects) {
		if record := state.Record(step.Identity.Manager); record != nil && record.APIVersion != live.GetAPIVersion() {
			return record.APIVersion, true
		}
	}
	return "", false
}
