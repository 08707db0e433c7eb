package textedit

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/tailscale/hujson"
	"go.yaml.in/yaml/v3"

	"kpatch.io/kpatch/internal/yamldoc/yamlscalar"
)

func (d *document) readJSON() error {
	if strings.TrimSpace(d.text) == "" {
		return nil
	}
	parsed, err := hujson.Parse([]byte(d.text))
	if err != nil {
		var line, column int
		_, _ = fmt.Sscanf(err.Error(), "hujson: line %d, column %d", &line, &column)
		return unreadable("JSON", line, strings.TrimPrefix(err.Error(), fmt.Sprintf("hujson: line %d, ", line)))
	}
	d.root, err = d.jsonNode(parsed, 0)
	return err
}

func (d *document) jsonNode(v hujson.Value, depth int) (*node, error) {
	if depth > maxDepth {
		return nil, d.tooDeep(v.StartOffset)
	}
	n := &node{start: v.StartOffset, end: v.EndOffset, style: yaml.FlowStyle, size: 1}
	switch content := v.Value.(type) {
	case *hujson.Object:
		for _, member := range content.Members {
			value, err := d.jsonNode(member.Value, depth+1)
			if err != nil {
				return nil, err
			}
			key := d.jsonScalar(member.Name)
			n.entries = append(n.entries, entry{key: key, value: value, start: key.start, open: value.start})
		}
		return n, d.collect(n, mapping)
	case *hujson.Array:
		for _, element := range content.Elements {
			value, err := d.jsonNode(element, depth+1)
			if err != nil {
				return nil, err
			}
			n.entries = append(n.entries, entry{value: value, start: value.start, open: value.start})
		}
		return n, d.collect(n, sequence)
	}
	return d.jsonScalar(v), nil
}

func (d *document) jsonScalar(v hujson.Value) *node {
	n := &node{start: v.StartOffset, end: v.EndOffset, size: 1}
	switch literal, _ := v.Value.(hujson.Literal); literal.Kind() {
	case '"':
		n.value, n.style = literal.String(), yaml.DoubleQuotedStyle
	case 't', 'f':
		n.value = literal.Bool()
	case '0':
		n.value = jsonNumber(string(literal))
		if d.exact[string(literal)] {
			n.value = exactMark + string(literal)
		}
	}
	return n
}

// jsonNumber reads a number as a patch's numbers are read. One that is too large for that can only be carried along.
func jsonNumber(literal string) any {
	if whole, err := strconv.ParseInt(literal, 10, 64); err == nil {
		return whole
	}
	number, err := yamlscalar.Decode(&yaml.Node{Kind: yaml.ScalarNode, Tag: yamlscalar.TagFloat, Value: literal})
	if err != nil {
		return literal
	}
	return number
}
