// Package patch parses kpatch's language into a typed tree, in which every node has its line.
// It needs no schema and no object. Package expand gives the tree its meaning.
package patch

import (
	"maps"
	"slices"

	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/problem"
)

// Node is one part of a patch: a *Scalar, *Removal, *Map, *List or *Directive. A tree never changes once it is parsed.
type Node interface {
	// At is the line of the part's key or dash.
	At() problem.Position
	// Data is the part as JSON, in the spelling that digests and undo records take.
	Data() any
}

// source is what all nodes have in common.
type source struct {
	at   problem.Position
	data any
}

func (s source) At() problem.Position { return s.at }
func (s source) Data() any            { return s.data }

// Scalar is a string, a number or a boolean.
type Scalar struct {
	source
	// Spelling is the scalar as it was typed. It is empty for one in quotes, and in a patch that has no text.
	Spelling string
	// steers is set for a scalar that only says where or how to edit. It never reaches the object, so it is no secret.
	steers bool
}

// Removal is null, or {$patch: delete}.
type Removal struct{ source }

// Map is a map of fields.
type Map struct {
	source
	// Verb is the value of $patch, or empty.
	Verb   string
	Fields map[string]Node
	// plainKeys lists the keys inside a text that have no quotes, and would get them.
	plainKeys []string
}

// Names lists the map's fields, sorted.
func (m *Map) Names() []string { return slices.Sorted(maps.Keys(m.Fields)) }

// With returns a copy of the map with another value for a field. A nil value leaves the field out.
func (m *Map) With(name string, value Node) *Map {
	changed := maps.Clone(m.Fields)
	changed[name] = value
	if value == nil {
		delete(changed, name)
	}
	return newMap(m.at, m.Verb, changed)
}

func newMap(at problem.Position, verb string, parts map[string]Node) *Map {
	data := map[string]any{}
	for name, part := range parts {
		data[name] = part.Data()
	}
	if verb != "" {
		data[fields.Directive] = verb
	}
	return &Map{source: source{at, data}, Verb: verb, Fields: parts}
}

// List is a list, with the elements that speak of the whole list, or that delete, set apart from its entries.
type List struct {
	source
	// Verb is fields.VerbMerge, fields.VerbReplace or empty, and Keys is the value of $key, sorted.
	Verb    string
	Keys    []string
	Entries []Node
	// Deletions holds, for each, the value or the fields that an entry must have to be deleted.
	Deletions []any
	// Elements holds all of these in the order in which they are written.
	Elements []Node
}

// Directive is a word that stands in the place of a value, as the only key of a map.
type Directive struct {
	source
	Word     string
	Argument Node
	// Action is what the directive does: one of the types in directives.go.
	Action any
	// setsArgument is set if the argument is a value for the field itself, and so follows the field's rules.
	setsArgument bool
}

// Any reports whether a test holds for a node, or for any beneath it.
func Any(n Node, test func(Node) bool) bool {
	return test(n) || slices.ContainsFunc(Children(n), func(child Node) bool { return Any(child, test) })
}

// Children lists the nodes directly beneath one, in no fixed order.
func Children(n Node) []Node {
	switch n := n.(type) {
	case *Map:
		return slices.Collect(maps.Values(n.Fields))
	case *List:
		return n.Elements
	case *Directive:
		return []Node{n.Argument}
	}
	return nil
}

// VerbOf returns the value of $patch in a map or list, or "".
func VerbOf(n Node) string {
	switch n := n.(type) {
	case *Map:
		return n.Verb
	case *List:
		return n.Verb
	}
	return ""
}

// valueOf returns what a node would set its field to, beneath any directive that only says whether it does.
func valueOf(n Node) Node {
	if d, isDirective := n.(*Directive); isDirective && d.setsArgument {
		return valueOf(d.Argument)
	}
	return n
}
