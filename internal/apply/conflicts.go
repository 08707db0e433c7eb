package apply

import (
	"errors"
	"fmt"
	"slices"

	"kpatch.io/kpatch/internal/fields"
	"kpatch.io/kpatch/internal/problem"
	"kpatch.io/kpatch/internal/undo"
)

// Conflict is a change to a field that another manager owns.
type Conflict struct {
	Change
	Manager string
}

// checkConflicts lists the fields that the patch takes from others. Without force, each is an error.
func (l *layer) checkConflicts(record *undo.Record) error {
	var errs []error
	var removed fields.Path
	var appliers fields.Group
	for _, f := range record.Fields {
		if removed != "" && f.Path.Within(removed) {
			continue
		}
		owners := l.opponents(&f)
		if len(owners) > 0 && !f.After.Present {
			removed = f.Path
		}
		for _, manager := range owners.Managers() {
			conflict := Conflict{Change: l.changeAt(f.Path, l.now.Content, l.next.Content), Manager: manager}
			l.step.Conflicts = append(l.step.Conflicts, conflict)
			errs = append(errs, l.errorAt(conflict.Path, problem.Conflict, "%s", l.describe(conflict)))
		}
		appliers = appliers.With(slices.DeleteFunc(owners, func(owner fields.Owner) bool { return !owner.Applies() })...)
	}
	if !l.patch.Force {
		return errors.Join(errs...)
	}
	for _, manager := range appliers.Managers() {
		if name := nameToContinue(l.now, manager); name != "" {
			l.warn("takes fields from the patch %s, whose next apply will conflict, or take them back", name)
		} else {
			l.warn("takes fields from %q, whose next server-side apply will conflict, or take them back", manager)
		}
	}
	return nil
}

// opponents returns the other managers that own what the patch changes or removes at a field.
func (l *layer) opponents(f *undo.Field) fields.Group {
	var owners fields.Group
	switch now := f.In(l.now.Content); {
	case !f.Asked() || now.Equal(f.After):
	case f.IsValue():
		owners = slices.Clone(l.now.Owners[f.Path])
	case !f.After.Present:
		owners = l.now.Owners.Within(f.Path)
	}
	return slices.DeleteFunc(owners, func(owner fields.Owner) bool {
		return owner.Manager == l.header.Manager || f.Intent == undo.Merge && l.mergesToo(owner.Manager, f.Path)
	})
}

// mergesToo reports whether a manager is a patch that only merged entries into a value, and keeps them.
func (l *layer) mergesToo(manager string, path fields.Path) bool {
	record := l.now.Record(manager)
	if record == nil {
		return false
	}
	theirs := record.Field(path)
	return theirs != nil && theirs.Intent == undo.Merge && (record.ValuesMissing || theirs.HoldsIn(l.next.Content))
}

func (l *layer) describe(c Conflict) string {
	wish := "the patch sets " + show(c.To)
	if !c.To.Present {
		wish = "the patch removes it"
	}
	if name := nameToContinue(l.now, c.Manager); name != "" {
		return fmt.Sprintf("conflict: %s is %s, owned by the patch %s (manager %q), and %s; pass --name %q to continue that patch, or --force-conflicts to take the field",
			c.Path, show(c.From), name, c.Manager, wish, name)
	}
	return fmt.Sprintf("conflict: %s is %s, owned by %q, and %s; pass --force-conflicts, or annotate the patch with kpatch.io/force: true, to take the field",
		c.Path, show(c.From), c.Manager, wish)
}

// checkEarlierSteps refuses a patch that undoes another of the same run. Force cannot help: one of the two would not hold.
func (l *layer) checkEarlierSteps() error {
	var errs []error
	for _, other := range l.Steps[:slices.Index(l.Steps, l.step)] {
		if other.record == nil {
			continue
		}
		i := slices.IndexFunc(other.record.Fields, func(f undo.Field) bool {
			return f.Asked() && f.HoldsIn(l.now.Content) && !f.HoldsIn(l.next.Content)
		})
		if i >= 0 {
			path := other.record.Fields[i].Path.String()
			errs = append(errs, l.errorAt(path, problem.Conflict, "conflict: %s is also changed by the patch at %s, in the same run; keep it in one of the two",
				path, other.Patch.Locate(path, nil)))
		}
	}
	return errors.Join(errs...)
}
