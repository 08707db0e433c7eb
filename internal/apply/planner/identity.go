package planner

import (
	"cmp"
	"slices"
	"strings"

	"kpatch.io/kpatch/internal/apply/undo"
	"kpatch.io/kpatch/internal/kube/object"
	"kpatch.io/kpatch/internal/patch/expand"
	"kpatch.io/kpatch/internal/problem"
)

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

func managersNamed(state undo.State, name string) []string {
	var managers []string
	for _, record := range state.Records {
		if record.Name == name {
			managers = append(managers, record.Manager)
		}
	}
	return managers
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

// checkIdentity refuses a patch that would harm another, or itself, because of whose it is or what it is called.
func checkIdentity(p proposal) error {
	return cmp.Or(checkOrigin(p), checkLaterPatches(p), checkUnnamed(p), checkManager(p))
}

// hasSameText reports whether a record was made from a patch with this content.
func hasSameText(patch *Patch, record *undo.Record) bool {
	return !patch.isEmpty() && expand.SamePatch(record.Digest, expand.Digest(patch.Patch, record.APIVersion))
}

func identityIn(record *undo.Record) object.Identity {
	return object.Identity{Name: record.Name, Manager: record.Manager}
}
