package policy

import (
	"errors"
	"slices"
	"strconv"
	"strings"

	"kpatch.io/kpatch/internal/kube/fields"
)

// CEL cannot parse JSON, so the memory spells a value as leaves that string functions can turn into a JSON patch:
//
//	" m|/name sDEBUG|/ports l|/ports/0 i80"
//
// Each leaf is a JSON pointer, a space, a letter for the type, and the text. Parents come first. No leaves mean no value.
const (
	leafSeparator = "|"

	mapLeaf, listLeaf, stringLeaf, intLeaf, floatLeaf, boolLeaf, nullLeaf = "m", "l", "s", "i", "f", "b", "n"
	// tooDeepLeaf makes the pin lapse, and removeLeaf is only ever an operation. Neither is stored.
	tooDeepLeaf, removeLeaf = "!", "x"

	// maxDepth bounds the levels of a remembered value, since CEL has no recursion. Each level makes a policy slower to load.
	maxDepth = 9
)

var (
	textEscapes    = []string{"%", "%25", "\n", "%0A", "\t", "%09", leafSeparator, "%7C"}
	pointerEscapes = append(slices.Clone(textEscapes), " ", "%20")
	keyEscapes     = []string{"~", "~0", "/", "~1"}

	errUnreadable = errors.New("a value in it is damaged")
)

func escape(s string, escapes []string) string { return strings.NewReplacer(escapes...).Replace(s) }

func unescape(s string, escapes []string) string {
	reversed := slices.Clone(escapes)
	slices.Reverse(reversed)
	return escape(s, reversed)
}

func escaped(e expr, escapes []string) expr {
	e = call("string", e)
	for pair := range slices.Chunk(escapes, 2) {
		e = e.call("replace", text(pair[0]), text(pair[1]))
	}
	return e
}

func unescaped(e expr) expr {
	for i := len(pointerEscapes) - 2; i >= 0; i -= 2 {
		e = e.call("replace", text(pointerEscapes[i+1]), text(pointerEscapes[i]))
	}
	return e
}

func isOfType(v, name expr) expr { return call("type", v).is(name) }

// encoded spells a value as leaves, down to a depth. The keys of a map come in no fixed order, so compare the results with sameLeaves.
func encoded(v, pointer expr, depth int) expr {
	leaf := func(letter string) expr { return sum(pointer, text(" "+letter)) }
	children := list(leaf(tooDeepLeaf))
	if depth > 0 {
		children = v.pairs("k"+number(depth), func(key, child expr) expr {
			return let("p"+number(depth), sum(pointer, text("/"), escaped(escaped(key, keyEscapes), pointerEscapes)), func(below expr) expr {
				return encoded(child, below, depth-1)
			})
		})
	}
	return firstOf(leaf(nullLeaf),
		branch{isOfType(v, "string"), sum(leaf(stringLeaf), escaped(v, textEscapes))},
		branch{isOfType(v, "int"), sum(leaf(intLeaf), call("string", v))},
		branch{isOfType(v, "bool"), sum(leaf(boolLeaf), call("string", v))},
		branch{isOfType(v, "double"), sum(leaf(floatLeaf), call("string", v))},
		branch{v.isNot(null), sum(list(choose(isOfType(v, "list"), leaf(listLeaf), leaf(mapLeaf))), children).join(leafSeparator)},
	)
}

func sameLeaves(a, b expr) expr {
	return or(a.is(b), and(a.size().is(b.size()), call("sets.equivalent", a.split(leafSeparator), b.split(leafSeparator))))
}

// leavesAt puts a path before each of some leaves.
func leavesAt(path, leaves expr) expr {
	return leaves.split(leafSeparator).mapped("leaf", func(leaf expr) expr { return sum(escaped(path, pointerEscapes), leaf) }).join(leafSeparator)
}

func leafText(leaf expr) expr {
	return unescaped(leaf.call("substring", sum(leaf.call("indexOf", text(" ")), "2")))
}

// operationsOf turns a list of joined leaves, each with its whole path, into operations.
func operationsOf(leaves expr) expr {
	all := leaves.join(leafSeparator).split(leafSeparator).filter("leaf", func(leaf expr) expr { return leaf.isNot(text("")) })
	return all.mapped("leaf", func(leaf expr) expr {
		pointer, content := unescaped(leaf.split(" ").at(0)), leafText(leaf)
		return let("letter", leaf.split(" ").at(1).call("charAt", "0"), func(letter expr) expr {
			return choose(letter.is(text(removeLeaf)), remove(pointer), add(pointer, firstOf(null,
				branch{letter.is(text(stringLeaf)), content},
				branch{letter.is(text(intLeaf)), call("int", content)},
				branch{letter.is(text(floatLeaf)), call("double", content)},
				branch{letter.is(text(boolLeaf)), content.is(text("true"))},
				branch{letter.is(text(mapLeaf)), emptyMap},
				branch{letter.is(text(listLeaf)), emptyList},
			)))
		})
	})
}

// leavesBeneath lists the leaves of a map or list, but for its own.
func leavesBeneath(leaves expr) expr {
	return leaves.split(leafSeparator).filter("leaf", func(leaf expr) expr { return leaf.call("startsWith", text("/")) })
}

// stringsOf reads back the leaves of a list of strings.
func stringsOf(leaves expr) expr { return leavesBeneath(leaves).mapped("leaf", leafText) }

// decode reads what encoded has spelt.
func decode(leaves string) (fields.Cell, error) {
	if leaves == "" {
		return fields.Cell{}, nil
	}
	var root any
	for leaf := range strings.SplitSeq(leaves, leafSeparator) {
		pointer, content, _ := strings.Cut(leaf, " ")
		v, err := decodeLeaf(content)
		if err == nil {
			root, err = withLeaf(root, strings.Split(unescape(pointer, pointerEscapes), "/")[1:], v)
		}
		if err != nil {
			return fields.Cell{}, errUnreadable
		}
	}
	return fields.Holding(root), nil
}

func decodeLeaf(content string) (any, error) {
	if content == "" {
		return nil, errUnreadable
	}
	switch rest := content[1:]; content[:1] {
	case stringLeaf:
		return unescape(rest, textEscapes), nil
	case intLeaf:
		return strconv.ParseInt(rest, 10, 64)
	case floatLeaf:
		return strconv.ParseFloat(rest, 64)
	case boolLeaf:
		return strconv.ParseBool(rest)
	case mapLeaf:
		return map[string]any{}, nil
	case listLeaf:
		return []any{}, nil
	case nullLeaf:
		return fields.Cell{}.Value, nil
	}
	return nil, errUnreadable
}

// withLeaf relies on the order of leaves: a list only ever grows at its end.
func withLeaf(parent any, keys []string, v any) (_ any, err error) {
	if len(keys) == 0 {
		return v, nil
	}
	switch parent := parent.(type) {
	case map[string]any:
		key := unescape(keys[0], keyEscapes)
		parent[key], err = withLeaf(parent[key], keys[1:], v)
		return parent, err
	case []any:
		if len(keys) == 1 {
			return append(parent, v), nil
		}
		if last := len(parent) - 1; last >= 0 {
			parent[last], err = withLeaf(parent[last], keys[1:], v)
			return parent, err
		}
	}
	return nil, errUnreadable
}
