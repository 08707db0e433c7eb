package yamldoc

import (
	"fmt"

	"go.yaml.in/yaml/v3"

	"kpatch.io/kpatch/internal/problem"
	"kpatch.io/kpatch/internal/yamlscalar"
)

// Blank is the value of a key with nothing after it.
type Blank struct {
	// InBraces is set where the key may be the tail of a value with a comma in it, and so must not be shown.
	InBraces bool
}

// IsNothing reports whether a value is null or blank.
func IsNothing(v any) bool {
	_, isBlank := v.(Blank)
	return isBlank || v == nil
}

// Warning is a remark on a document.
type Warning struct {
	At   problem.Position
	Text string
}

// Decode returns the value of a node. With lenient set, it reads a blank as null and lets the last of two equal keys win, as kubectl does.
func (n Node) Decode(lenient bool) (any, []Warning, []error) {
	d := decoder{document: n.document, lenient: lenient}
	v := d.value(n.node)
	return v, d.warnings, d.errs
}

// decoder builds values from nodes that have been measured. Each alias gets a copy of its own.
type decoder struct {
	document *Document
	lenient  bool
	errs     []error
	warnings []Warning
	// faulty keeps an anchor's fault from being reported for each of its aliases.
	faulty map[*yaml.Node]bool
}

func (d *decoder) value(node *yaml.Node) any {
	node = resolved(node)
	switch {
	case node.Kind == yaml.MappingNode && node.Tag == yamlscalar.TagMap:
		return d.mapping(node)
	case node.Kind == yaml.SequenceNode && node.Tag == yamlscalar.TagList:
		list := make([]any, len(node.Content))
		for i, entry := range node.Content {
			list[i] = d.value(entry)
		}
		return list
	case node.Kind != yaml.ScalarNode:
		d.fail(node, "%w", yamlscalar.ErrUnknownTag)
		return nil
	case Node{node: node}.IsBlank() && !d.lenient:
		return Blank{}
	}
	v, err := yamlscalar.Decode(node)
	if err != nil {
		d.fail(node, "%w", err)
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
		case key.Style&yaml.TaggedStyle != 0 && key.Tag != yamlscalar.TagString && key.Tag != yamlscalar.TagMerge:
			d.fail(key, "%w", yamlscalar.ErrUnknownTag)
		case key.Tag == yamlscalar.TagMerge && len(merges) > 0:
			d.fail(key, "duplicate key <<; write one, as <<: [*a, *b]")
		case key.Tag == yamlscalar.TagMerge:
			merges = mergedBy(v)
		default:
			if repeated {
				d.repeat(node, node.Content[i])
			}
			content[key.Value] = d.value(v)
			if content[key.Value] == (Blank{}) {
				content[key.Value] = Blank{InBraces: node.Style&yaml.FlowStyle != 0}
			}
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
	if len(d.warnings) >= MaxErrors || !d.isNewFault(key) {
		return
	}
	name := resolved(key).Value
	first, _ := member(node, name)
	at, text := d.document.at(key.Line), fmt.Sprintf("duplicate key %q, first on line %d", Clip(name), d.document.at(first.Line).Line)
	switch {
	case d.lenient:
		d.warnings = append(d.warnings, Warning{at, text + "; the last one counts"})
	case name == "apiVersion" || name == "kind":
		d.errs = append(d.errs, invalid(at, "%s; put a line with --- between documents", text))
	default:
		d.errs = append(d.errs, invalid(at, "%s; keep one", text))
	}
}

func (d *decoder) fail(node *yaml.Node, format string, args ...any) {
	if d.isNewFault(node) {
		d.errs = append(d.errs, invalid(d.document.at(node.Line), format, args...))
	}
}

func (d *decoder) isNewFault(node *yaml.Node) bool {
	if d.faulty[node] || len(d.errs) >= MaxErrors {
		return false
	}
	if d.faulty == nil {
		d.faulty = map[*yaml.Node]bool{}
	}
	d.faulty[node] = true
	return true
}
