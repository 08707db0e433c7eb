package patch

import (
	"maps"
	"slices"

	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/problem"
)

// Locate returns the line of a field, or of the nearest field above it that the patch has.
// An index in the trail counts the entries of merged, which is the object with the patch in it, or with nil those of the patch.
func Locate[T fields.Trail[T]](root Node, field T, merged map[string]any) problem.Position {
	found, _ := descend(root, field, fields.Cell{Present: merged != nil, Value: merged})
	return found.At()
}

// descend follows as much of a trail as the patch has, and returns the rest. merged is present only if indexes count its entries.
func descend[T fields.Trail[T]](n Node, trail T, merged fields.Cell) (Node, T) {
	switch n := n.(type) {
	case *List:
		return intoEntry(n, trail, merged)
	case *Map:
		name, rest, found := trail.CutKey(maps.Keys(n.Fields))
		// A trail that goes on past a scalar names a longer key, which the patch lacks.
		if _, isScalar := n.Fields[name].(*Scalar); found && (!isScalar || rest == "") {
			merged.Value = merged.Key(name).Value
			return descend(n.Fields[name], rest, merged)
		}
	}
	return n, trail
}

// intoEntry takes the element that the trail names, unless a wildcard has more of the trail.
func intoEntry[T fields.Trail[T]](l *List, trail T, merged fields.Cell) (Node, T) {
	step, rest, found := trail.CutEntry()
	if !found {
		return l, trail
	}
	elements, below := fields.Holding(l.data).Entries(), fields.Cell{Present: merged.Present}
	if j := step.Find(merged.Entries()); j >= 0 {
		below.Value = merged.Entries()[j]
	}
	named := step.Find(elements)
	switch index, isIndex := step.Index(); {
	case isIndex && merged.Present:
		named = indexOfSource(elements, below)
	case isIndex && index >= 0 && index < len(l.Entries):
		named = slices.Index(l.Elements, l.Entries[index])
	case isIndex:
		named = -1
	}
	var best Node = l
	for _, i := range []int{named, slices.IndexFunc(elements, fields.IsWildcard)} {
		if i < 0 {
			continue
		}
		if n, left := descend(l.Elements[i], rest, below); len(left) < len(trail) {
			best, trail = n, left
		}
	}
	return best, trail
}

// indexOfSource finds the element of a patch that an entry of the merged object came from.
func indexOfSource(elements []any, merged fields.Cell) int {
	return fields.BestMatch(elements, func(element any) (score int) {
		content, isMap := fields.Plain(element).(map[string]any)
		if !isMap && fields.Equal(element, merged.Value) {
			return 1
		}
		named := content["name"] != nil && fields.Equal(content["name"], merged.Key("name").Value)
		for key, v := range content {
			if fields.Equal(v, merged.Key(key).Value) {
				score++
			} else if !fields.IsCollection(v) && !named {
				return 0
			}
		}
		if fields.VerbOf(element) == fields.VerbDelete {
			return 0
		}
		return score
	})
}
