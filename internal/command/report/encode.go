package report

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"
)

var (
	plainYAML  = regexp.MustCompile(`^[A-Za-z][\w ./=,-]*$`)
	oldBoolean = regexp.MustCompile(`^(?i:y|n|yes|no|on|off)$`)
)

// toJSON uses JSON's own escapes for whatever could steer a terminal or a CI runner, so a parser gets the text unchanged.
func toJSON(value any, indent string) (string, error) {
	var encoded strings.Builder
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", indent)
	if err := encoder.Encode(value); err != nil {
		return "", err
	}
	return inlineCommand.ReplaceAllString(escapeInQuotes(encoded.String()), `##$1\u005b`), nil
}

// escapeInQuotes spells out what is invisible, in the way that JSON and YAML share.
func escapeInQuotes(text string) string {
	var shown strings.Builder
	for _, r := range text {
		if unicode.IsGraphic(r) || r == '\n' || r > 0xffff {
			shown.WriteRune(r)
		} else {
			fmt.Fprintf(&shown, `\u%04x`, r)
		}
	}
	return shown.String()
}

// jsonToYAML keeps the order of keys, and the quotes on all but simple strings: in a block, text could start a line.
func jsonToYAML(text string) (string, error) {
	var root yaml.Node
	if err := yaml.Unmarshal([]byte(text), &root); err != nil {
		return "", err
	}
	unquote(&root)
	text, err := toYAML(&root)
	return inlineCommand.ReplaceAllString(escapeInQuotes(text), `##$1\x5b`), err
}

func unquote(node *yaml.Node) {
	if node.Kind != yaml.ScalarNode || plainYAML.MatchString(node.Value) && !oldBoolean.MatchString(node.Value) {
		node.Style = 0
	}
	for _, child := range node.Content {
		unquote(child)
	}
}

// toYAML indents as kubectl does, and never folds a long line.
func toYAML(value any) (string, error) {
	var text strings.Builder
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	encoder.CompactSeqIndent()
	if err := encoder.Encode(value); err != nil {
		return "", err
	}
	err := encoder.Close()
	return text.String(), err
}
