package planner

import (
	"cmp"
	"slices"
	"strings"

	"kpatch.io/kpatch/internal/apply/undo"
	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/kube/object"
	"kpatch.io/kpatch/internal/patch/expand"
	"kpatch.io/kpatch/internal/patch/manifest"
	"kpatch.io/kpatch/internal/patch/textedit"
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

// managerOf is identify for a caller that leaves an ambiguous name to the patch's own step.
func managerOf(state undo.State, patch *Patch) string {
	identity, _ := identify(state, patch.Identity)
	return identity.Manager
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
func checkIdentity(t *trial) error {
	return cmp.Or(checkOrigin(t), checkLaterPatches(t), checkUnnamed(t), checkManager(t))
}

// hasSameText reports whether a record was made from a patch with this content.
func hasSameText(patch *Patch, record *undo.Record) bool {
	return !patch.isEmpty() && expand.SamePatch(record.Digest, expand.Digest(patch.Patch, record.APIVersion))
}

func identityIn(record *undo.Record) object.Identity {
	return object.Identity{Name: record.Name, Manager: record.Manager}
}

// checkUnnamed refuses an inline patch with no name that would drop list entries which its earlier version added.
// Such a patch is known only by the fields that it sets, so its author may well mean a second patch, and not an edit of the first.
// The types of kubectl patch say by themselves what becomes of a list, and a patch whose values make entries is known by those too.
func checkUnnamed(t *trial) error {
	if t.earlier == nil || !isUnnamed(t.patch) || t.patch.Type != manifest.NativePatch || t.patch.ValuesMakeEntries || hasSameText(t.patch, t.earlier) {
		return nil
	}
	var lists []fields.Path
	for _, f := range t.earlier.Fields {
		if !f.Asked() || asksToDrop(t, f.Path) || !dropsOwnEntries(t, &f) {
			continue
		}
		list := f.Path
		if list.IsEntry() {
			list = list.Parent()
		}
		if !slices.ContainsFunc(lists, list.Within) {
			lists = append(lists, list)
		}
	}
	if len(lists) == 0 {
		return nil
	}
	return t.errorAt(lists[0], problem.Invalid,
		"this patch has no name and sets the same fields as the patch %s, so it would take that one's place, and drop the entries that it added to %s; "+
			`add the entry "{$patch: merge}" to keep them, or "{$patch: replace}" to set the whole list; `+
			"or pass --name, with a new name for a second patch, or with %[1]s to edit that one", t.identity.Name, listPaths(lists))
}

// isUnnamed reports whether a patch has the identity that its fields give it.
func isUnnamed(patch *Patch) bool {
	return patch.Source().File == "" && !patch.Identity.Explicit && patch.Identity.Unnumbered() == patch.Patch.Identity.Name
}

// asksToDrop reports whether the patch removes or replaces a field, or something around it, in so many words.
func asksToDrop(t *trial, path fields.Path) bool {
	return path.WithinAny(t.effect.Replaced) || path.WithinAny(t.effect.Removed) || slices.ContainsFunc(t.effect.Absent, path.Within)
}

// dropsOwnEntries reports whether list entries would go that the earlier version has added at one of its fields.
func dropsOwnEntries(t *trial, f *undo.Field) bool {
	now, next := f.In(t.current.Content), f.In(t.next.Content)
	switch {
	case f.Path.IsEntry():
		return f.Added() && now.Present && !next.Present
	case f.Text != nil:
		// Lines, and entries under a directive, are part of an inline patch's identity already.
		edit := t.effect.Texts[f.Path]
		return edit != nil && edit.Format != textedit.Lines && !fields.HasDirective(edit.Patch) && len(fields.Dropped(f.Text.Patch, edit.Patch)) > 0
	case f.Intent == undo.Set && f.Form == fields.Leaf:
		// What the object had before the patch is for checkLosses to guard.
		original, own := fields.Dropped(f.Before.Value, next.Value), fields.Dropped(f.After.Value, next.Value)
		return slices.ContainsFunc(fields.Dropped(now.Value, next.Value), func(entry string) bool {
			return slices.Contains(own, entry) && !slices.Contains(original, entry)
		})
	}
	return false
}
