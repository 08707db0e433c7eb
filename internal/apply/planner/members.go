package planner

import (
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"kpatch.io/kpatch/internal/apply/undo"
	"kpatch.io/kpatch/internal/kube/object"
	"kpatch.io/kpatch/internal/patch/manifest"
	"kpatch.io/kpatch/internal/problem"
)

// membersOf returns the patches on an object that are in a set, oldest first.
// A damaged record may be a member of any set, so it counts, and its error stops the run.
func membersOf(state undo.State, set string) []object.Identity {
	return where(state.Patches(), func(carried object.Identity) bool {
		record := state.Record(carried.Manager)
		return record != nil && record.PatchSet == set || state.Damage(carried.Manager) != nil
	})
}

// HasOrphans reports whether an object has a member of a set that none of the given patches continues under its own name.
func HasOrphans(live *unstructured.Unstructured, set string, given []*Patch) bool {
	state, err := undo.Load(live)
	named := map[string]bool{}
	for _, patch := range given {
		named[managerOf(state, patch)] = !patch.isEmpty()
	}
	return err != nil || slices.ContainsFunc(membersOf(state, set), func(member object.Identity) bool { return !named[member.Manager] })
}

// checkSet refuses a patch that is a member of another set. Force cannot help: the two sets would take it from each other for ever.
func checkSet(t *trial) error {
	if t.earlier == nil || t.patch.TakeOver || t.earlier.PatchSet == "" || t.patch.PatchSet == "" || t.earlier.PatchSet == t.patch.PatchSet {
		return nil
	}
	return problem.At(t.patch.At, problem.Conflict, "the patch %s is a member of the set %s, and this run is for %s; "+
		"give this one another name, check the namespace of the run, or pass --take-over to move it to this set", t.identity.Name, t.earlier.PatchSet, t.patch.PatchSet)
}

// checkVersion refuses to revert a patch that the run did not name, if its fields have other names in the API version in hand.
func checkVersion(plan Plan, step *Step) error {
	record := plan.After.Record(step.Identity.Manager)
	if !IsGroup(step.Subject) || record == nil || record.APIVersion == plan.Ref.APIVersion || len(plan.After.Drifted(record)) == 0 {
		return nil
	}
	return problem.New(problem.Invalid, "the patch %s was applied as %s, whose fields cannot be found in %s; revert it first, with --name %s",
		record.Name, record.APIVersion, plan.Ref.APIVersion, record.Manager)
}

// flagOfRevert completes a remedy that names a flag of revert, since the run that prunes a member may be an apply.
func flagOfRevert(step *Step) string {
	switch step.Subject.(type) {
	case *SetMembers, *Prune:
		return " (kpatch revert --name " + step.Identity.Manager + " --keep-values)"
	}
	return ""
}

// Check refuses to prune a member that is not gone.
func (p *Prune) Check(record *undo.Record) error {
	var cause string
	switch source := sourceIn(record); {
	case p.Files.ForeignTo(source):
		cause = "which another repository, " + source.Origin + ", has put in the set " + record.PatchSet + "; give this set another name"
	case p.Files.LeftUnread(source):
		cause = "whose file " + source.File + " still exists and was not read, or is empty; give the set's whole input, or delete that file"
	case source.File == "" && p.Files.HasEmptyStream():
		cause = "which has no file, and a pipe of the input is empty; check the command that fills it"
	case slices.ContainsFunc(p.OutOfReach, func(patch *manifest.Patch) bool { return hasSameText(&Patch{Patch: patch}, record) }):
		cause = "which the input still gives, only because the run does not look in this namespace; pass -A or --namespace-selector as before"
	case slices.Contains(p.Doubted, identityIn(record).Unnumbered()):
		cause = "whose kpatch.io/contexts leaves this context out, and names one that the kubeconfig lacks; correct that if this cluster is meant"
	default:
		return nil
	}
	return problem.New(problem.Conflict, "--prune would revert the patch %s, %s, or pass --take-over to revert it", record.Name, cause)
}
