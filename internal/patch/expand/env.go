package expand

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"kpatch.io/kpatch/internal/kube/fields"
)

// This file keeps each environment variable before those that use it.

// isMergedEnv reports whether this is a list of environment variables to which the patch may add.
func (p pairing) isMergedEnv() bool {
	return p.path.Name() == "env" && len(p.list.Entries) > 0 && p.list.Verb != fields.VerbReplace
}

// mayDefineTooLate reports whether a variable of the patch is used by one that server-side apply might put before it.
func (p pairing) mayDefineTooLate() bool {
	if !p.isMergedEnv() {
		return false
	}
	used := map[string]bool{}
	for i, entry := range slices.Concat(p.base.Entries(), p.list.Entries) {
		if i >= len(p.base.Entries()) && used[fields.NameOf(entry)] {
			return true
		}
		for _, name := range variablesUsedBy(entry) {
			used[name] = true
		}
	}
	return false
}

// defineBeforeUse moves each new variable before the first one that uses it, since the kubelet expands $(NAME) only backwards.
// It changes p.after in place.
func (p pairing) defineBeforeUse() (warnings []string) {
	if !p.isMergedEnv() || !p.schema.MergesEntries() && p.list.Verb != fields.VerbMerge {
		return nil
	}
	for _, name := range hoistNewVariables(p.after.Entries(), p.base.Entries()) {
		warnings = append(warnings, fmt.Sprintf("%s[name=%s] goes before the variable that uses it, and so before one that it uses itself, "+
			"which the kubelet will not expand; list the variables in the order that they need", p.field, name))
	}
	return warnings
}

// hoistNewVariables sorts env. It returns the variables that have moved before one which they use themselves.
func hoistNewVariables(env, before []any) (unexpanded []string) {
	movable := map[string]any{}
	for _, entry := range env {
		movable[fields.NameOf(entry)] = entry
	}
	for _, entry := range before {
		delete(movable, fields.NameOf(entry))
	}
	isNew, placed := maps.Clone(movable), map[string]bool{}
	ordered := make([]any, 0, len(env))
	var add func(entry any, hoisted bool)
	add = func(entry any, hoisted bool) {
		delete(movable, fields.NameOf(entry))
		for _, name := range variablesUsedBy(entry) {
			if used := movable[name]; used != nil {
				add(used, true)
			} else if hoisted && !placed[name] && name != fields.NameOf(entry) && slices.ContainsFunc(env, func(other any) bool { return fields.NameOf(other) == name }) {
				unexpanded = append(unexpanded, fields.NameOf(entry))
			}
		}
		ordered, placed[fields.NameOf(entry)] = append(ordered, entry), true
	}
	for _, entry := range env {
		if isNew[fields.NameOf(entry)] == nil || !placed[fields.NameOf(entry)] {
			add(entry, false)
		}
	}
	// A list that has a new name twice is left for the server to judge.
	if len(ordered) == len(env) {
		copy(env, ordered)
	}
	return slices.Compact(unexpanded)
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
