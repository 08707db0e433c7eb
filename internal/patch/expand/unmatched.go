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

// warnsOfNoMatch reports whether the object was named, and has nothing of the patch yet.
// Among many objects, or many entries, some are expected not to match: a patch with a wildcard has to change nothing at all.
func (in Input) warnsOfNoMatch(after map[string]any) bool {
	isWildcard := func(n patch.Node) bool { return fields.IsWildcard(n.Data()) }
	return !in.Selected && fields.Equal(in.Base, in.Live) && (!patch.Any(in.Patch.Tree(), isWildcard) || fields.Equal(in.Base, after))
}

// noMatch remembers something that the patch looks for in vain.
func (e *evaluator) noMatch(at place, text string) {
	e.unmatched = append(e.unmatched, at.field+": "+text)
}

// unmatchedRemovals names each null and each deletion that finds nothing to remove, with the nearest candidate.
func (all pairings) unmatchedRemovals() (warnings []string) {
	for _, p := range all {
		names, candidates := p.absentKeys()
		if len(p.list.Deletions) > 0 {
			names, candidates = p.absentEntries()
		}
		// Finding the nearest of many candidates is slow, and nobody reads a long list of warnings.
		for _, name := range names[:min(len(names), listedEntries-len(warnings))] {
			if p.secret {
				name, candidates = "an entry", nil
			}
			warnings = append(warnings, strings.TrimPrefix(fmt.Sprintf("%s: %s is not there, so it is not removed%s", p.field, name, problem.DidYouMean(name, candidates)), ": "))
		}
	}
	return warnings
}

// absentKeys returns the keys that the patch sets to null and the object lacks, and those that it has.
func (p pairing) absentKeys() (absent, present []string) {
	// In an entry under $key, null also stands for a key field that the entry lacks.
	// No object has stringData, which the server turns into data.
	if p.inNewEntry || p.path.IsEntry() && p.inAtomic || p.path == fields.At(secretStringData) {
		return nil, nil
	}
	for _, key := range slices.Sorted(maps.Keys(mapOf(p.patch))) {
		// Go clients write creationTimestamp: null into templates, and mean nothing by it.
		// A strategy's type needs the null beside it wherever the object still has the default.
		isNeeded := key == "rollingUpdate" && mapOf(p.patch)["type"] != nil
		if mapOf(p.patch)[key] == nil && !p.base.Key(key).Present && key != "creationTimestamp" && !isNeeded {
			absent = append(absent, key)
		}
	}
	return absent, slices.Collect(maps.Keys(mapOf(p.base.Value)))
}

// absentEntries returns the deletions that match no entry, and the entries that the object has.
func (p pairing) absentEntries() (absent, present []string) {
	// A flag is found in either spelling, so only the result tells whether one has gone.
	if flags, _ := p.flagEdit(); p.inNewEntry || len(flags.Deletions) > 0 && len(fields.Subtract(p.base.Entries(), p.after.Entries())) > 0 {
		return nil, nil
	}
	for _, entry := range p.base.Entries() {
		present = append(present, labelOf(entry))
	}
	for i, matches := range p.list.Deleted(p.base.Entries()) {
		if len(matches) == 0 {
			absent = append(absent, labelOf(p.list.Deletions[i]))
		}
	}
	return absent, present
}

// labelOf spells an entry by its name, or else whole.
func labelOf(entry any) string {
	text, _ := entry.(string)
	return cmp.Or(fields.NameOf(entry), text, fields.JSON(entry))
}
