package planner

import (
	"slices"

	"kpatch.io/kpatch/internal/apply/undo"
	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/patch/manifest"
	"kpatch.io/kpatch/internal/patch/textedit"
	"kpatch.io/kpatch/internal/problem"
)

// checkUnnamed refuses an inline patch with no name that would drop list entries which its earlier version added.
// Such a patch is known only by the fields that it sets, so its author may well mean a second patch, and not an edit of the first.
// The types of kubectl patch say by themselves what becomes of a list.
func checkUnnamed(p proposal) error {
	if p.earlier == nil || !isUnnamed(p.patch) || p.patch.Type != manifest.NativePatch || hasSameText(p.patch, p.earlier) {
		return nil
	}
	var lists []fields.Path
	for _, f := range p.earlier.Fields {
		if !f.Asked() || asksToDrop(p, f.Path) || !dropsOwnEntries(p, &f) {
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
	return p.errorAt(lists[0], problem.Invalid,
		"this patch has no name and sets the same fields as the patch %s, so it would take that one's place, and drop the entries that it added to %s; "+
			`add the entry "{$patch: merge}" to keep them, or "{$patch: replace}" to set the whole list; `+
			"or pass --name, with a new name for a second patch, or with %[1]s to edit that one", p.identity.Name, listPaths(lists))
}

// isUnnamed reports whether a patch has the identity that its fields give it.
func isUnnamed(patch *Patch) bool {
	return patch.Source().File == "" && !patch.Identity.Explicit && patch.Identity.Unnumbered() == patch.Patch.Identity.Name
}

// asksToDrop reports whether the patch removes or replaces a field, or something around it, in so many words.
func asksToDrop(p proposal, path fields.Path) bool {
	return path.WithinAny(p.effect.Replaced) || path.WithinAny(p.effect.Removed) || slices.ContainsFunc(p.effect.Absent, path.Within)
}

// dropsOwnEntries reports whether list entries would go that the earlier version has added at one of its fields.
func dropsOwnEntries(p proposal, f *undo.Field) bool {
	now, next := f.In(p.current.Content), f.In(p.next.Content)
	switch {
	case f.Path.IsEntry():
		return f.Added() && now.Present && !next.Present
	case f.Text != nil:
		// Lines, and entries under a directive, are part of an inline patch's identity already.
		edit := p.effect.Texts[f.Path]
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
