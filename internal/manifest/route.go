package manifest

import (
	"iter"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"kpatch.io/kpatch/internal/yamlscalar"
)

// maxShown bounds, in bytes, a key that a message repeats.
const maxShown = 320

// route leads to a value as it is written. Routes share memory: one that is kept must be cloned.
type route []step

// step is an index into a list, or a key of a map if index is negative.
type step struct {
	key   string
	index int
}

func keys(names ...string) route {
	r := make(route, len(names))
	for i, name := range names {
		r[i] = step{key: name, index: -1}
	}
	return r
}

func (r route) key(name string) route { return append(r, step{key: name, index: -1}) }
func (r route) entry(i int) route     { return append(r, step{index: i}) }

// up returns the key n steps before the end.
func (r route) up(n int) string {
	if n >= len(r) {
		return ""
	}
	return r[len(r)-1-n].key
}

func (r route) String() string {
	var text strings.Builder
	for _, s := range r {
		if s.index < 0 {
			text.WriteString("." + clip(s.key))
		} else {
			text.WriteString("[" + strconv.Itoa(s.index) + "]")
		}
	}
	return strings.TrimPrefix(text.String(), ".")
}

// follow returns the last node on the route that exists, and the line of its key or dash.
func (r route) follow(node *yaml.Node, line int) (*yaml.Node, int) {
	for _, s := range r {
		if s.index >= 0 && node.Kind == yaml.SequenceNode && s.index < len(node.Content) {
			node, line = resolved(node.Content[s.index]), node.Content[s.index].Line
		} else if key, v := member(node, s.key); s.index < 0 && key != nil {
			node, line = v, key.Line
		} else {
			break
		}
	}
	return node, line
}

func resolved(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

func member(node *yaml.Node, name string) (key, v *yaml.Node) {
	for key, v := range members(node) {
		if resolved(key).Value == name {
			return key, v
		}
	}
	return nil, nil
}

// members yields the keys and values of a map: its own, then those that << brings in.
func members(node *yaml.Node) iter.Seq2[*yaml.Node, *yaml.Node] {
	return func(yield func(key, v *yaml.Node) bool) { eachMember(node, yield) }
}

func eachMember(node *yaml.Node, yield func(key, v *yaml.Node) bool) bool {
	var merges []*yaml.Node
	for i := 0; node.Kind == yaml.MappingNode && i < len(node.Content); i += 2 {
		if key, v := node.Content[i], node.Content[i+1]; resolved(key).Tag == yamlscalar.TagMerge {
			merges = mergedBy(v)
		} else if !yield(key, resolved(v)) {
			return false
		}
	}
	for _, merged := range merges {
		if !eachMember(resolved(merged), yield) {
			return false
		}
	}
	return true
}

// mergedBy lists what the value of << names.
func mergedBy(node *yaml.Node) []*yaml.Node {
	if node.Kind == yaml.SequenceNode {
		return node.Content
	}
	return []*yaml.Node{node}
}

func clip(text string) string {
	if len(text) > maxShown {
		return strings.ToValidUTF8(text[:maxShown], "") + "..."
	}
	return text
}
