package yamldoc

import (
	"fmt"

	"go.yaml.in/yaml/v3"
)

// Decode gives a root its value. With lenient set, the last of two equal keys wins, as in kubectl.
func (n *Node) Decode(lenient bool) Findings {
	d := decoder{document: n.document, lenient: lenient, faulty: map[*yaml.Node]bool{}}
	n.Value = d.value(n.written)
	return d.Findings
}

// decoder builds values from nodes that have been measured. Each alias gets a copy of its own.
type decoder struct {
	document *Document
	lenient  bool
	Findings
	// faulty keeps an anchor's fault from being reported for each of its aliases.
	faulty map[*yaml.Node]bool
}

func (d *decoder) value(node *yaml.Node) any {
	node = resolved(node)
	switch {
	case node.Kind == yaml.MappingNode && node.Tag == tagMap:
		return d.mapping(node)
	case node.Kind == yaml.SequenceNode && node.Tag == tagList:
		list := make([]any, len(node.Content))
		for i, entry := range node.Content {
			list[i] = d.value(entry)
		}
		return list
	case node.Kind != yaml.ScalarNode:
		d.fail(node, "%v", errUnknownTag)
		return nil
	}
	v, err := DecodeScalar(node)
	if err != nil {
		d.fail(node, "%v", err)
	}
	return v
}

func (d *decoder) mapping(node *yaml.Node) map[string]any {
	content := make(map[string]any, len(node.Content)/2)
	var merges []*yaml.Node
	for i := 0; i < len(node.Content); i += 2 {
		key, v := resolved(node.Content[i]), node.Content[i+1]
		switch _, repeated := content[key.Value]; {
		case key.Kind != yaml.ScalarNode:
			d.fail(key, "a key must be text; if this is a template, render it first, or quote a value that starts with {{")
		case key.Style&yaml.TaggedStyle != 0 && key.Tag != tagString && key.Tag != TagMerge:
			d.fail(key, "%v", errUnknownTag)
		case key.Tag == TagMerge && len(merges) > 0:
			d.fail(key, "duplicate key <<; write one, as <<: [*a, *b]")
		case key.Tag == TagMerge:
			merges = mergedBy(v)
		default:
			if repeated {
				d.repeat(node, node.Content[i])
			}
			content[key.Value] = d.value(v)
		}
	}
	for _, merged := range merges {
		d.merge(content, merged)
	}
	return content
}

// merge adds the keys that a map does not have yet.
func (d *decoder) merge(content map[string]any, node *yaml.Node) {
	defaults, isMap := d.value(node).(map[string]any)
	if !isMap {
		d.fail(node, "<< takes a map or a list of maps, such as <<: *defaults")
	}
	for key, v := range defaults {
		if _, given := content[key]; !given {
			content[key] = v
		}
	}
}

func (d *decoder) repeat(node, key *yaml.Node) {
	if len(d.Warnings) >= MaxErrors || !d.isNewFault(key) {
		return
	}
	name := resolved(key).Value
	first := key
	for i := len(node.Content) - 2; i >= 0; i -= 2 {
		if resolved(node.Content[i]).Value == name {
			first = node.Content[i]
		}
	}
	at, text := d.document.at(key.Line), fmt.Sprintf("duplicate key %q, first on line %d", Clip(name), d.document.at(first.Line).Line)
	switch {
	case d.lenient:
		d.Warnings = append(d.Warnings, Warning{at, text + "; the last one counts"})
	case name == "apiVersion" || name == "kind":
		d.FailAt(at, "", "%s; put a line with --- between documents", text)
	default:
		d.FailAt(at, "", "%s; keep one", text)
	}
}

func (d *decoder) fail(node *yaml.Node, format string, args ...any) {
	if d.isNewFault(node) {
		d.FailAt(d.document.at(node.Line), "", format, args...)
	}
}

func (d *decoder) isNewFault(node *yaml.Node) bool {
	if d.faulty[node] || len(d.Errors) >= MaxErrors {
		return false
	}
	d.faulty[node] = true
	return true
}
