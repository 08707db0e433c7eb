package between

import (
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"

	"kpatch.io/kpatch/internal/kinds"
	"kpatch.io/kpatch/internal/kube/fields"
)

// A merge puts new entries last. To put one elsewhere, a patch has to name its neighbour or set the list whole,
// and then it overrules what the list's owner does later. This file tells where that is needless.

// mayIgnoreOrder reports whether the patch may leave open where a list's new entries stand.
func (d *describer) mayIgnoreOrder(at place, before, after fields.Cell) bool {
	return d.isDone && d.orderMeansNothing(at, before.Entries(), after.Entries())
}

func (e evaluator) orderMeansNothing(at place, before, after []any) bool {
	switch {
	case at.inValue:
		return false
	case at.schema.MergesEntries():
		return kinds.IsBuiltin(e.ref.GroupKind()) && at.name != "initContainers"
	}
	return e.ref.GroupKind().Group == rbacv1.GroupName || at.name == "tolerations" || at.name == "taints" || newFlagsMayGoLast(before, after)
}

// newFlagsMayGoLast reports whether a command line has new flags, and after them only other flags of one word each.
// Any other word may end the flags, as the script in "node --inspect server.js" does.
func newFlagsMayGoLast(before, after []any) bool {
	if slices.ContainsFunc(after, fields.IsCollection) {
		return false
	}
	old, paired := flagNames(fields.PairFlags(before)), fields.PairFlags(after)
	first := slices.IndexFunc(paired, func(entry any) bool { return !old[fields.ReadFlag(entry).Name] })
	if first < 0 || slices.Contains(after, "--") || !hasOnlyDistinctFlags(fields.UnpairFlags(paired[first:])) {
		return false
	}
	return !slices.ContainsFunc(paired[first:], func(entry any) bool {
		// A new switch also seems to have a value when it stands before a word that was there already.
		words := fields.UnpairFlags([]any{entry})
		return len(words) > 1 && (old[fields.ReadFlag(entry).Name] || slices.Contains(before, words[1]))
	})
}

// WithNewEntriesLast returns After, with each new entry at the end of its list if its place there means nothing.
func WithNewEntriesLast(in Input) map[string]any {
	e := evaluator{in.Ref, in.Schema}
	content, _ := e.withNewEntriesLast(e.root(), fields.Holding(in.Before), in.After).(map[string]any)
	return content
}

func (e evaluator) withNewEntriesLast(at place, before fields.Cell, after any) any {
	if content, isMap := after.(map[string]any); isMap {
		moved := map[string]any{}
		for key, part := range content {
			moved[key] = e.withNewEntriesLast(at.key(key), before.Key(key), part)
		}
		return moved
	}
	list, isList := after.([]any)
	if !isList || !before.Present {
		return after
	}
	// The first container is the one that kubectl talks to, and $(NAME) sees only the variables before it.
	mayMove := e.orderMeansNothing(at, before.Entries(), list) && !kinds.IsContainerList(at.name) && (at.name != "env" || !strings.Contains(fields.JSON(list), "$("))
	switch {
	case at.schema.MergesEntries():
		_, old := indexEntries(at, before)
		list = slices.Clone(list)
		for i, entry := range list {
			list[i] = e.withNewEntriesLast(at.entry(entry), old[at.entry(entry).path], entry)
		}
		if mayMove {
			return keptFirst(list, func(entry any) bool { return old[at.entry(entry).path].Present })
		}
	case mayMove && newFlagsMayGoLast(before.Entries(), list):
		old := flagNames(fields.PairFlags(before.Entries()))
		return fields.UnpairFlags(keptFirst(fields.PairFlags(list), func(entry any) bool { return old[fields.ReadFlag(entry).Name] }))
	case mayMove:
		return keptFirst(list, func(entry any) bool {
			return slices.ContainsFunc(before.Entries(), func(old any) bool { return fields.Equal(old, entry) })
		})
	}
	return list
}

func keptFirst(list []any, isKept func(entry any) bool) []any {
	kept := slices.DeleteFunc(slices.Clone(list), func(entry any) bool { return !isKept(entry) })
	return append(kept, slices.DeleteFunc(slices.Clone(list), isKept)...)
}
