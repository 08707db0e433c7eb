package expand

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"kpatch.io/kpatch/internal/kube/fields"
)

// pairing is a map or list of a patch, beside the same field in an object before and after it.
type pairing struct {
	place
	// path names an entry by its name or $key, which is enough to find its line.
	path  fields.Path
	patch any
	// live is the field as the object has it now, with any earlier version of the patch.
	live, after fields.Cell
	// isAdrift is set in and beneath an entry for which none of the object's was found.
	isAdrift bool
}

// each visits a pairing and all beneath it. It needs no schema, and so follows only entries that have a name or a $key.
func (p pairing) each(visit func(pairing)) {
	switch patch := p.patch.(type) {
	case map[string]any:
		visit(p)
		for _, key := range slices.Sorted(maps.Keys(patch)) {
			pairing{p.key(key), p.path.Field(key), patch[key], p.live.Key(key), p.after.Key(key), p.isAdrift}.each(visit)
		}
	case []any:
		visit(p)
		list := keyedList{at: p.place, keys: fields.ReadList(patch).Keys}
		if len(list.keys) == 0 {
			list.keys = []string{"name"}
		}
		before, live, after := entriesByIdentity(p.base, list.keys), entriesByIdentity(p.live, list.keys), entriesByIdentity(p.after, list.keys)
		for _, entry := range fields.ReadList(patch).Entries {
			if !fields.IsCollection(entry) {
				continue
			}
			at, id := list.placeOf(entry, p.line), fields.Identity(entry, list.keys)
			at.base = before[id]
			pairing{at, p.path.Entry("k:" + id), entry, live[id], after[id], !at.base.Present}.each(visit)
		}
	}
}

func entriesByIdentity(list fields.Cell, keys []string) map[string]fields.Cell {
	entries := map[string]fields.Cell{}
	for _, entry := range list.Entries() {
		entries[fields.Identity(entry, keys)] = fields.Holding(entry)
	}
	return entries
}

// isEmptyOverContent reports whether the patch has [] or {} where the object has something.
func (p pairing) isEmptyOverContent() bool {
	return p.field != "" && fields.IsEmpty(p.patch) && !fields.IsEmpty(p.base.Value)
}

// warnOfEmptyValues names each [] and {} that looks as if it cleared a field, and merges nothing into it instead.
func warnOfEmptyValues(root pairing) []string {
	var warnings []string
	root.each(func(p pairing) {
		if p.isEmptyOverContent() && !fields.IsEmpty(p.after.Value) {
			warnings = append(warnings, fmt.Sprintf("%s: %s removes nothing, as it is merged with what the object has; write null to remove it all", p.field, fields.JSON(p.patch)))
		}
	})
	return warnings
}

// isMergedEnv reports whether this is a list of environment variables to which the patch may add.
func (p pairing) isMergedEnv() bool {
	_, isList := p.patch.([]any)
	return isList && strings.HasSuffix("."+p.field, ".env") && fields.VerbOf(p.patch) != fields.VerbReplace
}

// mayDefineTooLate reports whether a variable of the patch is used by one that server-side apply might put before it.
func (p pairing) mayDefineTooLate() bool {
	if !p.isMergedEnv() {
		return false
	}
	used := map[string]bool{}
	for i, entry := range slices.Concat(p.base.Entries(), fields.Holding(p.patch).Entries()) {
		if i >= len(p.base.Entries()) && used[nameOf(entry)] {
			return true
		}
		for _, name := range variablesUsedBy(entry) {
			used[name] = true
		}
	}
	return false
}

// defineBeforeUse moves each new variable before the first one that uses it, since the kubelet expands $(NAME) only backwards.
// It changes the lists of root.after in place.
func defineBeforeUse(root pairing) []string {
	var warnings []string
	root.each(func(p pairing) {
		if !p.isMergedEnv() || !p.schema.MergesEntries() && fields.VerbOf(p.patch) != fields.VerbMerge {
			return
		}
		env := p.after.Entries()
		for _, name := range hoistNewVariables(env, p.base.Entries()) {
			warnings = append(warnings, fmt.Sprintf("%s[name=%s] goes before the variable that uses it, and so before one that it uses itself, "+
				"which the kubelet will not expand; list the variables in the order that they need", p.field, name))
		}
	})
	return warnings
}

// hoistNewVariables returns the names of those that had to pass a variable which they use.
func hoistNewVariables(env, before []any) (unexpanded []string) {
	movable := map[string]any{}
	for _, entry := range env {
		movable[nameOf(entry)] = entry
	}
	for _, entry := range before {
		delete(movable, nameOf(entry))
	}
	isNew, placed := maps.Clone(movable), map[string]bool{}
	ordered := make([]any, 0, len(env))
	var add func(entry any, hoisted bool)
	add = func(entry any, hoisted bool) {
		delete(movable, nameOf(entry))
		for _, name := range variablesUsedBy(entry) {
			if used := movable[name]; used != nil {
				add(used, true)
			} else if hoisted && !placed[name] && name != nameOf(entry) && slices.ContainsFunc(env, func(other any) bool { return nameOf(other) == name }) {
				unexpanded = append(unexpanded, nameOf(entry))
			}
		}
		ordered, placed[nameOf(entry)] = append(ordered, entry), true
	}
	for _, entry := range env {
		if isNew[nameOf(entry)] == nil || !placed[nameOf(entry)] {
			add(entry, false)
		}
	}
	// A list that has a new name twice is left for the server to judge.
	if len(ordered) == len(env) {
		copy(env, ordered)
	}
	return slices.Compact(unexpanded)
}

func nameOf(entry any) string {
	name, _ := fields.Holding(entry).Key("name").Value.(string)
	return name
}

// variablesUsedBy lists each $(NAME) in a variable's value. As for the kubelet, $$ is a dollar sign.
func variablesUsedBy(entry any) []string {
	value, _ := fields.Holding(entry).Key("value").Value.(string)
	var names []string
	for _, reference := range strings.Split(strings.ReplaceAll(value, "$$", " "), "$(")[1:] {
		if name, _, closed := strings.Cut(reference, ")"); closed {
			names = append(names, name)
		}
	}
	return names
}
