package planner

import (
	"slices"

	"kpatch.io/kpatch/internal/apply/undo"
	"kpatch.io/kpatch/internal/patch/manifest"
	"kpatch.io/kpatch/internal/problem"
)

// Pruning is what a run knows of its input, to tell a member that is gone from one that the run only lacks.
type Pruning struct {
	Files *manifest.Files
	// OutOfReach has the patches that would take the object, if the run looked in its namespace.
	OutOfReach []*manifest.Patch
}

// check refuses to prune a member that is not gone.
func (p *Pruning) check(record *undo.Record) error {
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
	default:
		return nil
	}
	return problem.New(problem.Conflict, "--prune would revert the patch %s, %s, or pass --take-over to revert it", record.Name, cause)
}
