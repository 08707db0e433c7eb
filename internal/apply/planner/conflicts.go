package planner

import (
	"errors"
	"fmt"
	"slices"

	"kpatch.io/kpatch/internal/apply/undo"
	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/problem"
)

// Conflict is a change to a field that another manager owns.
type Conflict struct {
	Change
	Manager string
}

// conflicts is what a patch takes from others.
type conflicts struct {
	fields []Conflict
	owners fields.Group
}

// findConflicts goes by the record rather than by the server's own check, which does not see removals.
func findConflicts(p proposal) conflicts {
	var found conflicts
	var removed fields.Path
	for _, f := range p.record.Fields {
		if removed != "" && f.Path.Within(removed) {
			continue
		}
		owners := otherOwners(p, &f)
		if len(owners) > 0 && !f.After.Present {
			removed = f.Path
		}
		for _, manager := range owners.Managers() {
			found.fields = append(found.fields, Conflict{Change: p.display().changeAt(f.Path, p.current.Content, p.next.Content), Manager: manager})
		}
		found.owners = found.owners.With(owners...)
	}
	return found
}

// check makes each conflict an error, unless the patch is forced, or the field is another patch's and is taken over.
func (c conflicts) check(p proposal) error {
	var errs []error
	for _, conflict := range c.fields {
		if !mayTake(p, conflict.Manager) {
			errs = append(errs, problem.At(p.patch.Locate(conflict.Path, p.sent), problem.Conflict, "%s", describeConflict(p.current, conflict)))
		}
	}
	return errors.Join(errs...)
}

func mayTake(p proposal, manager string) bool {
	return p.patch.Force || p.patch.TakeOver && nameToContinue(p.current, manager) != ""
}

// warnings names the appliers that the patch takes fields from.
func (c conflicts) warnings(p proposal) []string {
	var warnings []string
	appliers := slices.DeleteFunc(slices.Clone(c.owners), func(owner fields.Owner) bool { return !owner.Applies() || !mayTake(p, owner.Manager) })
	for _, manager := range appliers.Managers() {
		if name := nameToContinue(p.current, manager); name != "" {
			warnings = append(warnings, fmt.Sprintf("takes fields from the patch %s, whose next apply will be refused unless it is edited", name))
		} else {
			warnings = append(warnings, fmt.Sprintf("takes fields from %q, whose next server-side apply will conflict, or take them back", manager))
		}
	}
	return warnings
}

// otherOwners returns the other managers that own what the patch changes or removes at a field.
func otherOwners(p proposal, f *undo.Field) fields.Group {
	var owners fields.Group
	switch now := f.In(p.current.Content); {
	case f.Intent == undo.Displace:
		// The field has another name in the owner's API version, so only the server can tell that the patch changes it.
		owners = slices.DeleteFunc(f.Owners.Among(p.current.Owners[f.Path]), func(owner fields.Owner) bool { return owner.APIVersion == p.Ref.APIVersion })
	case !f.Asked() || now.Equal(f.After):
	case f.IsValue():
		owners = slices.Clone(p.current.Owners[f.Path])
	case !f.After.Present:
		owners = p.current.Owners.Within(f.Path)
	}
	return slices.DeleteFunc(owners, func(owner fields.Owner) bool {
		return owner.Manager == p.header.Manager || f.Intent == undo.Merge && mergesToo(p, owner.Manager, f.Path)
	})
}

// mergesToo reports whether a manager is a patch that only merged entries into a value, and keeps them.
func mergesToo(p proposal, manager string, path fields.Path) bool {
	record := p.current.Record(manager)
	if record == nil {
		return false
	}
	theirs := record.Field(path)
	return theirs != nil && theirs.Intent == undo.Merge && (record.ValuesMissing || theirs.HoldsIn(p.next.Content))
}

func describeConflict(state undo.State, c Conflict) string {
	wish := "the patch sets " + show(c.To)
	held := "is " + show(c.From)
	switch {
	case !c.From.Present && !c.To.Present:
		held, wish = "is a field of another API version", "the patch changes it under another name"
	case !c.To.Present:
		wish = "the patch removes it"
	}
	if name := nameToContinue(state, c.Manager); name != "" {
		return fmt.Sprintf("conflict: %s %s, owned by the patch %s (manager %q), and %s; pass --name %q to continue that patch, or --force-conflicts to take the field",
			c.Path, held, name, c.Manager, wish, name)
	}
	return fmt.Sprintf("conflict: %s %s, owned by %q, and %s; pass --force-conflicts, or annotate the patch with kpatch.io/force: true, to take the field",
		c.Path, held, c.Manager, wish)
}

// checkEarlierSteps refuses a patch that undoes another of the same run. Force cannot help: one of the two would not hold.
func checkEarlierSteps(p proposal, earlier []*Step) error {
	var errs []error
	for _, other := range earlier {
		if other.Record == nil {
			continue
		}
		i := slices.IndexFunc(other.Record.Fields, func(f undo.Field) bool {
			return f.Asked() && f.HoldsIn(p.current.Content) && !f.HoldsIn(p.next.Content)
		})
		if i >= 0 {
			errs = append(errs, p.review().Undoes(other.patch.Patch, other.Record.Fields[i].Path))
		}
	}
	return errors.Join(errs...)
}
