package expand

import (
	"fmt"
	"slices"

	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/patch"
)

// This file is about command lines, in which a flag and the value after it are one entry.

// flagEntries is entries for an atomic list under $key: "=".
func (e *evaluator) flagEntries(at place, layers []*patch.List, keys []string) fields.Cell {
	var all fields.ListPatch
	layers = slices.Clone(layers)
	for i, layer := range layers {
		paired := editOf(layer).Paired()
		all.Entries, all.Deletions = append(all.Entries, paired.Entries...), append(all.Deletions, paired.Deletions...)
		if list, isList := patch.Of(paired.List()).(*patch.List); isList && len(list.Elements) < len(layer.Elements) {
			layers[i] = list
		}
	}
	at.base.Value = all.PairIn(at.base.Entries())
	cell := e.entries(at, layers, keys)
	if cell.Present {
		edit := fields.ReadList(cell.Entries())
		edit.Entries, edit.Deletions = fields.UnpairFlags(edit.Entries), fields.UnpairFlags(edit.Deletions)
		cell.Value = edit.List()
	}
	return cell
}

// flagEdit returns what the patch merges into a command line, and that line with every flag paired. Both are empty for any other field.
func (p pairing) flagEdit() (edit fields.ListPatch, line map[string]fields.Flag) {
	edit = p.list
	isFlags := fields.HasFlags(edit.Keys) || len(edit.Keys) == 0 && fields.CommandLineKeys(p.path.Name()) != nil
	if !isFlags || edit.Verb != fields.VerbMerge && len(edit.Deletions) == 0 || edit.Verb == fields.VerbReplace {
		return fields.ListPatch{}, nil
	}
	line = map[string]fields.Flag{}
	for _, entry := range fields.PairFlags(p.base.Entries()) {
		line[fields.ReadFlag(entry).Name] = fields.ReadFlag(entry)
	}
	return edit.Paired(), line
}

// unclearSwitch explains a flag that the patch takes for a switch, and that the object has before a word which may be its value or not.
func (p pairing) unclearSwitch() string {
	edit, line := p.flagEdit()
	for _, entry := range edit.Entries {
		flag := fields.ReadFlag(entry)
		if found := line[flag.Name]; flag.IsSwitch() && found.IsPair && !found.IsSwitch() &&
			!slices.ContainsFunc(edit.Deletions, func(given any) bool { return fields.ReadFlag(given).Name == flag.Name }) {
			return fmt.Sprintf("the object has %s before a word that is neither true nor false, and may be its value or not; "+
				"delete the flag in the same patch with $deleteFromPrimitiveList, or set the whole list with $patch: replace", p.shown(flag.Name))
		}
	}
	return ""
}

// flagWarnings names each flag that a patch gives a second value, or deletes without the word after it.
func (p pairing) flagWarnings() (warnings []string) {
	edit, line := p.flagEdit()
	if len(line) == 0 {
		return nil
	}
	before, after := countFlags(p.base.Entries()), countFlags(p.after.Entries())
	remedy := `to replace its value, write {$patch: merge, $key: "="}`
	if len(edit.Keys) > 0 {
		remedy = "no word after -- counts as a flag's value, so to change one there, use a JSON patch"
	}
	for _, entry := range edit.Entries {
		if name := fields.ReadFlag(entry).Name; name != "" && before[name] > 0 && after[name] > before[name] {
			warnings = append(warnings, fmt.Sprintf("%s has %s already, and gets it once more; %s", p.field, p.shown(name), remedy))
		}
	}
	for _, given := range edit.Deletions {
		if flag := fields.ReadFlag(given); !flag.HasValue && line[flag.Name].IsPair && after[flag.Name] == 0 {
			warnings = append(warnings, fmt.Sprintf("%s loses %s, and keeps the word after it; if that is its value, list it after the flag", p.field, p.shown(flag.Name)))
		}
	}
	return warnings
}

func countFlags(words []any) map[string]int {
	counts := map[string]int{}
	for _, word := range words {
		counts[fields.ReadFlag(word).Name]++
	}
	return counts
}

// shown returns a word of the object as a message may repeat it.
func (p place) shown(word string) string {
	if p.secret {
		return "a flag"
	}
	return word
}
