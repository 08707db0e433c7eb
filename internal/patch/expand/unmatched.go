package expand

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/patch"
	"kpatch.io/kpatch/internal/problem"
)

// A removal, $regex or replaces that finds nothing is no error, since a rerun finds nothing either. On a first run it is likely a slip.

// isFirstRun reports whether the object has nothing of the patch yet, and was named. Among many objects, some are expected not to match.
func (in Input) isFirstRun() bool {
	isWildcard := func(n patch.Node) bool { return fields.IsWildcard(n.Data()) }
	return !in.Selected && fields.Equal(in.Base, in.Live) && !patch.Any(in.Patch.Tree(), isWildcard)
}

// noMatch remembers something that the patch looks for in vain.
func (e *evaluator) noMatch(at place, text string) {
	e.unmatched = append(e.unmatched, at.field+": "+text)
}

// unmatchedRemovals names each null and each deletion that finds nothing to remove, with the nearest candidate.
func unmatchedRemovals(root pairing) []string {
	var warnings []string
	report := func(p pairing, name string, candidates []string) {
		// Finding the nearest of many candidates is slow, and nobody reads more of these.
		if len(warnings) >= listedEntries {
			return
		}
		if p.secret {
			name, candidates = "an entry", nil
		}
		warnings = append(warnings, strings.TrimPrefix(fmt.Sprintf("%s: %s is not there, so it is not removed%s", p.field, name, problem.DidYouMean(name, candidates)), ": "))
	}
	root.each(func(p pairing) {
		if p.isAdrift {
			return
		}
		// In an entry under $key, null also stands for a key field that the entry lacks.
		for _, key := range slices.Sorted(maps.Keys(mapOf(p.patch))) {
			if mapOf(p.patch)[key] == nil && !p.base.Key(key).Present && (!p.path.IsEntry() || !p.inAtomic) {
				report(p, key, slices.Collect(maps.Keys(mapOf(p.base.Value))))
			}
		}
		list, entries := fields.ReadList(fields.Holding(p.patch).Entries()), p.base.Entries()
		// A flag is found in either spelling, so only the result tells whether one has gone.
		if flags, _ := p.flagEdit(); len(flags.Deletions) > 0 && len(fields.Subtract(entries, p.after.Entries())) > 0 {
			return
		}
		var names []string
		near, matched := list.DeletionsNear(), map[string]bool{}
		for _, entry := range entries {
			names = append(names, labelOf(entry))
			for _, given := range near(entry).Deletions {
				if (fields.ListPatch{Keys: list.Keys, Deletions: []any{given}}).Deletes(entry) {
					matched[fields.JSON(given)] = true
				}
			}
		}
		for _, given := range list.Deletions {
			if !matched[fields.JSON(given)] {
				report(p, labelOf(given), names)
			}
		}
	})
	return warnings
}

// labelOf spells an entry by its name, or else whole.
func labelOf(entry any) string {
	text, _ := entry.(string)
	return cmp.Or(nameOf(entry), text, fields.JSON(entry))
}
