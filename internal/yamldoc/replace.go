package yamldoc

import (
	"go.yaml.in/yaml/v3"
)

// Copy returns a decoded root anew, with each alias written out, so that Replace changes one place only.
func (n *Node) Copy() *Node {
	root := &Node{At: n.At, document: n.document, written: writtenOut(n.written)}
	// Whatever is wrong with the text was found when the original was decoded.
	root.Decode(true)
	return root
}

func writtenOut(node *yaml.Node) *yaml.Node {
	copied := *resolved(node)
	copied.Line, copied.Content = node.Line, nil
	for _, child := range resolved(node).Content {
		copied.Content = append(copied.Content, writtenOut(child))
	}
	return &copied
}

// Replace puts a scalar or null in the place of a node beneath a Copy, as if the text had it there: spelt so, and in quotes unless it is plain.
func (n *Node) Replace(v any, spelling string, isPlain bool) {
	*n.written = yaml.Node{Kind: yaml.ScalarNode, Value: spelling, Line: n.written.Line}
	if !isPlain {
		n.written.Style = yaml.DoubleQuotedStyle
	}
	n.written.Tag, n.Value, n.members = n.written.ShortTag(), v, nil
	if list, isInList := n.Parent.Value.([]any); isInList {
		list[n.index] = v
	} else {
		n.Parent.Map()[n.Name] = v
	}
}
