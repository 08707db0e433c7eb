package planner

import (
	"fmt"
	"slices"
)

func checkPrecondition(p proposal) error {
	return p.review().CheckVersion("the object", p.Live.GetResourceVersion())
}

func exportWarnings(p proposal) []string {
	if !p.review().IsStale(p.patch.ExportedVersion, p.Live.GetResourceVersion()) {
		return nil
	}
	return []string{fmt.Sprintf("has changed since the patch was exported at resourceVersion %s, and the patch may undo that; "+
		"to make the version a precondition, remove metadata.uid from the patch", p.patch.ExportedVersion)}
}

// NeedsExactVersion reports whether the plan holds only for the very version that it was made on.
// Otherwise it holds for any version with the same content, owners and records.
func (p Plan) NeedsExactVersion() bool {
	hasPrecondition := func(step *Step) bool { return step.patch != nil && !step.Reverts && step.patch.ResourceVersion != "" }
	// Companions are tied to a version, and a replacement depends on the Job's status.
	return p.Ref.IsSecret() || len(p.Before.WithCompanions())+len(p.After.WithCompanions()) > 0 || p.Replaces || slices.ContainsFunc(p.Steps, hasPrecondition)
}
