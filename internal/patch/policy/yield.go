package policy

import (
	"maps"
	"slices"

	"kpatch.io/kpatch/internal/kube/fields"
)

// yieldOf is slot.yield for the $default of a map or list, and nil where no apply merges into that. The mixture would outlive
// the pin, and may be invalid, as a probe with two actions is.
func yieldOf(s slot, key string, v any) func(x expr) expr {
	t := s.in.schema.Field(key)
	if s.in.inAtomic || !merges(t, v) {
		return nil
	}
	return func(x expr) expr {
		value, owners := x.get(valueKey).get(key), setsBelow(x.get(ownersKey), text(s.managedStep))
		removals := func(depth int) expr { return removeUnowned(value, pathTo(x, key), owners, t, v, depth) }
		branches := []branch{
			{not(x.get(valueKey).has(key)), emptyList},
			{s.isIn(x, appliedKey), removals(maxDepth)},
		}
		// A client-side writer owns only what it changes, and may well want the rest too. Only a further map shows that it has another kind in mind.
		if content, isMap := v.(map[string]any); isMap {
			hasFurtherMap := value.exists("key", func(key expr) expr {
				return and(not(key.in(texts(slices.Sorted(maps.Keys(content))...))), isOfType(value.index(key), "map"), anyHas(owners, sum(text(fieldStep), key)))
			})
			branches = append(branches, branch{hasFurtherMap, removals(0)})
		}
		return firstOf(emptyList, branches...)
	}
}

func merges(t fields.Type, v any) bool {
	_, isMap := v.(map[string]any)
	return fields.IsCollection(v) && !fields.IsEmpty(v) && (isMap && t.MergesKeys() || !isMap && t.MergesEntries())
}

func anyHas(sets, step expr) expr { return sets.exists("set", step.in) }

// removeUnowned gives the operations that take the parts of pinned out of a value, down to a depth, unless one of the owners has them.
func removeUnowned(value, path, owners expr, t fields.Type, pinned any, depth int) expr {
	content, isMap := pinned.(map[string]any)
	if !isMap {
		return removeWhere(value, path, func(entry expr) expr {
			return or(each(fields.Holding(pinned).Entries(), func(ours any) expr {
				step := t.EntryPath("", ours).Last()
				found, err := readStep(step)
				if err != nil || found.entry == nil {
					return no
				}
				return and(found.entry.test(entry), not(anyHas(owners, text(step))))
			})...)
		})
	}
	return sum(each(slices.Sorted(maps.Keys(content)), func(key string) expr {
		step, below, inside := text(fieldStep+key), sum(path, text("/"+escape(key, keyEscapes))), emptyList
		if depth > 0 && merges(t.Field(key), content[key]) {
			inside = removeUnowned(value.get(key), below, setsBelow(owners, step), t.Field(key), content[key], depth-1)
		}
		return firstOf(inside, branch{not(value.has(key)), emptyList}, branch{not(anyHas(owners, step)), list(remove(below))})
	})...)
}
