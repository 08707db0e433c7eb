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

// A Subject says which of an object's patches a revert or an inspection is about.
// It is a *Patch, a *ByName, AllPatches, a *SetMembers or a *Prune.
type Subject interface {
	// steps returns a step for each patch that the subject stands for. earlier has the steps of the subjects before it.
	steps(state undo.State, earlier []*Step) []*Step
	// covers reports whether a record may be that of one of those patches.
	covers(record *undo.Record) bool
}

// Patch is a patch whose text the run has, with the settings that hold for it in this run.
type Patch struct {
	*manifest.Patch
	Identity                      object.Identity
	Force, ReplaceUnready, NoUndo bool
	// TakeOver is the user's consent to act against another patch.
	TakeOver bool
	// Restart is nil unless the workloads that read a ConfigMap or Secret are to roll when the patch changes it.
	Restart Restarter
	// PatchSet is the set that the patch is a member of, and Reason what its author says of it. Both go in its record.
	PatchSet, Reason string
	// Endpoints goes in its record too: see Plan.WithEndpoints.
	Endpoints undo.Endpoints
	// Selected is set when a selector chose the object, rather than its name.
	Selected bool

	// All and Pruning give way to AllPatches, SetMembers and Prune.
	All     bool
	Pruning *Pruning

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
}

// stepsFor returns a step, with nothing planned yet, for each patch that some subjects stand for.
func stepsFor(state undo.State, subjects []Subject) []*Step {
	var steps []*Step
	for _, subject := range subjects {
		steps = append(steps, subject.steps(state, steps)...)
	}
	return steps
}

func newStep(patch *Patch) *Step {
	return &Step{Subject: cmp.Or(patch.given, patch), Identity: patch.Identity, patch: patch}
}

func (p *Patch) steps(state undo.State, _ []*Step) []*Step {
	step := newStep(p)
	step.Identity, step.Err = identify(state, p.Identity)
	return []*Step{step}
}

func (n *ByName) steps(state undo.State, _ []*Step) []*Step {
	identity, err := identify(state, n.Identity)
	var repeats []*Step
	for _, record := range state.Records {
		if marks.IsRepeatOf(record.Name, identity.Name) {
			repeats = append(repeats, &Step{Subject: n, Identity: object.Identity{Name: record.Name, Manager: record.Manager, Explicit: true}})
		}
	}
	if len(repeats) > 0 && err == nil && !hasPatch(state, identity.Manager) {
		return repeats
	}
	return append([]*Step{{Subject: n, Identity: identity, Err: err}}, repeats...)
}

func (a AllPatches) steps(state undo.State, earlier []*Step) []*Step {
	return remainingSteps(a, state.Patches(), earlier)
}

func (s *SetMembers) steps(state undo.State, earlier []*Step) []*Step {
	return remainingSteps(s, membersOf(state, s.Set), earlier)
}

func (p *Prune) steps(state undo.State, earlier []*Step) []*Step {
	return remainingSteps(p, membersOf(state, p.Set), earlier)
}

// remainingSteps returns a step for each of a subject's patches that has none yet.
func remainingSteps(subject Subject, patches []object.Identity, earlier []*Step) []*Step {
	var steps []*Step
	for _, identity := range patches {
		if !slices.ContainsFunc(earlier, func(step *Step) bool { return step.Identity.Manager == identity.Manager }) {
			steps = append(steps, &Step{Subject: subject, Identity: identity})
		}
	}
	return steps
}

func (p *Patch) covers(record *undo.Record) bool {
	return marks.StandsFor(p.Identity, identityIn(record))
}

func (n *ByName) covers(record *undo.Record) bool {
	return marks.StandsFor(n.Identity, identityIn(record))
}

func (AllPatches) covers(*undo.Record) bool { return true }

func (s *SetMembers) covers(record *undo.Record) bool { return record.PatchSet == s.Set }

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
			subjects = fromLegacy(operation.Revert, nil)
		}
	case Inspection:
		subjects = fromLegacy(operation.subjects(), nil)
	}
	if len(subjects) == 0 {
		return "", false
	}
	// Planning reports an object that cannot be decoded.
	state, _ := undo.Load(live)
	for _, record := range state.Records {
		if record.APIVersion != live.GetAPIVersion() && slices.ContainsFunc(subjects, func(subject Subject) bool { return subject.covers(record) }) {
			return record.APIVersion, true
		}
	}
	return "", false
}
