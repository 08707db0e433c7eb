package planner

import (
	"cmp"
	"slices"

	"kpatch.io/kpatch/internal/fields"
)

// moveRecords gives each record, and its fields, to the patch that continues it. A record keeps its earlier values and its place
// among the others. All move at once, since one may take the name that another leaves. If a name is not free, none does.
func moveRecords(plan Plan, successors succession) Plan {
	state, moved := plan.After, map[string]string{}
	for old, successor := range successors {
		if successor.Manager == old {
			continue
		}
		if next, leaves := successors[successor.Manager]; hasPatch(state, successor.Manager) && (!leaves || next.Manager == successor.Manager) {
			return plan
		}
		moved[successor.Manager] = old
	}
	if len(moved) == 0 {
		return plan
	}
	rename := func(group fields.Group) fields.Group {
		var renamed fields.Group
		for _, owner := range group {
			if successor, ok := successors[owner.Manager]; ok && owner.Applies() {
				owner.Manager = successor.Manager
			}
			renamed = renamed.With(owner)
		}
		return renamed
	}
	next := state
	next.Owners, next.Records = renameOwners(state.Owners, rename), nil
	for _, record := range state.Records {
		updated := *record
		if successor, ok := successors[record.Manager]; ok {
			updated.Name, updated.Manager = successor.Name, successor.Manager
		}
		// A later patch that took a field from the old manager has to give it back to the new one.
		updated.Parents, updated.Fields = renameOwners(record.Parents, rename), slices.Clone(record.Fields)
		for i, f := range updated.Fields {
			updated.Fields[i].Owners, updated.Fields[i].Shared = rename(f.Owners), rename(f.Shared)
		}
		next = next.With(updated.Manager, &updated)
	}
	plan.formerManagers = moved
	return plan.withRecordsOf(next)
}

func renameOwners(owners fields.Owners, rename func(fields.Group) fields.Group) fields.Owners {
	renamed := fields.Owners{}
	for path, group := range owners {
		renamed[path] = rename(group)
	}
	return renamed
}

// formerManager returns the manager under which a patch has its record in the plan's snapshot.
func (p Plan) formerManager(manager string) string { return cmp.Or(p.formerManagers[manager], manager) }
