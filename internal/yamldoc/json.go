package yamldoc

import (
	"encoding/json"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"kpatch.io/kpatch/internal/yamldoc/yamlscalar"
)

// jsonParser builds YAML nodes from JSON. The YAML parser refuses some JSON, such as an escaped emoji.
type jsonParser struct {
	text         string
	tokens       *json.Decoder
	offset, line int
}

func parseJSON(text string) ([]*yaml.Node, error) {
	p := jsonParser{text: text, tokens: json.NewDecoder(strings.NewReader(text)), line: 1}
	p.tokens.UseNumber()
	root, err := p.node()
	return []*yaml.Node{root}, err
}

func (p *jsonParser) node() (*yaml.Node, error) {
	token, err := p.tokens.Token()
	if err != nil {
		return nil, err
	}
	end := int(p.tokens.InputOffset())
	p.offset, p.line = end, p.line+strings.Count(p.text[p.offset:end], "\n")
	node := &yaml.Node{Kind: yaml.ScalarNode, Line: p.line}
	switch token := token.(type) {
	case json.Delim:
		return node, p.fill(node, token)
	case string:
		node.Tag, node.Value, node.Style = yamlscalar.TagString, token, yaml.DoubleQuotedStyle
	case json.Number:
		node.Tag, node.Value = yamlscalar.TagFloat, token.String()
	case bool:
		node.Tag, node.Value = yamlscalar.TagBool, strconv.FormatBool(token)
	default:
		node.Tag, node.Value = yamlscalar.TagNull, "null"
	}
	return node, nil
}

func (p *jsonParser) fill(node *yaml.Node, opening json.Delim) error {
	node.Kind, node.Tag = yaml.SequenceNode, yamlscalar.TagList
	if opening == '{' {
		node.Kind, node.Tag = yaml.MappingNode, yamlscalar.TagMap
	}
	for p.tokens.More() {
		child, err := p.node()
		if err != nil {
			return err
		}
		node.Content = append(node.Content, child)
	}
	_, err := p.tokens.Token()
	return err
}
