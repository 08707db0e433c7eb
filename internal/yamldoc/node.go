package yamldoc

import (
	"iter"

	"go.yaml.in/yaml/v3"

	"kpatch.io/kpatch/internal/problem"
	"kpatch.io/kpatch/internal/yamlscalar"
)

// Node is a value as it is written. An alias counts as what it stands for.
type Node struct {
	document *Document
	node     *yaml.Node
	// line is that of the value's key or dash.
	line int
}

// At returns the place of the value's key or dash.
func (n Node) At() problem.Position { return n.document.at(n.line) }

// IsList reports whether the node is a list.
func (n Node) IsList() bool { return n.node.Kind == yaml.SequenceNode }

// IsBlank reports whether nothing at all is written after the key.
func (n Node) IsBlank() bool {
	return n.node.Tag == yamlscalar.TagNull && n.node.Value == "" && n.node.Style == 0
}

// Text returns a scalar as it was typed, without its quotes. It reports false for null, a map and a list.
func (n Node) Text() (string, bool) {
	return n.node.Value, n.node.Kind == yaml.ScalarNode && n.node.Tag != yamlscalar.TagNull
}

// Entries returns the entries of a list.
func (n Node) Entries() []Node {
	var entries []Node
	for i := 0; n.IsList() && i < len(n.node.Content); i++ {
		entries = append(entries, n.entry(i))
	}
	return entries
}

func (n Node) entry(i int) Node {
	return Node{n.document, resolved(n.node.Content[i]), n.node.Content[i].Line}
}

// Members yields the keys and values of a map: its own, then those that << brings in.
func (n Node) Members() iter.Seq2[string, Node] {
	return func(yield func(string, Node) bool) {
		for key, v := range members(n.node) {
			if !yield(resolved(key).Value, Node{n.document, v, key.Line}) {
				return
			}
		}
	}
}

// Member returns the value of a key of a map.
func (n Node) Member(name string) (Node, bool) {
	key, v := member(n.node, name)
	if key == nil {
		return n, false
	}
	return Node{n.document, v, key.Line}, true
}

// Follow returns the last node on a route that exists.
func (n Node) Follow(route Route) Node {
	for _, s := range route {
		found := s.index >= 0 && n.IsList() && s.index < len(n.node.Content)
		if found {
			n = n.entry(s.index)
		} else if s.index < 0 {
			n, found = n.Member(s.key)
		}
		if !found {
			break
		}
	}
	return n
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
