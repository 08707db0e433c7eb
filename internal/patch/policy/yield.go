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
		becomes := func(v expr) expr { return list(add(pathTo(x, key), v)) }
		branches := []branch{
			{not(x.get(valueKey).has(key)), emptyList},
			{s.isIn(x, appliedKey), becomes(withoutUnowned(value, owners, t, v, maxDepth))},
		}
		// A client-side writer owns only what it changes, and may well want the rest too. Only a further map shows that it has another kind in mind.
		if content, isMap := v.(map[string]any); isMap {
			hasFurtherMap := value.exists("key", func(key expr) expr {
				return and(not(key.in(texts(slices.Sorted(maps.Keys(content))...))), isOfType(value.index(key), "map"), anyHas(owners, sum(text(fieldStep), key)))
			})
			branches = append(branches, branch{hasFurtherMap, becomes(withoutUnowned(value, owners, t, v, 0))})
		}
		return firstOf(emptyList, branches...)
	}
}

func merges(t fields.Type, v any) bool {
	_, isMap := v.(map[string]any)
	return fields.IsCollection(v) && !fields.IsEmpty(v) && (isMap && t.MergesKeys() || !isMap && t.MergesEntries())
}

func anyHas(sets, step expr) expr { return sets.exists("set", step.in) }

// withoutUnowned takes the parts of pinned out of a value, where none of some parts of managedFields has them, down to a depth.
func withoutUnowned(value, owners expr, t fields.Type, pinned any, depth int) expr {
	content, isMap := pinned.(map[string]any)
	if !isMap {
		return value.filter("entry", func(entry expr) expr {
			return not(or(each(fields.Holding(pinned).Entries(), func(ours any) expr {
				step := t.EntryPath("", ours).Last()
				found, err := readStep(step)
				if err != nil || found.entry == nil {
					return no
				}
				return and(found.entry.test(entry), not(anyHas(owners, text(step))))
			})...))
		})
	}
	keys := slices.Sorted(maps.Keys(content))
	stays := func(key expr) expr { return or(not(key.in(texts(keys...))), anyHas(owners, sum(text(fieldStep), key))) }
	return value.keeping("key"+number(depth), stays, func(key, part expr) expr {
		var branches []branch
		for _, name := range keys {
			if depth > 0 && merges(t.Field(name), content[name]) {
				inner := withoutUnowned(part, setsBelow(owners, text(fieldStep+name)), t.Field(name), content[name], depth-1)
				branches = append(branches, branch{key.is(text(name)), inner})
			}
		}
		return firstOf(part, branches...)
	})
}
