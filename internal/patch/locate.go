package patch

import (
	"slices"

	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/problem"
)

// Locate returns the line of a field, or of the nearest field above it that the patch has.
// An index in the path counts the entries of merged, which is the object with the patch in it, or with nil those of the patch.
func Locate(root Node, field fields.Path, merged map[string]any) problem.Position {
	found, _ := descend(root, field, fields.Cell{Present: merged != nil, Value: merged})
	return found.At()
}

// descend follows as much of a path as the patch has, and returns the rest. merged is present only if indexes count its entries.
func descend(n Node, path fields.Path, merged fields.Cell) (Node, fields.Path) {
	switch n := n.(type) {
	case *List:
		return intoEntry(n, path, merged)
	case *Map:
		step, rest := path.Cut()
		name := step.Name()
		// A path that goes on past a scalar names a longer key, which the patch lacks.
		if _, isScalar := n.Fields[name].(*Scalar); step != "" && !step.IsEntry() && n.Fields[name] != nil && (!isScalar || rest == "") {
			merged.Value = merged.Key(name).Value
			return descend(n.Fields[name], rest, merged)
		}
	}
	return n, path
}

// intoEntry takes the element that the path names, unless a wildcard has more of the path.
func intoEntry(l *List, path fields.Path, merged fields.Cell) (Node, fields.Path) {
	step, rest := path.Cut()
	if !step.IsEntry() {
		return l, path
	}
	elements, below := fields.Holding(l.data).Entries(), fields.Cell{Present: merged.Present}
	if j := step.FindIn(merged.Entries()); j >= 0 {
		below.Value = merged.Entries()[j]
	}
	named := step.FindIn(elements)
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
		if n, left := descend(l.Elements[i], rest, below); len(left) < len(path) {
			best, path = n, left
		}
	}
	return best, path
}

// indexOfSource finds the element of a patch that an entry of the merged object came from.
func indexOfSource(elements []any, merged fields.Cell) int {
	best, highest := -1, 0
	for i, element := range elements {
		if score := resemblance(element, merged); score > highest {
			best, highest = i, score
		}
	}
	return best
}

// resemblance counts the fields that an element has in common with an entry. It is 0 if the entry cannot have come from it.
func resemblance(element any, merged fields.Cell) (score int) {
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
}
