package planner

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"kpatch.io/kpatch/internal/expand"
	"kpatch.io/kpatch/internal/object"
	"kpatch.io/kpatch/internal/problem"
	"kpatch.io/kpatch/internal/undo"
)

// repeatSuffix matches what kpatch adds to a name: a number for each further patch, and the words of object.RestartName.
var repeatSuffix = regexp.MustCompile(`(#\d+)?( \(restart for \S+\))?$`)

// identify makes every name and manager that kpatch prints work as --name, also where the manager came from more than the name.
func identify(state undo.State, given object.Identity) (object.Identity, error) {
	if record := state.Record(given.Manager); record != nil && given.Name == given.Manager {
		given.Name = record.Name
	}
	if !given.Explicit || given.Name == given.Manager || hasPatch(state, given.Manager) {
		return given, nil
	}
	switch managers := managersNamed(state, given.Name); len(managers) {
	case 0:
		return given, nil
	case 1:
		return object.Identity{Name: given.Name, Manager: managers[0], Explicit: true}, nil
	default:
		return given, problem.New(problem.Invalid, "several patches on the object are called %s; give --name one of their managers: %s",
			given.Name, strings.Join(managers, ", "))
	}
}

// hasPatch reports whether a manager has anything of a patch on the object: a record, even a damaged one, or fields.
func hasPatch(state undo.State, manager string) bool {
	return state.Damage(manager) != nil || state.Recover(manager, "") != nil
}

// standsFor reports whether an identity may mean a patch that an object carries.
func standsFor(identity object.Identity, name, manager string) bool {
	return manager == identity.Manager || identity.Explicit && (name == identity.Name || repeatSuffix.ReplaceAllString(name, "") == identity.Name)
}

func managersNamed(state undo.State, name string) []string {
	var managers []string
	for _, record := range state.Records {
		if record.Name == name {
			managers = append(managers, record.Manager)
		}
	}
	return managers
}

// repeats returns the patches that shared a name with the given one in a run, and so got #2, #3 and so on, and its restarts.
func repeats(state undo.State, of object.Identity) []object.Identity {
	var found []object.Identity
	for _, record := range state.Records {
		if record.Name != of.Name && repeatSuffix.ReplaceAllString(record.Name, "") == of.Name {
			found = append(found, object.Identity{Name: record.Name, Manager: record.Manager, Explicit: true})
		}
	}
	return found
}

// nameToContinue returns what --name takes for another patch's manager, or "" if the manager is no patch.
func nameToContinue(state undo.State, manager string) string {
	record := state.Record(manager)
	switch {
	case record != nil && slices.Equal(managersNamed(state, record.Name), []string{manager}):
		return record.Name
	case record != nil || object.IsGenerated(manager):
		return manager
	}
	return ""
}

// namesake starts the two refusals of a patch that has only its name in common with the one on the object.
const namesake = "the object carries a patch called %s that shares no field with this one, and may be somebody else's; "

// checkIdentity keeps one repository's patch.yaml from undoing another's.
func checkIdentity(p proposal) error {
	if p.earlier == nil || p.identity.Explicit || p.patch.Force || p.patch.PatchSet != "" && p.patch.PatchSet == p.earlier.PatchSet || expand.SamePatch(p.earlier.Digest, p.record.Digest) ||
		p.record.SharesFieldWith(p.earlier) || p.record.AsksTheSameAs(p.earlier) {
		return nil
	}
	return p.errorAt("", problem.Conflict, namesake+
		"pass another --name to keep both, or --force-conflicts to replace it and restore its fields", p.identity.Name)
}

// checkNamesake does the same for a revert, which has only the patch's text to go by.
func checkNamesake(plan Plan, step Step) error {
	patch, record := step.Patch, plan.After.Record(step.Identity.Manager)
	if record == nil || len(patch.Body) == 0 || step.Identity.Explicit || patch.Force ||
		expand.SamePatch(record.Digest, expand.Digest(patch.Patch, plan.Ref.APIVersion)) || record.IsTouchedBy(patch.Touches) {
		return nil
	}
	return problem.At(patch.At, problem.Conflict, namesake+
		"to revert that one, pass --name %s", step.Identity.Name, step.Identity.Manager)
}

// warnOfAbsentPatches says what the object does carry when a revert finds nothing to take off, since a name may be wrong.
func warnOfAbsentPatches(plan Plan) Plan {
	if plan.Blocked() || plan.Changes() || len(plan.Steps) == 0 {
		return plan
	}
	var carried []string
	for _, patch := range plan.Before.Patches() {
		carried = append(carried, patch.Name)
	}
	for i, step := range plan.Steps {
		// With a file, and no patch on the object, this is only a second revert.
		if !step.Reverts || step.Patch.All || isUnrecorded(plan.Snapshot, step) ||
			hasPatch(plan.Before, step.Identity.Manager) || len(carried) == 0 && step.Patch.Body != nil {
			continue
		}
		plan = plan.withWarning(i, fmt.Sprintf("has no patch called %s (its patches: %s)", step.Identity.Name, cmp.Or(strings.Join(carried, ", "), "none")))
	}
	return plan
}
