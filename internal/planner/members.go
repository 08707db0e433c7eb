package planner

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"kpatch.io/kpatch/internal/expand"
	"kpatch.io/kpatch/internal/object"
	"kpatch.io/kpatch/internal/problem"
	"kpatch.io/kpatch/internal/undo"
)

// standsForAll returns the patches on an object that a Patch with All set stands for, oldest first.
// A damaged record may be a member of any set, so it counts, and its error stops the run.
func standsForAll(state undo.State, patch *Patch) []object.Identity {
	return slices.DeleteFunc(state.Patches(), func(carried object.Identity) bool {
		record := state.Record(carried.Manager)
		isMember := record != nil && record.PatchSet == patch.PatchSet || state.Damage(carried.Manager) != nil
		return patch.PatchSet != "" && !isMember
	})
}

// HasOrphans reports whether an object has a member of a set that none of the given patches continues under its own name.
func HasOrphans(live *unstructured.Unstructured, set string, given []*Patch) bool {
	state, err := undo.Load(live)
	named := map[string]bool{}
	for _, patch := range given {
		identity, _ := identify(state, patch.Identity)
		named[identity.Manager] = len(patch.Body) > 0
	}
	return err != nil || slices.ContainsFunc(standsForAll(state, &Patch{PatchSet: set}), func(member object.Identity) bool { return !named[member.Manager] })
}

// succession says, by a record's manager, which of a run's patches continues it.
type succession map[string]object.Identity

// findSuccessors pairs the patches of a set with its members on the object. Content counts before the name, since a file may
// be renamed, and deleting a document renumbers those after it. With prunes, the members that are left over are reverted.
func findSuccessors(snapshot Snapshot, patches []*Patch, prunes bool) succession {
	state := snapshot.Before
	hasSameText := func(patch *Patch, record *undo.Record) bool {
		return expand.SamePatch(record.Digest, expand.Digest(patch.Patch, snapshot.Ref.APIVersion))
	}
	isOwn := func(patch *Patch, record *undo.Record) bool {
		identity, _ := identify(state, patch.Identity)
		return identity.Manager == record.Manager
	}
	// A manager that the user chose may own more than the patch's fields.
	mayMove := func(patch *Patch, record *undo.Record) bool {
		own := state.Record(patch.Identity.Manager)
		isFree := own != nil && own.PatchSet == patch.PatchSet || !hasPatch(state, patch.Identity.Manager)
		return isFree && record.PatchSet == patch.PatchSet && record.APIVersion == snapshot.Ref.APIVersion && object.IsGenerated(record.Manager)
	}
	successors := succession{}
	left := slices.DeleteFunc(slices.Clone(patches), func(patch *Patch) bool { return patch.PatchSet == "" || len(patch.Body) == 0 })
	for _, continues := range []func(*Patch, *undo.Record) bool{
		func(p *Patch, r *undo.Record) bool { return isOwn(p, r) && hasSameText(p, r) },
		func(p *Patch, r *undo.Record) bool { return mayMove(p, r) && hasSameText(p, r) },
		isOwn,
		func(p *Patch, r *undo.Record) bool { return prunes && mayMove(p, r) && r.IsTouchedBy(p.Touches) },
	} {
		left = slices.DeleteFunc(left, func(patch *Patch) bool {
			for _, record := range state.Records {
				if _, taken := successors[record.Manager]; !taken && continues(patch, record) {
					successors[record.Manager] = patch.Identity
					if isOwn(patch, record) {
						successors[record.Manager] = object.Identity{Name: record.Name, Manager: record.Manager}
					}
					return true
				}
			}
			return false
		})
	}
	return successors
}

// checkSet refuses a patch that is a member of another set. Force cannot help: the two sets would take it from each other for ever.
func checkSet(t task) error {
	if t.earlier == nil || t.earlier.PatchSet == "" || t.patch.PatchSet == "" || t.earlier.PatchSet == t.patch.PatchSet {
		return nil
	}
	return problem.At(t.patch.At, problem.Conflict, "the patch %s is a member of the set %s, and this run is for %s; "+
		"take it out of that set with --prune or revert, or give this one another name", t.identity.Name, t.earlier.PatchSet, t.patch.PatchSet)
}

// labelled returns the header of a patch's record with its set and its reason. A run that names no set leaves the patch in its own,
// and one that gives no reason leaves the reason of an unedited patch.
func labelled(t task) undo.Record {
	header := t.header
	header.PatchSet, header.Reason = t.patch.PatchSet, t.patch.Reason
	if t.earlier == nil {
		return header
	}
	if header.PatchSet == "" {
		header.PatchSet = t.earlier.PatchSet
	}
	if header.Reason == "" && (t.earlier.ValuesMissing || expand.SamePatch(t.earlier.Digest, header.Digest)) {
		header.Reason = t.earlier.Reason
	}
	return header
}

// withUnchanged returns the plan with the step of a patch that is in place. Only its record may need a write, for a new set or reason.
func withUnchanged(plan Plan, step Step, t task) Plan {
	stored := plan.After.Record(t.header.Manager)
	if stored == nil {
		return plan.with(step)
	}
	record := *stored
	if t.header.PatchSet != record.PatchSet {
		record.PatchSet, step.Notes = t.header.PatchSet, append(step.Notes, fmt.Sprintf("joins the patch set %s; no field changes", t.header.PatchSet))
	}
	if t.patch.Reason != "" && t.patch.Reason != record.Reason {
		record.Reason, step.Notes = t.patch.Reason, append(step.Notes, "records the reason; no field changes")
	}
	if record.PatchSet == stored.PatchSet && record.Reason == stored.Reason {
		return plan.with(step)
	}
	step.Changed = true
	return plan.withRecordsOf(plan.After.With(record.Manager, &record)).with(step)
}

// withRecordsOf returns the plan with a state that has other records and owners, and the same content.
func (p Plan) withRecordsOf(state undo.State) Plan {
	p.After, p.write = state, write{content: p.write.content, dryRunResult: p.write.dryRunResult}
	return p
}

// stepsForAll returns a step for each patch that a Patch with All set stands for, but for those that have one.
func stepsForAll(state undo.State, patch *Patch, given []Step) []Step {
	var steps []Step
	for _, identity := range standsForAll(state, patch) {
		if !slices.ContainsFunc(given, func(step Step) bool { return step.Identity.Manager == identity.Manager }) {
			steps = append(steps, Step{Patch: patch, Identity: identity})
		}
	}
	return steps
}

// checkVersion refuses to revert a patch that the run did not name, if its fields have other names in the API version in hand.
func checkVersion(plan Plan, step Step) error {
	record := plan.After.Record(step.Identity.Manager)
	if !step.Patch.All || record == nil || record.APIVersion == plan.Ref.APIVersion || len(plan.After.Drifted(record)) == 0 {
		return nil
	}
	return problem.New(problem.Invalid, "the patch %s was applied as %s, whose fields cannot be found in %s; revert it first, with --name %s",
		record.Name, record.APIVersion, plan.Ref.APIVersion, record.Manager)
}

// flagOfRevert completes a remedy that names a flag of revert, since the run that prunes a member may be an apply.
func flagOfRevert(step Step) string {
	if step.Patch.All && step.Patch.PatchSet != "" {
		return " (kpatch revert --name " + step.Identity.Manager + " --keep-values)"
	}
	return ""
}
