package planner

import (
	"fmt"
	"slices"

	"kpatch.io/kpatch/internal/fields"
	"kpatch.io/kpatch/internal/problem"
)

// isStale reports whether a version that a patch names is not the object's, and the patch would change a value.
// A patch that changes none passes, so that the rerun of one that has landed is unchanged.
func isStale(p proposal, version string) bool {
	return version != "" && version != p.Live.GetResourceVersion() && !fields.Equal(p.current.Content, p.next.Content)
}

func checkPrecondition(p proposal) error {
	if !isStale(p, p.patch.ResourceVersion) {
		return nil
	}
	return errStale(p.patch, p.Snapshot)
}

func errStale(patch *Patch, snapshot Snapshot) error {
	return problem.At(patch.LocateHeader("resourceVersion"), problem.Conflict,
		"conflict: the patch is for resourceVersion %s, and the object has changed to %s; read it again and update the patch, or leave the version out",
		patch.ResourceVersion, snapshot.Live.GetResourceVersion())
}

func exportWarnings(p proposal) []string {
	if !isStale(p, p.patch.ExportedVersion) {
		return nil
	}
	return []string{fmt.Sprintf("has changed since the patch was exported at resourceVersion %s, and the patch may undo that; "+
		"to make the version a precondition, remove metadata.uid from the patch", p.patch.ExportedVersion)}
}

// NeedsExactVersion reports whether the plan holds only for the very version that it was made on.
// Otherwise it holds for any version with the same content, owners and records.
func (p Plan) NeedsExactVersion() bool {
	hasPrecondition := func(step *Step) bool { return step.Patch != nil && !step.Reverts && step.Patch.ResourceVersion != "" }
	// Companions are tied to a version, and a replacement depends on the Job's status.
	return p.Ref.IsSecret() || len(p.Before.WithCompanions())+len(p.After.WithCompanions()) > 0 || p.Replaces || slices.ContainsFunc(p.Steps, hasPrecondition)
}
