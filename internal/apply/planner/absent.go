package planner

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"kpatch.io/kpatch/internal/apply/marks"
	"kpatch.io/kpatch/internal/apply/undo"
	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/kube/object"
	"kpatch.io/kpatch/internal/problem"
)

// checkAbsentPatches looks at the reverts that find no such patch. That is no error, so that a second revert succeeds,
// unless the object keeps a patch that was very likely meant.
func (d *draft) checkAbsentPatches() {
	isQuiet := d.Blocked() || d.Changes()
	for _, step := range where(d.Steps, func(step *Step) bool { return findsNoPatch(d.Plan, step) }) {
		carried := namesOfPatches(d.Before)
		if meant, likeness := likelyMeant(d.After, step); meant != nil {
			step.Err = problem.At(positionOf(step), problem.NotFound, "has no patch called %s, but has %s, %s; to revert that one, pass --name %q",
				step.Identity.Name, meant.Name, likeness, nameToRevert(d.After, meant, step))
		} else if !isQuiet && (carried != "" || step.patch == nil) {
			// With a file, and no patch on the object, this is only a second revert.
			step.Warnings = append(step.Warnings, fmt.Sprintf("has no patch called %s (its patches: %s)", describeAbsent(d.Before, step), cmp.Or(carried, "none")))
		}
	}
}

// findsNoPatch is false for a revert that finishes an earlier one, which was cut short.
func findsNoPatch(plan Plan, step *Step) bool {
	isMeant := func(carried object.Identity) bool { return marks.StandsFor(step.Identity, carried) }
	return step.Reverts && !step.Changed && step.Err == nil && step.Shortfall == nil && !IsGroup(step.Subject) && !isUnrecorded(plan.Snapshot, step) &&
		!hasPatch(plan.Before, step.Identity.Manager) && (plan.Before.Pending == nil || !slices.ContainsFunc(plan.Before.Pending.Removes, isMeant))
}

// likelyMeant returns the record that a revert probably means, and words what it has in common with the patch that was asked for.
func likelyMeant(state undo.State, step *Step) (*undo.Record, string) {
	patch, name := step.patch, step.Identity.Name
	for _, record := range slices.Backward(state.Records) {
		// Outside git a file goes by its base name, which files for quite different purposes may share.
		isLoose := !step.Identity.Explicit && (patch != nil && patch.Source().PathHash != "" || sourceIn(record).PathHash != "")
		switch {
		case patch != nil && hasSameText(patch, record):
			return record, "which has the same content"
		case isLoose && path.Base(name) == path.Base(record.Name):
			if record.IsTouchedBy(func(field fields.Path) bool { return patch != nil && patch.Touches(field) }) {
				return record, "which was applied from another folder and sets the same fields"
			}
		case object.NameResembles(name, record.Name), patch == nil && object.NameResembles(name, identityIn(record).Unnumbered()):
			return record, "whose name is nearly the same"
		}
	}
	return nil, ""
}

// nameToRevert returns what --name takes for a record. A name that reads the same as the absent one would only confuse.
func nameToRevert(state undo.State, record *undo.Record, step *Step) string {
	if record.Name == step.Identity.Name {
		return record.Manager
	}
	return nameToContinue(state, record.Manager)
}

// describeAbsent tells the absent patch from one that has the same name.
func describeAbsent(state undo.State, step *Step) string {
	if len(managersNamed(state, step.Identity.Name)) > 0 {
		return step.Identity.Name + " from this folder"
	}
	return step.Identity.Name
}

func namesOfPatches(state undo.State) string {
	var names []string
	for _, patch := range state.Patches() {
		names = append(names, patch.Name)
	}
	return strings.Join(names, ", ")
}

func positionOf(step *Step) problem.Position {
	if named, ok := step.Subject.(*ByName); ok {
		return named.At
	}
	return step.patch.At
}
