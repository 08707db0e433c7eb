package yamldoc

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"kpatch.io/kpatch/internal/problem"
)

// Node is a value, with how and where it is written. An alias counts as what it stands for.
// A Node may also stand for a key that its map lacks, or for a value that no text holds.
type Node struct {
	// Value is shared with the nodes above and beneath. A root has one once it is decoded.
	Value any
	// At is the line of the value's key or dash or, if it is not written, that of the nearest value above it.
	At problem.Position
	// Parent is nil for a root. Name is the key under which Parent has the value, and is empty in a list.
	Parent *Node
	Name   string

	document *Document
	// key is the Name as it is written.
	written, key *yaml.Node
	// index is the value's place in a list, or -1 in a map.
	index int
	// members is filled on the first look at a key, if the map is large or has a <<.
	members map[string]member
}

type member struct{ key, value *yaml.Node }

// IsWritten reports whether the text has this value.
func (n *Node) IsWritten() bool { return n.written != nil }

// IsList reports whether the text has a list here.
func (n *Node) IsList() bool { return n.IsWritten() && n.written.Kind == yaml.SequenceNode }

// IsBlank reports whether the text has a key or dash with nothing at all after it.
func (n *Node) IsBlank() bool {
	return n.IsWritten() && n.written.Tag == tagNull && n.written.Value == "" && n.written.Style == 0
}

// IsInBraces reports whether the node's key stands between braces, where it may be the tail of a value with a comma in it.
func (n *Node) IsInBraces() bool { return n.Parent.written.Style&yaml.FlowStyle != 0 }

// Text returns a scalar as it was typed, without its quotes. It reports false for null, a map and a list.
func (n *Node) Text() (string, bool) {
	if !n.IsWritten() || n.written.Kind != yaml.ScalarNode || n.written.Tag == tagNull {
		return "", false
	}
	return n.written.Value, true
}

// IsPlain reports whether the value is written with no quotes, tag or block mark. HasPlainKey reports the same of its key.
func (n *Node) IsPlain() bool     { return n.IsWritten() && n.written.Style == 0 }
func (n *Node) HasPlainKey() bool { return n.key != nil && n.key.Style == 0 }

// Map returns the value if it is a map, and otherwise nil.
func (n *Node) Map() map[string]any {
	content, _ := n.Value.(map[string]any)
	return content
}

// Has reports whether the value is a map with this key.
func (n *Node) Has(name string) bool {
	_, given := n.Map()[name]
	return given
}

// Key returns the node under a key.
func (n *Node) Key(name string) *Node {
	below := &Node{Value: n.Map()[name], At: n.At, Parent: n, Name: name, document: n.document, index: -1}
	if m, found := n.member(name); found {
		below.written, below.key, below.At = resolved(m.value), resolved(m.key), n.document.at(m.key.Line)
	}
	return below
}

// fewKeys is the size of a map up to which a search is cheaper than an index.
const fewKeys = 16

func (n *Node) member(name string) (m member, found bool) {
	if !n.IsWritten() || n.written.Kind != yaml.MappingNode {
		return member{}, false
	}
	for i, parts := 0, n.written.Content; n.members == nil && i < len(parts); i += 2 {
		if key := resolved(parts[i]); key.Tag == TagMerge || len(parts) > 2*fewKeys {
			n.members = membersOf(n.written)
		} else if key.Value == name {
			m, found = member{parts[i], parts[i+1]}, true
		}
	}
	if n.members != nil {
		m, found = n.members[name]
	}
	return m, found
}

// Members returns the nodes of a map, sorted by key.
func (n *Node) Members() []*Node {
	var members []*Node
	for _, name := range slices.Sorted(maps.Keys(n.Map())) {
		members = append(members, n.Key(name))
	}
	return members
}

// Entries returns the nodes of a list.
func (n *Node) Entries() []*Node {
	list, _ := n.Value.([]any)
	entries := make([]*Node, len(list))
	for i, v := range list {
		entries[i] = &Node{Value: v, At: n.At, Parent: n, document: n.document, index: i}
		if n.IsList() && i < len(n.written.Content) {
			entries[i].written, entries[i].At = resolved(n.written.Content[i]), n.document.at(n.written.Content[i].Line)
		}
	}
	return entries
}

// Remove takes the value out of its map.
func (n *Node) Remove() { delete(n.Parent.Map(), n.Name) }

// RemoveIfEmpty takes a map with nothing in it out of its own map.
func (n *Node) RemoveIfEmpty() {
	if n.Map() != nil && len(n.Map()) == 0 {
		n.Remove()
	}
}

// String spells the way from the root to the node: spec.containers[0].image.
func (n *Node) String() string {
	switch {
	case n.Parent == nil:
		return ""
	case n.index >= 0:
		return n.Parent.String() + "[" + strconv.Itoa(n.index) + "]"
	}
	return strings.TrimPrefix(n.Parent.String()+"."+Clip(n.Name), ".")
}

func resolved(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

// membersOf finds where each value of a map is written. As in decoding, the map's own keys win over those that << brings in.
func membersOf(node *yaml.Node) map[string]member {
	members, own := map[string]member{}, map[string]member{}
	for i := 0; node.Kind == yaml.MappingNode && i < len(node.Content); i += 2 {
		key, v := node.Content[i], node.Content[i+1]
		if resolved(key).Tag != TagMerge {
			own[resolved(key).Value] = member{key, v}
			continue
		}
		for _, merged := range slices.Backward(mergedBy(v)) {
			maps.Copy(members, membersOf(resolved(merged)))
		}
	}
	maps.Copy(members, own)
	return members
}

// mergedBy lists what the value of << names.
func mergedBy(node *yaml.Node) []*yaml.Node {
	if node.Kind == yaml.SequenceNode {
		return node.Content
	}
	return []*yaml.Node{node}
}
